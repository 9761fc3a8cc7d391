"""Which files are volumes, which library reads each, and which further files belong to one."""

import os
from collections.abc import Sequence
from pathlib import Path

from RadReceptorLogic.files import PathLike

ITK_FORMATS = {
    "NrrdImageIO": (".nrrd", ".nhdr"),
    "MetaImageIO": (".mha", ".mhd"),
    "NiftiImageIO": (".nii", ".nii.gz", ".hdr", ".hdr.gz", ".img", ".img.gz"),
    "MINCImageIO": (".mnc", ".mnc2"),
    "GiplImageIO": (".gipl", ".gipl.gz"),
    "VTKImageIO": (".vtk",),
    "TIFFImageIO": (".tif", ".tiff"),
    "LSMImageIO": (".lsm",),
    "BioRadImageIO": (".pic",),
    "MRCImageIO": (".mrc",),
    "HDF5ImageIO": (".h5", ".hdf5"),
}
IMAGE_IO = {suffix: name for name, suffixes in ITK_FORMATS.items() for suffix in suffixes}
NIBABEL_ONLY = (".nii.bz2", ".mgh", ".mgz", ".mnc.gz", ".par", ".rec", ".head", ".brik", ".brik.gz")
SHARED_SUFFIXES = (".tif", ".tiff", ".pic", ".vtk", ".h5", ".hdf5", ".par")
"""Pictures, surface meshes, transforms and other programs' settings end so too."""
WITHOUT_ORIENTATION = ("GiplImageIO", "VTKImageIO", "TIFFImageIO", "LSMImageIO", "BioRadImageIO", "MRCImageIO")
HEADER_OF = {".img": ".hdr", ".img.gz": ".hdr.gz", ".rec": ".par", ".brik": ".head", ".brik.gz": ".head"}
"""These formats keep the voxels in one file, and the header in another of the same name."""


def volume_suffix(path: PathLike) -> str | None:
    """Return a volume's ending in lower case. Without its header beside it, an .img file may well be DICOM."""
    name = os.fspath(path).lower()
    suffix = next((suffix for suffix in (*IMAGE_IO, *NIBABEL_ONLY) if name.endswith(suffix)), None)
    if suffix in HEADER_OF and not _beside(Path(path), suffix, HEADER_OF[suffix]).is_file():
        return None
    return suffix


def volume_stem(path: PathLike) -> str:
    name = Path(path).name
    return name[: len(name) - len(volume_suffix(path) or "")]


def other_halves(path: Path) -> list[Path]:
    """List the files that a pair such as .hdr and .img needs beside the given one. SPM adds a .mat file."""
    suffix = volume_suffix(path) or ""
    partners = [other for pair in HEADER_OF.items() if suffix in pair for other in (*pair, ".mat") if other != suffix]
    return [file for other in partners if (file := _beside(path, suffix, other)).is_file()]


def once_each(paths: Sequence[Path]) -> list[Path]:
    """Leave out a pair's voxel file where its header is listed too, as a pattern such as dce* lists both."""
    halves = {path for path in paths if path.name.lower().endswith(tuple(HEADER_OF))}
    headers = set(paths) - halves
    return [path for path in paths if path not in halves or headers.isdisjoint(other_halves(path))]


def _beside(path: Path, suffix: str, other: str) -> Path:
    """Name the other file of a pair, in the letter case in which it exists. AFNI writes .BRIK.gz."""
    spellings = (other, other.upper(), other.upper().replace(".GZ", ".gz"))
    files = [path.with_name(path.name[: -len(suffix)] + spelling) for spelling in spellings]
    return next(filter(Path.is_file, files), files[0])
