"""Maps to lay over the views, and the time-intensity curve."""

from typing import Any

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.features.measure import default_sources, source_key
from RadReceptorLogic.features.voxel_map import voxel_map
from RadReceptorLogic.imaging.case import Case, Lesion
from RadReceptorLogic.imaging.enhancement import enhancement_map, lesion_curve
from RadReceptorLogic.imaging.sequences import SequenceName
from RadReceptorLogic.jobs.model_list import chosen_models
from RadReceptorLogic.models.explanation.influence import influence_map
from RadReceptorLogic.models.feature_titles import feature_label
from RadReceptorLogic.models.prediction.wording import validation_line
from RadReceptorLogic.progress import Progress
from RadReceptorLogic.reports import map_style
from RadReceptorLogic.reports.curve_plot import curve_png
from RadReceptorLogic.worker.wire import volume_of


def enhancement(case: Case, kind: str) -> dict[str, Any]:
    return _crossing(map_style.enhancement_style(enhancement_map(case, kind), kind))


def influence(
    case: Case, lesion: Lesion, model: str, among: list[str] | None, site: str | None, progress: Progress
) -> dict[str, Any]:
    found = next((one for one in chosen_models(case, among)[0] if one.name == model), None)
    if found is None:
        raise InputError("That model is not ticked. Tick it under Models, and press Predict.")
    target = found.target.name
    caption = (
        f"What drives the model: red parts raise its {target} score, blue parts lower it. "
        f"It is not a map of {target} in the tissue. {validation_line(found)}"
    )
    image = influence_map(case, lesion, found, progress, site)
    return _crossing(map_style.influence_style(image, "Influence", caption))


def texture(
    case: Case, lesion: Lesion, sequence: SequenceName, feature: str, protocol: str, progress: Progress
) -> dict[str, Any]:
    case.frame(sequence)
    source = next(one for one in default_sources(case, protocol) if one.sequence == sequence)
    caption = f"{feature_label(f'{source_key(source)}.{feature}')}, around each voxel."
    image = voxel_map(case, lesion, source, feature, progress)
    return _crossing(map_style.texture_style(image, feature.rpartition("_")[2], caption))


def curve(case: Case, lesion: Lesion) -> dict[str, Any]:
    measured = lesion_curve(case, lesion)
    return {**measured, "png": curve_png(measured)}


def _crossing(style: dict[str, Any]) -> dict[str, Any]:
    return style | {"image": volume_of(style["image"])}
