"""One DICOM file's header and pixels, in any encoding that pydicom reads."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom import uid

from RadReceptorLogic.errors import InputError

PIXEL_DATA = 0x7FE00010
UNDEFINED_LENGTH = 0xFFFFFFFF
DEFERRED_BYTES = 2048
"""Longer values, such as the pixels and makers' own headers, stay on disk until they are asked for."""
BARE_SYNTAXES = {
    (True, True): uid.ImplicitVRLittleEndian,
    (False, True): uid.ExplicitVRLittleEndian,
    (False, False): uid.ExplicitVRBigEndian,
}
"""These are the transfer syntaxes of files that state none, by whether they are implicit and little-endian."""
ITK_DECODES = frozenset(
    [*uid.JPEGTransferSyntaxes, *uid.JPEGLSTransferSyntaxes, uid.JPEG2000, uid.JPEG2000Lossless, uid.RLELossless]
)


@dataclass(frozen=True)
class RawPixels:
    """Where pydicom found a file's unpacked pixels, so that they can be read without parsing its header again."""

    offset: int
    dtype: np.dtype
    unused_bits: int


def read_header(path: Path) -> tuple[pydicom.FileDataset, int]:
    """Read a file's header, and measure the file in bytes."""
    with path.open("rb") as stream:
        return pydicom.dcmread(stream, defer_size=DEFERRED_BYTES, force=True), os.fstat(stream.fileno()).st_size


def pixel_element(dataset: pydicom.Dataset) -> Any:
    """Return the pixel data's element as it lies in the file, or None if it is packed or absent."""
    element: Any = dataset.get_item(PIXEL_DATA, keep_deferred=True)
    is_deflated = dataset.file_meta.get("TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian
    return None if element is None or is_deflated or element.length == UNDEFINED_LENGTH else element


def raw_plane(path: Path, pixels: RawPixels, index: int, shape: tuple[int, int]) -> np.ndarray:
    """Read one plane's stored values."""
    size = shape[0] * shape[1] * pixels.dtype.itemsize
    with path.open("rb", buffering=0) as stream:
        stream.seek(pixels.offset + index * size)
        plane = np.frombuffer(stream.read(size), pixels.dtype).reshape(shape)
    return plane << pixels.unused_bits >> pixels.unused_bits if pixels.unused_bits else plane


def decoded_planes(path: Path, slope: float, intercept: float) -> np.ndarray:
    """Decode a file's stored values, indexed [frame, row, column]. The rescaling is that of its first frame."""
    dataset = pydicom.dcmread(path, force=True)
    syntax = dataset.file_meta.get("TransferSyntaxUID") or BARE_SYNTAXES[dataset.original_encoding]  # type: ignore[index]
    if syntax in ITK_DECODES:
        # ITK has decoders that pydicom lacks, and the reverse. It applies the first frame's rescaling to every frame.
        with suppress(RuntimeError):
            pixels = sitk.GetArrayFromImage(sitk.ReadImage(str(path), imageIO="GDCMImageIO"))
            return pixels if (slope, intercept) == (1, 0) else np.rint((pixels - intercept) / slope).astype(np.int32)
    elif syntax not in uid.UncompressedTransferSyntaxes and not _has_decoder(syntax):
        raise InputError("The DICOM images are compressed in a way that cannot be read. Export them uncompressed.")
    dataset.file_meta.TransferSyntaxUID = syntax
    pixels = pydicom.pixels.pixel_array(dataset)
    return pixels.astype(pixels.dtype.newbyteorder("="), copy=False).reshape(-1, dataset.Rows, dataset.Columns)


def _has_decoder(syntax: uid.UID) -> bool:
    try:
        return pydicom.pixels.get_decoder(syntax).is_available
    except NotImplementedError:
        return False
