"""Features computed by PyRadiomics, which is given only the region and the features that are needed."""

import logging
import warnings
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.features.engines.diameter import corner_voxels, only_sizes, voxel_volume_mm3
from RadReceptorLogic.features.engines.grey_levels import bin_edges, has_one_level
from RadReceptorLogic.features.engines.region import BandUnavailable, Region, log_window, wavelet_window
from RadReceptorLogic.features.engines.steps import Outcome
from RadReceptorLogic.features.protocol import Band, Plan, Wanted
from RadReceptorLogic.features.settings import ExtractionSettings
from RadReceptorLogic.imaging.preparation import plain_image


@cache
def pyradiomics() -> Any:
    """Return the `radiomics` module, or None where it is absent or broken."""
    try:
        module = import_module("radiomics")
        module.getFeatureClasses()
    except Exception:  # A build for another numpy fails with more than ImportError.
        return None
    # Two notices come with every GLCM, to say that SumAverage is twice JointAverage.
    logging.getLogger("radiomics.glcm").setLevel(logging.ERROR)
    return module


def compute(region: Region, plan: Plan, settings: ExtractionSettings) -> Outcome:
    outcome = Outcome()
    kept = _resegmented(region, settings) if settings.resegmentRange else region
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        # Cut out every band first, so that too many grey levels in any of them are refused before the slow part.
        for band, voxels in list(_filtered(kept, plan, outcome)):
            outcome.values |= _features(voxels, kept.placed.inside, kept, plan.bands[band], band.settings)
        _shape(kept if settings.resegmentShape else region, plan.shape, settings, outcome)
    return outcome


def _arguments(settings: ExtractionSettings) -> dict[str, Any]:
    return settings.model_dump() | {"label": 1}


def _images(voxels: np.ndarray, mask: np.ndarray, region: Region) -> tuple[sitk.Image, sitk.Image]:
    spacing_mm = region.volume.spacing_mm
    return plain_image(voxels, spacing_mm), plain_image(mask.astype(np.uint8), spacing_mm)


def _resegmented(region: Region, settings: ExtractionSettings) -> Region:
    images = _images(region.read(region.placed.box), region.placed.inside, region)
    try:
        mask = pyradiomics().imageoperations.resegmentMask(*images, **_arguments(settings))
    except ValueError:
        raise InputError("The protocol's resegmentRange leaves under two voxels of the lesion. Widen it.") from None
    return region.keeping(sitk.GetArrayFromImage(mask) != 0)


def _filtered(region: Region, plan: Plan, outcome: Outcome) -> Iterator[tuple[Band, np.ndarray]]:
    """Yield each band on the lesion's box."""
    made: dict[str, np.ndarray] = {}
    for band, wanted in plan.bands.items():
        try:
            if band.name not in made:
                made |= dict(_apply_filter(region, band))
            if band.name not in made:
                raise BandUnavailable(
                    f"PyRadiomics cannot make {band.name} images. Install the packages that it names."
                )
            values = made[band.name][region.placed.inside]
            extremes = values.min(), values.max()
            if has_one_level(*extremes, bin_edges(*extremes, band)):
                outcome.flat.append(band)
            yield band, made[band.name]
        except BandUnavailable as error:
            outcome.leave_out(wanted, str(error))


def _apply_filter(region: Region, band: Band) -> Iterator[tuple[str, np.ndarray]]:
    if band.image_type == "Wavelet":
        window, _ = wavelet_window(region, band.settings)
    elif band.image_type == "LoG":
        window = log_window(region, band)
    elif band.image_type in ("Original", "Gradient"):
        window = region.within(region.around([1, 1, 1]))
    else:
        window = region  # The other filters scale by the whole image's maximum.
    images = _images(window.convert(window.volume.voxels), window.whole_mask(), window)
    generate = getattr(pyradiomics().imageoperations, f"get{band.image_type}Image")
    for image, name, _ in generate(*images, **_arguments(band.settings) | {"sigma": [band.sigma_mm]}):
        yield name, sitk.GetArrayViewFromImage(image)[window.placed.box].copy()


def _shape(region: Region, wanted: Wanted, settings: ExtractionSettings, outcome: Outcome) -> None:
    inside, wanted = region.placed.inside, dict(wanted)
    if "shape2D" in wanted and inside.shape[settings.force2Ddimension] > 1:
        reason = "shape2D needs a lesion of one slice. Use the class shape instead."
        outcome.leave_out({"shape2D": wanted.pop("shape2D")}, reason)
    if only_sizes(wanted):
        # PyRadiomics compares all pairs of mesh vertices, which takes seconds on a ragged lesion. Its corners suffice.
        wanted["shape"] = dict(wanted["shape"])
        if name := wanted["shape"].pop("VoxelVolume", None):
            outcome.values[name] = voxel_volume_mm3(inside, region.volume.spacing_mm)
        corners, inside = corner_voxels(inside), np.zeros_like(inside)
        inside[tuple(corners.T)] = True
    outcome.values |= _features(inside.astype(np.uint8), inside, region, wanted, settings)


def _features(
    voxels: np.ndarray, inside: np.ndarray, region: Region, wanted: Wanted, settings: ExtractionSettings
) -> dict[str, float]:
    values: dict[str, float] = {}
    images, arguments = _images(voxels, inside, region), _arguments(settings)
    for family, names in wanted.items():
        if names:
            calculator = pyradiomics().getFeatureClasses()[family](*images, **arguments)
            for feature in names:
                calculator.enableFeatureByName(feature)
            values |= {names[feature]: float(value) for feature, value in calculator.execute().items()}
    return values
