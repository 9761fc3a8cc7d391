"""The size, shape and contrast of some voxels. An axis of length 1 is left out, as in a single slice."""

import numpy as np

from RadReceptorLogic.imaging.geometry import bounding_box


def width_mm(body: np.ndarray, spacing_mm: np.ndarray) -> float:
    """Return the side of a cube as large as the body, or of a square if the image is one slice."""
    extended = np.array(body.shape) > 1
    return float((np.count_nonzero(body) * spacing_mm[extended].prod()) ** (1 / max(extended.sum(), 1)))


def roundness(body: np.ndarray, spacing_mm: np.ndarray) -> float:
    """Compare the body's surface with that of a cube as large. The result is near 0 for a ragged body."""
    axes = np.flatnonzero(np.array(body.shape) > 1)
    own = np.pad(body[bounding_box(body)], 1)
    faces_per_mm = sum(np.count_nonzero(np.diff(own, axis=axis)) / spacing_mm[axis] for axis in axes)
    return float(2 * len(axes) * np.count_nonzero(body) / width_mm(body, spacing_mm) / faces_per_mm)


def compactness(body: np.ndarray, spacing_mm: np.ndarray) -> float:
    """Compare the body's spread with that of a cube as large. The result is near 0 for a long or branching body."""
    axes = np.array(body.shape) > 1
    variances = np.argwhere(body[bounding_box(body)]).var(axis=0) + 1 / 12
    return float(width_mm(body, spacing_mm) / np.sqrt(12 * np.mean((variances * spacing_mm**2)[axes])))


def dilated(voxels: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """Grow the voxels by a number of steps along each axis."""
    grown = voxels.copy()
    for axis, steps in enumerate(reach.astype(int)):
        along = np.moveaxis(grown, axis, 0)
        for _ in range(min(steps, len(along))):
            along[1:] |= along[:-1]
            along[:-1] |= along[1:]
    return grown


def separation(inside: np.ndarray, around: np.ndarray) -> float:
    """Tell by how many pooled standard deviations the values inside exceed those around."""
    step, spread = inside.mean() - around.mean(), np.sqrt((inside.var() + around.var()) / 2)
    if spread > 0:
        return float(step / spread)
    return np.inf if step > 0 else 0.0
