"""The bins that turn a lesion's values into grey levels."""

from typing import Any

import numpy as np

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.features.engines.region import BandUnavailable
from RadReceptorLogic.features.protocol import Band

MAX_GREY_LEVELS = 2048


def bin_edges(lowest: Any, highest: Any, band: Band) -> np.ndarray:
    """Level n runs from edge n - 1 up to, but not including, edge n. The extremes keep the image's number type."""
    if not (np.isfinite(lowest) and np.isfinite(highest)):
        raise InputError(
            "The image has voxels without a finite value (NaN or infinity) within reach of the protocol's filters. "
            "Repair the image, or use a protocol without resampling and filters."
        )
    width, count = band.settings.binWidth, band.settings.binCount
    levels = count or (float(highest) - float(lowest)) / width
    if levels > MAX_GREY_LEVELS:
        raise InputError(
            f"The protocol gives {levels:,.0f} grey levels in the lesion ({band.name}), and the limit is "
            f"{MAX_GREY_LEVELS:,}. Set a larger binWidth, or a binCount such as 32."
        )
    if count is None:
        return np.arange(lowest - lowest % width, highest + 2 * width, width, dtype=float)
    try:
        edges = np.histogram_bin_edges([lowest, highest], count)
    except ValueError:
        raise BandUnavailable("The lesion has one value throughout, so it has no texture. Check the image.") from None
    edges[-1] += 1
    return edges.astype(float)


def has_one_level(lowest: Any, highest: Any, edges: np.ndarray) -> bool:
    return bool(edges.searchsorted(lowest, "right") == edges.searchsorted(highest, "right"))
