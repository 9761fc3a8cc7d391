"""The 36 University of Chicago DCE-MRI features, from their published definitions."""

from collections.abc import Callable, Iterable

import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.features.dce import kinetics, morphology, texture
from RadReceptorLogic.features.dce.names import CHICAGO_FEATURES, Values, reads_signal
from RadReceptorLogic.features.engines.steps import check_placement
from RadReceptorLogic.features.settings import ExtractionSettings
from RadReceptorLogic.features.source import Measurement
from RadReceptorLogic.imaging.case import Case, Lesion
from RadReceptorLogic.imaging.dynamics.lesion_phases import LesionPhases

__all__ = ["CHICAGO_FEATURES", "measure_chicago"]

ENGINE = "chicago"
_GROUPS: dict[Callable[[LesionPhases], Values], set[str]] = {
    morphology.size_and_shape: {"S1", "S2", "S3", "G1", "G2", "G3"},
    morphology.maximum_diameter: {"S5"},
    morphology.margin: {"M1", "M2", "M3"},
    texture.haralick: set(texture.MEASURES),
    kinetics.kinetic_curve: {"K1", "K2", "K3", "K4", "K5", "K6", "K7", "S4"},
    kinetics.enhancement_variance: {"E1", "E2", "E3", "E4"},
}


def measure_chicago(
    case: Case,
    lesion: Lesion,
    names: Iterable[str] | None = None,
    aligned: bool = True,
    drawn: sitk.Image | None = None,
) -> Measurement:
    """Measure the features with the given codes, such as "T11", or all 36. Only their groups are computed.

    `aligned` and `drawn` are as for `LesionPhases.of`.
    """
    names = list(CHICAGO_FEATURES if names is None else names)
    try:
        phases = LesionPhases.of(case, lesion, aligned, drawn)
        check_placement(phases.placed, ExtractionSettings.model_construct(), "DCE")
    except InputError as error:
        return Measurement({}, dict.fromkeys(names, str(error)), engine=ENGINE)

    found: Values = dict.fromkeys(names, "This is not one of the 36 Chicago features. Use a code such as T11.")
    for compute, codes in _GROUPS.items():
        if wanted := codes.intersection(names):
            try:
                found |= {code: value for code, value in compute(phases).items() if code in wanted}
            except InputError as error:
                found |= dict.fromkeys(wanted, str(error))
    values = {code: float(value) for code, value in found.items() if not isinstance(value, str)}
    missing = {code: reason for code, reason in found.items() if isinstance(reason, str)}

    notes = []
    if any(code[0] in "KE" or code == "S4" for code in values):
        notes = [*phases.notes(), *filter(None, [phases.series.times_note])]
    elif any(map(reads_signal, values)):
        notes = phases.motion.notes()
    if phases.placed.regridded:
        notes.append("The outline lies on another grid than DCE and was aligned by physical position.")
    return Measurement(values, missing, _degenerate(phases, values), ENGINE, tuple(notes))


def _degenerate(phases: LesionPhases, codes: Iterable[str]) -> dict[str, str]:
    if 1 in phases.placed.inside.shape:
        flat = "The outline is 2D, in one slice only, and these features are 3D. Outline every slice of the lesion."
        return dict.fromkeys(codes, flat)
    of_signal = list(filter(reads_signal, codes))
    try:
        problem = (phases.motion.problem or phases.order_problem()) if of_signal else None
    except InputError as error:
        problem = str(error)
    return dict.fromkeys(of_signal, problem) if problem else {}
