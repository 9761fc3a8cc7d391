"""Volume files of any format, split into 3D scalar frames."""

import locale
import math
import os
import threading
import zlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.files import PathLike
from RadReceptorLogic.imaging.geometry import drift_voxels, index_to_lps, put_at
from RadReceptorLogic.imaging.reading.mask_geometry import SAME_VOXEL, mark_doubts
from RadReceptorLogic.imaging.reading.volumes.formats import (
    HEADER_OF,
    IMAGE_IO,
    SHARED_SUFFIXES,
    WITHOUT_ORIENTATION,
    other_halves,
    volume_suffix,
)
from RadReceptorLogic.imaging.reading.volumes.formats import volume_stem as volume_stem
from RadReceptorLogic.imaging.reading.volumes.text_headers import check_whole, data_files, nrrd_axis_fields
from RadReceptorLogic.imaging.reading.volumes.tiff_spacing import tiff_spacing_mm

if TYPE_CHECKING:
    from RadReceptorLogic.imaging.reading.volumes.nibabel_file import NibabelFile

MAX_SHEAR = 0.05
"""Axes may be 3 degrees off a right angle, which changes a volume by 0.1%."""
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
    _reader: sitk.ImageFileReader | None
    _nibabel: "NibabelFile | None"
    """If this is set, it reads the voxels."""

    @classmethod
    def open(cls, path: PathLike, role: str) -> "VolumeFile":
        path = existing(path, role)
        _check_voxel_files(path, role)
        reader, header = read_header(path), {}
        by_nibabel = _nibabel_file(path, role)
        if reader:
            # Bytes that are not UTF-8 arrive as surrogates, which no file or label can take.
            keys = filter(str.isprintable, reader.GetMetaDataKeys())
            header = {key: reader.GetMetaData(key).encode(errors="replace").decode() for key in keys}
            if reader.GetImageIO() == "NrrdImageIO":
                header |= nrrd_axis_fields(path)
        if by_nibabel:
            shape = by_nibabel.shape
            is_colour = by_nibabel.stored.names or (reader and _is_colour(reader, header))
            _check_grey_values(bool(is_colour), by_nibabel.stored.kind == "c", role)
        elif reader:
            shape = (*(*reader.GetSize(), 1)[: max(3, reader.GetDimension())], reader.GetNumberOfComponents())
            is_complex = "complex" in sitk.GetPixelIDValueAsString(reader.GetPixelID())
            _check_grey_values(_is_colour(reader, header), is_complex, role)
        else:
            raise _unopened(path, role)
        if len(shape) < 2 or min(shape) < 1:
            raise _unreadable(role)
        size, frame_count = (*shape, 1)[:3], math.prod(shape[3:])
        check_size(role, size, frame_count)
        return cls(path, role, header, size, frame_count, reader, by_nibabel)

    @property
    def synthetic(self) -> bool:
        return self.header.get(SYNTHETIC_KEY) == "true"

    @property
    def is_tiff(self) -> bool:
        return IMAGE_IO.get(volume_suffix(self.path) or "") == "TIFFImageIO"

    @cached_property
    def tiff_spacing_mm(self) -> tuple[float, ...] | None:
        return tiff_spacing_mm(self.path, self.size[2]) if self.is_tiff else None

    def frames(self) -> list[sitk.Image]:
        """Read the frames. Each is marked with whatever its header leaves in doubt about its place."""
        if self._nibabel:
            return self._nibabel_frames(self._nibabel)
        assert self._reader
        frames, image_io = self._itk_frames(self._reader), self._reader.GetImageIO()
        for frame in frames:
            if self.tiff_spacing_mm:
                frame.SetSpacing(self.tiff_spacing_mm)
            # MINC's world is RAS, but ITK reads and writes it as if it were LPS.
            other = np.diag([-1, -1, 1, 1]) @ index_to_lps(frame) if image_io == "MINCImageIO" else None
            mark_doubts(frame, other, "RAS and LPS reading", image_io in WITHOUT_ORIENTATION)
        return frames

    def _itk_frames(self, reader: sitk.ImageFileReader) -> list[sitk.Image]:
        try:
            with _itk_reading():
                image = reader.Execute()
            check_whole(self.path, reader.GetImageIO(), sitk.GetArrayViewFromImage(image))
        except (RuntimeError, ValueError, EOFError, OSError, zlib.error):
            raise _unreadable(self.role) from None
        if image.GetDimension() == 2:
            image = sitk.JoinSeries(image)
        if image.GetDimension() > 3:
            return [image[:, :, :, *index] for index in np.ndindex(image.GetSize()[3:])]
        if "vector" in image.GetPixelIDTypeAsString():
            return [sitk.VectorIndexSelectionCast(image, index) for index in range(self.frame_count)]
        return [image]

    def _nibabel_frames(self, file: "NibabelFile") -> list[sitk.Image]:
        """Place the frames as ITK does, and so as Slicer shows them, unless ITK misreads the header."""
        try:
            stated = [matrix for matrix in file.placements() if _is_invertible(matrix)]
            frames = [sitk.GetImageFromArray(voxels, isVector=False) for voxels in file.frames()]
        except MemoryError:
            raise
        except Exception:
            raise _unreadable(self.role) from None
        shape = self.size[::-1]
        grid = _itk_grid(self._reader) if self._reader else None
        if grid and file.states_position and stated:
            is_stated = any(drift_voxels(index_to_lps(grid), matrix, shape) < SAME_VOXEL for matrix in stated)
            grid = grid if is_stated else None
        if grid is None:
            grid = _stated_grid(stated, self.role)
        other = next((one for one in stated if drift_voxels(index_to_lps(grid), one, shape) >= SAME_VOXEL), None)
        names = "qform and sform" if file.states_position else "ITK's and nibabel's reading"
        for frame in frames:
            frame.SetDirection(grid.GetDirection())
            frame.SetSpacing(grid.GetSpacing())
            frame.SetOrigin(grid.GetOrigin())
            mark_doubts(frame, other, names, not file.states_position)
        return frames


def is_stray(path: Path) -> bool:
    """Tell a picture, a mesh or the like from a volume with the same ending. A damaged volume is no stray."""
    suffix = volume_suffix(path)
    if suffix not in SHARED_SUFFIXES or not path.is_file():
        return False
    if suffix == ".par":
        return not other_halves(path)
    reader = read_header(path)
    if reader is None:
        return suffix not in (".tif", ".tiff")
    return (*reader.GetSize(), 1)[2] == 1 or _is_colour(reader, {})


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
        "Give a folder of DICOM files, or a volume such as an NRRD or NIfTI file. A picture has no size in mm."
    )


def read_frames(files: Sequence[VolumeFile]) -> list[sitk.Image]:
    """Read images side by side: unpacking is the slow part, and runs without the GIL."""
    for file in files:
        if file.is_tiff and not file.tiff_spacing_mm:
            raise InputError(
                f"{sentence_case(file.role)} is a TIFF that does not state the voxel size of one stack of slices, so "
                "no size could be measured. Set it in ImageJ (Image > Properties), or save the image as NRRD or NIfTI."
            )
    with ThreadPoolExecutor() as pool:
        frames = [frame for frames in pool.map(VolumeFile.frames, files) for frame in frames]
    # Slicer's scene cannot hold 64-bit integers, and every interface must measure the same values.
    return [_as_floats(one) if one.GetPixelID() in (sitk.sitkInt64, sitk.sitkUInt64) else one for one in frames]


def _as_floats(frame: sitk.Image) -> sitk.Image:
    floats = sitk.Cast(frame, sitk.sitkFloat64)
    for key in frame.GetMetaDataKeys():
        if key.startswith("RadReceptor."):
            floats.SetMetaData(key, frame.GetMetaData(key))
    return floats


@contextmanager
def _itk_reading() -> Iterator[None]:
    """ITK's VTK reader leaves the process in the C locale, in which Python would read every text file as ASCII."""
    with _ITK_READING, itk_silenced():
        before = locale.setlocale(locale.LC_ALL)
        try:
            yield
        finally:
            if locale.setlocale(locale.LC_ALL) != before:
                locale.setlocale(locale.LC_ALL, before)


@contextmanager
def itk_silenced() -> Iterator[None]:
    """ITK's warnings quote the file's path."""
    shown = sitk.ProcessObject.GetGlobalWarningDisplay()
    sitk.ProcessObject.SetGlobalWarningDisplay(False)
    try:
        yield
    finally:
        sitk.ProcessObject.SetGlobalWarningDisplay(shown)


def read_header(path: Path) -> sitk.ImageFileReader | None:
    """Read a header with ITK, or return None if it cannot."""
    if IMAGE_IO.get(volume_suffix(path) or "") == "MINCImageIO" and not _is_whole_hdf5(path):
        return None  # The MINC library would print the file's path.
    reader = sitk.ImageFileReader()
    reader.SetFileName(os.fspath(path))
    try:
        reader.SetImageIO(IMAGE_IO[volume_suffix(path) or ""])
        with _itk_reading():
            reader.ReadImageInformation()
    except (KeyError, RuntimeError):
        return None
    is_volume = reader.GetDimension() >= 2 and all(0 < step < math.inf for step in reader.GetSpacing()[:3])
    return reader if is_volume else None


def _is_whole_hdf5(path: Path) -> bool:
    """Tell whether a file begins with HDF5's superblock, and is as long as that says."""
    try:
        with path.open("rb") as stream:
            start = stream.read(64)
    except OSError:
        return False
    if len(start) < 64 or not start.startswith(b"\x89HDF\r\n\x1a\n"):
        return False
    offset = {0: 40, 1: 44}.get(start[8], 28)
    return int.from_bytes(start[offset : offset + 8], "little") <= path.stat().st_size


def _nibabel_file(path: Path, role: str) -> "NibabelFile | None":
    """Open a file whose voxels are nibabel's to read. Of MINC's two versions, it reads the first."""
    image_io = IMAGE_IO.get(volume_suffix(path) or "")
    if image_io not in (None, "NiftiImageIO", "MINCImageIO"):
        return None
    from RadReceptorLogic.imaging.reading.volumes.nibabel_file import NibabelFile  # Slicer lacks its libraries.

    try:
        return NibabelFile(path)
    except PermissionError:
        raise
    except Exception:
        if image_io == "MINCImageIO":
            return None
        raise _unopened(path, role) from None


def _itk_grid(reader: sitk.ImageFileReader) -> sitk.Image:
    axes = min(reader.GetDimension(), 3)
    direction = np.eye(3)
    direction[:axes, :axes] = np.reshape(reader.GetDirection(), (reader.GetDimension(), -1))[:axes, :axes]
    grid = sitk.Image(1, 1, 1, sitk.sitkUInt8)
    grid.SetDirection(direction.ravel())
    grid.SetSpacing((*reader.GetSpacing(), 1.0)[:3])
    grid.SetOrigin((*reader.GetOrigin(), 0.0)[:3])
    return grid


def _stated_grid(stated: Sequence[np.ndarray], role: str) -> sitk.Image:
    if not stated:
        raise InputError(f"{sentence_case(role)} states no usable voxel size or direction. Convert it again.")
    axes = stated[0][:3, :3] / np.linalg.norm(stated[0][:3, :3], axis=0)
    if (shear := np.abs(axes.T @ axes - np.eye(3)).max()) > MAX_SHEAR:
        raise InputError(
            f"{sentence_case(role)} is sheared: its axes are {np.degrees(np.arcsin(min(shear, 1))):.0f} degrees off "
            "a right angle. Resample it onto an orthogonal grid."
        )
    return put_at(sitk.Image(1, 1, 1, sitk.sitkUInt8), stated[0])


def _is_invertible(matrix: np.ndarray) -> bool:
    return bool(np.isfinite(matrix).all() and np.linalg.matrix_rank(matrix[:3, :3]) == 3)


def _is_colour(reader: sitk.ImageFileReader, header: dict[str, str]) -> bool:
    kinds = header.get("kinds", "")
    three_or_four_bytes = reader.GetPixelID() == sitk.sitkVectorUInt8 and reader.GetNumberOfComponents() in (3, 4)
    return "color" in kinds or (three_or_four_bytes and "list" not in kinds and "Segment0_ID" not in header)


def _check_grey_values(is_colour: bool, is_complex: bool, role: str) -> None:
    if is_colour:
        raise InputError(f"{sentence_case(role)} is a colour image. Give the scanner's grey-value images.")
    if is_complex:
        raise InputError(f"{sentence_case(role)} holds complex numbers. Give the magnitude image.")


def _check_voxel_files(path: Path, role: str) -> None:
    if volume_suffix(path) == ".gipl.gz" and not path.name.endswith(".gipl.gz"):
        raise InputError(f"ITK unpacks GIPL only under a lower-case ending. End the name of {role} with .gipl.gz.")
    lacks_half = volume_suffix(path) in HEADER_OF.values() and not other_halves(path)
    if path.is_file() and (lacks_half or not all(map(os.path.exists, data_files(path)))):
        raise InputError(
            f"{sentence_case(role)} cannot be read: it is a header, and the file with its voxels is missing. "
            "Put that beside it, under the name that it was saved with."
        )


def _unopened(path: Path, role: str) -> InputError:
    """Find out why no library reads a header."""
    if path.is_dir():
        return InputError(f"{sentence_case(role)} is a folder with a file's name. Give the file within it.")
    path.open("rb").close()  # Missing rights are reported as such.
    if is_stray(path):
        return InputError(
            f"{sentence_case(role)} holds no voxels, but a mesh or other data, or is cut short. Save it as a volume."
        )
    return _unreadable(role)


def _unreadable(role: str) -> InputError:
    return InputError(
        f"{sentence_case(role)} cannot be read: the file is damaged, cut short or not an image. "
        "Save it again as NRRD, NIfTI or MetaImage, or give its DICOM folder."
    )
