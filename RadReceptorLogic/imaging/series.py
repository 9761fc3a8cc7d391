"""Making a checked `Series` from frames, wherever they come from."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.case import Series
from RadReceptorLogic.imaging.geometry import image_at
from RadReceptorLogic.imaging.regridding import on_grid_of
from RadReceptorLogic.imaging.sequences import SequenceName

MAX_TIME_S = 7200
SHORTEST_RUN_S = 20
"""Contrast takes about this long to reach the breast, so times that end sooner cannot be seconds."""
MAX_B_VALUE = 20_000


def make_series(
    frames: Sequence[sitk.Image],
    sequence: SequenceName,
    times_s: Sequence[float] | None = None,
    b_values: Sequence[float] | None = None,
) -> Series:
    """Check times or b-values against the frames. DWI is sorted by b-value, and directions of equal b are merged."""
    if sequence == "DCE":
        return Series(tuple(frames), times_s=checked_times_s(times_s, len(frames)) if times_s else None)
    if sequence == "DWI" and b_values:
        if len(b_values) != len(frames) or not all(0 <= value <= MAX_B_VALUE for value in b_values):
            raise InputError(
                f"DWI has {len(frames)} image(s), and the b-values are {_listed(b_values)}. "
                f"Give one for each image, in s/mm2, from 0 to {MAX_B_VALUE:,}."
            )
        levels = tuple(sorted(set(map(float, b_values))))
        directions = [[frame for frame, b in zip(frames, b_values, strict=True) if b == level] for level in levels]
        return Series(tuple(map(_geometric_mean, directions)), b_values=levels)
    if sequence != "DWI" and len(frames) != 1:
        raise InputError(f"{sequence} must be one 3D image, but {len(frames)} were given. Give the one to measure.")
    return Series(tuple(frames))


def checked_times_s(times_s: Sequence[float], phases: int) -> tuple[float, ...]:
    rising = all(map(math.isfinite, times_s)) and all(early < late for early, late in pairwise(times_s))
    if len(times_s) != phases or not rising or times_s[0] > 0 or times_s[-1] > MAX_TIME_S:
        raise InputError(
            f"DCE has {phases} phase(s), and the times are {_listed(times_s)}. Give one for each phase, rising, "
            f"in seconds after the injection (at most {MAX_TIME_S}), with 0 for the pre-contrast phase."
        )
    if phases > 1 and times_s[1] <= 0:
        raise InputError("More than one DCE phase lies before the injection. Give one pre-contrast phase only.")
    if phases > 1 and times_s[-1] <= SHORTEST_RUN_S:
        raise InputError(
            f"The DCE times {_listed(times_s)} end before contrast could reach the breast, so they look like minutes. "
            f"Give them in seconds, such as {_listed([60 * time for time in times_s])}."
        )
    return (0.0, *map(float, times_s[1:]))


def _geometric_mean(frames: list[sitk.Image]) -> sitk.Image:
    if len(frames) == 1:
        return frames[0]
    product = np.ones(frames[0].GetSize()[::-1])
    for frame in frames:
        signal = sitk.GetArrayFromImage(on_grid_of(frame, frames[0]))
        product *= np.maximum(signal, 0.0, dtype=float) ** (1 / len(frames))
    return image_at(product.astype(np.float32), frames[0])


def _listed(numbers: Sequence[float]) -> str:
    return ", ".join(f"{number:g}" for number in numbers[:12]) + (" and more" if len(numbers) > 12 else "")
