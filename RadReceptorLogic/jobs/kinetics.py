"""A case's kinetics: curves, Chicago features, clinical variables and maps."""

from pathlib import Path
from typing import Any

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.features.clinical import measure_clinical
from RadReceptorLogic.features.dce import measure_chicago
from RadReceptorLogic.files import PathLike, replacing, write_csv
from RadReceptorLogic.imaging.case import Case, Lesion
from RadReceptorLogic.imaging.enhancement import MAP_KINDS, FtvThresholds, enhancement_map, lesion_curve
from RadReceptorLogic.imaging.writing import write_image
from RadReceptorLogic.outputs import writing
from RadReceptorLogic.progress import Progress, silent
from RadReceptorLogic.reports.curve_plot import curve_png


def measure_kinetics(case: Case, thresholds: FtvThresholds, progress: Progress = silent) -> list[dict[str, Any]]:
    """For each lesion: its curve, its features by table column, and the reason for each that is missing."""
    if not case.lesions:
        raise InputError("The case has no lesion. Give a mask.")
    case.frame("DCE", 1)
    results = []
    for done, lesion in enumerate(case.lesions):
        progress(done / len(case.lesions), "Measuring kinetics")
        results.append(_lesion_kinetics(case, lesion, thresholds))
    return results


def _lesion_kinetics(case: Case, lesion: Lesion, thresholds: FtvThresholds) -> dict[str, Any]:
    measured = {"chicago": measure_chicago(case, lesion), "clinical": measure_clinical(case, lesion)}
    values = {f"{key}.{name}": value for key, one in measured.items() for name, value in one.values.items()}
    missing = {f"{key}.{name}": reason for key, one in measured.items() for name, reason in one.missing.items()}
    notes = [note for one in measured.values() for note in (*one.notes, *one.degenerate.values())]
    try:
        curve = lesion_curve(case, lesion, thresholds)
    except InputError as error:
        curve, missing["curve"] = None, str(error)
    return {
        "id": lesion.id,
        "name": lesion.name,
        "kind": lesion.kind,
        "curve": curve,
        "features": values,
        "missing": missing,
        "notes": list(dict.fromkeys(notes)),
    }


def write_kinetics(case: Case, results: list[dict[str, Any]], folder: PathLike) -> list[str]:
    """Write features.csv, each lesion's curve and the maps. Return the reason for each map that cannot be made."""
    write_csv(Path(folder, "features.csv"), map(_row, results))
    for number, result in enumerate(results, 1):
        if result["curve"]:
            with replacing(Path(folder, f"curve{number}.png")) as scratch:
                scratch.write_bytes(curve_png(result["curve"]))
    problems = []
    for kind in MAP_KINDS:
        try:
            with writing(replace=True) as outputs:
                write_image(outputs, enhancement_map(case, kind).image, Path(folder, f"{kind}.nrrd"))
        except InputError as error:
            problems.append(str(error))
    return problems


def _row(result: dict[str, Any]) -> dict[str, Any]:
    ftv = result["curve"] and result["curve"]["ftv"]
    return {
        "lesion": result["name"],
        "kind": result["kind"],
        "ftv_ml": ftv and ftv["volume_ml"],
        **result["features"],
        **dict.fromkeys(result["missing"].keys() - {"curve"}),
    }
