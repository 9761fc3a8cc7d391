"""Axial grids, and smooth random fields that are the same wherever two grids overlap."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from numpy.typing import ArrayLike

LATTICE_SIZE = 40


@dataclass(frozen=True, eq=False)
class Grid:
    """Voxel centres in LPS millimetres, shaped to broadcast to [k, j, i]."""

    x: np.ndarray
    y: np.ndarray
    z: np.ndarray
    spacing_mm: tuple[float, float, float]

    @classmethod
    def covering(cls, low_mm: np.ndarray, high_mm: np.ndarray, spacing_mm: tuple[float, float, float]) -> "Grid":
        x, y, z = (
            np.arange(low + step / 2, high, step).astype(np.float32)
            for low, high, step in zip(np.floor(low_mm), np.ceil(high_mm), spacing_mm, strict=True)
        )
        return cls(x[None, None, :], y[None, :, None], z[:, None, None], spacing_mm)

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.z.size, self.y.size, self.x.size

    def around(self, centre_mm: np.ndarray, reach_mm: float) -> tuple[tuple[slice, ...], "Grid"]:
        """Return the box within reach of a point, and that part of the grid."""
        i, j, k = (
            slice(*axis.ravel().searchsorted([centre - reach_mm, centre + reach_mm]))
            for axis, centre in zip((self.x, self.y, self.z), centre_mm, strict=True)
        )
        return (k, j, i), Grid(self.x[:, :, i], self.y[:, j], self.z[k], self.spacing_mm)

    def offsets_from(self, point_mm: np.ndarray) -> np.ndarray:
        """Return the vector from a point to each voxel, indexed [k, j, i, xyz]."""
        return np.stack(np.broadcast_arrays(self.x, self.y, self.z), axis=-1) - point_mm.astype(np.float32)

    def image(self, voxels: np.ndarray) -> sitk.Image:
        image = sitk.GetImageFromArray(voxels)
        image.SetSpacing(self.spacing_mm)
        image.SetOrigin([float(axis.flat[0]) for axis in (self.x, self.y, self.z)])
        return image


class NoiseField:
    """Smooth noise of mean 0 and variance 1, whose grain has the given size along x, y and z."""

    def __init__(self, random: np.random.Generator, grain_mm: ArrayLike) -> None:
        self._lattice = random.standard_normal((LATTICE_SIZE,) * 3, dtype=np.float32)
        self._grain_mm = np.broadcast_to(grain_mm, 3)

    def on(self, grid: Grid) -> np.ndarray:
        x, y, z = map(_lattice_weights, (grid.x, grid.y, grid.z), self._grain_mm)
        return y @ np.tensordot(z, self._lattice, 1) @ x.T


def _lattice_weights(positions_mm: np.ndarray, grain_mm: float) -> np.ndarray:
    steps = positions_mm.reshape(-1, 1) / grain_mm - np.arange(LATTICE_SIZE)
    distance = np.abs((steps + LATTICE_SIZE / 2) % LATTICE_SIZE - LATTICE_SIZE / 2)
    weights = np.exp(-(distance**2)) * (distance < 3)
    return (weights / np.linalg.norm(weights, axis=1, keepdims=True)).astype(np.float32)


def soft(depth_mm: np.ndarray, edge_mm: float = 1.5) -> np.ndarray:
    """Estimate the share of a voxel that lies inside a surface, from how deep inside its centre is."""
    share = depth_mm * np.float32(1 / edge_mm)
    share += 0.5
    return np.clip(share, 0, 1, out=share)
