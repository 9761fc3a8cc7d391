"""Placing an outline on an image's grid. Arrays and indices run [k, j, i]; points are LPS millimetres."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

SAME_GRID_TOLERANCE_VOXELS = 1e-2
TIE_BREAK_MM = (1.1e-4, 1.3e-4, 1.7e-4)
"""A voxel centre exactly between two outline voxels goes the same way however the axes are stored."""


@dataclass(frozen=True, eq=False)
class Placement:
    """An outline's voxels on one image's grid."""

    inside: np.ndarray
    """These booleans are cropped tightly. Their size is 0 when no voxel falls on the grid."""
    start: tuple[int, ...]
    outside_share: float = 0.0
    """The image does not cover this share of the outline."""
    regridded: bool = False

    @property
    def box(self) -> tuple[slice, ...]:
        return tuple(slice(first, first + size) for first, size in zip(self.start, self.inside.shape, strict=True))


def index_to_lps(image: sitk.Image) -> np.ndarray:
    """Return the 4 x 4 matrix from (k, j, i, 1) to an LPS point."""
    matrix = np.eye(4)
    matrix[:3, :3] = (np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing())[:, ::-1]
    matrix[:3, 3] = image.GetOrigin()
    return matrix


def put_at(image: sitk.Image, matrix: np.ndarray) -> sitk.Image:
    """Give an image the place that a matrix from `index_to_lps` describes, and return it."""
    axes = matrix[:3, 2::-1]
    spacing = np.linalg.norm(axes, axis=0)
    image.SetSpacing(spacing.tolist())
    image.SetDirection((axes / spacing).ravel().tolist())
    image.SetOrigin(matrix[:3, 3].tolist())
    return image


def drift_voxels(one: np.ndarray, other: np.ndarray, shape: tuple[int, ...]) -> float:
    """Find how far, in voxels of the first, two matrices place the same voxel of an array apart at most."""
    corners = _corners(tuple(slice(0, size) for size in shape))
    return float(np.abs(_apply(np.linalg.inv(one) @ other, corners) - corners).max())


def image_at(voxels: np.ndarray, reference: sitk.Image, start: tuple[int, ...] = (0, 0, 0)) -> sitk.Image:
    """Make an image of `voxels`, lying on the reference's grid from index `start`. Booleans become an outline."""
    image = sitk.GetImageFromArray(voxels.astype(np.uint8) if voxels.dtype == bool else voxels, isVector=False)
    image.SetSpacing(reference.GetSpacing())
    image.SetDirection(reference.GetDirection())
    image.SetOrigin(reference.TransformIndexToPhysicalPoint([int(index) for index in start[::-1]]))
    return image


def bounding_box(voxels: np.ndarray) -> tuple[slice, ...]:
    """Find the tightest box around the non-zero voxels. Its slices are empty when there are none."""
    # The maximum of unsigned numbers runs at the speed of memory, unlike `any`.
    voxels = voxels != 0 if voxels.dtype.kind == "f" else voxels.view(f"u{voxels.itemsize}")
    box = [slice(0, 0)] * voxels.ndim
    for axis in range(voxels.ndim):
        occupied = np.flatnonzero(voxels.max(axis=tuple(range(1, voxels.ndim)), initial=0))
        if not occupied.size:
            break
        box[axis] = slice(int(occupied[0]), int(occupied[-1]) + 1)
        voxels = voxels[box[axis]].max(axis=0)
    return tuple(box)


def cropped_outline(inside: np.ndarray, reference: sitk.Image, start: tuple[int, ...] = (0, 0, 0)) -> sitk.Image:
    """Make an outline image of the non-zero voxels alone. An empty outline is one voxel of 0."""
    tight = _tight(inside, np.asarray(start))
    return image_at(tight.inside if tight.inside.size else np.zeros((1, 1, 1), bool), reference, tight.start)


def place(outline: sitk.Image, image: sitk.Image) -> Placement:
    """Find an outline's non-zero voxels on an image's grid, by physical position."""
    own = _tight(sitk.GetArrayViewFromImage(outline), np.zeros(3, int))
    if not own.inside.size:
        return own
    shape = np.array(image.GetSize()[::-1])
    to_image = np.linalg.inv(index_to_lps(image)) @ index_to_lps(outline)
    corners = _corners(own.box)
    moved = _apply(to_image, corners)
    shift = np.rint(moved[0] - corners[0])
    regridded = bool(np.abs(moved - corners - shift).max() > SAME_GRID_TOLERANCE_VOXELS)

    outside_share = 0.0
    if _beyond(moved, shape).any():
        outside_share = float(_beyond(_apply(to_image, np.argwhere(own.inside) + own.start), shape).mean())
    slack = 0 if regridded else SAME_GRID_TOLERANCE_VOXELS
    low = np.clip(np.floor(moved.min(axis=0) + 0.5 + slack), 0, shape).astype(int)
    high = np.clip(np.ceil(moved.max(axis=0) + 0.5 - slack), 0, shape).astype(int)
    if (high <= low).any():
        return Placement(np.zeros((0, 0, 0), bool), (0, 0, 0), 1.0, regridded)

    if regridded:
        grid = image_at(np.zeros(high - low, np.uint8), image, tuple(low))
        nudge = sitk.TranslationTransform(3, TIE_BREAK_MM)
        inside = sitk.GetArrayFromImage(
            sitk.Resample(image_at(own.inside, outline, own.start), grid, nudge, sitk.sitkNearestNeighbor)
        )
    else:
        first = low - shift.astype(int) - own.start
        inside = own.inside[tuple(map(slice, first, first + high - low))]
    tight = _tight(inside, low)
    return Placement(tight.inside, tight.start, outside_share, regridded)


def shared_voxels(one: sitk.Image, other: sitk.Image) -> int:
    """Count the voxels of the first outline that the second covers."""
    placed = place(other, one)
    return int(np.count_nonzero(sitk.GetArrayViewFromImage(one)[placed.box][placed.inside]))


def pair_outlines(ours: Mapping[str, sitk.Image], theirs: Mapping[str, sitk.Image]) -> dict[str, str]:
    """Find, for each of our outlines' IDs, the ID of their outline of the same lesion.

    Readers number lesions freely, so the outline that overlaps ours most is the one. Where none does, it is the one
    with the same ID, unless that lies on another of our lesions. If each side has one outline, the two are a pair.
    An empty outline of theirs is never paired.
    """
    extents = {key: extent for key, outline in theirs.items() if (extent := _extent_mm(outline)) is not None}
    keys = list(extents)
    if len(ours) == len(keys) == 1:
        return dict(zip(ours, keys, strict=True))
    lows, highs = np.reshape(list(extents.values()), (-1, 2, 3)).transpose(1, 0, 2)
    pairs = {}
    on_a_lesion: set[str] = set()
    for key, outline in ours.items():
        if (extent := _extent_mm(outline)) is None:
            continue
        near = np.flatnonzero(((lows < extent[1]) & (highs > extent[0])).all(axis=1))
        shared = {keys[index]: count for index in near if (count := shared_voxels(outline, theirs[keys[index]]))}
        if shared:
            # Of outlines that cover ours equally, the smallest fits it best.
            sizes = {other: _volume_mm3(theirs[other]) for other in shared}
            pairs[key] = min(shared, key=lambda other: (-shared[other], sizes[other], other != key))
            on_a_lesion.update(shared)
    by_id = {key: key for key in ours if key in extents and key not in on_a_lesion}
    return by_id | pairs


def _volume_mm3(outline: sitk.Image) -> float:
    return float(np.count_nonzero(sitk.GetArrayViewFromImage(outline)) * np.prod(outline.GetSpacing()))


def _extent_mm(outline: sitk.Image) -> np.ndarray | None:
    """Return the lowest and the highest LPS coordinates that an outline reaches, or None if it is empty."""
    box = bounding_box(sitk.GetArrayViewFromImage(outline))
    if box[0].stop == 0:
        return None
    corners = _apply(index_to_lps(outline), _corners(box))
    return np.array([corners.min(axis=0), corners.max(axis=0)])


def _corners(box: tuple[slice, ...]) -> np.ndarray:
    return np.array(list(itertools.product(*[(axis.start - 0.5, axis.stop - 0.5) for axis in box])))


def outline_points_mm(outline: sitk.Image) -> np.ndarray:
    """List the LPS centre of each of an outline's voxels, in array order."""
    return _apply(index_to_lps(outline), np.argwhere(sitk.GetArrayViewFromImage(outline)))


def _tight(voxels: np.ndarray, start: np.ndarray) -> Placement:
    box = bounding_box(voxels)
    return Placement(voxels[box] != 0, tuple(int(first + axis.start) for first, axis in zip(start, box, strict=True)))


def _apply(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def _beyond(indices: np.ndarray, shape: np.ndarray) -> np.ndarray:
    edge = 0.5 + SAME_GRID_TOLERANCE_VOXELS
    return ((indices < -edge) | (indices > shape - 1 + edge)).any(axis=1)
