"""How an outline's enhancement compares with that of its surroundings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic.imaging.geometry import Placement, bounding_box
from RadReceptorLogic.imaging.regridding import same_grid, voxels_in_box
from RadReceptorLogic.imaging.shapes import dilated, roundness, separation

ROOM_MM, SURROUND_MM = 10, 5
MOST_VOXELS, FINEST_MM = 60_000, 0.7
MOST_PHASES = 6
TYPICAL_PERCENTILE = 70
NUDGE = 0.08
"""The threshold is moved by this share of the lesion's contrast, as the slider does over about 0.2."""


@dataclass(frozen=True)
class Uptake:
    """Figures that hold for any unit of the signal. Comparisons are made in the phase that shows the outline best."""

    enhancement: float
    """This is the greatest rise of the mean signal, as a share of the signal before contrast."""
    separation: float
    """The mean rise exceeds that of the surroundings by this many standard deviations."""
    tighter: float
    looser: float
    """A slightly higher and a slightly lower threshold multiply the volume of the outline's main part by these."""
    edge: float
    """The rise falls by this share of the lesion's contrast across the outline."""
    roundness: float
    volume_ml: float
    is_flat: bool
    """An outline in one slice is compared within it, since the lesion goes on in the next slices."""


def measure_uptake(frames: Sequence[sitk.Image], placed: Placement) -> Uptake | None:
    """Measure an outline that is placed on the first of several phases. It needs surroundings to be compared with."""
    box, step = _window(frames[0], placed)
    spacing_mm = step * frames[0].GetSpacing()[::-1]
    padding = [(own.start - wide.start, wide.stop - own.stop) for own, wide in zip(placed.box, box, strict=True)]
    thinned = tuple(slice(None, None, size) for size in step)
    inside = np.pad(placed.inside, padding)[thinned]
    phases = np.unique(np.rint(np.linspace(1, len(frames) - 1, MOST_PHASES)).astype(int))
    before, *after = (_read(frames[phase], frames[0], box, thinned) for phase in (0, *phases))
    known = np.isfinite([before, *after]).all(axis=0)
    around = dilated(inside, np.ceil(SURROUND_MM / spacing_mm)) & ~inside & known
    inside = inside & known
    if not inside.any() or not around.any():
        return None

    rises = [np.where(known, frame, 0) - np.where(known, before, 0) for frame in after]
    if not np.any(rises) and np.ptp(before[known]):
        return None  # Copies of one image say nothing about enhancement.
    baseline = float(before[inside].mean())
    enhancement = max(float(rise[inside].mean()) for rise in rises) / baseline if baseline > 0 else np.inf
    separations = [separation(rise[inside], rise[around]) for rise in rises]
    rise = rises[int(np.argmax(separations))]
    volume_ml = float(np.count_nonzero(inside) * spacing_mm.prod() / 1000)
    shape = roundness(inside, spacing_mm), volume_ml, 1 in inside.shape
    return Uptake(enhancement, max(separations), *_response(rise, inside, around), *shape)


def large_parts(placed: Placement, least_share: float) -> Iterator[tuple[float, Placement]]:
    """Yield the fragments that hold some share of an outline, each with its share. A whole outline has none."""
    image = sitk.ConnectedComponent(sitk.GetImageFromArray(placed.inside.astype(np.uint8), isVector=False), True)
    labels = sitk.GetArrayFromImage(image)
    shares = np.bincount(labels[placed.inside]) / np.count_nonzero(placed.inside)
    for label in np.flatnonzero((shares >= least_share) & (shares < 1)):
        box = bounding_box(labels == label)
        start = tuple(first + axis.start for first, axis in zip(placed.start, box, strict=True))
        yield float(shares[label]), Placement(labels[box] == label, start)


def _window(image: sitk.Image, placed: Placement) -> tuple[tuple[slice, ...], np.ndarray]:
    spacing_mm, shape = np.array(image.GetSpacing()[::-1]), image.GetSize()[::-1]
    room = np.ceil(ROOM_MM / spacing_mm).astype(int)
    if placed.inside.shape.count(1) == 1:
        room[placed.inside.shape.index(1)] = 0
    low, high = np.maximum(placed.start - room, 0), np.minimum(placed.start + room + placed.inside.shape, shape)
    wanted_mm = FINEST_MM
    while np.prod(np.ceil((high - low) / (step := np.maximum(np.rint(wanted_mm / spacing_mm), 1)))) > MOST_VOXELS:
        wanted_mm *= 1.1
    return tuple(map(slice, low.tolist(), high.tolist())), step.astype(int)


def _read(frame: sitk.Image, grid: sitk.Image, box: tuple[slice, ...], thinned: tuple[slice, ...]) -> np.ndarray:
    voxels = sitk.GetArrayViewFromImage(frame)[box] if same_grid(frame, grid) else voxels_in_box(frame, grid, box)
    return voxels[thinned].astype(float)


def _response(rise: np.ndarray, inside: np.ndarray, around: np.ndarray) -> tuple[float, float, float]:
    """Move the threshold that the outline's margin follows, and see what becomes of the outline."""
    touching = np.ones(3)
    inner_edge, outer_edge = inside & dilated(around, touching), around & dilated(inside, touching)
    contrast = np.percentile(rise[inside], TYPICAL_PERCENTILE) - np.median(rise[around])
    if contrast <= 0 or not inner_edge.any():
        return 1.0, 1.0, 0.0
    upper, lower = np.median(rise[inner_edge]), np.median(rise[outer_edge])
    level = (upper + lower) / 2
    usual = max(int(np.count_nonzero(inside & (rise > level))), 1)
    tighter = _main_part(inside & (rise > level + NUDGE * contrast), inside) / usual
    looser = _main_part(inside | (rise > level - NUDGE * contrast), inside) / np.count_nonzero(inside)
    return float(tighter), float(looser), float((upper - lower) / contrast)


def _main_part(voxels: np.ndarray, inside: np.ndarray) -> int:
    """Count the voxels of the connected part that covers most of the outline."""
    image = sitk.ConnectedComponent(sitk.GetImageFromArray(voxels.astype(np.uint8), isVector=False), False)
    labels = sitk.GetArrayViewFromImage(image)
    shared = np.bincount(labels[voxels & inside])
    return int(np.count_nonzero(labels == shared.argmax())) if shared.size else 0
