"""Making a checked `Series` from frames, wherever they come from."""

import math
from collections.abc import Sequence
from itertools import pairwise

import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.case import SequenceName, Series

MAX_TIME_S = 7200
MAX_B_VALUE = 20_000


def make_series(
    frames: Sequence[sitk.Image],
    sequence: SequenceName,
    times_s: Sequence[float] | None = None,
    b_values: Sequence[float] | None = None,
) -> Series:
    """Check times or b-values against the frames, and sort DWI by b-value. The pre-contrast phase is at time 0."""
    if sequence == "DCE":
        return Series(tuple(frames), times_s=checked_times_s(times_s, len(frames)) if times_s else None)
    if sequence == "DWI" and b_values:
        if len(b_values) != len(frames) or not all(0 <= value <= MAX_B_VALUE for value in b_values):
            raise InputError(
                f"DWI has {len(frames)} image(s), and the b-values are {_listed(b_values)}. "
                f"Give one for each image, in s/mm2, from 0 to {MAX_B_VALUE:,}."
            )
        order = sorted(range(len(frames)), key=b_values.__getitem__)
        return Series(tuple(frames[index] for index in order), b_values=tuple(float(b_values[i]) for i in order))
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
    return (0.0, *map(float, times_s[1:]))


def _listed(numbers: Sequence[float]) -> str:
    return ", ".join(f"{number:g}" for number in numbers[:12]) + (" and more" if len(numbers) > 12 else "")
