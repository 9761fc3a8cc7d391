"""GLRLM, GLSZM and GLDM: counts by grey level i and by a size j, which share their formulas.

The size is a run's length (Galloway 1975), a connected zone's voxel count (Thibault et al. 2009), or one more than the
number of a voxel's neighbours at its own level (Sun and Wee 1983).
"""

import math

import numpy as np

from RadReceptorLogic.features.kernels.compiling import averaged, kernel, record_type
from RadReceptorLogic.features.kernels.lattice import Levels

_NAMES_BY_FORMULA = {
    "small": "{small}Emphasis",
    "large": "{large}Emphasis",
    "low": "LowGrayLevel{unit}Emphasis",
    "high": "HighGrayLevel{unit}Emphasis",
    "small_low": "{small}LowGrayLevelEmphasis",
    "small_high": "{small}HighGrayLevelEmphasis",
    "large_low": "{large}LowGrayLevelEmphasis",
    "large_high": "{large}HighGrayLevelEmphasis",
    "level_nonuniformity": "GrayLevelNonUniformity",
    "level_nonuniformity_normalised": "GrayLevelNonUniformityNormalized",
    "size_nonuniformity": "{size}NonUniformity",
    "size_nonuniformity_normalised": "{size}NonUniformityNormalized",
    "level_variance": "GrayLevelVariance",
    "size_variance": "{item}Variance",
    "entropy": "{item}Entropy",
    "percentage": "{item}Percentage",
}
_RECORD = record_type(list(_NAMES_BY_FORMULA))


def _names(**words: str) -> list[str]:
    return [name.format(**words) for name in _NAMES_BY_FORMULA.values()]


_RUNS = _names(small="ShortRun", large="LongRun", unit="Run", size="RunLength", item="Run")
_ZONES = _names(small="SmallArea", large="LargeArea", unit="Zone", size="SizeZone", item="Zone")
_DEPENDENCES = _names(small="SmallDependence", large="LargeDependence", unit="", size="Dependence", item="Dependence")


def run_features(levels: Levels) -> dict[str, float]:
    lattice = levels.lattice
    records = np.zeros(len(lattice.run_steps), _RECORD)
    _runs(levels.grid, lattice.voxels, levels.top, lattice.run_steps, max(lattice.inside.shape), records)
    return averaged(records, _RUNS)


def zone_features(levels: Levels) -> dict[str, float]:
    records = np.zeros(1, _RECORD)
    _zones(levels.grid.copy(), levels.lattice.voxels, levels.top, levels.lattice.steps, levels.around[0], records)
    return averaged(records, _ZONES)


def dependence_features(levels: Levels) -> dict[str, float]:
    records = np.zeros(1, _RECORD)
    _dependences(levels.grid, levels.lattice.voxels, levels.top, levels.around[0], records)
    return averaged(records, _DEPENDENCES)


@kernel
def _runs(grid: np.ndarray, voxels: np.ndarray, top: int, steps: np.ndarray, longest: int, records: np.ndarray) -> None:
    so_far, lengths = np.zeros(len(grid), np.uint32), _counting_from_zero(longest + 1)
    for n, step in enumerate(steps):
        # Each voxel is counted at the length that its run has reached, which gives the runs of that length or more.
        counts = np.zeros((longest + 1, top + 1), np.uint32)
        for voxel in voxels:
            level, before = grid[voxel], np.uint32(voxel - step)
            length = np.uint32(so_far[before] * np.uint32(grid[before] == level) + np.uint32(1))
            so_far[voxel] = length
            counts[length, level] += 1
        reached = 1
        for j in range(1, longest):
            longer = np.uint32(0)
            for i in range(top + 1):
                counts[j, i] -= counts[j + 1, i]
                longer = np.uint32(longer | counts[j + 1, i])
            if not longer:
                break
            reached = j + 1
        _formulas(counts[: reached + 1], lengths, len(voxels), records[n])


@kernel
def _zones(
    unvisited: np.ndarray, voxels: np.ndarray, top: int, steps: np.ndarray, alike: np.ndarray, records: np.ndarray
) -> None:
    queue, row_of_size = np.zeros(len(voxels) + 1, np.uint32), np.zeros(len(voxels) + 1, np.uint32)
    # Zones of different sizes cannot be many: 1 + 2 + ... + n voxels would be needed for n of them.
    sizes = np.zeros(int(math.sqrt(2 * len(voxels))) + 2)
    counts, rows = np.zeros((len(sizes), top + 1), np.uint32), 1
    for n, seed in enumerate(voxels):
        level = unvisited[seed]
        if not level:
            continue
        queue[0], unvisited[seed] = seed, 0
        done, size = np.uint64(alike[n] == 0), np.uint64(1)
        while done < size:
            voxel = queue[done]
            done += np.uint64(1)
            for step in steps:
                for neighbour in (np.uint32(voxel - step), np.uint32(voxel + step)):
                    # Always written and only sometimes kept: a branch here would be mispredicted all the time.
                    found = unvisited[neighbour]
                    queue[size] = neighbour
                    size += np.uint64(found == level)
                    unvisited[neighbour] = found * np.uint16(found != level)
        if not row_of_size[size]:
            row_of_size[size], sizes[rows] = rows, size
            rows += 1
        counts[row_of_size[size], level] += 1
    _formulas(counts[:rows], sizes, len(voxels), records[0])


@kernel
def _dependences(grid: np.ndarray, voxels: np.ndarray, top: int, alike: np.ndarray, records: np.ndarray) -> None:
    counts = np.zeros((28, top + 1), np.uint32)
    for n, voxel in enumerate(voxels):
        counts[alike[n] + np.uint16(1), grid[voxel]] += 1
    _formulas(counts, _counting_from_zero(len(counts)), len(voxels), records[0])


@kernel
def _counting_from_zero(count: int) -> np.ndarray:
    numbers = np.zeros(count)
    for n in range(count):
        numbers[n] = n
    return numbers


@kernel
def _formulas(counts: np.ndarray, sizes: np.ndarray, voxel_count: int, f: np.void) -> None:
    """`counts` has a row for each of `sizes` and a column for each level; its row and column 0 are empty."""
    rows, columns = counts.shape
    by_level, by_size, total = np.zeros(columns), np.zeros(rows), 0.0
    for row in range(rows):
        for i in range(columns):
            by_level[i] += counts[row, i]
            by_size[row] += counts[row, i]
        total += by_size[row]

    mean_level = mean_size = entropy = 0.0
    for row in range(1, rows):
        j, low, high = sizes[row], 0.0, 0.0
        for i in range(1, columns):
            if counts[row, i]:
                p = counts[row, i] / total
                low += p / (i * i)
                high += p * i * i
                mean_level += p * i
                entropy -= p * math.log2(p)
        mean_size += by_size[row] / total * j
        f.small += by_size[row] / total / (j * j)
        f.large += by_size[row] / total * j * j
        f.low += low
        f.high += high
        f.small_low += low / (j * j)
        f.small_high += high / (j * j)
        f.large_low += low * j * j
        f.large_high += high * j * j
    for i in range(1, columns):
        f.level_nonuniformity += by_level[i] * by_level[i] / total
        f.level_variance += by_level[i] / total * (i - mean_level) * (i - mean_level)
    for row in range(1, rows):
        f.size_nonuniformity += by_size[row] * by_size[row] / total
        f.size_variance += by_size[row] / total * (sizes[row] - mean_size) * (sizes[row] - mean_size)
    f.level_nonuniformity_normalised = f.level_nonuniformity / total
    f.size_nonuniformity_normalised = f.size_nonuniformity / total
    f.entropy = entropy
    f.percentage = total / voxel_count
