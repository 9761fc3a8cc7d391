"""A forest of decision trees, with the nodes of all trees in one set of arrays."""

from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from RadReceptorLogic.models.stored import Indices, Stored, Vector, require

LEAF = -1
DEEPEST_TREE = 500
MOST_TREES = 10_000


class Forest(Stored):
    kind: Literal["forest"] = "forest"
    roots: Indices
    feature: Indices
    """The input that each node tests, or -1 at a leaf."""
    value: Vector
    """A node's threshold, or a leaf's probability."""
    right: Indices
    """Where to go above the threshold. Otherwise, go to the next node."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        count = len(self.feature)
        require(len(self.roots) <= MOST_TREES, f"a forest may have {MOST_TREES:,} trees")
        require(len(self.value) == len(self.right) == count, "each node needs a feature, a value and a right branch")
        require(self.feature.min() == LEAF, "features count from 0, with -1 at a leaf")
        leaves, splits = self.value[self.feature == LEAF], np.flatnonzero(self.feature != LEAF)
        require(leaves.min() >= 0 and leaves.max() <= 1, "a leaf's probability must lie between 0 and 1")
        reached = np.sort(np.concatenate([self.roots, splits + 1, self.right[splits]]))
        require(np.array_equal(reached, np.arange(count)), "the nodes do not form trees")
        nodes = self.roots
        for _ in range(DEEPEST_TREE + 1):
            nodes = nodes[self.feature[nodes] != LEAF]
            if not nodes.size:
                return self
            nodes = np.concatenate([nodes + 1, self.right[nodes]])
        raise ValueError(f"a tree is over {DEEPEST_TREE} levels deep")

    def probabilities(self, matrix: np.ndarray) -> np.ndarray:
        rounded = matrix.astype(np.float32)  # as scikit-learn's trees do
        nodes = np.tile(self.roots, len(matrix))
        moving = np.flatnonzero(self.feature[nodes] != LEAF)
        while moving.size:
            at = nodes[moving]
            above = rounded[moving // len(self.roots), self.feature[at]] > self.value[at]
            nodes[moving] = at = np.where(above, self.right[at], at + 1)
            moving = moving[self.feature[at] != LEAF]
        return self.value[nodes].reshape(len(matrix), len(self.roots)).mean(axis=1)

    def fits(self, width: int) -> bool:
        return bool(self.feature.max() < width)
