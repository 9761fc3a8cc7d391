"""Measuring a region's bands."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from RadReceptorLogic.features.engines.grey_levels import bin_edges, has_one_level
from RadReceptorLogic.features.engines.kernels.filters import BandReader
from RadReceptorLogic.features.engines.kernels.lattice import Lattice
from RadReceptorLogic.features.engines.kernels.texture import texture_features
from RadReceptorLogic.features.engines.region import BandUnavailable, Region
from RadReceptorLogic.features.engines.steps import Outcome
from RadReceptorLogic.features.protocol import Band, Plan


def band_tasks(region: Region, plan: Plan, outcome: Outcome) -> list[Callable[[], None]]:
    """Make one task for each band, which adds that band's features to the outcome."""
    reader, voxel_mm3 = BandReader(region, list(plan.bands)), math.prod(region.volume.spacing_mm)
    planes = {band.settings.texture_axes for band in plan.bands}
    lattices = {axes: Lattice(region.placed.inside, axes) for axes in planes}

    def measure(band: Band) -> None:
        wanted, settings = plan.bands[band], band.settings
        try:
            values = reader.values(band)
            ordered = np.sort(values) if "firstorder" in wanted else np.array([values.min(), values.max()])
            edges = bin_edges(ordered[0], ordered[-1], band)
        except BandUnavailable as error:
            outcome.leave_out(wanted, str(error))
            return
        if has_one_level(ordered[0], ordered[-1], edges):
            outcome.flat.append(band)
        lattice = lattices[settings.texture_axes]
        outcome.values.update(
            texture_features(values, ordered, edges, lattice, wanted, settings.voxelArrayShift, voxel_mm3)
        )

    return [partial(measure, band) for band in plan.bands]
