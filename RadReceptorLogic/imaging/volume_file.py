"""NRRD, NIfTI and MetaImage files, split into 3D scalar frames."""

import math
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.files import PathLike

IMAGE_IO = {
    ".nrrd": "NrrdImageIO",
    ".nhdr": "NrrdImageIO",
    ".nii": "NiftiImageIO",
    ".nii.gz": "NiftiImageIO",
    ".mha": "MetaImageIO",
    ".mhd": "MetaImageIO",
}
MAX_FRAME_VOXELS = 2**29
"""1024 x 1024 x 512; a large breast MRI has a quarter of that."""
MAX_SERIES_VOXELS = 2**31
MAX_FRAMES = 1000

SYNTHETIC_KEY = "RadReceptor.Synthetic"
TIME_KEY = "RadReceptor.Time_s"
B_VALUE_KEY = "RadReceptor.BValue"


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
        if not Path(path).is_file():
            raise InputError(f"{sentence_case(role)} was not found. Check the name and folder of its file.")
        reader = sitk.ImageFileReader()
        reader.SetFileName(os.fspath(path))
        reader.SetImageIO(IMAGE_IO.get(volume_suffix(path) or "", ""))
        try:
            reader.ReadImageInformation()
        except RuntimeError:
            raise _unreadable(role) from None
        header = {key: reader.GetMetaData(key) for key in reader.GetMetaDataKeys()}
        size = (*reader.GetSize(), 1)[:3]
        frame_count = math.prod(reader.GetSize()[3:]) * reader.GetNumberOfComponents()
        check_size(role, size, frame_count)
        return cls(Path(path), role, header, size, frame_count, reader)

    @property
    def synthetic(self) -> bool:
        return self.header.get(SYNTHETIC_KEY) == "true"

    def frames(self) -> list[sitk.Image]:
        try:
            image = self._reader.Execute()
        except RuntimeError:
            raise _unreadable(self.role) from None
        if image.GetDimension() == 2:
            image = sitk.JoinSeries(image)
        if image.GetDimension() > 3:
            return [image[:, :, :, *index] for index in np.ndindex(image.GetSize()[3:])]
        if "vector" in image.GetPixelIDTypeAsString():
            return [sitk.VectorIndexSelectionCast(image, index) for index in range(self.frame_count)]
        return [image]


def read_frames(files: Sequence[VolumeFile]) -> list[list[sitk.Image]]:
    """Read files side by side: unpacking them is the slow part, and SimpleITK does it without the GIL."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(VolumeFile.frames, files))


def _unreadable(role: str) -> InputError:
    return InputError(
        f"{sentence_case(role)} cannot be read: the file is damaged, cut short or not an image. "
        "Save it again as NRRD, NIfTI or MetaImage, or give its DICOM folder."
    )
