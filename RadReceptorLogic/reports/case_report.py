"""The case report: a page for each lesion, which gives the case's ID and date but never a name."""

from contextlib import suppress
from dataclasses import dataclass

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.case import Case, Lesion
from RadReceptorLogic.imaging.enhancement import LesionCurve, lesion_curve
from RadReceptorLogic.models.prediction.appearance import COLOURS, case_line, category, shown_prediction
from RadReceptorLogic.models.prediction.result import CaseResult, LesionResult
from RadReceptorLogic.reports.curve_plot import curve_png
from RadReceptorLogic.reports.html import render
from RadReceptorLogic.reports.key_slices import key_slices_png


@dataclass
class _LesionPage:
    lesion: LesionResult
    slices: bytes | None = None
    curve: LesionCurve | None = None
    plot: bytes | None = None


def case_report_html(case: Case, result: CaseResult, shown_model: str | None = None) -> str:
    """Make the report of a case's own result. The predictions of `shown_model` colour the pictures."""
    lesions = {lesion.id: lesion for lesion in case.lesions}
    return render(
        "case.html",
        case=case_line(case.identity.reference()),
        result=result,
        pages=[_page(case, lesions[one["id"]], one, shown_model) for one in result["lesions"]],
        colour=lambda prediction: COLOURS[category(prediction)],
    )


def _page(case: Case, lesion: Lesion, result: LesionResult, shown_model: str | None) -> _LesionPage:
    page = _LesionPage(result)
    if result["volume_mm3"]:
        page.slices = key_slices_png(case, lesion, shown_prediction(result["predictions"], shown_model))
        with suppress(InputError):  # A case with fewer than two DCE phases has no curve.
            page.curve = lesion_curve(case, lesion)
            page.plot = curve_png(page.curve)
    return page
