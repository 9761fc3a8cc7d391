"""Neighbouring grey tone difference features (Amadasun and King 1989): how voxels stand out from their neighbours."""

import numpy as np

from RadReceptorLogic.features.engines.kernels.compiling import Record, kernel, record_type
from RadReceptorLogic.features.names import DEFAULT_FEATURES

NAMES = DEFAULT_FEATURES["ngtdm"]
RECORD = record_type(NAMES)


@kernel
def measure(
    grid: np.ndarray, voxels: np.ndarray, histogram: np.ndarray, sums: np.ndarray, neighbours: np.ndarray, f: Record
) -> None:
    """p[i] is the share of voxels at level i, and s[i] their summed distance from their neighbours' mean level."""
    top, count = len(histogram) - 1, len(voxels)
    p, s = np.zeros(top + 1), np.zeros(top + 1)
    for n in range(count):
        level = grid[voxels[n]]
        if neighbours[n]:
            s[level] += abs(level - sums[n] / neighbours[n])
    for i in range(top + 1):
        p[i] = histogram[i] / count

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

    f.Busyness = weighted / activity if activity else 0.0
    f.Coarseness = 1 / weighted if weighted else 1e6
    f.Complexity = complexity / count
    f.Contrast = spread / (levels * (levels - 1)) * total / count if levels > 1 else 0.0
    f.Strength = strength / total if total else 0.0
