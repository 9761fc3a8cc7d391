"""A lesion laid out for the kernels: its box with a border of one voxel, flattened, so that a direction is one step."""

import itertools
from functools import cache

import numpy as np

from RadReceptorLogic.features.kernels.compiling import kernel


@cache
def _directions(axes: tuple[int, ...]) -> np.ndarray:
    """One of each pair of opposite directions: 13 in a volume, 4 in a plane."""
    moves = itertools.product(*[(-1, 0, 1) if axis in axes else (0,) for axis in range(3)])
    return np.array([move for move in moves if move > (0, 0, 0)])


class Lattice:
    """What depends on the outline alone, and so serves every band."""

    def __init__(self, inside: np.ndarray, axes: tuple[int, ...] = (0, 1, 2)) -> None:
        bordered = np.zeros([size + 2 for size in inside.shape], bool)
        bordered[1:-1, 1:-1, 1:-1] = inside
        self.inside, self.bordered = inside, bordered
        self.voxels = np.flatnonzero(bordered).astype(np.uint32)
        directions = _directions(axes)
        steps = (directions @ bordered.strides).astype(np.uint32)
        self.steps = steps
        self.neighbour_counts = neighbourhoods(bordered.ravel().astype(np.uint16), self.voxels, steps)[0]
        touching = _touching(bordered.ravel(), self.voxels, steps)
        self.pair_steps = steps[touching]
        """The directions in which two voxels touch. GLCM features are averaged over these."""
        self.run_steps = steps[[touches or self._shares_a_line(directions[n]) for n, touches in enumerate(touching)]]
        """The directions in which a line meets two voxels. GLRLM features are averaged over these."""

    def _shares_a_line(self, direction: np.ndarray) -> bool:
        if any(size == 1 and move for size, move in zip(self.inside.shape, direction, strict=True)):
            return False
        points = np.argwhere(self.inside)
        line_starts = points - np.outer(points[:, direction.argmax()], direction)
        return len(np.unique(line_starts, axis=0)) < len(points)


class Levels:
    """One band's grey levels on a lattice: 0 outside the lesion, and 1 to `top` inside."""

    def __init__(self, lattice: Lattice, grid: np.ndarray, top: int) -> None:
        self.lattice, self.grid, self.top = lattice, grid, top
        self._around: tuple[np.ndarray, np.ndarray] | None = None

    @classmethod
    def binned(cls, lattice: Lattice, values: np.ndarray, edges: np.ndarray) -> "Levels":
        grid = np.zeros(lattice.bordered.size, np.uint16)
        return cls(lattice, grid, _bin(values, edges, lattice.voxels, grid))

    @property
    def around(self) -> tuple[np.ndarray, np.ndarray]:
        """For each voxel, how many neighbours have its level, and the sum of all its neighbours' levels."""
        if self._around is None:
            self._around = neighbourhoods(self.grid, self.lattice.voxels, self.lattice.steps)
        return self._around


@kernel
def _bin(values: np.ndarray, edges: np.ndarray, voxels: np.ndarray, grid: np.ndarray) -> int:
    """A value's level is the number of edges up to it. Division finds it nearly; the edges themselves decide."""
    per_unit, last, top = 1 / (edges[1] - edges[0]), len(edges) - 1, 1
    for n in range(len(values)):
        value = values[n]
        level = min(int((value - edges[0]) * per_unit) + 1, last)
        while level > 1 and value < edges[np.uint64(level - 1)]:
            level -= 1
        while level <= last and value >= edges[np.uint64(level)]:
            level += 1
        grid[voxels[n]] = level
        top = max(top, level)
    return top


@kernel
def _touching(inside: np.ndarray, voxels: np.ndarray, steps: np.ndarray) -> np.ndarray:
    found = np.zeros(len(steps), np.bool_)
    for n, step in enumerate(steps):
        for voxel in voxels:
            if inside[voxel + step]:
                found[n] = True
                break
    return found


@kernel
def neighbourhoods(grid: np.ndarray, voxels: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sweeps whole stretches of the grid, gaps included, since that runs in vector registers."""
    stretch = 256
    alike, total = np.zeros(len(voxels), np.uint16), np.zeros(len(voxels), np.uint16)
    stretch_alike, stretch_total = np.zeros(stretch, np.uint16), np.zeros(stretch, np.uint16)
    n = 0
    while n < len(voxels):
        first = np.uint64(voxels[n])
        length = min(np.uint64(stretch), np.uint64(voxels[-1] - first + np.uint64(1)))
        for at in range(length):
            stretch_alike[at] = stretch_total[at] = 0
        for step in steps:
            for at in range(length):
                level, before, after = grid[first + at], grid[first - step + at], grid[first + step + at]
                stretch_alike[at] += np.uint16(before == level) + np.uint16(after == level)
                stretch_total[at] += before + after
        while n < len(voxels) and voxels[n] < first + length:
            alike[n], total[n] = stretch_alike[voxels[n] - first], stretch_total[voxels[n] - first]
            n += 1
    return alike, total
