"""Which parts of a lesion drive a prediction. This explains the model, and is no map of local receptor status."""

from dataclasses import replace

import numpy as np
import SimpleITK as sitk
from scipy.cluster.vq import kmeans2, vq

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.features.clinical_form import case_of
from RadReceptorLogic.features.measure import measure
from RadReceptorLogic.files import PathLike
from RadReceptorLogic.imaging.case import Case, Lesion
from RadReceptorLogic.imaging.geometry import cropped_outline, image_at, outline_points_mm, place
from RadReceptorLogic.models.model import load_model
from RadReceptorLogic.models.prediction.measuring import MeasuringPlan
from RadReceptorLogic.models.prediction.objections import case_objection
from RadReceptorLogic.models.prediction.scoring import predict, raw_inputs, reads_signal, uses_texture
from RadReceptorLogic.models.schema import Model
from RadReceptorLogic.progress import Progress, silent

MOST_SUBREGIONS = 40
FEWEST_VOXELS_A_SUBREGION = 25
FEWEST_SUBREGIONS = 4
MOST_CLUSTERED_VOXELS = 5000


def influence_map(
    case: Case, lesion: Lesion, model: Model | PathLike, progress: Progress = silent, site: str | None = None
) -> sitk.Image:
    """Map how far the score falls when each subregion is left out. The map is NaN outside the lesion.

    A positive value pushes towards the target's positive class. Size, shape and clinical inputs keep their values,
    since any missing part would change them.
    """
    model = load_model(model)
    case = case_of(case, lesion)
    whole = _whole_lesion(case, lesion, model, site)
    centres = _subregion_centres(outline_points_mm(lesion.outline))
    outline = _Subregions(lesion.outline, centres)
    own = {sequence: _Subregions(image, centres) for sequence, image in lesion.own_outlines.items()}

    without = np.tile(whole, (len(centres), 1))
    for index, row in enumerate(without):
        progress(index / len(centres), "Leaving out subregions")
        own_outlines = {sequence: voxels.without(index) for sequence, voxels in own.items()}
        _remeasure(row, case, replace(lesion, outline=outline.without(index), own_outlines=own_outlines), model)
    change = model.scores([whole], site) - model.scores(without, site)
    change[np.isnan(without).any(axis=1)] = np.nan
    return outline.painted(change)


class _Subregions:
    """An outline's voxels, each belonging to the subregion with the nearest centre."""

    def __init__(self, outline: sitk.Image, centres: np.ndarray) -> None:
        self._outline, self._placed = outline, place(outline, outline)
        self._subregions = np.full(self._placed.inside.shape, -1)
        if self._placed.inside.size:
            self._subregions[self._placed.inside] = vq(outline_points_mm(outline), centres)[0]

    def without(self, subregion: int) -> sitk.Image:
        return cropped_outline(self._placed.inside & (self._subregions != subregion), self._outline, self._placed.start)

    def painted(self, values: np.ndarray) -> sitk.Image:
        voxels = np.where(self._placed.inside, values[self._subregions], np.nan)
        return image_at(voxels.astype(np.float32), self._outline, self._placed.start)


def _whole_lesion(case: Case, lesion: Lesion, model: Model, site: str | None) -> np.ndarray:
    if not uses_texture(model):
        raise InputError("This model sees no texture, so no part of the lesion matters more. Choose a texture model.")
    if objection := case_objection(model, case, lesion, site):
        raise InputError(f"The prediction is withheld, so there is nothing to explain. {objection.detail}")
    plan = MeasuringPlan()
    plan.add_model(model)
    measurements = plan.measure(case, lesion, "kernels").of_model(model)
    if (prediction := predict(model, measurements, site))["status"] == "withheld":
        raise InputError(f"The prediction is withheld, so there is nothing to explain. {prediction['detail']}")
    return raw_inputs(model, measurements)


def _subregion_centres(points_mm: np.ndarray) -> np.ndarray:
    """Find the centres of compact subregions of about equal size."""
    count = min(len(points_mm) // FEWEST_VOXELS_A_SUBREGION, MOST_SUBREGIONS)
    if count < FEWEST_SUBREGIONS:
        raise InputError(
            f"The lesion has {len(points_mm)} voxels, too few to divide. An influence map needs at least "
            f"{FEWEST_SUBREGIONS * FEWEST_VOXELS_A_SUBREGION}."
        )
    sample = np.random.default_rng(0).permutation(points_mm)[:MOST_CLUSTERED_VOXELS]
    return kmeans2(sample, sample[:count], iter=30, minit="matrix")[0]


def _remeasure(row: np.ndarray, case: Case, lesion: Lesion, model: Model) -> None:
    """Overwrite the inputs that come from the signal."""
    positions: dict[str, dict[str, int]] = {}
    for position, item in enumerate(model.inputs):
        if reads_signal(model, position):
            positions.setdefault(item.source, {})[item.name] = position
    for key, names in positions.items():
        found = measure(case, lesion, model.sources[key], names, "kernels")
        for name, position in names.items():
            row[position] = np.nan if name in found.degenerate else found.values.get(name, np.nan)
