"""From a band's values to its first-order and texture features, in one call that leaves Python's lock to others."""

import math
import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from RadReceptorLogic.features.engines.kernels import first_order, glcm, ngtdm, size_matrices
from RadReceptorLogic.features.engines.kernels.compiling import averaged, kernel
from RadReceptorLogic.features.engines.kernels.lattice import Lattice, fill_levels, neighbourhoods

_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_JOB = np.dtype(
    [("mean", float), ("shift", float), ("voxel_mm3", float), ("least_top", int), (f"v{zlib.crc32(_SOURCES)}", int)]
)
"""The last field's name changes with any kernel's source, and with it the signature under which numba caches."""

_FAMILIES = {
    "firstorder": (first_order.RECORD, first_order.NAMES),
    "glcm": (glcm.RECORD, glcm.NAMES),
    "glrlm": (size_matrices.RECORD, size_matrices.RUN_NAMES),
    "glszm": (size_matrices.RECORD, size_matrices.ZONE_NAMES),
    "gldm": (size_matrices.RECORD, size_matrices.DEPENDENCE_NAMES),
    "ngtdm": (ngtdm.RECORD, ngtdm.NAMES),
}


def texture_features(
    values: np.ndarray,
    ordered: np.ndarray,
    edges: np.ndarray,
    lattice: Lattice,
    wanted: Mapping[str, Mapping[str, str]],
    shift: float,
    voxel_mm3: float,
    least_top: int = 1,
) -> dict[str, float]:
    """Return the wanted features by their full names, with NaN for those that are undefined.

    `ordered` is `values` sorted, for first order. `least_top` is the lesion's highest level, when this is a part of it.
    """
    values, ordered = values.astype(float, copy=False), ordered.astype(float, copy=False)
    # numpy's own mean: in a nearly constant lesion, its last digit decides skewness and kurtosis.
    mean = float(np.add.reduce(values)) / len(values) if "firstorder" in wanted else 0.0
    job = np.array([(mean, shift, voxel_mm3, least_top, 0)], _JOB)
    directions = {"glcm": len(lattice.pair_steps), "glrlm": len(lattice.run_directions)}
    counts = {family: directions.get(family, 1) for family in wanted}
    records = {family: np.zeros(counts.get(family, 0), record) for family, (record, _) in _FAMILIES.items()}
    steps = lattice.steps, lattice.pair_steps.reshape(-1, 1), lattice.run_directions, lattice.zone_links
    grid, spare = np.zeros(lattice.size, np.uint16), np.empty((3, lattice.size), np.uint32)
    layout = grid, spare, lattice.longest_run, lattice.voxels, lattice.neighbour_counts
    _measure(values, ordered, edges, job, "MCC" in wanted.get("glcm", ()), layout, steps, tuple(records.values()))
    found: dict[str, float] = {}
    for family, names in wanted.items():
        means = averaged(records[family], _FAMILIES[family][1])
        found |= {name: means.get(feature, math.nan) for feature, name in names.items()}
    return found


@kernel
def _measure(
    values: np.ndarray,
    ordered: np.ndarray,
    edges: np.ndarray,
    job: np.ndarray,
    with_mcc: bool,
    layout: tuple,
    moves: tuple,
    records: tuple,
) -> None:
    """A family that is not wanted has no record to fill."""
    grid, spare, longest_run, voxels, neighbour_counts = layout
    steps, pair_steps, run_directions, zone_links = moves
    distribution, pairs, runs, zones, dependences, differences = records
    histogram = fill_levels(values, edges, voxels, grid, job[0].least_top)
    if len(distribution):
        first_order.measure(ordered, histogram, job[0].mean, job[0].shift, job[0].voxel_mm3, distribution[0])
    glcm.measure(grid, voxels, histogram, pair_steps, with_mcc, pairs)
    if len(runs) or len(zones) or len(dependences) or len(differences):
        alike_before, alike, level_sums = neighbourhoods(grid, voxels, steps)
        if len(runs):
            size_matrices.measure_runs(
                grid, voxels, histogram, alike_before, steps, run_directions, longest_run, spare, runs
            )
        if len(zones):
            size_matrices.measure_zones(grid, voxels, histogram, alike_before, steps, zone_links, spare, zones[0])
        if len(dependences):
            size_matrices.measure_dependences(grid, voxels, histogram, alike, dependences[0])
        if len(differences):
            ngtdm.measure(grid, voxels, histogram, level_sums, neighbour_counts, differences[0])
