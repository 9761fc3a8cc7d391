"""Fuzzy c-means with fuzziness 2 on voxels' curves, without randomness."""

import numpy as np

from RadReceptorLogic.features.kernels.compiling import kernel, summing_kernel

VOXELS_A_CLASS = 80
MAX_CLASSES = 200
MAX_ROUNDS = 100
TOLERANCE = 1e-5
"""Of the mean signal."""
ON_A_PROTOTYPE = 1e-60
"""Added to squared distances, so that a voxel on a prototype belongs wholly to it."""


def fuzzy_c_means(curves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The prototype curves, and for each the number of voxels that belong to it most."""
    first_enhancement = (curves[:, 1] - curves[:, 0]) / curves[:, 0]
    curves = curves[np.lexsort([*curves.T[::-1], first_enhancement])]
    starts = np.flatnonzero(np.r_[True, np.diff(curves, axis=0).any(axis=1)])
    distinct, repeats = np.ascontiguousarray(curves[starts]), np.diff(starts, append=len(curves)).astype(float)
    classes = min(max(len(curves) // VOXELS_A_CLASS, 2), MAX_CLASSES, len(distinct))

    prototypes = np.column_stack([group.mean(axis=0) for group in np.array_split(curves, classes)])
    settled = TOLERANCE * abs(curves.mean())
    for _ in range(MAX_ROUNDS):
        previous, prototypes = prototypes, _moved(distinct, repeats, prototypes)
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
def _moved(curves: np.ndarray, repeats: np.ndarray, prototypes: np.ndarray) -> np.ndarray:
    """One round. Prototypes are columns, so that the inner loops run over classes."""
    phases, classes = prototypes.shape
    sums, totals, weights = np.zeros((phases, classes)), np.zeros(classes), np.empty(classes)
    for voxel in range(len(curves)):
        _squared_distances(curves[voxel], prototypes, weights)
        closeness = 0.0
        for one in range(classes):
            weights[one] = 1 / weights[one]
            closeness += weights[one]
        scale = repeats[voxel] / closeness**2
        for one in range(classes):
            weights[one] *= weights[one] * scale
            totals[one] += weights[one]
        for phase in range(phases):
            signal = curves[voxel, phase]
            for one in range(classes):
                sums[phase, one] += weights[one] * signal
    for phase in range(phases):
        for one in range(classes):
            sums[phase, one] /= totals[one]
    return sums


@kernel
def _nearest(curves: np.ndarray, prototypes: np.ndarray) -> np.ndarray:
    nearest, squares = np.empty(len(curves), np.int64), np.empty(prototypes.shape[1])
    for voxel in range(len(curves)):
        _squared_distances(curves[voxel], prototypes, squares)
        nearest[voxel] = squares.argmin()
    return nearest
