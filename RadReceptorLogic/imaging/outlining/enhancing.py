"""Telling a lesion from its surroundings on DCE, by fuzzy c-means on the enhancement curves (Chen et al. 2006)."""

import itertools
from collections.abc import Sequence

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from RadReceptorLogic.imaging.outlining.body import solid_body, surround
from RadReceptorLogic.imaging.outlining.window import BORDER, Contrast, SearchBox

CORE_RADIUS_MM = 25
SAMPLES = 4000
ROUNDS = 30


def find_enhancing(frames: Sequence[sitk.Image], search: SearchBox, limit: SearchBox) -> Contrast | None:
    """Start from the early enhancement at the click, then cluster the lesion's curves with those around it."""
    curves = np.stack([search.read(frame) for frame in frames[1:]]) - search.read(frames[0])
    allowed = search.covered_by(limit)
    rise = curves[:2].mean(axis=0)
    background = np.median(rise[::2, ::2, ::2])
    body = solid_body((rise > (background + _peak(rise, search)) / 2) & allowed, search.seed, search.spacing_mm)
    for _ in range(2):
        around = surround(body, search.spacing_mm)
        if not around.any():
            return None
        outer, inner = _prototypes(curves[:, body], curves[:, around])
        if inner.sum() <= outer.sum():
            return None
        # Memberships are equal midway between the prototypes, so the position along their line orders the voxels.
        weights = ((inner - outer) / ((inner - outer) ** 2).sum()).astype(np.float32)
        likeness = np.tensordot(weights, curves, 1) - float(weights @ outer)
        body = solid_body((likeness > BORDER) & allowed, search.seed, search.spacing_mm)
    if not body.any() or search.cuts(body):
        return None
    return Contrast(frames, [-weights.sum(), *weights], -weights @ outer, search.around(body))


def _peak(rise: np.ndarray, search: SearchBox) -> float:
    """Estimate how strongly the lesion enhances. From a necrotic core, most straight lines pass through the rim."""
    directions = np.array([way for way in itertools.product((-1, 0, 1), repeat=3) if any(way)], float)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True) * search.spacing_mm
    rays = search.seed[:, None, None] + directions.T[..., None] * np.arange(CORE_RADIUS_MM)
    along = ndimage.map_coordinates(rise, rays, order=1, mode="nearest")
    return float(max(np.median(along.max(axis=1)), along[:, :4].max()))


def _prototypes(inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """Find the typical curves of the surroundings and of the lesion, by two-class fuzzy c-means with fuzziness 2."""
    groups = [curves[:, np.linspace(0, curves.shape[1] - 1, SAMPLES).astype(int)].T for curves in (outside, inside)]
    curves, prototypes = np.concatenate(groups, dtype=float), np.mean(groups, axis=1)
    for _ in range(ROUNDS):
        distances = ((curves - prototypes[:, None]) ** 2).sum(axis=2) + 1e-30
        weights = (distances[::-1] / distances.sum(axis=0)) ** 2
        prototypes = weights @ curves / weights.sum(axis=1, keepdims=True)
    return prototypes
