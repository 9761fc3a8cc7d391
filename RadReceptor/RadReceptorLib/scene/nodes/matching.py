"""Finding the loaded nodes that hold exactly the images that RadReceptor reads from the same files."""

import numpy as np

from RadReceptorLib.background.queue import Steps
from RadReceptorLib.scene.nodes import volumes
from RadReceptorLib.scene.nodes.volumes import Node
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.worker.wire import Volume

SAME_PLACE_VOXELS = 0.01
SLICES_AT_ONCE = 8


def nodes_holding(wanted: list[Volume], nodes: list[Node]) -> Steps[list[Node]]:
    """Return nodes whose frames, one after another, are the wanted ones. If there are none such, the list is empty."""
    found: list[Node] = []
    while wanted:
        for node in nodes:
            own = _frames(node)
            if own and node not in found and (yield from _begin_with(wanted, own)):
                found.append(node)
                wanted = wanted[len(own) :]
                break
        else:
            return []
    return found


def _frames(node: Node) -> list[Volume]:
    """Read a node as it was loaded, since a transform that the user has put it under makes it no other image."""
    try:
        return volumes.frames(node, transformed=False)
    except InputError:  # It is in colour, or holds no image.
        return []


def _begin_with(wanted: list[Volume], own: list[Volume]) -> Steps[bool]:
    pairs = list(zip(wanted, own, strict=False))
    if len(pairs) < len(own) or not all(_share_a_grid(*pair) for pair in pairs):
        return False
    for one, other in pairs:
        for first in range(0, len(one.voxels), SLICES_AT_ONCE):
            part = slice(first, first + SLICES_AT_ONCE)
            if not np.allclose(one.voxels[part], other.voxels[part], rtol=1e-6, atol=0, equal_nan=True):
                return False
            yield
    return True


def _share_a_grid(one: Volume, other: Volume) -> bool:
    drift = np.abs(np.linalg.inv(one.index_to_lps) @ other.index_to_lps - np.eye(4)) @ [*one.voxels.shape, 1]
    return one.voxels.shape == other.voxels.shape and drift.max() <= SAME_PLACE_VOXELS
