"""Writing a case's features, report, DICOM objects and outlines, for every interface."""

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.files import PathLike
from RadReceptorLogic.imaging.case import Case
from RadReceptorLogic.imaging.identity import Identity
from RadReceptorLogic.imaging.writing import write_lesions
from RadReceptorLogic.jobs.prediction import is_result_of
from RadReceptorLogic.models.prediction.result import CaseResult, migrated_result
from RadReceptorLogic.outputs import writing


def export_case(
    case: Case,
    result: CaseResult | None,
    *,
    features: PathLike | None = None,
    report: PathLike | None = None,
    dicom: PathLike | None = None,
    outlines: PathLike | None = None,
    study: PathLike | None = None,
    shown_model: str | None = None,
    replace: bool = False,
) -> None:
    """Write the files that are named, all of them or none."""
    if not (features or report or dicom or outlines):
        raise InputError("No output is named. Give at least one of features, report, dicom and outlines.")
    if not case.lesions:
        raise InputError("The case has no outlined lesion. Give a mask, or outline a lesion.")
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
            write_lesions(outputs, case.lesions, case.frame(case.lead), outlines)


def case_columns(identity: Identity) -> dict[str, str]:
    """Return the columns that tell whose features a table holds."""
    return {"case_id": identity.id, "case_date": identity.date}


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
    return [
        {"lesion": lesion["name"], "kind": lesion["kind"], **case_columns(case.identity), **lesion["features"]}
        for lesion in result["lesions"]
    ]
