"""NIfTI voxels. ITK reads the header well, but turns NaN into 0 and passes off a file cut short as whole."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path

import numpy as np
import SimpleITK as sitk

DATATYPES = {2: "u1", 4: "i2", 8: "i4", 16: "f4", 64: "f8", 256: "i1", 512: "u2", 768: "u4", 1024: "i8", 1280: "u8"}
HEADER_BYTES = 348
VOX_OFFSET_AT = 108


@contextmanager
def _unpacked(path: Path) -> Iterator[BufferedIOBase]:
    from isal import igzip, isal_zlib  # twice as fast as gzip; Slicer, whose process imports this file, lacks it

    try:
        with igzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
            yield stream
    except isal_zlib.error as error:  # type: ignore[misc]  # its stub declares an instance
        raise ValueError from error


def read_nifti_frames(path: Path, header: sitk.ImageFileReader, size: tuple[int, ...], count: int) -> list[sitk.Image]:
    frames = []
    with _unpacked(path) as stream:
        start = stream.read(HEADER_BYTES)
        byte_order = "<" if int.from_bytes(start[:4], "little") == HEADER_BYTES else ">"
        # ITK reports these three to six digits only.
        offset, slope, intercept = np.nan_to_num(struct.unpack_from(byte_order + "3f", start, VOX_OFFSET_AT))
        stored = np.dtype(byte_order + DATATYPES[int(header.GetMetaData("datatype"))])
        stream.seek(max(int(offset), HEADER_BYTES + 4))
        for _ in range(count):
            voxels = _read_array(stream, size[::-1], stored).astype(stored.newbyteorder("="), copy=False)
            if slope != 0 and (slope, intercept) != (1, 0):
                voxels = (voxels.astype(float) * slope + intercept).astype(np.promote_types(stored, np.float32))
            frames.append(_placed(sitk.GetImageFromArray(voxels), header))
        stream.read(1)  # Reaching the end makes gzip verify its checksum.
    return frames


def _read_array(stream: BufferedIOBase, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """Slice by slice into numpy's memory, which the system hands out several times faster than a bytes object's."""
    array = np.empty(shape, dtype)
    for plane in array:
        if stream.readinto(plane.view(np.uint8).reshape(-1).data) < plane.nbytes:
            raise EOFError
    return array


def _placed(image: sitk.Image, header: sitk.ImageFileReader) -> sitk.Image:
    axes = min(header.GetDimension(), 3)
    direction = np.eye(3)
    direction[:axes, :axes] = np.reshape(header.GetDirection(), (header.GetDimension(), -1))[:axes, :axes]
    image.SetDirection(direction.ravel())
    image.SetSpacing((*header.GetSpacing(), 1.0)[:3])
    image.SetOrigin((*header.GetOrigin(), 0.0)[:3])
    return image
