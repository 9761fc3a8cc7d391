"""Where an outline lies in the body, judged from the skin as it is seen from the front.

Arrays here run [up or down, left or right, front to back], along the image's own axes that come nearest to those.
"""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic.imaging.geometry import Placement, index_to_lps
from RadReceptorLogic.imaging.preparation import memo_of, remembered
from RadReceptorLogic.imaging.shapes import dilated

COLUMN_MM, DEPTH_STEP_MM = 4.0, 1.0
TISSUE, AIR = 0.17, 0.11
"""Tissue is brighter, and air on average darker, than these shares of the image's bright tissue."""
LEAST_SKIN_MM2 = 2500
SKIN_MM = 2.0
FLAT_SLOPE = 0.6
BREAST_MM = 25
"""Skin that faces forward this far behind the front of the breast lies on the chest."""
BAND_MM, LEAST_CHEST_MM2 = 25, 300
WALL_MM = 28
"""Skin, fat, muscle and ribs are taken to be this thick."""


@dataclass(frozen=True, eq=False)
class _Front:
    """The body's front, on a coarse grid of columns that run from front to back."""

    threshold: float
    step: np.ndarray
    depth_mm: np.ndarray
    """A column meets the skin this far behind the image's front, or at infinity if it misses the body."""
    on_chest: np.ndarray


def skin_share(image: sitk.Image, placed: Placement) -> float:
    """Return the share of an outline that lies in the skin or in the air. It is 0 if the image shows no skin."""
    front = _front(image)
    if front is None:
        return 0.0
    voxels, spacing_mm = _facing(image, sitk.GetArrayViewFromImage(image)), _spacing_mm(image)
    inside, start = _outline_facing(image, placed)
    reach = np.rint(SKIN_MM / spacing_mm).astype(int)
    low, high = np.maximum(start - reach - 1, 0), np.minimum(start + inside.shape + reach + 1, voxels.shape)
    columns = voxels[low[0] : high[0], low[1] : high[1], : high[2]]
    tissue = _is_tissue(columns, front.threshold)
    first = np.where(tissue.any(axis=2), tissue.argmax(axis=2), high[2])
    # Noise makes single columns run on through the skin, so a column is air only as far as its neighbours are.
    first = _median_of_neighbours(first)
    near_air = dilated(np.arange(low[2], high[2]) < first[..., None], reach)
    return float(near_air[tuple(map(slice, start - low, start - low + inside.shape))][inside].mean())


def chest_share(image: sitk.Image, placed: Placement) -> float:
    """Return the share of an outline that lies behind the chest wall. It is 0 if the image shows no chest there."""
    front = _front(image)
    if front is None:
        return 0.0
    spacing_mm = _spacing_mm(image)
    inside, start = _outline_facing(image, placed)
    across = start[1] + np.average(np.arange(inside.shape[1]), weights=inside.sum(axis=(0, 2)))
    aside_mm = np.abs(np.arange(front.depth_mm.shape[1]) * front.step[1] - across) * spacing_mm[1]
    chest_mm = front.depth_mm[front.on_chest & (aside_mm <= BAND_MM)]
    if chest_mm.size * np.prod((front.step * spacing_mm)[:2]) < LEAST_CHEST_MM2:
        return 0.0
    # The chest curves backwards at its sides, so the wall is also counted from the skin in front of each voxel.
    rows, columns = (
        np.minimum(np.rint((start[axis] + np.arange(inside.shape[axis])) / front.step[axis]), size - 1).astype(int)
        for axis, size in enumerate(front.depth_mm.shape)
    )
    wall_mm = np.maximum(front.depth_mm[np.ix_(rows, columns)], np.median(chest_mm)) + WALL_MM
    behind = (start[2] + np.arange(inside.shape[2])) * spacing_mm[2] > wall_mm[..., None]
    return float(behind[inside].mean())


def _front(image: sitk.Image) -> _Front | None:
    return remembered(memo_of(image), "front of the body", lambda: _find_front(image))


def _find_front(image: sitk.Image) -> _Front | None:
    """Find the skin, if there is air in front of enough of it."""
    spacing_mm = _spacing_mm(image)
    step = np.maximum(np.rint([COLUMN_MM, COLUMN_MM, DEPTH_STEP_MM] / spacing_mm), 1).astype(int)
    voxels = _facing(image, sitk.GetArrayViewFromImage(image))[:: step[0], :: step[1], :: step[2]]
    if min(voxels.shape) < 5:
        return None
    voxels, step_mm = np.nan_to_num(voxels.astype(np.float32), posinf=0, neginf=0), step * spacing_mm
    darkest, bright = np.percentile(voxels[..., ::4], [1, 99])
    zero = min(darkest, 0)
    threshold = float(zero + TISSUE * (bright - zero))
    tissue = _is_tissue(voxels, threshold)
    first = _median_of_neighbours(np.where(tissue.any(axis=2), tissue.argmax(axis=2), np.inf))
    on_skin = np.isfinite(first) & (first > 2)
    air = voxels[np.arange(voxels.shape[2]) < np.where(on_skin, first, 0)[..., None]]
    if on_skin.sum() * step_mm[:2].prod() < LEAST_SKIN_MM2 or air.mean() - zero > AIR * (bright - zero):
        return None
    depth_mm = first * step_mm[2]
    slope = np.hypot(*np.gradient(np.where(on_skin, depth_mm, np.nan), *step_mm[:2]))
    return _Front(threshold, step, depth_mm, (slope < FLAT_SLOPE) & (depth_mm > depth_mm.min() + BREAST_MM))


def _is_tissue(columns: np.ndarray, threshold: float) -> np.ndarray:
    """Mark where two voxels in a row are bright, which noise in the air seldom is."""
    bright = columns > threshold
    bright[..., :-1] &= bright[..., 1:]
    return bright


def _median_of_neighbours(values: np.ndarray) -> np.ndarray:
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(values, 1, mode="edge"), (3, 3))
    return np.sort(windows.reshape(*values.shape, 9))[..., 4]


def _axes(image: sitk.Image) -> tuple[list[int], bool]:
    """Return the order of the arrays' axes, and whether the last then runs from back to front."""
    directions = index_to_lps(image)[:3, :3] / image.GetSpacing()[::-1]
    depth = int(np.abs(directions[1]).argmax())
    others = sorted({0, 1, 2} - {depth}, key=lambda axis: abs(directions[0, axis]))
    return [*others, depth], bool(directions[1, depth] < 0)


def _facing(image: sitk.Image, voxels: np.ndarray) -> np.ndarray:
    order, reverse = _axes(image)
    return voxels.transpose(order)[..., :: -1 if reverse else 1]


def _spacing_mm(image: sitk.Image) -> np.ndarray:
    return np.array(image.GetSpacing()[::-1])[_axes(image)[0]]


def _outline_facing(image: sitk.Image, placed: Placement) -> tuple[np.ndarray, np.ndarray]:
    order, reverse = _axes(image)
    inside, start = _facing(image, placed.inside), np.array(placed.start)[order]
    if reverse:
        start[2] = image.GetSize()[::-1][order[2]] - start[2] - inside.shape[2]
    return inside, start
