"""A case's kinetics: curves, Chicago features, clinical variables and maps."""

import re
from pathlib import Path
from typing import TypedDict

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.features.clinical import measure_clinical
from RadReceptorLogic.features.clinical_form import CLINICAL_VARIABLES
from RadReceptorLogic.features.dce import CHICAGO_FEATURES, measure_chicago
from RadReceptorLogic.files import PathLike
from RadReceptorLogic.imaging.case import Case, Lesion
from RadReceptorLogic.imaging.enhancement import MAP_KINDS, FtvThresholds, LesionCurve, enhancement_map, lesion_curve
from RadReceptorLogic.imaging.identity import CaseReference
from RadReceptorLogic.imaging.writing import write_image
from RadReceptorLogic.jobs.exporting import case_columns
from RadReceptorLogic.outputs import writing
from RadReceptorLogic.progress import Progress, silent
from RadReceptorLogic.reports.curve_plot import curve_png

COLUMN_LABELS = {f"chicago.{code}": f"{code:3} {label}" for code, label in CHICAGO_FEATURES.items()}
COLUMN_LABELS |= {f"clinical.{name}": label for name, label in CLINICAL_VARIABLES.items()}


class LesionKinetics(TypedDict):
    """One lesion's kinetics as JSON values. Features go by their table column."""

    case: CaseReference
    id: str
    name: str
    kind: str
    curve: LesionCurve | None
    features: dict[str, float]
    missing: dict[str, str]
    """This gives the reason for each feature without a value, and under "curve" for a missing curve."""
    notes: list[str]


def measure_kinetics(
    case: Case,
    enhancement_percent: float | None = None,
    background_percent: float | None = None,
    progress: Progress = silent,
) -> list[LesionKinetics]:
    """Measure every lesion. The two percentages replace the usual thresholds of the functional tumour volume."""
    if not case.lesions:
        raise InputError("The case has no lesion. Give a mask.")
    case.frame("DCE", 1)  # This refuses a case without a phase after contrast.
    usual = FtvThresholds()
    thresholds = FtvThresholds(
        background_percent=usual.background_percent if background_percent is None else background_percent,
        enhancement_percent=usual.enhancement_percent if enhancement_percent is None else enhancement_percent,
    )
    results = []
    for done, lesion in enumerate(case.lesions):
        progress(done / len(case.lesions), "Measuring kinetics")
        results.append(_lesion_kinetics(case, lesion, thresholds))
    if not any(result["curve"] for result in results):
        raise InputError(f"No lesion could be measured. {results[0]['missing']['curve']}")
    return results


def kinetics_files(folder: PathLike) -> list[Path]:
    """List the files in a folder that have the names of `write_kinetics`' outputs."""
    names = re.compile(rf"features\.csv|curve[1-9]\d*\.png|({'|'.join(MAP_KINDS)})\.nrrd")
    return [path for path in Path(folder).glob("*") if names.fullmatch(path.name)]


def write_kinetics(case: Case, results: list[LesionKinetics], folder: PathLike, replace: bool = False) -> list[str]:
    """Write features.csv, each lesion's curve and the maps, in place of all those of an earlier run.

    Return the reason for each map that cannot be made.
    """
    problems = []
    with writing(replace) as outputs:
        for earlier in kinetics_files(folder):
            outputs.remove(earlier)
        outputs.csv(Path(folder, "features.csv"), map(_row, results))
        for number, result in enumerate(results, 1):
            if result["curve"]:
                outputs.data(Path(folder, f"curve{number}.png"), curve_png(result["curve"], with_notes=True))
        for kind in MAP_KINDS:
            try:
                made = enhancement_map(case, kind)
            except InputError as error:
                problems.append(str(error))
            else:
                write_image(outputs, made.image, Path(folder, f"{kind}.nrrd"))
    return problems


def _lesion_kinetics(case: Case, lesion: Lesion, thresholds: FtvThresholds) -> LesionKinetics:
    measured = {"chicago": measure_chicago(case, lesion), "clinical": measure_clinical(case, lesion)}
    values = {f"{key}.{name}": value for key, one in measured.items() for name, value in one.values.items()}
    missing = {f"{key}.{name}": reason for key, one in measured.items() for name, reason in one.missing.items()}
    notes = [note for one in measured.values() for note in (*one.notes, *one.degenerate.values())]
    try:
        curve = lesion_curve(case, lesion, thresholds)
        notes = [*curve["notes"], *notes]
    except InputError as error:
        curve, missing["curve"] = None, str(error)
    return LesionKinetics(
        case=case.identity.reference(),
        id=lesion.id,
        name=lesion.name,
        kind=lesion.kind,
        curve=curve,
        features=values,
        missing=missing,
        notes=list(dict.fromkeys(notes)),
    )


def _row(result: LesionKinetics) -> dict[str, object]:
    ftv = result["curve"]["ftv"] if result["curve"] else None
    return {
        "lesion": result["name"],
        "kind": result["kind"],
        **case_columns(result["case"]),
        "ftv_ml": ftv["volume_ml"] if ftv else None,
        **{column: result["features"].get(column) for column in COLUMN_LABELS},
    }
