"""Fuzzy c-means with fuzziness 2 on voxels' curves, without randomness."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from RadReceptorLogic.features.engines.kernels.compiling import kernel, summing_kernel

VOXELS_A_CLASS = 80
MAX_CLASSES = 200
MAX_ROUNDS = 100
VOXELS_A_PART, MAX_PARTS = 8000, 4
TOLERANCE = 1e-5
"""Prototypes have settled once they move by less than this share of the mean signal."""
ON_A_PROTOTYPE = 1e-60
"""This is added to squared distances, so that a voxel on a prototype belongs wholly to it."""


def fuzzy_c_means(curves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the prototype curves, and for each the number of voxels that belong to it most."""
    first_enhancement = (curves[:, 1] - curves[:, 0]) / curves[:, 0]
    curves = curves[np.lexsort([*curves.T[::-1], first_enhancement])]
    starts = np.flatnonzero(np.r_[True, np.diff(curves, axis=0).any(axis=1)])
    distinct, repeats = np.ascontiguousarray(curves[starts]), np.diff(starts, append=len(curves)).astype(float)
    classes = min(max(len(curves) // VOXELS_A_CLASS, 2), MAX_CLASSES, len(distinct))

    prototypes = np.column_stack([group.mean(axis=0) for group in np.array_split(curves, classes)])
    settled = TOLERANCE * abs(curves.mean())
    # The parts depend on the lesion alone, so the result does not depend on the number of cores.
    parts = min(len(distinct) // VOXELS_A_PART + 1, MAX_PARTS)
    curve_parts, repeat_parts = np.array_split(distinct, parts), np.array_split(repeats, parts)
    with ThreadPoolExecutor(parts) as pool:
        for _ in range(MAX_ROUNDS):
            results = (pool.map if parts > 1 else map)(_weighted_sums, curve_parts, repeat_parts, [prototypes] * parts)
            sums = np.sum(list(results), axis=0)
            previous, prototypes = prototypes, sums[:-1] / sums[-1]
            if np.linalg.norm(prototypes - previous, axis=0).max() <= settled:
                break
    return prototypes.T, np.bincount(_nearest(distinct, prototypes), repeats, classes)


@summing_kernel
def _squared_distances(curve: np.ndarray, prototypes: np.ndarray, out: np.ndarray) -> None:
    out[:] = ON_A_PROTOTYPE
    for phase in range(len(curve)):
        signal = curve[phase]
        for one in range(len(out)):
            out[one] += (prototypes[phase, one] - signal) ** 2


@summing_kernel
def _weighted_sums(curves: np.ndarray, repeats: np.ndarray, prototypes: np.ndarray) -> np.ndarray:
    """Return each class's sum of curves weighted by squared membership and, in a last row, its sum of weights.

    Classes are columns, so that the inner loops run in vector registers.
    """
    phases, classes = prototypes.shape
    sums, weights = np.zeros((phases + 1, classes)), np.empty(classes)
    for voxel in range(len(curves)):
        _squared_distances(curves[voxel], prototypes, weights)
        closeness = 0.0
        for one in range(classes):
            weights[one] = 1 / weights[one]
            closeness += weights[one]
        scale = repeats[voxel] / closeness**2
        for one in range(classes):
            weights[one] *= weights[one] * scale
            sums[phases, one] += weights[one]
        for phase in range(phases):
            signal = curves[voxel, phase]
            for one in range(classes):
                sums[phase, one] += weights[one] * signal
    return sums


@kernel
def _nearest(curves: np.ndarray, prototypes: np.ndarray) -> np.ndarray:
    nearest, squares = np.empty(len(curves), np.int64), np.empty(prototypes.shape[1])
    for voxel in range(len(curves)):
        _squared_distances(curves[voxel], prototypes, squares)
        nearest[voxel] = squares.argmin()
    return nearest
