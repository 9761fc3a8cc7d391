"""What ITK does not tell about a file: its axes' meaning, where its voxels lie, and whether they are all there."""

import gzip
import itertools
import os
import re
import warnings
import zlib
from pathlib import Path

import numpy as np

CHUNK_BYTES = 2**16
ZLIB_OR_GZIP = zlib.MAX_WBITS | 32
HEADER_BYTES = {"GiplImageIO": 256, "MRCImageIO": 1024}


def nrrd_axis_fields(path: Path) -> dict[str, str]:
    """Read the fields kinds, labels and units, of which ITK reports only the spatial axes' part."""
    fields = (line.partition(": ") for line in _nrrd_lines(path))
    return {name: value for name, _, value in fields if name in ("kinds", "labels", "units")}


def data_files(path: Path) -> list[Path]:
    """List the files in which a header says that its voxels lie: one, a list or a numbered run."""
    if path.suffix.lower() in (".nrrd", ".nhdr"):
        lines = iter(_nrrd_lines(path))
        source = next((line.partition(":")[2].strip() for line in lines if re.match("data ?file:", line)), "")
        listed = list(lines)
    elif path.suffix.lower() in (".mha", ".mhd"):
        fields, end = _metaimage_fields(path)
        source = fields.get("ElementDataFile", "")
        listed = os.fsdecode(path.read_bytes()[end:]).splitlines() if source.startswith("LIST") else []
    else:
        return []
    if source.upper() in ("", "LOCAL"):
        return []
    if source.split()[0] == "LIST":
        return [path.parent / name for name in listed]
    if re.search(r"%\d*d", source):
        pattern = path.parent / re.sub(r"%\d*d", "*", source.split()[0])
        return sorted(pattern.parent.glob(pattern.name))
    return [path.parent / source]


def check_whole(path: Path, image_io: str, voxels: np.ndarray) -> None:
    """Raise EOFError, OSError or zlib.error unless a file holds all its voxels. These readers of ITK's do not check."""
    if image_io == "MetaImageIO":
        _check_packed_metaimage(path)
    elif image_io == "TIFFImageIO":
        _check_tiff(path)
    elif image_io == "VTKImageIO":
        _check_vtk(path, voxels)
    elif image_io in HEADER_BYTES:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
            if stream.seek(0, os.SEEK_END) < HEADER_BYTES[image_io] + voxels.nbytes:
                raise EOFError


def _check_vtk(path: Path, voxels: np.ndarray) -> None:
    content = path.read_bytes()
    last_line = re.search(rb"(?im)^(?:LOOKUP_TABLE|VECTORS|COLOR_SCALARS) .*\n", content)
    start = last_line.end() if last_line else 0
    is_text = re.search(rb"(?im)^ASCII", content[:start])
    found = len(content[start:].split()) if is_text else (len(content) - start) // voxels.itemsize
    if found < voxels.size:
        raise EOFError


def _check_tiff(path: Path) -> None:
    """ITK drops the pages that a cut file has lost. Pillow notices, but knows fewer kinds of TIFF."""
    from PIL import Image, UnidentifiedImageError

    try:
        with warnings.catch_warnings(action="error", category=UserWarning), Image.open(path) as pages:
            getattr(pages, "n_frames", 1)
    except UnidentifiedImageError:
        return
    except (UserWarning, TypeError, SyntaxError) as error:
        raise EOFError from error


def _check_packed_metaimage(path: Path) -> None:
    fields, offset = _metaimage_fields(path)
    if not fields.get("CompressedData", "").lower().startswith(("t", "1")):
        return
    for file in data_files(path) or [path]:
        unpacker = zlib.decompressobj(ZLIB_OR_GZIP)
        with file.open("rb") as stream:
            stream.seek(offset if file == path else 0)
            while not unpacker.eof:
                if not (chunk := stream.read(CHUNK_BYTES)):
                    raise EOFError
                unpacker.decompress(chunk)


def _nrrd_lines(path: Path) -> list[str]:
    with path.open(encoding="utf-8", errors="surrogateescape") as stream:
        return list(itertools.takewhile(bool, map(str.strip, stream)))


def _metaimage_fields(path: Path) -> tuple[dict[str, str], int]:
    """Return the header's fields, and the position at which it ends."""
    fields = {}
    with path.open("rb") as stream:
        while "ElementDataFile" not in fields and (line := stream.readline()):
            name, _, value = os.fsdecode(line).partition("=")
            fields[name.strip()] = value.strip()
        return fields, stream.tell()
