"""GLRLM, GLSZM and GLDM: counts by grey level i and by a size j, which share their formulas.

The size is a run's length (Galloway 1975), a connected zone's voxel count (Thibault et al. 2009), or one more than the
number of a voxel's neighbours at its own level (Sun and Wee 1983).
"""

import math

import numpy as np

from RadReceptorLogic.features.engines.kernels.compiling import Record, kernel, record_type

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
RECORD = record_type(list(_NAMES_BY_FORMULA))


def _names(**words: str) -> list[str]:
    return [name.format(**words) for name in _NAMES_BY_FORMULA.values()]


RUN_NAMES = _names(small="ShortRun", large="LongRun", unit="Run", size="RunLength", item="Run")
ZONE_NAMES = _names(small="SmallArea", large="LargeArea", unit="Zone", size="SizeZone", item="Zone")
DEPENDENCE_NAMES = _names(
    small="SmallDependence", large="LargeDependence", unit="", size="Dependence", item="Dependence"
)


@kernel
def measure_runs(
    grid: np.ndarray,
    voxels: np.ndarray,
    histogram: np.ndarray,
    alike_before: np.ndarray,
    steps: np.ndarray,
    directions: np.ndarray,
    longest: int,
    spare: np.ndarray,
    records: np.ndarray,
) -> None:
    """Every voxel is first taken for a run of one. Each that continues a run then makes that run one longer."""
    continuing, earlier_in_run = spare[0], spare[1].view(np.uint16)[: len(grid)]
    earlier_in_run[:] = 0
    counts, lengths = np.zeros((longest + 2, len(histogram)), np.uint32), _counting_from_zero(longest + 2)
    for record, direction in enumerate(directions):
        found = np.uint64(0)
        for n in range(len(voxels)):
            # Always written and only sometimes kept: a branch here would often be mispredicted.
            continuing[found] = voxels[n]
            found += np.uint64(alike_before[n] >> direction & 1)
        most_earlier, step = np.uint64(0), steps[direction]
        for n in range(found):
            voxel = continuing[n]
            earlier = earlier_in_run[np.uint32(voxel - step)] + np.uint64(1)
            earlier_in_run[voxel] = earlier
            counts[earlier + np.uint64(1), grid[voxel]] += 1
            most_earlier = max(most_earlier, earlier)
        reached = np.int64(most_earlier) + 1
        for n in range(found):
            earlier_in_run[continuing[n]] = 0
        # So far, row j holds the voxels that are the jth of their run, and so the runs of j or more.
        for i in range(len(histogram)):
            counts[1, i] = histogram[i]
        for j in range(2, reached + 1):
            for i in range(len(histogram)):
                counts[1, i] -= counts[j, i]
        for j in range(1, reached):
            for i in range(len(histogram)):
                counts[j, i] -= counts[j + 1, i]
        _formulas(counts[: reached + 1], lengths, len(voxels), records[record])
        counts[: reached + 1] = 0


@kernel
def measure_zones(
    grid: np.ndarray,
    voxels: np.ndarray,
    histogram: np.ndarray,
    alike_before: np.ndarray,
    steps: np.ndarray,
    links: np.ndarray,
    spare: np.ndarray,
    f: Record,
) -> None:
    """Run union-find on the voxels' numbers, in which a parent always comes before its child."""
    number_at, parent, descendants = spare[0], spare[1], spare[2, : len(voxels)]
    back = np.zeros(14, np.uint32)
    for direction, step in enumerate(steps):
        back[direction] = step
    for n in range(len(voxels)):
        voxel, choice = voxels[n], alike_before[n]
        number_at[voxel] = parent[n] = n
        parent[n] = parent[number_at[np.uint32(voxel - back[links[choice, 0]])]]
        link = 1
        while links[choice, link] < 13:
            one, other = (
                _root(parent, parent[n]),
                _root(parent, number_at[np.uint32(voxel - back[links[choice, link]])]),
            )
            parent[n] = parent[max(one, other)] = min(one, other)
            link += 1

    # n different sizes take 1 + 2 + ... + n voxels, so they are few.
    sizes = np.zeros(int(math.sqrt(2 * len(voxels))) + 2)
    counts, rows = np.zeros((len(sizes), len(histogram)), np.uint32), 1
    row_of_size = np.zeros(len(voxels) + 1, np.uint16)
    descendants[:] = 0
    roots, found = number_at, np.uint64(0)
    for back_from_end in range(len(voxels)):
        child = np.uint32(len(voxels) - 1 - back_from_end)
        is_root = parent[child] == child
        descendants[parent[child]] += (descendants[child] + np.uint32(1)) * np.uint32(not is_root)
        roots[found] = child
        found += np.uint64(is_root)
    for root in roots[:found]:
        size = descendants[root] + np.uint32(1)
        if not row_of_size[size]:
            row_of_size[size], sizes[rows] = rows, size
            rows += 1
        counts[row_of_size[size], grid[voxels[root]]] += 1
    _formulas(counts[:rows], sizes, len(voxels), f)


@kernel
def _root(parent: np.ndarray, n: np.uint32) -> np.uint32:
    n = parent[parent[n]]
    while parent[n] != n:
        parent[n] = parent[parent[n]]
        n = parent[n]
    return n


@kernel
def measure_dependences(
    grid: np.ndarray, voxels: np.ndarray, histogram: np.ndarray, alike: np.ndarray, f: Record
) -> None:
    counts = np.zeros((28, len(histogram)), np.uint32)
    for n in range(len(voxels)):
        counts[alike[n] + np.uint16(1), grid[voxels[n]]] += 1
    _formulas(counts, _counting_from_zero(len(counts)), len(voxels), f)


@kernel
def _counting_from_zero(count: int) -> np.ndarray:
    numbers = np.zeros(count)
    for n in range(count):
        numbers[n] = n
    return numbers


@kernel
def _formulas(counts: np.ndarray, sizes: np.ndarray, voxel_count: int, f: Record) -> None:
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
