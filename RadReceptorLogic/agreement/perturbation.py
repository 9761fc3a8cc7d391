"""Outlines as other readers might have drawn them: grown or shrunk, shifted, and with a wavering contour.

Displacements are in millimetres and mostly under a voxel, so a voxel near the surface changes sides with the
likelihood that the moved surface has passed its centre. Moving whole voxel layers would be far too coarse.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.geometry import cropped_outline, image_at, index_to_lps, place

PERTURBATIONS = 30
MAX_PERTURBATIONS = 1000
GROWTH_SD_MM = 0.3
SHIFT_SD_MM = 0.3
CONTOUR_SD_MM = 0.5
CONTOUR_SMOOTHNESS_MM = 4.0
REACH_MM = 2.0
"""No part of the surface moves farther."""


@dataclass(frozen=True, eq=False)
class _Band:
    """The voxels that a displacement can bring to the other side of the surface."""

    indices: np.ndarray
    """These index the flattened box."""
    outwards: np.ndarray
    """This is +1 for a voxel outside, which growth reaches, and -1 for one inside."""
    distance_mm: np.ndarray
    """This is the distance to the nearest voxel of the other side."""
    depth_mm: np.ndarray
    """This is the voxel's own extent across the surface."""
    normals: np.ndarray


def perturbed_outlines(
    outline: sitk.Image, count: int = PERTURBATIONS, seed: int = 0, within: Iterable[sitk.Image] = (), scale: float = 1
) -> list[sitk.Image]:
    """Make `count` variants of an outline, on its grid. None is empty, and none grows out of an image of `within`.

    An outline in one slice stays in that slice. `scale` multiplies every displacement.
    """
    if not 1 <= count <= MAX_PERTURBATIONS:
        raise InputError(f"Ask for 1 to {MAX_PERTURBATIONS} perturbed outlines, not {count}.")
    own = place(outline, outline)
    if not own.inside.size:
        raise InputError("The outline has 0 voxels, so it cannot be perturbed. Draw it first.")
    spacing_mm = np.array(outline.GetSpacing()[::-1], np.float32)
    margin = np.where(np.array(own.inside.shape) > 1, np.ceil(REACH_MM / spacing_mm), 0).astype(int)
    inside = np.pad(own.inside, margin[:, None])
    box = image_at(inside, outline, tuple(own.start - margin))
    band = _band(inside, box, within)

    random = np.random.default_rng(seed)
    bases = [_smooth_basis(size, step) for size, step in zip(inside.shape, spacing_mm, strict=True)]
    # Evenly spaced quantiles give the intended spread of sizes from few outlines.
    growths_mm = [GROWTH_SD_MM * NormalDist().inv_cdf((rank + 0.5) / count) for rank in range(count)]
    variants = []
    for growth_mm in random.permutation(growths_mm).tolist():
        contour, rounding = (_smooth_noise(bases, random).take(band.indices) for _ in range(2))
        shift_mm = SHIFT_SD_MM * random.standard_normal(3, np.float32)
        moved_mm = np.clip(scale * (growth_mm + shift_mm @ band.normals + CONTOUR_SD_MM * contour), -REACH_MM, REACH_MM)
        share = 0.5 + 0.5 * np.tanh(0.85 * rounding)  # This turns normal noise into nearly uniform noise.
        variant = inside.copy()
        variant.ravel()[band.indices[band.outwards * moved_mm > band.distance_mm - share * band.depth_mm]] ^= True
        variants.append(cropped_outline(variant if variant.any() else inside, box))
    return variants


def _band(inside: np.ndarray, box: sitk.Image, within: Iterable[sitk.Image]) -> _Band:
    spacing_mm = np.array(box.GetSpacing()[::-1], np.float32)
    distance = np.where(inside, -_distance_to(~inside, box), _distance_to(inside, box))
    indices = np.flatnonzero(np.abs(distance) < REACH_MM + spacing_mm.max())
    position = np.array(np.unravel_index(indices, inside.shape))
    signed_mm = distance.take(indices)

    normals = np.empty((3, len(indices)), np.float32)
    for axis, (size, stride) in enumerate(zip(inside.shape, inside.strides, strict=True)):
        after, before = indices + stride * (position[axis] < size - 1), indices - stride * (position[axis] > 0)
        normals[axis] = (distance.take(after) - distance.take(before)) / spacing_mm[axis]
    normals /= np.maximum(np.linalg.norm(normals, axis=0), 1e-6)
    depth_mm = np.maximum((np.abs(normals) * spacing_mm[:, None]).max(axis=0), spacing_mm.min())
    depth_mm = np.minimum(depth_mm, np.abs(signed_mm))

    kept = np.abs(signed_mm) - depth_mm < REACH_MM
    for image in within:
        kept &= (signed_mm < 0) | _covered(position, box, image)
    return _Band(indices[kept], np.sign(signed_mm[kept]), np.abs(signed_mm[kept]), depth_mm[kept], normals[:, kept])


def _distance_to(voxels: np.ndarray, box: sitk.Image) -> np.ndarray:
    distance = sitk.SignedMaurerDistanceMap(image_at(voxels, box), squaredDistance=False, useImageSpacing=True)
    return sitk.GetArrayFromImage(distance)


def _covered(position: np.ndarray, box: sitk.Image, image: sitk.Image) -> np.ndarray:
    to_image = np.linalg.inv(index_to_lps(image)) @ index_to_lps(box)
    size = np.array(image.GetSize()[::-1])[:, None]
    return (np.abs(to_image[:3, :3] @ position + to_image[:3, 3:] - (size - 1) / 2) < size / 2).all(axis=0)


def _smooth_basis(size: int, spacing_mm: float) -> np.ndarray:
    """Return weights that spread independent values at evenly spaced knots along one axis, keeping a variance of 1."""
    at = np.arange(size) * spacing_mm / CONTOUR_SMOOTHNESS_MM
    weights = np.exp(-((at[:, None] - np.arange(-1, at[-1] + 2)) ** 2))
    return (weights / np.linalg.norm(weights, axis=1, keepdims=True)).astype(np.float32)


def _smooth_noise(bases: list[np.ndarray], random: np.random.Generator) -> np.ndarray:
    along_k, along_j, along_i = bases
    knots = random.standard_normal([basis.shape[1] for basis in bases], np.float32)
    return along_j @ np.tensordot(along_k, knots, 1) @ along_i.T
