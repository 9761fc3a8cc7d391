"""How far two readings of one lesion lie apart, in figures and as an image."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy import ndimage
from scipy.spatial import KDTree

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.geometry import image_at, index_to_lps, place

MAX_SHARED_VOXELS = 200_000_000
AGREED, DISPUTED = 1, 2
"""These are the labels of a disagreement image."""


@dataclass(frozen=True)
class Overlap:
    """How well two outlines agree."""

    dice: float
    hausdorff95_mm: float
    """This is the larger of the two directed 95th percentiles of the distance between surface voxels."""
    mean_surface_distance_mm: float
    """This is the mean over the surface voxels of both outlines."""
    volumes_mm3: tuple[float, float]


def compare_outlines(first: sitk.Image, second: sitk.Image) -> Overlap:
    """Compare two outlines by physical position, on the voxel grid of the first."""
    (one, other), grid = on_shared_grid([first, second])
    spacing_mm = np.array(grid.GetSpacing()[::-1])
    flat = np.array([np.ptp(indices) == 0 for indices in np.nonzero(one | other)])
    surfaces = [_surface(inside, flat) * spacing_mm for inside in (one, other)]
    there, _ = KDTree(surfaces[1]).query(surfaces[0])
    back, _ = KDTree(surfaces[0]).query(surfaces[1])
    return Overlap(
        dice=dice_of(one, other),
        hausdorff95_mm=float(max(np.percentile(there, 95), np.percentile(back, 95))),
        mean_surface_distance_mm=float(np.concatenate([there, back]).mean()),
        volumes_mm3=(float(one.sum() * spacing_mm.prod()), float(other.sum() * spacing_mm.prod())),
    )


def dice_of(one: np.ndarray, other: np.ndarray) -> float:
    """Compute the Dice coefficient of two outlines on one grid."""
    return float(2 * np.count_nonzero(one & other) / (np.count_nonzero(one) + np.count_nonzero(other)))


def disagreement_image(outlines: Sequence[sitk.Image]) -> sitk.Image:
    """Label a voxel AGREED where every reading includes it, DISPUTED where only some do, and else 0."""
    readings, grid = on_shared_grid(outlines)
    labels = np.select([readings.all(axis=0), readings.any(axis=0)], [AGREED, DISPUTED])
    return image_at(labels.astype(np.uint8), grid)


def on_shared_grid(outlines: Sequence[sitk.Image]) -> tuple[np.ndarray, sitk.Image]:
    """Stack the outlines on the first one's grid, cut or extended to hold all with a margin, and return both."""
    if len(outlines) < 2:
        raise InputError("A comparison needs at least two readings of the lesion. Add another reader's outline.")
    to_first = np.linalg.inv(index_to_lps(outlines[0]))
    corners = []
    for number, outline in enumerate(outlines, 1):
        own = place(outline, outline)
        if not own.inside.size:
            raise InputError(f"Reading {number} has 0 voxels. Draw it, or leave it out of the comparison.")
        edges = np.meshgrid(*[(axis.start - 0.5, axis.stop - 0.5) for axis in own.box], [1])
        corners.append((to_first @ index_to_lps(outline) @ np.reshape(edges, (4, -1)))[:3])
    low = np.rint(np.hstack(corners).min(axis=1) - 1.25)
    shape = np.rint(np.hstack(corners).max(axis=1) + 1.25) - low + 1
    if shape.prod() * len(outlines) > MAX_SHARED_VOXELS:
        raise InputError("The readings lie too far apart to be of one lesion. Check that they belong to this case.")

    grid = image_at(np.zeros(shape.astype(int), bool), outlines[0], tuple(low.astype(int)))
    readings = np.zeros((len(outlines), *shape.astype(int)), bool)
    for number, (reading, outline) in enumerate(zip(readings, outlines, strict=True), 1):
        placed = place(outline, grid)
        if not placed.inside.size:
            raise InputError(f"Reading {number} is smaller than a voxel of reading 1. Draw both on the same image.")
        reading[placed.box] = placed.inside
    return readings, grid


def _surface(inside: np.ndarray, flat_axes: np.ndarray) -> np.ndarray:
    """Index the voxels with a face on the outside. Readings within one slice have a contour instead."""
    faces = ndimage.generate_binary_structure(3, 1)[tuple(slice(1, 2) if flat else slice(3) for flat in flat_axes)]
    return np.argwhere(inside if flat_axes.all() else inside & ~ndimage.binary_erosion(inside, faces))
