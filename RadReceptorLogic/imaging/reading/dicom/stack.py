"""Stacking parallel planes into a volume."""

from collections.abc import Sequence

import numpy as np
import SimpleITK as sitk
from numpy.typing import ArrayLike

from RadReceptorLogic.imaging.reading.dicom.planes import Layout

SAME_PLACE_MM = 0.05
SPACING_TOLERANCE = 0.1
"""A plane may lie this share of the slice spacing from its place in an even stack."""


def axes_of(layout: Layout) -> np.ndarray:
    """Return unit vectors along a row, down a column and across the planes, as columns."""
    along, down = np.reshape(layout.orientation, (2, 3))
    return np.column_stack([along, down, np.cross(along, down)])


def distinct_heights(heights_mm: np.ndarray) -> np.ndarray:
    ordered = np.sort(heights_mm)
    return ordered[np.diff(ordered, prepend=-np.inf) > SAME_PLACE_MM]


def slice_indices(layout: Layout, positions_mm: ArrayLike, spacing_mm: float) -> np.ndarray | None:
    """Find each plane's slice in a straight, even stack, or return None if the planes form none."""
    local = np.asarray(positions_mm) @ axes_of(layout)
    steps = (local[:, 2] - local[:, 2].min()) / spacing_mm
    sheared = np.ptp(local[:, :2], axis=0).max() > min(layout.pixel_spacing_mm) / 2
    return None if sheared or np.abs(steps - np.rint(steps)).max() > SPACING_TOLERANCE else np.rint(steps).astype(int)


def volume(voxels: np.ndarray, layout: Layout, origin_mm: Sequence[float], spacing_mm: float) -> sitk.Image:
    image = sitk.GetImageFromArray(voxels)
    image.SetDirection(axes_of(layout).ravel())
    image.SetSpacing([*layout.pixel_spacing_mm[::-1], float(spacing_mm)])
    image.SetOrigin([float(coordinate) for coordinate in origin_mm])
    return image
