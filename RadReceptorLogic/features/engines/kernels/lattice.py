"""A lesion laid out for the kernels: its box with a border of one voxel, flattened, so that a direction is one step."""

import itertools
from functools import cache

import numpy as np

from RadReceptorLogic.features.engines.kernels.compiling import kernel


class Lattice:
    """What depends on the outline alone, and so serves every band."""

    def __init__(self, inside: np.ndarray, axes: tuple[int, ...] = (0, 1, 2)) -> None:
        bordered = with_border(inside)
        directions = _directions(axes)
        self.size, self.longest_run = bordered.size, max(inside.shape)
        self.voxels = np.flatnonzero(bordered.view(bool)).astype(np.uint32)
        self.steps = (directions @ bordered.strides).astype(np.uint32)
        self.zone_links = _zone_links(axes)
        alike_before, self.neighbour_counts, _ = neighbourhoods(
            bordered.astype(np.uint16).ravel(), self.voxels, self.steps
        )
        touching = int(np.bitwise_or.reduce(alike_before))
        self.pair_steps = self.steps[[n for n in range(len(directions)) if touching >> n & 1]]
        """Two voxels touch at these steps. GLCM features are averaged over these."""
        self.run_directions = np.array(
            [n for n in range(len(directions)) if touching >> n & 1 or _shares_a_line(inside, directions[n])], np.uint32
        )
        """A line meets two voxels in these directions. GLRLM features are averaged over these."""


def with_border(inside: np.ndarray) -> np.ndarray:
    bordered = np.zeros([size + 2 for size in inside.shape], np.uint8)
    bordered[1:-1, 1:-1, 1:-1] = inside
    return bordered


@cache
def _directions(axes: tuple[int, ...]) -> np.ndarray:
    """List one of each pair of opposite directions: 13 in a volume, 4 in a plane."""
    moves = itertools.product(*[(-1, 0, 1) if axis in axes else (0,) for axis in range(3)])
    return np.array([move for move in moves if move > (0, 0, 0)])


def _shares_a_line(inside: np.ndarray, direction: np.ndarray) -> bool:
    if any(size == 1 and move for size, move in zip(inside.shape, direction, strict=True)):
        return False
    points = np.argwhere(inside)
    line_starts = points - np.outer(points[:, direction.argmax()], direction)
    return len(set(map(tuple, line_starts.tolist()))) < len(points)


@cache
def _zone_links(axes: tuple[int, ...]) -> np.ndarray:
    """For each set of a voxel's earlier neighbours, given as bits, list one direction for each group that touches.

    The rest of a group is in the same zone already. A row ends with 13, which stands for no direction.
    """
    directions = _directions(axes)
    touches = (np.abs(directions[:, None] - directions).max(axis=2) <= 1) @ (1 << np.arange(len(directions)))
    left = np.arange(1 << len(directions))
    grown = np.zeros(1, int)
    for neighbours in touches:
        grown = np.concatenate([grown, grown | neighbours])
    links = np.full((len(left), 8), 13, np.uint8)
    for column in range(7):
        group = left & -left
        links[left > 0, column] = np.log2(group[left > 0])
        while ((wider := grown[group] & left) != group).any():
            group = wider
        left = left & ~group
    return links


@kernel
def neighbourhoods(
    grid: np.ndarray, voxels: np.ndarray, steps: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Find for each voxel the earlier neighbours at its level, a bit a direction; the number of all neighbours at its
    level; and the sum of all neighbours' levels.

    Sweeps whole stretches of the grid, gaps included, since that runs in vector registers.
    """
    stretch = 512
    found, swept = np.empty((3, len(voxels)), np.uint16), np.empty((3, stretch), np.uint16)
    bits, alike, total = swept[0], swept[1], swept[2]
    n, end = np.uint64(0), np.uint64(len(voxels))
    while n < end:
        first = np.uint64(voxels[n])
        length = min(np.uint64(stretch), np.uint64(voxels[-1] - first + np.uint64(1)))
        for at in range(length):
            bits[at] = alike[at] = total[at] = 0
        for direction, step in enumerate(steps):
            bit = np.uint16(1 << direction)
            for at in range(length):
                level, before, after = grid[first + at], grid[first - step + at], grid[first + step + at]
                bits[at] |= bit if before == level else np.uint16(0)
                alike[at] += np.uint16(before == level) + np.uint16(after == level)
                total[at] += before + after
        while n < end and voxels[n] < first + length:
            at = voxels[n] - first
            found[0, n], found[1, n], found[2, n] = bits[at], alike[at], total[at]
            n += np.uint64(1)
    return found[0], found[1], found[2]


@kernel
def fill_levels(
    values: np.ndarray, edges: np.ndarray, voxels: np.ndarray, grid: np.ndarray, least_top: int
) -> np.ndarray:
    """Write each value's level, the number of edges up to it. Return the voxel counts up to the highest level."""
    per_unit, last = 1 / (edges[1] - edges[0]), len(edges) - 1
    histogram = np.zeros(len(edges) + 1, np.uint32)
    for n in range(len(values)):
        value = values[n]
        # Division finds the level nearly always, but the edges themselves decide.
        level = min(int((value - edges[0]) * per_unit) + 1, last)
        while level > 1 and value < edges[np.uint64(level - 1)]:
            level -= 1
        while level <= last and value >= edges[np.uint64(level)]:
            level += 1
        grid[voxels[n]] = level
        histogram[np.uint64(level)] += 1
    top = last + 1
    while top > least_top and not histogram[top]:
        top -= 1
    return histogram[: top + 1]
