"""A lesion's longest diameter and its volume. These need numpy alone, so that the size models start quickly."""

import math

import numpy as np

from RadReceptorLogic.features.protocol import Wanted

_FACES = np.hstack([np.eye(3), -np.eye(3)]) / 2
_BLOCK = 32


def only_sizes(shape: Wanted) -> bool:
    return shape.keys() == {"shape"} and shape["shape"].keys() <= {"VoxelVolume", "Maximum3DDiameter"}


def voxel_volume_mm3(inside: np.ndarray, spacing_mm: tuple[float, ...]) -> float:
    return int(np.count_nonzero(inside)) * math.prod(spacing_mm)


def corner_voxels(inside: np.ndarray) -> np.ndarray:
    """Index the voxels that end their line along every axis. The convex hull's corners are among them."""
    k, j = np.nonzero(inside.any(axis=2))
    rows = inside[k, j]
    i = np.concatenate([rows.argmax(axis=1), inside.shape[2] - 1 - rows[:, ::-1].argmax(axis=1)])
    points = np.stack([np.tile(k, 2), np.tile(j, 2), i])
    for axis in (0, 1):
        line, along = points[1 - axis] * inside.shape[2] + points[2], points[axis]
        first = np.full(inside.shape[1 - axis] * inside.shape[2], inside.shape[axis])
        last = np.zeros_like(first)
        np.minimum.at(first, line, along)
        np.maximum.at(last, line, along)
        points = points.compress((along == first[line]) | (along == last[line]), axis=1)
    return points.T


def longest_diameter_mm(inside: np.ndarray, spacing_mm: tuple[float, ...]) -> float:
    """Measure between vertices of the surface mesh, which lie on the faces of the outer voxels."""
    vertices = (corner_voxels(inside).T[:, None] + _FACES[..., None]).reshape(3, -1)
    return farthest_apart_mm((vertices * np.array(spacing_mm)[:, None]).T)


def farthest_apart_mm(points_mm: np.ndarray) -> float:
    """Return the longest distance between two of the points, which are the rows."""
    points = np.ascontiguousarray(points_mm.T)
    # Hop twice to the farthest point. Both ends of a longer diameter must then lie far from any centre.
    mean = points.mean(axis=1)
    from_mean = _distances(points, mean)
    one = points[:, from_mean.argmax()]
    from_one = _distances(points, one)
    longest, middle = float(from_one.max()), (one + points[:, from_one.argmax()]) / 2
    centre, radii = min((mean, from_mean), (middle, _distances(points, middle)), key=lambda pair: pair[1].max())
    order = np.flatnonzero(radii + radii.max() > longest)
    order = order[np.argsort(-radii[order])]
    points, radii = points[:, order] - centre[:, None], radii[order]
    for first in range(0, len(radii), _BLOCK):
        block, rest = slice(first, first + _BLOCK), slice(first, np.count_nonzero(radii + radii[first] > longest))
        if rest.stop <= first:
            break
        # Not a matrix product, whose threads would compete with the kernels'.
        squares = np.einsum("xa,xb->ab", -2 * points[:, block], points[:, rest]) + radii[rest] ** 2
        longest = max(longest, math.sqrt(max((squares.max(axis=1) + radii[block] ** 2).max(), 0)))
    return longest


def _distances(points: np.ndarray, centre: np.ndarray) -> np.ndarray:
    offsets = points - centre[:, None]
    return np.sqrt(np.einsum("xa,xa->a", offsets, offsets))
