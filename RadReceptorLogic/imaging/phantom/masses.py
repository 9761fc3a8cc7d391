"""Tumours and lymph nodes with a known outline."""

from typing import Literal

import numpy as np

from RadReceptorLogic.imaging.phantom import tissues
from RadReceptorLogic.imaging.phantom.grid import Grid, NoiseField, soft

Shape = Literal["lobulated", "rim", "spiculated", "vessel"]


class Mass:
    """A lobulated ellipsoid whose voxels vary between two tissues, the more so the higher `heterogeneity` is."""

    def __init__(
        self,
        random: np.random.Generator,
        centre_mm: np.ndarray,
        diameter_mm: float,
        extremes: tuple[tissues.Tissue, tissues.Tissue],
        heterogeneity: float,
        shape: Shape = "lobulated",
    ) -> None:
        self.centre_mm, self.radius_mm = centre_mm, diameter_mm / 2
        self.reach_mm = self.radius_mm * (1.8 if shape == "spiculated" else 1.4) + 2
        self._extremes, self._heterogeneity, self._shape = extremes, heterogeneity, shape
        self._stretch = np.exp(random.permutation([-0.1, 0, 0.1])).astype(np.float32)
        self._lobes = (random.uniform(3.5, 9, (9, 1)) * _directions(random, 9)).astype(np.float32)
        self._lobe_phases = random.uniform(0, 2 * np.pi, 9).astype(np.float32)
        self._spicules = _directions(random, 36).astype(np.float32)
        self._texture = NoiseField(random, 2.6)

    def depth_mm(self, grid: Grid) -> np.ndarray:
        """Compute how far inside the surface each voxel is. The depth is negative outside."""
        offsets = grid.offsets_from(self.centre_mm) * self._stretch
        distance_mm = np.linalg.norm(offsets, axis=-1)
        directions = offsets / np.maximum(distance_mm, 1e-6)[..., None]
        surface = 1 + 0.36 * np.cos(directions @ self._lobes.T + self._lobe_phases).mean(axis=-1)
        if self._shape == "spiculated":
            angle = np.arccos(np.minimum((directions @ self._spicules.T).max(axis=-1), 1))
            surface = 0.9 * surface + 0.8 * np.exp(-angle / 0.1)
        return self.radius_mm * surface - distance_mm

    def paint(self, frames: np.ndarray, grid: Grid, sequence: str) -> None:
        box, part = grid.around(self.centre_mm, self.reach_mm)
        cellular, stromal, necrotic = (
            tissue.signals(sequence)[:, None, None, None] for tissue in (*self._extremes, tissues.NECROSIS)
        )
        depth_mm, texture = self.depth_mm(part), self._texture.on(part)
        signals = cellular + (stromal - cellular) * (0.5 + 0.6 * self._heterogeneity * np.tanh(texture))
        if self._shape == "rim":
            signals += soft(depth_mm - 0.38 * self.radius_mm + 0.5 * texture, 2.5) * (necrotic - signals)
        frames[:, *box] += soft(depth_mm, 1.3 * grid.spacing_mm[0]) * (signals - frames[:, *box])

    def touching_vessel(self) -> tuple[np.ndarray, float]:
        """Return the path and radius of a thick vessel that grazes the medial side."""
        along = np.linspace(-1, 1, 70)
        line = Grid.covering(self.centre_mm - np.array([self.reach_mm, 0, 0]), self.centre_mm + 1, (0.25, 2, 2))
        edge_x = line.x.ravel()[np.argmax(self.depth_mm(line)[0, 0] >= 0)]
        path = np.column_stack([edge_x - 1 - 9 * along**2, 34 * along, 2 * np.sin(3 * along)])
        return path + self.centre_mm * [0, 1, 1], 1.8


def _directions(random: np.random.Generator, count: int) -> np.ndarray:
    vectors = random.standard_normal((count, 3))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
