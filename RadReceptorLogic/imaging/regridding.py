"""Bringing one frame of a series onto another's grid."""

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic.imaging.geometry import SAME_GRID_TOLERANCE_VOXELS, image_at, index_to_lps


def same_grid(image: sitk.Image, other: sitk.Image, tolerance_voxels: float = SAME_GRID_TOLERANCE_VOXELS) -> bool:
    if image.GetSize() != other.GetSize():
        return False
    drift = np.linalg.inv(index_to_lps(image)) @ index_to_lps(other) - np.eye(4)
    return bool((np.abs(drift) @ [*image.GetSize()[::-1], 1]).max() <= tolerance_voxels)


def on_grid_of(image: sitk.Image, reference: sitk.Image) -> sitk.Image:
    """Interpolate an image linearly, with NaN where it ends, unless it lies on the reference's grid already."""
    if same_grid(image, reference):
        return image
    return sitk.Resample(image, reference, sitk.Transform(), sitk.sitkLinear, np.nan, sitk.sitkFloat32)


def voxels_in_box(image: sitk.Image, reference: sitk.Image, box: tuple[slice, ...]) -> np.ndarray:
    """Return an image's values, as floats, in a box of the reference's grid."""
    if same_grid(image, reference):
        return sitk.GetArrayViewFromImage(image)[box].astype(float)
    part = image_at(sitk.GetArrayViewFromImage(reference)[box], reference, tuple(axis.start for axis in box))
    return sitk.GetArrayFromImage(on_grid_of(image, part)).astype(float)
