"""Writing a case's features, report, DICOM objects and outlines, for every interface."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.files import PathLike
from RadReceptorLogic.imaging.case import Case
from RadReceptorLogic.imaging.identity import CaseReference
from RadReceptorLogic.imaging.writing import write_lesions
from RadReceptorLogic.jobs.arguments import CaseLike, MaskLike, given_case
from RadReceptorLogic.jobs.prediction import is_result_of
from RadReceptorLogic.models.prediction.appearance import shown_prediction
from RadReceptorLogic.models.prediction.result import CaseResult, migrated_result
from RadReceptorLogic.outputs import require_free, writing


def export_case(
    case: CaseLike,
    result: CaseResult | None = None,
    *,
    features: PathLike | None = None,
    report: PathLike | None = None,
    dicom: PathLike | None = None,
    outlines: PathLike | None = None,
    study: PathLike | Sequence[PathLike] | None = None,
    shown_model: str | None = None,
    replace: bool = False,
    mask: MaskLike = None,
) -> None:
    """Write the files that are named, all of them or none.

    Parameters
    ----------
    case
        A case, or its folder.
    result
        What `predict_case` returned for these images and lesions. Any other is refused. Outlines alone need none.
    features
        A CSV file with a row for each lesion.
    report
        An HTML file with a page for each lesion.
    dicom
        A folder for a DICOM SEG and a structured report. They join the source's study, and so name its patient.
    outlines
        A .seg.nrrd file, or a label map. Outlines drawn for one sequence are written beside it.
    study
        The source's DICOM files or their folder, if the case was not opened from there.
    shown_model
        The model whose predictions colour the report's pictures.
    replace
        Replace files that exist with other content.
    mask
        The lesions, if `predict_case` was given a mask too.

    Returns
    -------
    None
        If any file cannot be written, `InputError` or `OSError` is raised and no file has changed.

    Examples
    --------
    >>> result = predict_case("case", feature_protocol="breast-mri")
    >>> export_case("case", result, features="features.csv", report="report.html")
    """
    if not (features or report or dicom or outlines):
        raise InputError("No output is named. Give at least one of features, report, dicom and outlines.")
    if not all(isinstance(path, str | os.PathLike | None) for path in (features, report, dicom, outlines)):
        raise InputError("An output is not a path. Give the name of each file, and of the folder for DICOM.")
    case = given_case(case, mask)
    with writing(replace) as outputs:
        if features or report or dicom:
            result = _checked(case, result)
            if features:
                outputs.csv(features, _feature_rows(case, result))
            if report:
                from RadReceptorLogic.reports.case_report import case_report_html

                outputs.text(report, case_report_html(case, result, shown_model))
            if dicom:
                from RadReceptorLogic.reports.dicom_export import write_dicom

                write_dicom(outputs, case, result, dicom, study)
        if outlines:
            write_lesions(outputs, case.lesions, case.frame(case.lead), outlines, case.identity.outline_mark())


def export_picture(case: Case, result: CaseResult, path: PathLike, replace: bool = False) -> None:
    """Write a PNG of the first lesion's key slices, in the colour of its first prediction that is not withheld."""
    from RadReceptorLogic.reports.key_slices import key_slices_png

    shown = shown_prediction(result["lesions"][0]["predictions"])
    with writing(replace) as outputs:
        outputs.data(path, key_slices_png(case, case.lesions[0], shown))


def require_free_exports(
    features: PathLike | None, report: PathLike | None, dicom: PathLike | None, replace: bool, inputs: Iterable[object]
) -> None:
    """Refuse, before predicting, the names that `export_case` could not write to afterwards."""
    paths = [path for path in (features, report) if path]
    if dicom:
        from RadReceptorLogic.reports.dicom_export import REPORT_FILE, SEG_FILE

        paths += [Path(dicom, SEG_FILE), Path(dicom, REPORT_FILE)]
    require_free(paths, replace, inputs)


def case_columns(case: CaseReference) -> dict[str, str]:
    """Return the columns that tell whose features a table holds."""
    return {"case": case["id"], "date": case["date"]}


def _checked(case: Case, stored: CaseResult | None) -> CaseResult:
    if stored is None:
        raise InputError("Features, reports and DICOM objects need a result. Predict first, then export.")
    result = migrated_result(stored)
    if result["preview"]:
        raise InputError("The result is only a preview. Predict again, then export.")
    if not is_result_of(case, result):
        raise InputError("The result was made for other outlines or images. Predict again, then export.")
    return result


def _feature_rows(case: Case, result: CaseResult) -> list[dict[str, object]]:
    whose = case_columns(case.identity.reference())
    return [{"lesion": one["name"], "kind": one["kind"], **whose, **one["features"]} for one in result["lesions"]]
