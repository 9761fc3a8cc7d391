"""A lesion's mean time-intensity curve, in the terms of BI-RADS."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from RadReceptorLogic.imaging.dynamics.lesion_phases import NO_TIMES

CURVE_TYPES = {"persistent": "I", "plateau": "II", "washout": "III"}
INITIAL_PHASE_S, LATEST_INITIAL_PHASE_S = 120, 180
MEDIUM_RISE_PERCENT, FAST_RISE_PERCENT, PLATEAU_PERCENT = 50, 100, 10
NO_EARLY_PHASE = (
    f"No DCE phase lies within {LATEST_INITIAL_PHASE_S} s of the injection, so the initial rise is unknown."
)
NO_DELAYED_PHASE = "No DCE phase follows the initial one, so the curve has no type. Add the delayed phases."


class TimeCurve(TypedDict):
    times_s: list[float] | None
    signal: list[float]
    enhancement_percent: list[float]
    initial_phase: int | None
    initial_rise: str | None
    """This is "slow", "medium" or "fast"."""
    delayed_change_percent: float | None
    """The signal changes by so much from the initial phase to the last."""
    curve_type: str | None
    """This is "persistent", "plateau" or "washout"."""
    text: str
    notes: list[str]


def time_curve(signal: np.ndarray, times_s: Sequence[float] | None, is_judged: bool = True) -> TimeCurve:
    enhancement = 100 * (signal - signal[0]) / signal[0]
    initial, rise, change, kind, notes = None, None, None, None, []
    if times_s is None:
        notes.append(NO_TIMES)
    elif is_judged:
        initial = max(sum(time <= INITIAL_PHASE_S for time in times_s[1:]), 1)
        if times_s[initial] <= LATEST_INITIAL_PHASE_S:
            rise = _initial_rise(enhancement[initial])
        else:
            notes.append(NO_EARLY_PHASE)
        if initial < len(signal) - 1 and signal[initial] > 0:
            change = float(100 * (signal[-1] - signal[initial]) / signal[initial])
            kind = "plateau" if abs(change) <= PLATEAU_PERCENT else "persistent" if change > 0 else "washout"
        else:
            notes.append(NO_DELAYED_PHASE)
    words = [f"{rise} initial rise"] if rise else []
    if kind:
        words.append(f"{kind} (type {CURVE_TYPES[kind]})")
    text = ", ".join(words) or "type unknown"
    return TimeCurve(
        times_s=None if times_s is None else list(times_s),
        signal=signal.tolist(),
        enhancement_percent=enhancement.tolist(),
        initial_phase=initial,
        initial_rise=rise,
        delayed_change_percent=change,
        curve_type=kind,
        text=text[0].upper() + text[1:],
        notes=notes,
    )


def nearest_phase(times_s: Sequence[float], wanted_s: float, after: int = 0) -> int:
    return min(range(after + 1, len(times_s)), key=lambda phase: abs(times_s[phase] - wanted_s))


def _initial_rise(percent: float) -> str:
    return "slow" if percent < MEDIUM_RISE_PERCENT else "medium" if percent <= FAST_RISE_PERCENT else "fast"
