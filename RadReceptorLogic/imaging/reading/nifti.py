"""NIfTI voxels, through nibabel. ITK reads the header well, but turns NaN into 0 and takes a cut file for whole."""

import math
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from isal import igzip, isal_zlib
from nibabel.nifti1 import Nifti1Header
from nibabel.volumeutils import array_from_file


def read_nifti_frames(path: Path, reader: sitk.ImageFileReader, size: tuple[int, ...], count: int) -> list[sitk.Image]:
    """Read each frame, and place it as ITK would. ISA-L unpacks twice as fast as gzip."""
    frames = []
    try:
        with igzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
            header = Nifti1Header(stream.read(Nifti1Header.sizeof_hdr), check=False)
            stored = header.get_data_dtype()
            start, slope, intercept = np.nan_to_num(
                [float(header[key]) for key in ("vox_offset", "scl_slope", "scl_inter")]
            )
            start = max(int(start), Nifti1Header.single_vox_offset)
            for index in range(count):
                offset = start + index * math.prod(size) * stored.itemsize
                voxels = array_from_file(size, stored, stream, offset, mmap=False).T
                voxels = voxels.astype(stored.newbyteorder("="), copy=False)
                if slope != 0 and (slope, intercept) != (1, 0):
                    voxels = (voxels.astype(float) * slope + intercept).astype(np.promote_types(stored, np.float32))
                frames.append(_placed(sitk.GetImageFromArray(voxels), reader))
            stream.read(1)  # Reaching the end makes gzip verify its checksum.
    except isal_zlib.error as error:  # type: ignore[misc]  # Its stub declares an instance.
        raise ValueError from error
    return frames


def _placed(image: sitk.Image, reader: sitk.ImageFileReader) -> sitk.Image:
    axes = min(reader.GetDimension(), 3)
    direction = np.eye(3)
    direction[:axes, :axes] = np.reshape(reader.GetDirection(), (reader.GetDimension(), -1))[:axes, :axes]
    image.SetDirection(direction.ravel())
    image.SetSpacing((*reader.GetSpacing(), 1.0)[:3])
    image.SetOrigin((*reader.GetOrigin(), 0.0)[:3])
    return image
