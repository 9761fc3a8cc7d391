"""One outline from several readings."""

from collections.abc import Sequence

import SimpleITK as sitk

from RadReceptorLogic.agreement.overlap import on_shared_grid
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.geometry import cropped_outline, image_at

METHODS = ("majority", "staple")
STAPLE_ROUNDS = 100


def consensus_outline(outlines: Sequence[sitk.Image], method: str = "majority") -> sitk.Image:
    """Keep the voxels that over half of the readings include, or that STAPLE (Warfield 2004) finds likely."""
    if method not in METHODS:
        raise InputError(f"There is no consensus method {method!r}. Choose {' or '.join(METHODS)}.")
    readings, grid = on_shared_grid(outlines)
    if method == "majority":
        agreed = 2 * readings.sum(axis=0) > len(readings)
    else:
        staple = sitk.STAPLEImageFilter()
        staple.SetMaximumIterations(STAPLE_ROUNDS)
        likelihood = staple.Execute([image_at(reading, grid) for reading in readings])
        agreed = sitk.GetArrayViewFromImage(likelihood) > 0.5
    if not agreed.any() or readings.sum(axis=0).max() < 2:
        raise InputError("The readings do not overlap enough for a consensus. Check that all are of the same lesion.")
    return cropped_outline(agreed, grid)
