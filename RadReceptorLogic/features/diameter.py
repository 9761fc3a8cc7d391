"""A lesion's longest diameter and its volume. These need numpy alone, so that the size models start quickly."""

import math

import numpy as np

from RadReceptorLogic.features.protocol import Wanted

_FACES = np.concatenate([np.eye(3), -np.eye(3)]) / 2


def only_sizes(shape: Wanted) -> bool:
    return shape.keys() == {"shape"} and shape["shape"].keys() <= {"VoxelVolume", "Maximum3DDiameter"}


def voxel_volume_mm3(inside: np.ndarray, spacing_mm: tuple[float, ...]) -> float:
    return int(np.count_nonzero(inside)) * math.prod(spacing_mm)


def corner_voxels(inside: np.ndarray) -> np.ndarray:
    """The indices of voxels that end their line along every axis. The convex hull's corners are among them."""
    occupied = np.nonzero(inside.any(axis=2))
    rows = inside[occupied]
    ends = (rows.argmax(axis=1), inside.shape[2] - 1 - rows[:, ::-1].argmax(axis=1))
    points = np.concatenate([np.column_stack([*occupied, end]) for end in ends])
    for axis in (0, 1):
        line, along = points[:, 1 - axis] * inside.shape[2] + points[:, 2], points[:, axis]
        first = np.full(inside.shape[1 - axis] * inside.shape[2], inside.shape[axis])
        last = np.zeros_like(first)
        np.minimum.at(first, line, along)
        np.maximum.at(last, line, along)
        points = points[(along == first[line]) | (along == last[line])]
    return points


def longest_diameter_mm(inside: np.ndarray, spacing_mm: tuple[float, ...]) -> float:
    """Between vertices of the surface mesh, which lie on the faces of the outer voxels."""
    points = (corner_voxels(inside)[:, None] + _FACES).reshape(-1, 3) * spacing_mm
    # Hop twice to the farthest point. No end of a longer diameter can lie near the middle of the pair so found.
    one = points[_distances(points, points.mean(axis=0)).argmax()]
    other = points[_distances(points, one).argmax()]
    longest = float(np.linalg.norm(one - other))
    points -= (one + other) / 2
    radii = _distances(points, 0)
    order = np.flatnonzero(radii + radii.max() > longest)
    order = order[np.argsort(-radii[order])]
    points, radii = points[order], radii[order]
    for first in range(0, len(points), 64):
        partners = np.count_nonzero(radii + radii[first] > longest)
        if partners <= first:
            break
        block, rest = slice(first, first + 64), slice(first, partners)
        squares = (radii[rest] ** 2 - 2 * points[block] @ points[rest].T).max(axis=1) + radii[block] ** 2
        longest = max(longest, float(squares.max()) ** 0.5)
    return longest


def _distances(points: np.ndarray, centre: np.ndarray | float) -> np.ndarray:
    offsets = points - centre
    return np.sqrt(np.einsum("ij,ij->i", offsets, offsets))
