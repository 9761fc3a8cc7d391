"""Carrying an outline from one sequence to another."""

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.geometry import Placement, cropped_outline, image_at, index_to_lps, place

WIDE_MM, CLOSE_MM = 10.0, 4.0
"""These margins around the lesion are aligned, first and last. Farther off, skin and deformation mislead."""
MAX_MOTION_MM = 15.0
MAX_ROTATION_DEGREES = 15.0
SAMPLES = 10_000
MM_PER_RADIAN = 80
MINIMUM_SLICES = 4


def carry_outline(
    outline: sitk.Image, from_image: sitk.Image, to_image: sitk.Image, register: bool = False
) -> sitk.Image:
    """Put an outline on `to_image`'s grid, at the same position or, with `register`, on the same tissue."""
    if register:
        outline = _moved(outline, _rigid_motion(outline, from_image, to_image))
    placed = place(outline, to_image)
    if placed.outside_share:
        # Cutting it to fit would hide from later checks that part of the lesion was not imaged.
        raise InputError(
            f"{max(placed.outside_share, 0.01):.0%} of the outline lies outside the other image. "
            "Check that both images are of this study, or outline that sequence itself."
        )
    if not placed.inside.size:
        raise InputError("The outline covers 0 voxels of the other image. Enlarge it, or outline that sequence itself.")
    return cropped_outline(placed.inside, to_image, placed.start)


def _rigid_motion(outline: sitk.Image, from_image: sitk.Image, to_image: sitk.Image) -> sitk.Euler3DTransform:
    """Find where the tissue around the lesion lies in `to_image`, by mutual information."""
    fixed = _surround(from_image, place(outline, from_image), WIDE_MM)
    moving = _surround(to_image, place(outline, to_image), WIDE_MM + MAX_MOTION_MM)
    placed, inside = place(outline, fixed), np.zeros(fixed.GetSize()[::-1], bool)
    inside[placed.box] = placed.inside
    distance_mm = sitk.SignedMaurerDistanceMap(image_at(inside, fixed), squaredDistance=False, useImageSpacing=True)
    centre = (index_to_lps(fixed) @ [*np.argwhere(inside).mean(axis=0), 1])[:3]
    motion = sitk.Euler3DTransform(centre.tolist())
    try:
        _refine(motion, fixed, moving, distance_mm <= WIDE_MM, blur_mm=3)
        _refine(motion, fixed, moving, distance_mm <= CLOSE_MM, blur_mm=1)
        rotation, shift_mm = np.linalg.norm(np.reshape(motion.GetParameters(), (2, 3)), axis=1)
        if shift_mm <= MAX_MOTION_MM and np.degrees(rotation) <= MAX_ROTATION_DEGREES:
            return motion
    except RuntimeError:
        pass
    raise InputError(
        f"Registration found no match within {MAX_MOTION_MM:g} mm and {MAX_ROTATION_DEGREES:g} degrees of the lesion. "
        "Carry the outline without registration and correct it, or outline that sequence itself."
    )


def _refine(motion: sitk.Transform, fixed: sitk.Image, moving: sitk.Image, region: sitk.Image, blur_mm: float) -> None:
    method = sitk.ImageRegistrationMethod()
    method.SetMetricAsMattesMutualInformation(32)
    method.SetMetricFixedMask(region)
    method.SetMetricSamplingStrategy(method.RANDOM)
    method.SetMetricSamplingPercentage(min(1.0, SAMPLES / np.count_nonzero(sitk.GetArrayViewFromImage(region))), seed=1)
    method.SetInterpolator(sitk.sitkLinear)
    method.SetOptimizerAsRegularStepGradientDescent(1.0, 0.02, 100, gradientMagnitudeTolerance=1e-8)
    method.SetOptimizerScales([MM_PER_RADIAN**2] * 3 + [1] * 3)
    method.SetShrinkFactorsPerLevel([1])
    method.SetSmoothingSigmasPerLevel([blur_mm])
    method.SetInitialTransform(motion, inPlace=True)
    method.SetNumberOfWorkUnits(1)  # the same sums in the same order on every machine
    method.Execute(fixed, moving)


def _surround(image: sitk.Image, lesion: Placement, margin_mm: float) -> sitk.Image:
    if not lesion.inside.size or min(image.GetSize()) < MINIMUM_SLICES:
        raise InputError(
            f"Registration needs an outline that lies on both images, each of at least {MINIMUM_SLICES} slices. "
            "Check the outline and the images, or carry it without registration."
        )
    margins = np.maximum(np.ceil(margin_mm / np.array(image.GetSpacing()[::-1])), MINIMUM_SLICES).astype(int)
    box = tuple(slice(max(on.start - by, 0), on.stop + by) for on, by in zip(lesion.box, margins, strict=True))
    voxels = np.nan_to_num(sitk.GetArrayViewFromImage(image)[box].astype(np.float32), posinf=0, neginf=0)
    return image_at(voxels, image, tuple(axis.start for axis in box))


def _moved(outline: sitk.Image, motion: sitk.Euler3DTransform) -> sitk.Image:
    moved = sitk.Image(outline)
    moved.SetOrigin(motion.TransformPoint(outline.GetOrigin()))
    rotation, direction = (np.reshape(matrix, (3, 3)) for matrix in (motion.GetMatrix(), outline.GetDirection()))
    moved.SetDirection((rotation @ direction).ravel().tolist())
    return moved
