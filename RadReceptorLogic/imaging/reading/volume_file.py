"""NRRD, NIfTI and MetaImage files, split into 3D scalar frames."""

import math
import os
import threading
import zlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.files import PathLike
from RadReceptorLogic.imaging.reading.text_headers import check_packed_metaimage, nrrd_axis_fields

IMAGE_IO = {
    ".nrrd": "NrrdImageIO",
    ".nhdr": "NrrdImageIO",
    ".nii": "NiftiImageIO",
    ".nii.gz": "NiftiImageIO",
    ".mha": "MetaImageIO",
    ".mhd": "MetaImageIO",
}
MAX_FRAME_VOXELS = 2**29
"""This allows 1024 x 1024 x 512 voxels."""
MAX_SERIES_VOXELS = 2**31
MAX_FRAMES = 1000

SYNTHETIC_KEY = "RadReceptor.Synthetic"
TIME_KEY = "RadReceptor.Time_s"
B_VALUE_KEY = "RadReceptor.BValue"
SERIES_UID_KEY, FRAME_OF_REFERENCE_KEY = "0020|000e", "0020|0052"
LITTER = ("._", ".DS_Store", ".writing-")
"""Files and folders that begin so are left by macOS, or by an output that is being written."""

_ITK_READING = threading.Lock()
"""ITK's NRRD library keeps its errors in one global list, and crashes if two threads fail at once."""


def volume_suffix(path: PathLike) -> str | None:
    return next((suffix for suffix in IMAGE_IO if os.fspath(path).lower().endswith(suffix)), None)


def volume_stem(path: PathLike) -> str:
    name = Path(path).name
    return name[: len(name) - len(volume_suffix(path) or "")]


def check_size(role: str, size: Sequence[int], frames: int = 1) -> None:
    """Refuse a volume from its header, before any voxel is read."""
    voxels = math.prod(size)
    if voxels > MAX_FRAME_VOXELS or voxels * frames > MAX_SERIES_VOXELS or frames > MAX_FRAMES:
        raise InputError(
            f"{sentence_case(role)} is too large: {frames} frame(s) of {' x '.join(map(str, size))} voxels. The limits "
            f"are {MAX_FRAME_VOXELS:,} voxels a frame, {MAX_SERIES_VOXELS:,} a series and {MAX_FRAMES:,} frames. "
            "Crop it to the breast, or leave out frames."
        )


def sentence_case(role: str) -> str:
    return role[:1].upper() + role[1:]


@dataclass(frozen=True, eq=False)
class VolumeFile:
    """A file whose header has been read and checked."""

    path: Path
    role: str
    header: dict[str, str]
    size: tuple[int, ...]
    frame_count: int
    _reader: sitk.ImageFileReader

    @classmethod
    def open(cls, path: PathLike, role: str) -> "VolumeFile":
        path = existing(path, role)
        reader = _read_header(path, role)
        # Bytes that are not UTF-8 arrive as surrogates, which no file or label can take.
        keys = filter(str.isprintable, reader.GetMetaDataKeys())
        header = {key: reader.GetMetaData(key).encode(errors="replace").decode() for key in keys}
        if reader.GetImageIO() == "NrrdImageIO":
            header |= nrrd_axis_fields(path)
        size = (*reader.GetSize(), 1, 1)[:3]
        frame_count = math.prod(reader.GetSize()[3:]) * reader.GetNumberOfComponents()
        check_size(role, size, frame_count)
        _check_grey_values(reader, header, role)
        return cls(path, role, header, size, frame_count, reader)

    @property
    def synthetic(self) -> bool:
        return self.header.get(SYNTHETIC_KEY) == "true"

    def frames(self) -> list[sitk.Image]:
        try:
            if self._reader.GetImageIO() == "NiftiImageIO":
                from RadReceptorLogic.imaging.reading.nifti import read_nifti_frames  # Slicer lacks its libraries.

                return read_nifti_frames(self.path, self._reader, self.size, self.frame_count)
            if self._reader.GetImageIO() == "MetaImageIO":
                check_packed_metaimage(self.path)
            with _ITK_READING:
                image = self._reader.Execute()
        except (RuntimeError, ValueError, EOFError, OSError, zlib.error):
            raise _unreadable(self.role) from None
        if image.GetDimension() == 2:
            image = sitk.JoinSeries(image)
        if image.GetDimension() > 3:
            return [image[:, :, :, *index] for index in np.ndindex(image.GetSize()[3:])]
        if "vector" in image.GetPixelIDTypeAsString():
            return [sitk.VectorIndexSelectionCast(image, index) for index in range(self.frame_count)]
        return [image]


def existing(path: PathLike, role: str) -> Path:
    if not Path(path).exists():
        raise InputError(f"{sentence_case(role)} was not found. Check its name and folder.")
    return Path(path)


def files_under(path: Path) -> Iterator[Path]:
    """List a file, or the files at any depth of a folder. A folder that links lead to is entered once."""
    if path.is_file():
        yield path
    entered = set()
    for folder, folders, files in os.walk(path, followlinks=True):
        if os.path.realpath(folder) in entered:
            folders.clear()
            continue
        entered.add(os.path.realpath(folder))
        folders[:] = sorted(name for name in folders if not name.startswith(LITTER))
        yield from filter(Path.is_file, (Path(folder, name) for name in sorted(files) if not name.startswith(LITTER)))


def no_images(role: str) -> InputError:
    return InputError(
        f"{sentence_case(role)} cannot be read: it holds no DICOM image. "
        "Give a folder of DICOM files, or an NRRD, NIfTI or MetaImage file."
    )


def read_frames(files: Sequence[VolumeFile]) -> list[sitk.Image]:
    """Read files side by side: unpacking is the slow part, and runs without the GIL."""
    with ThreadPoolExecutor() as pool:
        frames = [frame for frames in pool.map(VolumeFile.frames, files) for frame in frames]
    # Slicer's scene cannot hold 64-bit integers, and every interface must measure the same values.
    wide = (sitk.sitkInt64, sitk.sitkUInt64)
    return [sitk.Cast(frame, sitk.sitkFloat64) if frame.GetPixelID() in wide else frame for frame in frames]


@contextmanager
def itk_silenced() -> Iterator[None]:
    """ITK's warnings quote the file's path."""
    shown = sitk.ProcessObject.GetGlobalWarningDisplay()
    sitk.ProcessObject.SetGlobalWarningDisplay(False)
    try:
        yield
    finally:
        sitk.ProcessObject.SetGlobalWarningDisplay(shown)


def _read_header(path: Path, role: str) -> sitk.ImageFileReader:
    reader = sitk.ImageFileReader()
    reader.SetFileName(os.fspath(path))
    try:
        reader.SetImageIO(IMAGE_IO[volume_suffix(path) or ""])
        with _ITK_READING, itk_silenced():
            reader.ReadImageInformation()
    except (KeyError, RuntimeError):
        raise _unreadable(role) from None
    if reader.GetDimension() < 2 or not all(0 < step < math.inf for step in reader.GetSpacing()[:3]):
        raise _unreadable(role)
    return reader


def _check_grey_values(reader: sitk.ImageFileReader, header: dict[str, str], role: str) -> None:
    kinds = header.get("kinds", "")
    three_or_four_bytes = reader.GetPixelID() == sitk.sitkVectorUInt8 and reader.GetNumberOfComponents() in (3, 4)
    if "color" in kinds or (three_or_four_bytes and "list" not in kinds and "Segment0_ID" not in header):
        raise InputError(f"{sentence_case(role)} is a colour image. Give the scanner's grey-value images.")
    if "complex" in sitk.GetPixelIDValueAsString(reader.GetPixelID()):
        raise InputError(f"{sentence_case(role)} holds complex numbers. Give the magnitude image.")


def _unreadable(role: str) -> InputError:
    return InputError(
        f"{sentence_case(role)} cannot be read: the file is damaged, cut short or not an image. "
        "Save it again as NRRD, NIfTI or MetaImage, or give its DICOM folder."
    )
