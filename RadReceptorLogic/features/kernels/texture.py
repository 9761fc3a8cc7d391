"""From a band's values to its first-order and texture features."""

import math
from collections.abc import Callable, Collection
from functools import partial

import numpy as np

from RadReceptorLogic.features.grey_levels import bin_edges, has_one_level
from RadReceptorLogic.features.kernels import first_order, glcm, ngtdm, size_matrices
from RadReceptorLogic.features.kernels.filters import BandReader
from RadReceptorLogic.features.kernels.lattice import Lattice, Levels
from RadReceptorLogic.features.outcome import Outcome
from RadReceptorLogic.features.protocol import Band, Plan
from RadReceptorLogic.features.region import BandUnavailable, Region

_FAMILIES: dict[str, Callable[[Levels], dict[str, float]]] = {
    "glrlm": size_matrices.run_features,
    "glszm": size_matrices.zone_features,
    "gldm": size_matrices.dependence_features,
    "ngtdm": ngtdm.features,
}


def band_tasks(region: Region, plan: Plan, outcome: Outcome) -> list[Callable[[], None]]:
    """One task a band, which adds its features to the outcome."""
    reader = BandReader(region, list(plan.bands))
    lattices = {
        axes: Lattice(region.placed.inside, axes) for axes in {band.settings.texture_axes for band in plan.bands}
    }

    def measure(band: Band) -> None:
        try:
            values = reader.values(band)
            extremes = values.min(), values.max()
            edges = bin_edges(*extremes, band)
        except BandUnavailable as error:
            outcome.leave_out(plan.bands[band], str(error))
            return
        if has_one_level(*extremes, edges):
            outcome.flat.append(band)
        values = values.astype(float, copy=False)
        levels = Levels.binned(lattices[band.settings.texture_axes], values, edges)
        for family, names in plan.bands[band].items():
            found = family_features(family, names, values, levels, band, region)
            outcome.values.update({name: found.get(feature, math.nan) for feature, name in names.items()})

    return [partial(measure, band) for band in plan.bands]


def family_features(
    family: str, wanted: Collection[str], values: np.ndarray, levels: Levels, band: Band, region: Region
) -> dict[str, float]:
    """At least the wanted features of one family, by their short names, unless they are undefined."""
    if family == "firstorder":
        return first_order.features(values, levels, band.settings.voxelArrayShift, math.prod(region.volume.spacing_mm))
    if family == "glcm":
        return glcm.features(levels, with_mcc="MCC" in wanted)
    return _FAMILIES[family](levels)
