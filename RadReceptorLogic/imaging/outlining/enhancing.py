"""Telling a lesion from its surroundings on DCE.

The core is the most distinct mass that forms at the click in the early phase, before gland has enhanced. Lower levels
then take in fainter tissue, for as long as the mass gains more in size than it loses in contrast and shape.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from RadReceptorLogic.imaging.outlining.body import (
    bridged,
    filter_size,
    mass_over,
    smoothed,
    solid_body,
    surround,
)
from RadReceptorLogic.imaging.outlining.window import BORDER, MARGIN_MM, FoundLesion, SearchBox
from RadReceptorLogic.imaging.shapes import compactness, roundness, separation, width_mm

CORE_RADIUS_MM, PEAK_RADIUS_MM = 25, 7
EARLY_SHARE = 0.6
"""The early phase is the first in which the lesion has this share of its greatest enhancement."""
MOST_PHASES = 4
"""No more phases than this are averaged, which bounds the time that a long series takes."""
LATE_CLUTTER = 1.7
"""Later phases are left out if they make the surroundings this much more uneven, as enhancing gland does."""
NOISE_MM = 0.5
TYPICAL_PERCENTILE = 70

CORE_SHARES = (0.75, 0.6, 0.48, 0.38, 0.3)
"""These shares of the peak are tried as the core's threshold."""
AT_CLICK_MM, OFF_CLICK_WEIGHT = 2, 0.4
"""A click on a spicule lies beside the core, which then counts for less than one under the click."""
FOCUS_MM, BESIDE_MM = 3.4, 4
"""Once a focus this wide has formed at the click, a mass that is not even beside the click cannot take its place."""
SPECK_MM = 2.0
FINE_SHARE = 0.65
"""Coarse voxels flatter a shape, so a core among fine ones is kept if it has this share of the coarse one's score."""
LEVELS = (0.7, 0.6, 0.5, 0.43, 0.36, 0.3, 0.25, 0.2, 0.16)
"""These are tried as the margin, on a scale from 0 for the surroundings to 1 for the core."""
CORE_SHAPE, MASS_SHAPE = 1.0, 0.25
"""A score has the shape to this power. The core must be a plain mass, whereas the whole lesion may be ragged."""
SIZE_PREFERENCE, COMPACT = 0.9, 1.5
OTHER_CORE = 1.0
CLEAR = 0.9
"""A mass whose separation times its roundness is below this resembles enhancing gland, and its score falls steeply."""
RAGGED = 0.5
"""A mass has leaked if its roundness falls to this share from one level to the next."""

CLOSER_MM, ROOM_MM, WIDE_ROOM_MM = 10, 24, 48
SEARCH_VOXELS, FINEST_MM = 80_000, 0.7
BLUR_MM, PEEL_MM, FAINT_REACH_MM = 1.4, 1.0, 3.0
TIGHTEST = 0.7
"""Above the margin, this much contrast makes 1 of likeness. Below it, the whole way down to the surroundings does."""
EDGE = 0.38
"""The edge of bright tissue lies at this share of its height."""


@dataclass(frozen=True, eq=False)
class _Rise:
    """The mean enhancement in some phases, scaled so that the surroundings are 0 and the lesion's core is 1."""

    before: sitk.Image
    after: Sequence[sitk.Image]
    outer: float = 0.0
    inner: float = 1.0

    def read(self, window: SearchBox) -> np.ndarray:
        rise = sum(map(window.read, self.after)) / np.float32(len(self.after)) - window.read(self.before)
        return (smoothed(rise, NOISE_MM, window.spacing_mm) - self.outer) / (self.inner - self.outer)


@dataclass(frozen=True, eq=False)
class _Mass:
    """Some voxels of a window."""

    window: SearchBox
    voxels: np.ndarray

    def on(self, window: SearchBox) -> np.ndarray:
        """Mark the voxels of another window of the same image."""
        voxels = np.pad(self.voxels, 1)
        for axis, wanted in enumerate(map(np.arange, window.low, window.high, window.step)):
            nearest = np.floor((wanted - self.window.low[axis]) / self.window.step[axis] + 0.5).astype(int)
            voxels = voxels.take(nearest + 1, axis, mode="clip")
        return voxels

    def with_room(self, room_mm: float) -> SearchBox:
        """Return the mass and its surroundings, as finely as can be searched quickly."""
        window = self.window.around(self.voxels).with_click().grown(room_mm)
        spacing_mm = FINEST_MM
        while np.prod(window.sampled_at(spacing_mm).shape) > SEARCH_VOXELS:
            spacing_mm *= 1.1
        return window.sampled_at(spacing_mm)


def find_enhancing(
    frames: Sequence[sitk.Image], search: SearchBox, limit: SearchBox, uncut: bool = False
) -> FoundLesion | None:
    """Find the lesion at the click of a coarse search box. It is cut at the limit or, if `uncut`, ends before it."""
    early = _early_phase(frames, search)
    rise = _Rise(frames[0], [frames[early]])
    core = _core(rise, search, limit)
    if core is None:
        return None
    window = core.with_room(WIDE_ROOM_MM if 1 in search.shape else ROOM_MM)  # One slice is quick to search.
    later = np.unique(np.linspace(early, len(frames) - 1, MOST_PHASES).astype(int))
    averaged, late_clutter = _scaled(replace(rise, after=[frames[phase] for phase in later]), core.on(window), window)
    rise, clutter = _scaled(rise, core.on(window), window)
    if np.isinf(clutter):
        return None
    if late_clutter < (1 if uncut else LATE_CLUTTER) * clutter:  # Gland soon catches up with a small focus.
        rise = averaged
    level, mass = _best_level(rise, core, window, limit, uncut)
    if mass is not None and window.cuts(mass.voxels):
        level, mass = _best_level(rise, core, mass.with_room(WIDE_ROOM_MM), limit, uncut)
    if mass is None:
        return None
    window = mass.window.around(mass.voxels).with_click().grown(MARGIN_MM)
    contrast = rise.read(window)
    return FoundLesion(window, contrast, _likeness(contrast, level, mass.on(window), window.spacing_mm))


def _early_phase(frames: Sequence[sitk.Image], search: SearchBox) -> int:
    """Choose the phase in which the lesion has enhanced, and gland has had the least time to follow."""
    near = search.at_click().grown(CORE_RADIUS_MM)
    before = near.read(frames[0])
    rises = (near.read(frame) - before for frame in frames[1:])
    peaks = np.array([_peak(rise, near) - np.median(rise) for rise in rises])
    return 1 + int(np.argmax(peaks >= EARLY_SHARE * peaks.max()))


def _peak(rise: np.ndarray, search: SearchBox) -> float:
    """Estimate how strongly the lesion enhances. From a necrotic core, most straight lines pass through the rim."""
    directions = np.array([way for way in itertools.product((-1, 0, 1), repeat=3) if any(way)], float)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True) * search.spacing_mm
    rays = search.seed[:, None, None] + directions.T[..., None] * np.arange(CORE_RADIUS_MM)
    along = ndimage.map_coordinates(rise, rays, order=1, mode="nearest")
    return float(max(np.median(along.max(axis=1)), along[:, :PEAK_RADIUS_MM].max()))


def _core(rise: _Rise, search: SearchBox, limit: SearchBox, focus_mm: float = FOCUS_MM) -> _Mass | None:
    """Look for the core on the coarse grid, then again among the finer voxels around it."""
    values = rise.read(search)
    rough, rough_score = _clearest_core(values, search, limit, _peak(values, search), focus_mm)
    if rough is None:
        return None
    closer = rough.with_room(CLOSER_MM)
    if closer.step.prod() >= search.step.prod():
        return rough
    values = rise.read(closer)
    fine, fine_score = _clearest_core(values, closer, limit, _peak(values, closer), focus_mm)
    if fine_score > FINE_SHARE * rough_score:
        return fine
    is_speck = fine is not None and width_mm(fine.voxels, closer.spacing_mm) < FOCUS_MM
    if is_speck and np.isfinite(focus_mm):  # Coarse voxels made a focus of it, which hid the mass beside it.
        return _core(rise, search, limit, np.inf)
    return rough


def _clearest_core(
    rise: np.ndarray, search: SearchBox, limit: SearchBox, peak: float, focus_mm: float
) -> tuple[_Mass | None, float]:
    """Lower a threshold from the peak, and keep the most compact, distinct mass that forms at the click."""
    allowed, outer = search.covered_by(limit), np.median(rise[::2, ::2, ::2])
    best, best_score, has_focus = None, 0.0, False
    for share in CORE_SHARES:
        level = outer + share * (peak - outer)
        body = solid_body((rise > level) & allowed, search.seed, search.spacing_mm)
        if not body.any():
            continue
        if search.cuts(body):
            break
        score = _distinctness(rise, level, body, search.spacing_mm, CORE_SHAPE)
        if body[search.near_click(AT_CLICK_MM)].any():
            has_focus = has_focus or width_mm(body, search.spacing_mm) > focus_mm
        elif has_focus and not body[search.near_click(BESIDE_MM)].any():
            break
        else:
            score *= OFF_CLICK_WEIGHT
        if score > best_score:
            best, best_score = _Mass(search, body), score
    return best, best_score


def _distinctness(
    rise: np.ndarray, level: float, body: np.ndarray, spacing_mm: np.ndarray, shape_power: float
) -> float:
    """Score the contrast of a body's enhancing part to its surroundings, weighted by the body's width and shape."""
    around, enhancing = surround(body, spacing_mm), rise[body]
    enhancing = enhancing[enhancing > level]
    if not around.any() or not enhancing.size:
        return 0.0
    is_round = roundness(body, spacing_mm)
    shape = is_round * compactness(body, spacing_mm) ** COMPACT
    clarity = np.clip(separation(enhancing, rise[around]) * is_round / CLEAR, 0, 1) ** 3
    if 1 in body.shape:
        clarity = 1  # Gland joins up into a sponge in three dimensions, but seldom within one slice.
    size = max(width_mm(body, spacing_mm) - SPECK_MM, 0.1)
    return float((enhancing.mean() - rise[around].mean()) * shape**shape_power * clarity * size**SIZE_PREFERENCE)


def _scaled(rise: _Rise, core: np.ndarray, window: SearchBox) -> tuple[_Rise, float]:
    """Scale the rise to the core. Also tell how uneven the surroundings are on that scale."""
    values, around = rise.read(window), surround(core, window.spacing_mm)
    if not around.any():
        return rise, np.inf
    outer, upper = map(float, np.percentile(values[around], [50, 84]))
    inner = float(np.percentile(values[core], TYPICAL_PERCENTILE))
    return replace(rise, outer=outer, inner=inner), (upper - outer) / (inner - outer) if inner > outer else np.inf


def _best_level(
    rise: _Rise, core: _Mass, window: SearchBox, limit: SearchBox, uncut: bool
) -> tuple[float, _Mass | None]:
    contrast, spacing_mm = rise.read(window), window.spacing_mm
    best: tuple[float, _Mass | None] = BORDER, None
    best_score = 0.0
    for level, body in _bodies(contrast, core.on(window), window.covered_by(limit), spacing_mm):
        if uncut and window.reaches(body, limit):
            break
        score = _distinctness(contrast, level, body, spacing_mm, MASS_SHAPE)
        if score > best_score:
            best, best_score = (level, _Mass(window, body)), score
    return best


def _bodies(
    contrast: np.ndarray, core: np.ndarray, allowed: np.ndarray, spacing_mm: np.ndarray
) -> Iterator[tuple[float, np.ndarray]]:
    """Yield the mass over the core at falling levels, until it leaks or reaches a larger lesion."""
    other_cores = (contrast > OTHER_CORE) & ~core
    was_round = 0.0
    for level in LEVELS:
        body = _mass_above((contrast > level) & allowed, level, core, spacing_mm)
        if not body.any():
            continue
        is_round = roundness(body, spacing_mm)
        takes_another = np.count_nonzero(body & other_cores) > np.count_nonzero(core)
        if level < BORDER and (takes_another or is_round < RAGGED * was_round):
            return
        was_round = is_round
        yield level, body


def _mass_above(voxels: np.ndarray, level: float, core: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    return mass_over(bridged(voxels, spacing_mm) if level < BORDER else voxels, core, spacing_mm)


def _likeness(contrast: np.ndarray, level: float, mass: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    """Rescale the contrast so that it crosses BORDER at the margin.

    A low level holds for faint tissue only. The edge of bright tissue stays at half its height, where blur leaves it.
    """
    blur = filter_size(BLUR_MM, spacing_mm)
    near = ndimage.maximum_filter(mass, filter_size(FAINT_REACH_MM, spacing_mm))
    margin = np.where(near, level, max(level, BORDER))
    whole = _mass_above(contrast > margin, level, mass, spacing_mm)
    half_height = np.minimum(ndimage.maximum_filter(contrast, blur), 1) * EDGE
    deep = ndimage.minimum_filter(whole, filter_size(PEEL_MM, spacing_mm))
    margin = np.where(deep, margin, np.maximum(margin, half_height))
    likeness = BORDER + (contrast - margin) / np.where(contrast > margin, TIGHTEST, margin)
    inside = whole & (deep | (likeness > BORDER))
    likeness[(bridged(inside, spacing_mm) & whole) & (likeness <= BORDER)] = BORDER + 0.01
    return likeness
