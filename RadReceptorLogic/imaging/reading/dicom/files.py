"""One DICOM file's header and pixels, in any encoding that pydicom reads."""

import io
import os
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom import uid
from pydicom.filereader import data_element_generator, read_preamble

from RadReceptorLogic.errors import InputError

TRANSFER_SYNTAX, PIXEL_DATA = 0x00020010, 0x7FE00010
USUAL_HEADER_BYTES = 1 << 17
IS_IMPLICIT: dict[str, bool] = {uid.ImplicitVRLittleEndian: True, uid.ExplicitVRLittleEndian: False}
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


class Header:
    """A file's elements, as pydicom's parser finds them.

    Making a dataset of them takes longer than parsing, so for the usual file that waits until it is needed.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        with path.open("rb", buffering=0) as stream:
            self.size, start = os.fstat(stream.fileno()).st_size, stream.read(USUAL_HEADER_BYTES)
        self.elements = _usual_elements(start)
        self._is_deflated = False
        if not self.elements:
            self.elements = elements_of(self.dataset.file_meta) | elements_of(self.dataset)
            self._is_deflated = self.dataset.file_meta.get("TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian

    @cached_property
    def dataset(self) -> pydicom.FileDataset:
        return pydicom.dcmread(self.path, defer_size=DEFERRED_BYTES, force=True)

    @property
    def pixels(self) -> Any:
        """Return the pixel data's element as it lies in the file, or None if it is packed or absent."""
        element = self.elements.get(PIXEL_DATA)
        return None if element is None or self._is_deflated or element.length == UNDEFINED_LENGTH else element


def elements_of(dataset: pydicom.Dataset) -> dict[int, Any]:
    """List a dataset's elements without converting them."""
    return {int(tag): element for tag, element in dataset.items()}


def _usual_elements(start: bytes) -> dict[int, Any]:
    """Parse the start of an uncompressed little-endian image up to its pixels. Any other file gives nothing."""
    stream = io.BytesIO(start)
    with suppress(Exception):  # The whole reader will deal with whatever is odd.
        read_preamble(stream, force=False)
        meta = data_element_generator(stream, False, True, stop_when=lambda tag, *_: tag >> 16 != 2)
        elements: dict[int, Any] = {int(element.tag): element for element in meta}
        is_implicit = IS_IMPLICIT[elements[TRANSFER_SYNTAX].value.rstrip(b"\0 ").decode()]
        for element in data_element_generator(stream, is_implicit, True, defer_size=DEFERRED_BYTES):
            elements[tag := int(element.tag)] = element
            if tag == PIXEL_DATA:
                return elements
    return {}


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
