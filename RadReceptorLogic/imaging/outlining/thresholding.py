"""Telling a lesion from its surroundings on T2WI, DWI or ADC, by the threshold that gives the clearest mass."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from RadReceptorLogic.imaging.geometry import bounding_box
from RadReceptorLogic.imaging.outlining.body import solid_body
from RadReceptorLogic.imaging.outlining.window import BORDER, MARGIN_MM, FoundLesion, SearchBox

LEVELS = 14
NEAR_MM = 12
AT_CLICK_MM = 3
OFF_CLICK_WEIGHT = 0.4
"""A click on a spicule lies beside the body, which then counts for less than one under the click."""
CLOSER_LOOK_VOXELS = 200_000
SIZE_PREFERENCE = 0.4
"""A body's score has its volume to this power, which makes a whole mass win over its own core."""
MOST_MM3 = 250_000
"""A larger body at a click is the breast itself, which stands out from the air more clearly than any lesion does."""


@dataclass(frozen=True, eq=False)
class _Threshold:
    """A level of the signal, and the box in which it outlines a mass."""

    level: float
    span: float
    """The lesion's signal exceeds that of its surroundings by this much, which is negative for a dark lesion."""
    extent: SearchBox


def find_by_threshold(frame: sitk.Image, search: SearchBox, limit: SearchBox) -> FoundLesion | None:
    """Try thresholds for a bright and for a dark lesion, then again in the surroundings of the best."""
    rough = _clearest(frame, search, limit, (1, -1))
    if rough is None:
        return None
    closer = rough.extent.grown(NEAR_MM)
    if (closer.high - closer.low).prod() > CLOSER_LOOK_VOXELS:
        closer = closer.sampled_at(search.spacing_mm.min())
    best = _clearest(frame, closer, limit, (int(np.sign(rough.span)),)) or rough
    window = best.extent.with_click().grown(MARGIN_MM)
    likeness = BORDER + (window.read(frame) - best.level) / best.span
    return FoundLesion(window, likeness, likeness)


def _clearest(frame: sitk.Image, search: SearchBox, limit: SearchBox, signs: tuple[int, ...]) -> _Threshold | None:
    best, best_score, allowed = None, 0.0, search.covered_by(limit)
    rim = allowed & ~ndimage.minimum_filter(allowed, 3)
    for sign in signs:
        signal = sign * search.read(frame)
        for level, body in _bodies(signal, search, allowed):
            score = _clarity(signal, body, search.spacing_mm)
            if not body[search.near_click(AT_CLICK_MM)].any():
                score *= OFF_CLICK_WEIGHT
            if rim.any():  # A box is drawn around a lesion, so a body that lines the box is its surroundings.
                score *= (1 - body[rim].mean()) ** 4
            if score > best_score:
                span = 2 * (np.median(signal[body & (signal > level)]) - level)
                best, best_score = _Threshold(float(sign * level), float(sign * span), search.around(body)), score
    return best


def _bodies(signal: np.ndarray, search: SearchBox, allowed: np.ndarray) -> Iterator[tuple[float, np.ndarray]]:
    """Yield the mass at the click under falling thresholds, until it runs out of the window."""
    high, low = signal[search.near_click(NEAR_MM)].max(), np.percentile(signal, 10)
    if high <= low:
        return
    for level in np.linspace(high, low, LEVELS + 2)[1:-1]:
        body = solid_body((signal > level) & allowed, search.seed, search.spacing_mm)
        if body[search.near_click(NEAR_MM)].any():
            is_breast = allowed.all() and np.count_nonzero(body) * search.spacing_mm.prod() > MOST_MM3
            if is_breast or search.cuts(body):
                return
            if (signal[body] > level).any():
                yield level, body


def _clarity(signal: np.ndarray, body: np.ndarray, spacing_mm: np.ndarray) -> float:
    """Score the signal's mean step across the body's surface, weighted by the body's roundness and size."""
    box = tuple(slice(max(axis.start - 1, 0), axis.stop + 1) for axis in bounding_box(body))
    steps, area_mm2 = [], 0.0
    for axis in range(3):
        crossing = np.diff(body[box].view(np.int8), axis=axis)
        steps.append((np.diff(signal[box], axis=axis) * crossing)[crossing != 0])
        area_mm2 += len(steps[-1]) * spacing_mm.prod() / spacing_mm[axis]
    volume_mm3 = np.count_nonzero(body) * spacing_mm.prod()
    roundness = volume_mm3 ** (1 - 1 / np.count_nonzero(np.array(body.shape) > 1)) / area_mm2
    return float(np.concatenate(steps).mean() * roundness**2 * volume_mm3**SIZE_PREFERENCE)
