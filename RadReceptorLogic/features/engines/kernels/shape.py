"""Shape features, from the voxels and from the marching-cubes mesh around them. The two sizes are in diameter.py."""

import json
import math
from collections.abc import Collection
from functools import cache

import numpy as np

from RadReceptorLogic.features.engines.kernels.compiling import kernel
from RadReceptorLogic.features.engines.kernels.lattice import with_border
from RadReceptorLogic.resources import resource

_PLANES = ("Maximum2DDiameterSlice", "Maximum2DDiameterColumn", "Maximum2DDiameterRow")


def features(inside: np.ndarray, spacing_mm: tuple[float, ...], wanted: Collection[str]) -> dict[str, float]:
    bordered = with_border(inside)
    values = _mesh_features(bordered, spacing_mm) | _axis_features(bordered, spacing_mm)
    for axis, name in enumerate(_PLANES):
        if name in wanted:
            rows, columns = (other for other in range(3) if other != axis)
            planes = np.ascontiguousarray(bordered.transpose(axis, rows, columns))
            values[name] = _longest_in_planes(planes, spacing_mm[rows], spacing_mm[columns])
    return values


@cache
def _cube_cases() -> tuple[np.ndarray, np.ndarray]:
    """Return for each case its triangles' outward area vectors, and the volume they span with the cube's corner."""
    cases = json.loads(resource("Meshes", "marching-cubes.json").read_bytes())["cases"]
    corners = np.zeros((256, 5, 3, 3))
    for case, triangles in enumerate(cases):
        corners[case, : len(triangles)] = np.reshape(triangles, (-1, 3, 3)) / 2
    areas = np.cross(corners[:, :, 1] - corners[:, :, 0], corners[:, :, 2] - corners[:, :, 0]) / 2
    return areas, np.einsum("ctx,ctx->c", areas, corners[:, :, 0]) / 3


def _mesh_features(bordered: np.ndarray, spacing_mm: tuple[float, ...]) -> dict[str, float]:
    areas, volumes = _cube_cases()
    cubes, voxel_mm3 = _cubes_by_case(bordered), math.prod(spacing_mm)
    counts, position_sums = cubes[:, 3].astype(float), cubes[:, :3].astype(float)
    area = float(counts @ np.sqrt(areas**2 @ np.square(np.divide(voxel_mm3, spacing_mm))).sum(axis=1))
    volume = float(counts @ volumes + np.einsum("ctx,cx->", areas, position_sums) / 3) * voxel_mm3
    return {
        "MeshVolume": volume,
        "SurfaceArea": area,
        "SurfaceVolumeRatio": area / volume if volume else math.nan,
        "Sphericity": (36 * math.pi * volume**2) ** (1 / 3) / area,
    }


def _axis_features(bordered: np.ndarray, spacing_mm: tuple[float, ...]) -> dict[str, float]:
    covariance = _index_covariance(bordered) * np.outer(spacing_mm, spacing_mm)
    least, minor, major = (4 * np.sqrt(np.linalg.eigvalsh(covariance).clip(0))).tolist()
    return {
        "LeastAxisLength": least,
        "MinorAxisLength": minor,
        "MajorAxisLength": major,
        "Elongation": minor / major,
        "Flatness": least / major,
    }


@kernel
def _cubes_by_case(inside: np.ndarray) -> np.ndarray:
    """Return for each case the sums of its cubes' k, j and i, and their number."""
    cubes, cases = np.zeros((256, 4), np.int64), np.zeros(inside.shape[2] - 1, np.uint8)
    for k in range(inside.shape[0] - 1):
        for j in range(inside.shape[1] - 1):
            occupied = np.uint8(0)
            for i in range(len(cases)):
                near = inside[k, j, i] + 2 * inside[k, j, i + 1] + 4 * inside[k, j + 1, i] + 8 * inside[k, j + 1, i + 1]
                far = inside[k + 1, j, i] + 2 * inside[k + 1, j, i + 1]
                cases[i] = near + 16 * (far + 4 * inside[k + 1, j + 1, i] + 8 * inside[k + 1, j + 1, i + 1])
                occupied = np.uint8(occupied | cases[i])
            for i in range(len(cases) if occupied else 0):
                case = cases[i]
                if 0 < case < 255:
                    cubes[case, 0] += k
                    cubes[case, 1] += j
                    cubes[case, 2] += i
                    cubes[case, 3] += 1
    return cubes


@kernel
def _index_covariance(inside: np.ndarray) -> np.ndarray:
    """Compute the axes from sums of whole numbers, so that a flat lesion has a least axis of exactly 0."""
    moments = np.zeros((4, 4))
    for k in range(inside.shape[0]):
        for j in range(inside.shape[1]):
            count = first = second = 0
            for i in range(inside.shape[2]):
                count += inside[k, j, i]
                first += inside[k, j, i] * i
                second += inside[k, j, i] * i * i
            for row, weight in enumerate((k, j, 1)):
                moments[row, 0] += weight * k * count
                moments[row, 1] += weight * j * count
                moments[row, 2] += weight * first
                moments[row, 3] += weight * count
            moments[3, 2] += second
    total, sums = moments[2, 3], (moments[0, 3], moments[1, 3], moments[2, 2])
    covariance = np.zeros((3, 3))
    for row in range(3):
        for column in range(row, 3):
            product = moments[3, 2] if row == 2 else moments[row, column]
            covariance[row, column] = covariance[column, row] = (product - sums[row] * sums[column] / total) / total
    return covariance


@kernel
def _longest_in_planes(inside: np.ndarray, row_mm: float, column_mm: float) -> float:
    """Find the longest distance between two mesh vertices in one plane of voxels, or halfway between two planes.

    A vertex lies halfway between each two neighbours that differ. Only the first and last of each row can be farthest.
    """
    planes, rows, columns = inside.shape
    voxels, width = inside.reshape(-1), np.uint64(columns - 1)
    at_row, firsts, lasts, longest = np.zeros(2 * rows), np.zeros(2 * rows), np.zeros(2 * rows), 0.0
    for half_plane in range(1, 2 * planes - 2):
        between_planes, found = half_plane % 2, 0
        for half_row in range(1 + between_planes, 2 * rows - 2, 1 + between_planes):
            in_row = 1 - between_planes - half_row % 2
            here = np.uint64((half_plane // 2 * rows + half_row // 2) * columns)
            there = here + np.uint64((between_planes * rows + half_row % 2) * columns + in_row)
            any_vertex = np.uint8(0)
            for i in range(width):
                any_vertex = np.uint8(any_vertex | (voxels[here + i] ^ voxels[there + i]))
            if any_vertex:
                first, last = np.uint64(0), width - np.uint64(1)
                while voxels[here + first] == voxels[there + first]:
                    first += np.uint64(1)
                while voxels[here + last] == voxels[there + last]:
                    last -= np.uint64(1)
                at_row[found] = half_row / 2 * row_mm
                firsts[found], lasts[found] = (first + in_row / 2) * column_mm, (last + in_row / 2) * column_mm
                found += 1
        for one in range(found):
            longer = False  # Seldom so, and this test runs in vector registers, unlike a maximum.
            for other in range(found):
                longer |= (at_row[one] - at_row[other]) ** 2 + (lasts[one] - firsts[other]) ** 2 > longest
            for other in range(found if longer else 0):
                longest = max(longest, (at_row[one] - at_row[other]) ** 2 + (lasts[one] - firsts[other]) ** 2)
    return math.sqrt(longest)
