"""The case report and DICOM export."""

from RadReceptorLogic.imaging.case import Case
from RadReceptorLogic.models.prediction.result import CaseResult
from RadReceptorLogic.reports.case_report import write_case_report

__all__ = ["write_case_report", "write_dicom"]


def write_dicom(case: Case, result: CaseResult, folder: str, study: str) -> None:
    from RadReceptorLogic.reports.dicom_export import export_dicom

    export_dicom(study, case.lesions, result, folder)
