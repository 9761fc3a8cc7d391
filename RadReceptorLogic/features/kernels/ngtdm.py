"""Neighbouring grey tone difference features (Amadasun and King 1989): how far voxels stand out from their surroundings."""

import numpy as np

from RadReceptorLogic.features.kernels.compiling import averaged, kernel, record_type
from RadReceptorLogic.features.kernels.lattice import Levels
from RadReceptorLogic.features.names import DEFAULT_FEATURES

_NAMES = DEFAULT_FEATURES["ngtdm"]
_RECORD = record_type(_NAMES)


def features(levels: Levels) -> dict[str, float]:
    records, lattice = np.zeros(1, _RECORD), levels.lattice
    _measure(levels.grid, lattice.voxels, levels.top, levels.around[1], lattice.neighbour_counts, records)
    return averaged(records, _NAMES)


@kernel
def _measure(
    grid: np.ndarray, voxels: np.ndarray, top: int, sums: np.ndarray, neighbours: np.ndarray, records: np.ndarray
) -> None:
    """p[i] is the share of voxels at level i, and s[i] their summed distance from their neighbours' mean level."""
    p, s, count = np.zeros(top + 1), np.zeros(top + 1), len(voxels)
    for n, voxel in enumerate(voxels):
        level = grid[voxel]
        p[level] += 1
        if neighbours[n]:
            s[level] += abs(level - sums[n] / neighbours[n])
    for i in range(top + 1):
        p[i] /= count

    levels = total = weighted = spread = activity = complexity = strength = 0.0
    for i in range(1, top + 1):
        if not p[i]:
            continue
        levels += 1
        total += s[i]
        weighted += p[i] * s[i]
        for j in range(1, i):
            if p[j]:
                spread += 2 * p[i] * p[j] * (i - j) * (i - j)
                activity += 2 * abs(i * p[i] - j * p[j])
                complexity += 2 * (i - j) * (p[i] * s[i] + p[j] * s[j]) / (p[i] + p[j])
                strength += 2 * (p[i] + p[j]) * (i - j) * (i - j)

    f = records[0]
    f.Busyness = weighted / activity if activity else 0.0
    f.Coarseness = 1 / weighted if weighted else 1e6
    f.Complexity = complexity / count
    f.Contrast = spread / (levels * (levels - 1)) * total / count if levels > 1 else 0.0
    f.Strength = strength / total if total else 0.0
