"""Resampling onto the grid that PyRadiomics would choose, from no more of the image than that takes."""

import math
from typing import Any

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic.features.engines.region import Region, check_region_size
from RadReceptorLogic.features.settings import ExtractionSettings
from RadReceptorLogic.imaging.geometry import Placement
from RadReceptorLogic.imaging.preparation import PreparedImage, plain_image

SPLINE_REACH_VOXELS = 28
"""A cubic spline's coefficients depend on the whole image, but fade below rounding error at this distance."""
TIE_VOXELS = 1e-9
FEW_VOXELS = 200_000
"""One thread resamples fewer voxels than this in less time than it takes to share them out."""


def resampled(region: Region, settings: ExtractionSettings, stored: sitk.Image | None) -> Region:
    """Resample the lesion and `padDistance` voxels around it. The grid starts at the corner of the whole image.

    Where a sample falls exactly on or between voxels, ITK's rounding errors decide its value, and these depend on the
    image's origin. Given the image as `stored`, they are reproduced; without it, a tie goes to the higher index.
    """
    old_mm, placed = np.array(region.volume.spacing_mm), region.placed
    new_mm = np.array(settings.resampledPixelSpacing)[::-1]
    new_mm = np.where((new_mm == 0) | np.equal(placed.inside.shape, 1), old_mm, new_mm)
    if np.allclose(old_mm, new_mm):
        return region.within(region.around([settings.padDistance] * 3))

    ratio, start = old_mm / new_mm, np.array(placed.start)
    low = np.maximum(np.floor((start - 0.5) * ratio - settings.padDistance), 0)
    high = np.ceil((start + placed.inside.shape - 0.5) * ratio + settings.padDistance)
    shape = np.minimum(high, np.ceil(region.volume.voxels.shape * ratio) - 1) - low + 1
    check_region_size(shape)
    first = 0.5 * (new_mm - old_mm) / old_mm + low / ratio
    positions = [first[axis] + np.arange(shape[axis]) / ratio[axis] for axis in range(3)]

    name = settings.interpolator
    interpolator: Any = getattr(sitk, name) if isinstance(name, str) else name
    on_voxels = all(_touches(along) for along in positions)
    if stored is not None and (interpolator != sitk.sitkBSpline or on_voxels):
        voxels = _sample_as_stored(region.convert(region.volume.voxels), stored, positions, new_mm, interpolator)
    else:
        voxels = _sample_window(region, positions, new_mm, interpolator)
    if stored is not None and any(_touches(along + 0.5) for along in positions):
        inside = _sample_as_stored(region.whole_mask(), stored, positions, new_mm, sitk.sitkNearestNeighbor) != 0
    else:
        inside = _nearest(placed, positions)

    to_old = np.diag([*(1 / ratio), 1])
    to_old[:3, 3] = first
    volume = PreparedImage(voxels, tuple(new_mm.tolist()), region.volume.to_lps @ to_old, {})
    return Region(volume, Placement(inside, (0, 0, 0))).keeping(inside)


def _touches(positions: np.ndarray) -> bool:
    return bool((np.abs(positions - np.rint(positions)) < TIE_VOXELS).any())


def _nearest(placed: Placement, positions: list[np.ndarray]) -> np.ndarray:
    inside = np.pad(placed.inside, 1)
    for axis, along in enumerate(positions):
        inside = inside.take(np.floor(along + 0.5 + TIE_VOXELS).astype(int) - placed.start[axis] + 1, axis, mode="clip")
    return inside


def _sample_window(region: Region, positions: list[np.ndarray], new_mm: np.ndarray, interpolator: int) -> np.ndarray:
    reach = 1 if interpolator in (sitk.sitkNearestNeighbor, sitk.sitkLinear) else SPLINE_REACH_VOXELS
    box = tuple(slice(max(int(along[0]) - reach, 0), int(along[-1]) + reach + 2) for along in positions)
    old_mm = region.volume.spacing_mm
    origin = [(along[0] - axis.start) * step for along, axis, step in zip(positions, box, old_mm, strict=True)]
    return _sample(plain_image(region.read(box), old_mm), origin[::-1], positions, new_mm, interpolator)


def _sample_as_stored(
    voxels: np.ndarray, stored: sitk.Image, positions: list[np.ndarray], new_mm: np.ndarray, interpolator: int
) -> np.ndarray:
    image = sitk.GetImageFromArray(voxels, isVector=False)
    image.CopyInformation(stored)
    origin = stored.TransformContinuousIndexToPhysicalPoint([along[0] for along in positions[::-1]])
    return _sample(image, origin, positions, new_mm, interpolator)


def _sample(
    image: sitk.Image, origin: list[float], positions: list[np.ndarray], new_mm: np.ndarray, interpolator: int
) -> np.ndarray:
    resample = sitk.ResampleImageFilter()
    resample.SetSize([len(along) for along in positions[::-1]])
    resample.SetOutputOrigin(origin)
    resample.SetOutputSpacing(new_mm[::-1].tolist())
    resample.SetOutputDirection(image.GetDirection())
    resample.SetInterpolator(interpolator)
    if interpolator == sitk.sitkLinear and math.prod(map(len, positions)) < FEW_VOXELS:
        resample.SetNumberOfWorkUnits(1)
    return sitk.GetArrayFromImage(resample.Execute(image))
