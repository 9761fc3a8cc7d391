"""Maps to lay over a case's images, each with its colours and its caption."""

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.features.measure import default_sources, source_key
from RadReceptorLogic.features.voxel_map import voxel_map
from RadReceptorLogic.imaging.case import Case, Lesion
from RadReceptorLogic.imaging.enhancement import LesionCurve, enhancement_map, lesion_curve
from RadReceptorLogic.imaging.sequences import SequenceName
from RadReceptorLogic.jobs.model_list import chosen_models
from RadReceptorLogic.models.explanation.influence import influence_map
from RadReceptorLogic.models.feature_titles import feature_label
from RadReceptorLogic.models.prediction.wording import validation_line
from RadReceptorLogic.progress import Progress, silent
from RadReceptorLogic.reports.curve_plot import curve_png
from RadReceptorLogic.reports.map_style import MapStyle, enhancement_style, influence_style, texture_style


class PlottedCurve(LesionCurve):
    """A lesion's time-intensity curve, with a picture of it."""

    png: bytes


def enhancement(case: Case, kind: str) -> MapStyle:
    """Make the DCE's "subtraction", percent "enhancement" or "ser" map."""
    return enhancement_style(enhancement_map(case, kind), kind)


def influence(
    case: Case, lesion: Lesion, name: str, ticked: list[str] | None, site: str | None, progress: Progress = silent
) -> MapStyle:
    """Map how the output of the ticked model of this name changes when each part of the lesion is left out."""
    model = next((one for one in chosen_models(case, ticked)[0] if one.name == name), None)
    if model is None:
        raise InputError("That model is not ticked. Tick it under Models, and press Predict.")
    target = model.target.name
    caption = (
        f"What drives the model: red parts raise its {target} score, blue parts lower it. "
        f"It is not a map of {target} in the tissue. {validation_line(model)}"
    )
    return influence_style(influence_map(case, lesion, model, progress, site), "Influence", caption)


def texture(
    case: Case, lesion: Lesion, sequence: SequenceName, feature: str, protocol: str, progress: Progress = silent
) -> MapStyle:
    """Map one texture feature, measured around each voxel of the lesion."""
    source = next((one for one in default_sources(case, protocol) if one.sequence == sequence), None)
    if source is None:
        raise InputError(f"The case has no {sequence} image. Load one and assign it to {sequence}.")
    caption = f"{feature_label(f'{source_key(source)}.{feature}')}, around each voxel."
    return texture_style(voxel_map(case, lesion, source, feature, progress), feature.rpartition("_")[2], caption)


def plotted_curve(case: Case, lesion: Lesion) -> PlottedCurve:
    """Measure the lesion's curve, and draw it."""
    curve = lesion_curve(case, lesion)
    return {**curve, "png": curve_png(curve)}
