"""The steps in front of PyRadiomics' own: one orientation, bias-field correction and one ADC unit."""

import itertools
import math
import weakref
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.geometry import Placement, index_to_lps

N4_SAMPLES = 24
"""N4 sees at most this many samples along each axis, which is six for each spline span."""
N4_ITERATIONS = (40, 20, 10)
"""Each fitting level has so many. The finest has four spline spans across the image, too few to fit a lesion."""

T = TypeVar("T")
Memo = dict[Hashable, Any]
"""A memo holds results of work on one image. They must not refer to the image, or it would never be freed."""
_memos: dict[int, Memo] = {}


def memo_of(image: sitk.Image) -> Memo:
    """Return the memo that lives as long as the image, which must never change."""
    if id(image) not in _memos:
        _memos[id(image)] = {}
        weakref.finalize(image, _memos.pop, id(image), None)
    return _memos[id(image)]


def remembered(memo: Memo, key: Hashable, compute: Callable[[], T]) -> T:
    if key not in memo:
        memo[key] = compute()
    return memo[key]


@dataclass(frozen=True, eq=False)
class PreparedImage:
    """Voxels, usually a view of an image that the caller keeps alive. Everything runs [k, j, i]."""

    voxels: np.ndarray
    spacing_mm: tuple[float, ...]
    to_lps: np.ndarray
    memo: Memo

    @classmethod
    def of(cls, image: sitk.Image, memo: Memo) -> "PreparedImage":
        return cls(sitk.GetArrayViewFromImage(image), image.GetSpacing()[::-1], index_to_lps(image), memo)

    def image_of(self, voxels: np.ndarray) -> sitk.Image:
        """Put other voxels in this volume's place."""
        image = plain_image(voxels, self.spacing_mm)
        image.SetOrigin(self.to_lps[:3, 3].tolist())
        image.SetDirection((self.to_lps[:3, :3] / self.spacing_mm)[:, ::-1].ravel().tolist())
        return image


def plain_image(voxels: np.ndarray, spacing_mm: tuple[float, ...]) -> sitk.Image:
    """Make an image for filters to which only the spacing matters."""
    image = sitk.GetImageFromArray(voxels, isVector=False)
    image.SetSpacing([float(step) for step in spacing_mm[::-1]])
    return image


def oriented(volume: PreparedImage, placed: Placement, slices_first: bool = False) -> tuple[PreparedImage, Placement]:
    """Turn and flip both, without copying, so that i, j and k run nearest to left, posterior and superior.

    With `slices_first`, k is instead the axis across the slices: along which the lesion is flat, else the coarsest.
    """
    cosines = (volume.to_lps[:3, :3] / volume.spacing_mm)[::-1].tolist()
    order = list(
        max(itertools.permutations(range(3)), key=lambda axes: sum(abs(cosines[n][axes[n]]) for n in range(3)))
    )
    flipped = tuple(axis for row, axis in zip(cosines, order, strict=True) if row[axis] < 0)
    if slices_first:
        across = max(order, key=lambda axis: (placed.inside.shape[axis] == 1, round(volume.spacing_mm[axis], 3)))
        order.sort(key=lambda axis: axis != across)

    to_lps, start = volume.to_lps.copy(), list(placed.start)
    for axis in flipped:
        to_lps[:, 3] += to_lps[:, axis] * (volume.voxels.shape[axis] - 1)
        to_lps[:, axis] *= -1
        start[axis] = volume.voxels.shape[axis] - placed.box[axis].stop
    voxels, inside = (np.flip(array, flipped).transpose(order) for array in (volume.voxels, placed.inside))
    spacing_mm = tuple(volume.spacing_mm[axis] for axis in order)
    memo: Memo = remembered(volume.memo, ("oriented", *order), dict)
    return (
        PreparedImage(voxels, spacing_mm, to_lps[:, [*order, 3]], memo),
        replace(placed, inside=np.ascontiguousarray(inside), start=tuple(start[axis] for axis in order)),
    )


def rescaled(volume: PreparedImage, factor: float) -> PreparedImage:
    """Change the unit. Whole numbers that were stored as fractions become whole again, and so fall in the same bins."""

    def compute() -> np.ndarray:
        voxels = np.multiply(volume.voxels, factor, dtype=float)
        whole = np.rint(voxels)
        return whole if np.allclose(voxels, whole, rtol=1e-6, atol=0, equal_nan=True) else voxels

    return volume if factor == 1 else _derived(volume, ("rescaled", factor), compute)


def bias_corrected(volume: PreparedImage) -> PreparedImage:
    """Divide by the bias field that N4 (Tustison et al. 2010) finds on a coarse copy."""

    def compute() -> np.ndarray:
        steps = [math.ceil(size / N4_SAMPLES) for size in volume.voxels.shape]
        coarse = volume.voxels[tuple(slice(step // 2, None, step) for step in steps)].astype(float)
        coarse = np.nan_to_num(coarse, posinf=0, neginf=0)
        if min(coarse.shape) < 2 or not coarse.max() > max(coarse.min(), 0):
            raise InputError("N4 needs an image of several slices with varied, positive values. Use another protocol.")
        field = _log_bias_field((coarse / coarse.max()).astype(np.float32).tobytes(), coarse.shape)
        for axis, step in enumerate(steps):
            field = _stretched(field, axis, (np.arange(volume.voxels.shape[axis]) - step // 2) / step)
        return np.divide(volume.voxels, np.exp(field, out=field), out=field)

    return _derived(volume, "N4", compute)


def _derived(volume: PreparedImage, step: Hashable, compute: Callable[[], np.ndarray]) -> PreparedImage:
    voxels, memo = remembered(volume.memo, step, lambda: (compute(), Memo()))
    return replace(volume, voxels=voxels, memo=memo)


@lru_cache(maxsize=8)
def _log_bias_field(content: bytes, shape: tuple[int, ...]) -> np.ndarray:
    """Fit a field whose mean over the tissue is 0. It is cached by content, for a volume that is read again."""
    voxels = np.frombuffer(content, np.float32).reshape(shape)
    tissue = voxels > voxels.clip(0).mean() / 2
    image = sitk.GetImageFromArray(voxels, isVector=False)
    n4 = sitk.N4BiasFieldCorrectionImageFilter()
    n4.SetMaximumNumberOfIterations(N4_ITERATIONS)
    # At ITK's defaults, N4 stops at once on a real breast image, or leaves half of a planted field.
    n4.SetConvergenceThreshold(1e-6)
    n4.SetBiasFieldFullWidthAtHalfMaximum(0.3)
    n4.SetNumberOfWorkUnits(1)  # Its sums depend on how the work is split.
    n4.Execute(image, sitk.GetImageFromArray(tissue.astype(np.uint8), isVector=False))
    field = sitk.GetArrayFromImage(n4.GetLogBiasFieldAsImage(image))
    return field - field[tissue].mean()


def _stretched(field: np.ndarray, axis: int, positions: np.ndarray) -> np.ndarray:
    """Interpolate linearly along one axis, and go on straight past the ends."""
    below = np.clip(positions.astype(int), 0, field.shape[axis] - 2)
    stretched = np.diff(field, axis=axis).take(below, axis)
    stretched *= np.expand_dims(positions - below, [other for other in range(3) if other != axis]).astype(field.dtype)
    stretched += field.take(below, axis)
    return stretched
