"""Both breasts of a prone patient, and the chest behind them. The front of the sternum is at the origin."""

from collections.abc import Iterator

import numpy as np

from RadReceptorLogic.imaging.phantom import tissues
from RadReceptorLogic.imaging.phantom.grid import Grid, NoiseField, soft

FIELD_OF_VIEW_MM = np.array([[-156.0, -112.0, -56.0], [156.0, 68.0, 56.0]])
BREAST_X_MM = 76.0
BREAST_RADII_MM = (60.0, 104.0, 62.0)
BREAST_BASE_Y_MM = 6.0
NIPPLE_Y_MM = BREAST_BASE_Y_MM - BREAST_RADII_MM[1]
SKIN_MM = 1.8


class Anatomy:
    def __init__(self, random: np.random.Generator) -> None:
        self._contour = NoiseField(random, 38)
        self._lobes = NoiseField(random, (7, 13, 7))
        self._strands = NoiseField(random, (1.7, 3.8, 2.6))
        self._septa = NoiseField(random, (8, 11, 10))
        self._density = random.uniform(-0.2, 0.3)
        self.vessels = [_vessel(random, side) for side in (-1, 1) for _ in range(6)]

    def signals(self, grid: Grid, sequence: str) -> np.ndarray:
        """Compute the noise-free frames of a sequence, indexed [frame, k, j, i]."""
        contour, strands = self._contour.on(grid), self._strands.on(grid)
        behind_wall_mm = grid.y - (0.0021 * grid.x**2 + 0.0012 * grid.z**2) + 0.8 * contour
        under_skin_mm = _under_skin_mm(grid, behind_wall_mm) + 1.1 * contour
        layers = [
            (tissues.SKIN, soft(SKIN_MM - under_skin_mm)),
            *_chest(grid, behind_wall_mm, contour, strands),
            (tissues.GLAND, self._gland(grid, behind_wall_mm, strands)),
            (tissues.FAT, np.ones(1, np.float32)),
        ]
        unfilled = soft(under_skin_mm) * (1 + 0.04 * strands)
        shares = np.empty((len(layers), *grid.shape), np.float32)
        for share, (_, cover) in zip(shares, layers, strict=True):
            unfilled -= np.multiply(unfilled, cover, out=share)
        return np.tensordot(np.transpose([tissue.signals(sequence) for tissue, _ in layers]), shares, 1)

    def _gland(self, grid: Grid, behind_wall_mm: np.ndarray, strands: np.ndarray) -> np.ndarray:
        """Draw fibroglandular tissue that converges on the nipple, and Cooper's ligaments in the fat around it."""
        from_axis_mm = np.hypot(np.abs(grid.x) - BREAST_X_MM, grid.z)
        cone_mm = np.interp(grid.y, [NIPPLE_Y_MM, -72, -42, -18, 4], [7, 23, 32, 26, -14]).astype(np.float32)
        gland = (cone_mm - from_axis_mm) / 11
        np.minimum(gland, 0.55, out=gland)
        gland += 0.7 * self._lobes.on(grid) + 0.6 * strands + self._density
        ligaments = 0.4 * soft(0.07 - np.abs(self._septa.on(grid) + 0.04 * strands), 0.2)
        return np.maximum(soft(gland, 2.2), ligaments) * soft(-behind_wall_mm - 2, 5)


def _under_skin_mm(grid: Grid, behind_wall_mm: np.ndarray) -> np.ndarray:
    x, y = np.abs(grid.x) - BREAST_X_MM, grid.y - BREAST_BASE_Y_MM
    across, forward, along = BREAST_RADII_MM
    in_breast = 66 * (1 - np.sqrt(((x / across) ** 2 + (grid.z / along) ** 2) + np.abs(y / forward) ** 2.6))
    in_trunk = behind_wall_mm + (7 + 0.0008 * grid.x**2)
    fillet = np.maximum(16 - np.abs(in_breast - in_trunk), 0) ** 2 / 64
    body = np.maximum(in_breast, in_trunk) + fillet
    return body + 5.5 * np.exp(-(x**2 + grid.z**2) / 40) * (grid.y < -60)


def _chest(
    grid: Grid, behind_wall_mm: np.ndarray, contour: np.ndarray, strands: np.ndarray
) -> Iterator[tuple[tissues.Tissue, np.ndarray]]:
    """Yield the layers from the inside out. An earlier one hides a later one."""
    if behind_wall_mm.max() < -1:
        return
    aside_mm = np.abs(grid.x)
    pectoral_mm = 2 + 10 * np.exp(-(((aside_mm - 62) / 42) ** 2))
    behind_ribs_mm = behind_wall_mm - (pectoral_mm + 7)
    in_heart_mm = 44 * (
        1 - np.sqrt((((grid.x - 16) / 58) ** 2 + ((grid.z + 18) / 70) ** 2) + ((grid.y - 66) / 44) ** 2)
    )
    in_heart_mm += 1.5 * contour
    septum = soft(np.abs(grid.x - 22 + 0.8 * (grid.y - 55)) - 5, 4)
    yield tissues.HEART_BLOOD, soft(in_heart_mm - 7 + 2 * contour, 7) * septum
    yield tissues.MYOCARDIUM, soft(in_heart_mm, 4)
    yield tissues.LUNG, soft(behind_ribs_mm - 6, 3) * (1 - 0.3 * soft(strands - 2, 1))
    ribs = soft(np.cos((grid.z + 0.3 * aside_mm) * (2 * np.pi / 27)) - 0.3, 0.6)
    yield tissues.BONE, soft(4 - np.abs(behind_ribs_mm)) * np.maximum(ribs, soft(14 - aside_mm))
    fat_plane = soft(0.8 - np.abs(behind_ribs_mm + 6))
    yield tissues.MUSCLE, soft(behind_wall_mm) * (1 - 0.8 * fat_plane)


def _vessel(random: np.random.Generator, side: int) -> tuple[np.ndarray, float]:
    """Return points along a vessel that winds from the chest wall towards the nipple, and its radius in mm."""
    along = np.linspace(0, 1, 140)
    y = 3 - along * random.uniform(55, 90)
    wobble = np.sin(along * random.uniform(5, 15, (2, 1)) + random.uniform(0, 6, (2, 1)))
    angle = random.choice([0, np.pi]) + random.normal(0, 0.55) + random.normal(0, 0.3) * along + 0.1 * wobble[0]
    reach = (random.uniform(0.6, 0.82) + 0.05 * wobble[1]) * np.sqrt(
        1 - ((BREAST_BASE_Y_MM - y) / BREAST_RADII_MM[1]) ** 2.6
    )
    x, z = BREAST_RADII_MM[0] * reach * np.cos(angle), BREAST_RADII_MM[2] * reach * np.sin(angle)
    return np.column_stack([side * BREAST_X_MM + x, y, z]), random.uniform(0.7, 1.2)


def paint_vessel(frames: np.ndarray, grid: Grid, sequence: str, path_mm: np.ndarray, radius_mm: float) -> None:
    """Draw a tube, which a thick slice shows fainter and wider."""
    signals = tissues.VESSEL.signals(sequence)[:, None, None, None]
    width_mm = np.hypot(radius_mm, 0.35 * np.array(grid.spacing_mm)).astype(np.float32)
    for piece, taper in zip(np.array_split(path_mm.astype(np.float32), 7), np.linspace(1.4, 0.7, 7), strict=True):
        box, part = grid.around(piece.mean(axis=0), np.ptp(piece, axis=0).max() / 2 + 5)
        if all(part.shape):
            x, y, z = (
                np.exp(-np.minimum(((axis - centres[:, None, None, None]) / width) ** 2, 20))
                for axis, centres, width in zip((part.x, part.y, part.z), piece.T, width_mm, strict=True)
            )
            cover = np.minimum((x * y * z).max(axis=0) * float(taper) * radius_mm / width_mm[2], 1)
            frames[:, *box] += cover * (signals - frames[:, *box])
