"""Reading a found series' voxels."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import pydicom
import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.case import Series
from RadReceptorLogic.imaging.reading.dicom.found import FoundSeries, Frame, phase_times_s
from RadReceptorLogic.imaging.reading.dicom.planes import Tags, parsing
from RadReceptorLogic.imaging.reading.dicom.stack import volume
from RadReceptorLogic.imaging.reading.volume_file import (
    FRAME_OF_REFERENCE_KEY,
    SERIES_UID_KEY,
    check_size,
    itk_silenced,
)
from RadReceptorLogic.imaging.sequences import SequenceName
from RadReceptorLogic.imaging.series import make_series


def load_series(
    found: FoundSeries | Sequence[FoundSeries],
    sequence: SequenceName | None = None,
    times_s: Sequence[float] | None = None,
    b_values: Sequence[float] | None = None,
) -> Series:
    """Load one DICOM series, or several that together hold a sequence's frames, as the guessed or given sequence."""
    parts = [found] if isinstance(found, FoundSeries) else list(found)
    sequence = sequence or parts[0].guess or ("DWI" if parts[0].b_values else "DCE")
    for part in parts:
        if part.problem:
            raise InputError(f"DICOM series {part.number} cannot be used as {sequence}. {part.problem}")
        check_size(sequence, part.size, sum(one.frames for one in parts))
    read = lru_cache(maxsize=1)(_stored_values)  # A multi-frame file is asked for once for each of its planes.
    with parsing(sequence), itk_silenced():
        frames = [_frame(stack, part, read) for part in parts for stack in part.stacks]
        stated_b_values = [b for part in parts for b in part.b_values or [0.0] * part.frames]
        times_s = times_s or phase_times_s(parts)
    b_values = b_values or (stated_b_values if any(stated_b_values) else None)
    series = make_series(frames, sequence, times_s, b_values)
    uids = [part.uid for part in parts for _ in part.stacks]
    if b_values and series.b_values:
        uids = [uids[list(b_values).index(level)] for level in series.b_values]
    frame_of_reference = str(parts[0].tags.get("FrameOfReferenceUID", default=""))
    return replace(series, series_uids=tuple(uids), frame_of_reference=frame_of_reference)


def load_frame(stack: Frame, found: FoundSeries) -> sitk.Image:
    """Load one of a series' frames."""
    return _frame(stack, found, lru_cache(maxsize=1)(_stored_values))


def _frame(stack: Frame, found: FoundSeries, read: Callable[[Path], np.ndarray]) -> sitk.Image:
    voxels = np.stack([read(plane.path)[plane.index] for plane in stack])
    if any(plane.rescale != (1, 0) for plane in stack):
        pairs = zip(voxels, (plane.rescale for plane in stack), strict=True)
        voxels = np.stack([(stored * slope + intercept).astype(np.float32) for stored, (slope, intercept) in pairs])
    image = volume(voxels, found.layout, stack[0].position_mm, found.slice_spacing_mm)
    # An image that is handed on without its case still tells `read_lesions` where it comes from.
    image.SetMetaData(SERIES_UID_KEY, found.uid)
    image.SetMetaData(FRAME_OF_REFERENCE_KEY, str(found.tags.get("FrameOfReferenceUID", default="")))
    return image


def _stored_values(path: Path) -> np.ndarray:
    """Read a file's pixels before rescaling, indexed [frame, row, column]."""
    dataset = pydicom.dcmread(path)
    if not dataset.file_meta.TransferSyntaxUID.is_compressed:
        pixels = pydicom.pixels.pixel_array(dataset)
        return pixels.astype(pixels.dtype.newbyteorder("="), copy=False).reshape(-1, dataset.Rows, dataset.Columns)
    # ITK has the decoders that pydicom lacks. It applies the first frame's rescaling to every frame.
    pixels, tags = sitk.GetArrayFromImage(sitk.ReadImage(str(path), imageIO="GDCMImageIO")), Tags(dataset)
    slope, intercept = float(tags.get("RescaleSlope", default=1)), float(tags.get("RescaleIntercept", default=0))
    return pixels if (slope, intercept) == (1, 0) else np.rint((pixels - intercept) / slope).astype(np.int32)
