"""The part of an image in which a lesion is looked for, and what sets the lesion apart there."""

import itertools
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import SimpleITK as sitk
from numpy.typing import ArrayLike

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.geometry import bounding_box, index_to_lps
from RadReceptorLogic.imaging.regridding import same_grid, voxels_in_box
from RadReceptorLogic.imaging.shapes import dilated

Point = Sequence[float]
BORDER = 0.5
MARGIN_MM = 8
"""This leaves room for the outline to grow at a higher sensitivity."""


@dataclass(frozen=True, eq=False)
class SearchBox:
    """A box of an image's grid, read at every `step`-th voxel. Indices are the image's own and run [k, j, i]."""

    image: sitk.Image
    low: np.ndarray
    high: np.ndarray
    click: np.ndarray
    step: np.ndarray

    @property
    def spacing_mm(self) -> np.ndarray:
        return self.step * self.image.GetSpacing()[::-1]

    @property
    def shape(self) -> np.ndarray:
        return (self.high - 1 - self.low) // self.step + 1

    @property
    def seed(self) -> np.ndarray:
        """Return the click as an index into this window's arrays."""
        return np.clip(np.rint((self.click - self.low) / self.step), 0, self.shape - 1).astype(int)

    def read(self, frame: sitk.Image) -> np.ndarray:
        if same_grid(frame, self.image):
            voxels = sitk.GetArrayViewFromImage(frame)[tuple(map(slice, self.low, self.high, self.step))]
        else:
            voxels = voxels_in_box(frame, self.image, tuple(map(slice, self.low, self.high)))
            voxels = voxels[tuple(slice(None, None, step) for step in self.step)]
        return np.nan_to_num(voxels.astype(np.float32), copy=False, posinf=0, neginf=0)

    def with_click(self) -> "SearchBox":
        return replace(self, low=np.minimum(self.low, self.click), high=np.maximum(self.high, self.click + 1))

    def at_click(self) -> "SearchBox":
        return replace(self, low=self.click, high=self.click + 1)

    def grown(self, margin_mm: float) -> "SearchBox":
        margin = np.ceil(margin_mm / np.array(self.image.GetSpacing()[::-1])).astype(int)
        return replace(
            self, low=np.maximum(self.low - margin, 0), high=np.minimum(self.high + margin, self.image.GetSize()[::-1])
        )

    def sampled_at(self, spacing_mm: float) -> "SearchBox":
        step = np.maximum(np.rint(spacing_mm / np.array(self.image.GetSpacing()[::-1])), 1).astype(int)
        return replace(self, step=step)

    def around(self, inside: np.ndarray) -> "SearchBox":
        """Return the window at full resolution that just holds some of this one's voxels."""
        first, last = np.transpose([(axis.start, axis.stop - 1) for axis in bounding_box(inside)])
        return SearchBox(
            self.image, self.low + first * self.step, self.low + last * self.step + 1, self.click, np.ones(3, int)
        )

    def near_click(self, reach_mm: float) -> tuple[slice, ...]:
        reach = np.ceil(reach_mm / self.spacing_mm).astype(int)
        return tuple(map(slice, np.maximum(self.seed - reach, 0), self.seed + reach + 1))

    def cuts(self, inside: np.ndarray) -> bool:
        """Tell whether these voxels reach a face beyond which the image goes on, or span two of the window's axes."""
        own = self.around(inside)
        at_low, at_high = own.low == self.low, own.high + self.step > self.high
        goes_on = at_low & (self.low > 0) | at_high & (self.high < self.image.GetSize()[::-1])
        return bool(goes_on.any() or (at_low & at_high).sum() >= 2)

    def reaches(self, inside: np.ndarray, limit: "SearchBox") -> bool:
        """Tell whether some of this window's voxels lie at the edge of another."""
        return bool((dilated(inside, np.ones(3)) & ~self.covered_by(limit)).any())

    def covered_by(self, other: "SearchBox") -> np.ndarray:
        """Mark those of this window's voxels that lie in another."""
        inside = np.ones((1, 1, 1), bool)
        for axis, indices in enumerate(np.ix_(*map(np.arange, self.low, self.high, self.step))):
            inside = inside & (other.low[axis] <= indices) & (indices < other.high[axis])
        return inside


@dataclass(frozen=True, eq=False)
class FoundLesion:
    """A possible lesion, in a window at full resolution."""

    window: SearchBox
    contrast: np.ndarray
    """This is the signal, scaled to 0 around the lesion and 1 within."""
    likeness: np.ndarray
    """This crosses BORDER at the lesion's margin."""


def window_at(image: sitk.Image, point_lps_mm: Point) -> SearchBox:
    """Return the one voxel under a click."""
    click = np.rint(_indices(image, _numbers(point_lps_mm, (3,), "A position is three finite numbers.")))
    if ((click < 0) | (click >= image.GetSize()[::-1])).any():
        raise InputError("The point lies outside the image. Click inside the lesion, or check that it is given in LPS.")
    index = click.astype(int)
    return SearchBox(image, index, index + 1, index, np.ones(3, int))


def window_of_box(image: sitk.Image, corners_lps_mm: Sequence[Point]) -> SearchBox:
    """Return the voxels between two corners. A box drawn in one slice is made twice as deep as its longer side."""
    corners_lps_mm = _numbers(corners_lps_mm, (2, 3), "A box is two opposite corners of three coordinates each.")
    size, spacing_mm = np.array(image.GetSize()[::-1]), np.array(image.GetSpacing()[::-1])
    sides_mm = np.abs(np.subtract(*_indices(image, corners_lps_mm))) * spacing_mm
    corners = _indices(image, list(itertools.product(*zip(*corners_lps_mm, strict=True))))
    low, high = corners.min(axis=0), corners.max(axis=0)
    depth = np.where(sides_mm < spacing_mm, sides_mm.max() / spacing_mm, 0)
    click = np.clip(np.rint((low + high) / 2), 0, size - 1).astype(int)
    low = np.clip(np.rint(low - depth), 0, size).astype(int)
    high = np.clip(np.rint(high + depth) + 1, 0, size).astype(int)
    if (high <= low).any():
        raise InputError("The box lies outside the image. Draw it around the lesion, or check that it is given in LPS.")
    return SearchBox(image, low, high, click, np.ones(3, int))


def _numbers(given: ArrayLike, shape: tuple[int, ...], rule: str) -> list:
    with suppress(TypeError, ValueError):
        numbers = np.array(given, float)
        if numbers.shape == shape and np.isfinite(numbers).all():
            return numbers.tolist()
    raise InputError(f"{rule} Give it in LPS millimetres.")


def _indices(image: sitk.Image, points_lps_mm: ArrayLike) -> np.ndarray:
    to_index = np.linalg.inv(index_to_lps(image))
    return np.asarray(points_lps_mm) @ to_index[:3, :3].T + to_index[:3, 3]
