"""The characteristic kinetic curve (Chen et al. 2006) and the kinetics of the enhancement's variance (2004)."""

import math
from collections.abc import Sequence

import numpy as np

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.features.dce.names import Values
from RadReceptorLogic.imaging.dynamics.lesion_phases import NO_TIMES, LesionPhases

ONE_PHASE = "DCE has one phase after contrast, and this feature needs two. Add the delayed phases."


def kinetic_curve(phases: LesionPhases) -> Values:
    from RadReceptorLogic.features.dce.clustering import fuzzy_c_means

    prototypes, sizes = fuzzy_c_means(phases.curves)
    enhancements = _enhancement(prototypes)
    chosen = enhancements[:, 1].argmax()
    curve = enhancements[chosen]
    values: Values = dict(zip(("K1", "K2", "K3", "K4"), _peak(curve, phases.series.times_s), strict=True))
    values |= {"K5": _ratio(curve[-1] - curve[1], curve[1]), "K6": curve[1], "K7": _ratio(curve[1], curve[-1])}
    if len(curve) < 3:
        values |= dict.fromkeys(("K5", "K7"), ONE_PHASE)
    return values | {"S4": sizes[chosen] * math.prod(phases.spacing_mm)}


def enhancement_variance(phases: LesionPhases) -> Values:
    if len(phases.curves) < 2:
        raise InputError("Only one voxel of the lesion has a signal before contrast. Check the outline.")
    variances = _enhancement(phases.curves).var(axis=0, ddof=1)
    return dict(zip(("E1", "E2", "E3", "E4"), _peak(variances, phases.series.times_s), strict=True))


def _enhancement(signals: np.ndarray) -> np.ndarray:
    return (signals - signals[:, :1]) / signals[:, :1]


def _peak(curve: np.ndarray, times_s: Sequence[float] | None) -> tuple[float | str, ...]:
    """Return the maximum after contrast, its time, the rate of the rise to it and the rate of the fall from it."""
    peak, last = 1 + int(curve[1:].argmax()), len(curve) - 1
    if times_s is None:
        return curve[peak], NO_TIMES, NO_TIMES, NO_TIMES
    fall = 0.0 if peak == last else (curve[peak] - curve[last]) / (times_s[last] - times_s[peak])
    return curve[peak], times_s[peak], curve[peak] / times_s[peak], fall if last > 1 else ONE_PHASE


def _ratio(above: float, below: float) -> float | str:
    # Prototypes are weighted means, so a curve that is truly flat keeps a rounding error.
    return above / below if abs(below) > 1e-12 else "The curve does not enhance in one phase. Check the DCE phases."
