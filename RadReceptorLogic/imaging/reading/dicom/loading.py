"""Reading a found series' voxels."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.case import Series
from RadReceptorLogic.imaging.dynamics.phase_check import ARRIVAL_S, further_baselines
from RadReceptorLogic.imaging.reading.dicom.files import Header, decoded_planes, raw_plane
from RadReceptorLogic.imaging.reading.dicom.found import FoundSeries, Frame, in_time_order, phase_times
from RadReceptorLogic.imaging.reading.dicom.planes import Plane, Tags, parsing, stated_rescale
from RadReceptorLogic.imaging.reading.dicom.stack import volume
from RadReceptorLogic.imaging.reading.volumes.frame_labels import PhaseTimes
from RadReceptorLogic.imaging.reading.volumes.volume_file import (
    FRAME_OF_REFERENCE_KEY,
    SERIES_UID_KEY,
    check_size,
    itk_silenced,
)
from RadReceptorLogic.imaging.sequences import SequenceName
from RadReceptorLogic.imaging.series import make_series

BASELINES_NOTE = "The series begins with {} phases without contrast, of which the last is used."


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
    if sequence == "DCE":
        parts = in_time_order(parts)
    gains = [plane.gain for part in parts for stack in part.stacks for plane in stack]
    common_gain = gains[0] if sequence in ("DCE", "DWI") and all(gains) else None
    decode = lru_cache(maxsize=1)(_decoded)  # A multi-frame file is asked for once for each of its planes.
    with parsing(sequence), itk_silenced():
        frames = [_frame(stack, part, decode, common_gain) for part in parts for stack in part.stacks]
        stated_b_values = [b for part in parts for b in part.b_values or [0.0] * part.frames]
        times = None if times_s or sequence != "DCE" else phase_times(parts)
        if times and (surplus := _surplus_baselines(parts[0], frames, times)):
            frames, parts[0] = frames[surplus:], replace(parts[0], stacks=parts[0].stacks[surplus:])
            times = phase_times(parts)
            times = times and replace(times, note=f"{times.note} {BASELINES_NOTE.format(surplus + 1)}".strip())
    b_values = b_values or (stated_b_values if any(stated_b_values) else None)
    series = make_series(frames, sequence, times.times_s if times else times_s, b_values)
    uids = [part.uid for part in parts for _ in part.stacks]
    if b_values and series.b_values:
        uids = [uids[list(b_values).index(level)] for level in series.b_values]
    frame_of_reference = str(parts[0].tags.get("FrameOfReferenceUID", default=""))
    return replace(
        series, series_uids=tuple(uids), frame_of_reference=frame_of_reference, times_note=times.note if times else ""
    )


def _surplus_baselines(first: FoundSeries, frames: Sequence[sitk.Image], times: PhaseTimes) -> int:
    """Count the frames to leave out of a series that begins with several before the injection.

    Quick frames that end before the contrast is due stay, and so do those after a recorded injection.
    """
    if times.is_injection_recorded or first.frames < 2:
        return 0
    count = further_baselines(frames)
    end_s = times.times_s[count] + times.times_s[1]
    return count if count < first.frames and end_s > ARRIVAL_S else 0


def load_frame(stack: Frame, found: FoundSeries, gain: float | None = None) -> sitk.Image:
    """Load one of a series' frames, or some of its planes. Philips' values are brought to `gain`, if it is given."""
    return _frame(stack, found, lru_cache(maxsize=1)(_decoded), gain)


def _frame(stack: Frame, found: FoundSeries, decode: Callable[[Path], np.ndarray], gain: float | None) -> sitk.Image:
    shape = found.layout.rows, found.layout.columns
    voxels = np.stack(
        [raw_plane(one.path, one.raw, one.index, shape) if one.raw else decode(one.path)[one.index] for one in stack]
    )
    rescales = [_rescale(plane, gain) for plane in stack]
    if any(rescale != (1, 0) for rescale in rescales):
        pairs = zip(voxels, rescales, strict=True)
        voxels = np.stack([(stored * slope + intercept).astype(np.float32) for stored, (slope, intercept) in pairs])
    image = volume(voxels, found.layout, stack[0].position_mm, found.slice_spacing_mm)
    # An image that is handed on without its case still tells `read_lesions` where it comes from.
    image.SetMetaData(SERIES_UID_KEY, found.uid)
    image.SetMetaData(FRAME_OF_REFERENCE_KEY, str(found.tags.get("FrameOfReferenceUID", default="")))
    return image


def _rescale(plane: Plane, gain: float | None) -> tuple[float, float]:
    factor = gain / plane.gain if gain and plane.gain else 1
    return plane.rescale[0] * factor, plane.rescale[1] * factor


def _decoded(path: Path) -> np.ndarray:
    return decoded_planes(path, *stated_rescale(Tags(Header(path))))
