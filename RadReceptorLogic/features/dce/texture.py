"""Haralick's measures of one co-occurrence matrix of the first phase after contrast (Chen et al. 2007)."""

import math

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.features.dce.names import Values
from RadReceptorLogic.features.engines.region import check_region_size
from RadReceptorLogic.imaging.dynamics.lesion_phases import LesionPhases
from RadReceptorLogic.imaging.geometry import image_at, place

GREY_LEVELS = 32
MEASURES = {
    "T1": "Contrast",
    "T2": "Correlation",
    "T3": "DifferenceEntropy",
    "T4": "DifferenceVariance",
    "T5": "JointEnergy",
    "T6": "JointEntropy",
    "T7": "Idm",
    "T8": "Imc1",
    "T9": "Imc2",
    "T10": "MCC",
    "T11": "SumAverage",
    "T12": "SumEntropy",
    "T13": "ClusterTendency",
    "T14": "SumSquares",
}
"""These are PyRadiomics' names. Its entropies are in bits, and the Chicago ones are in natural units."""


def haralick(phases: LesionPhases) -> Values:
    from RadReceptorLogic.features.engines.kernels.glcm import summed_features

    measures = summed_features(grey_levels(phases))
    if not measures.get("SumSquares"):
        raise InputError("Too few of the lesion's voxels touch each other for a texture. Check the outline.")
    values = {code: measures[name] * (math.log(2) if "Entropy" in name else 1) for code, name in MEASURES.items()}
    mutual_information = -values["T8"] * values["T6"] / (2 + values["T8"])
    values["T9"] = math.sqrt(max(1 - math.exp(-2 * mutual_information), 0))
    return dict(values)


def grey_levels(phases: LesionPhases) -> np.ndarray:
    """Return the lesion on a 1 mm grid, in 32 equally frequent levels from 1, with 0 outside."""
    signal = image_at(phases.signals[1], phases.grid, tuple(axis.start for axis in phases.box))
    outline = image_at(phases.placed.inside, phases.grid, phases.placed.start)
    grid = _millimetre_grid(outline)
    placed = place(outline, grid)
    resampled = sitk.GetArrayFromImage(sitk.Resample(signal, grid, outputPixelType=sitk.sitkFloat32))
    values = resampled[placed.box][placed.inside]
    if not np.isfinite(values).all():
        raise InputError("DCE phase 1 is not finite (NaN or infinity) in or beside the lesion. Repair the image.")
    if not values.size or np.ptp(phases.signals[1][phases.inside]) == 0:
        raise InputError("The lesion has one grey level on DCE phase 1, so it has no texture. Check the image.")
    _, value_of, ties = np.unique(values, return_inverse=True, return_counts=True)
    mean_ranks = np.cumsum(ties) - (ties - 1) / 2
    levels = np.zeros(placed.inside.shape, np.int32)
    levels[placed.inside] = (np.floor(GREY_LEVELS * (mean_ranks - 0.5) / values.size) + 1)[value_of]
    return levels


def _millimetre_grid(outline: sitk.Image) -> sitk.Image:
    """Centre a grid on the lesion's box, so that it does not depend on how the image is cropped or stored."""
    size = np.array(outline.GetSize())
    counts = np.maximum(np.rint(size * outline.GetSpacing()), 1)
    check_region_size(counts)
    grid = sitk.Image(counts.astype(int).tolist(), sitk.sitkUInt8)
    grid.SetDirection(outline.GetDirection())
    first = (size - 1) / 2 - (counts - 1) / 2 / outline.GetSpacing()
    grid.SetOrigin(outline.TransformContinuousIndexToPhysicalPoint(first.tolist()))
    return grid
