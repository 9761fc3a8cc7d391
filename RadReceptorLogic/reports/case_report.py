"""The case report: a page for each lesion, with nothing on it that identifies the patient."""

from contextlib import suppress
from typing import Any

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.files import PathLike, write_text
from RadReceptorLogic.imaging.case import Case, Lesion
from RadReceptorLogic.imaging.enhancement import lesion_curve
from RadReceptorLogic.models.prediction.appearance import COLOURS, category, shown_prediction
from RadReceptorLogic.models.prediction.result import CaseResult, LesionResult
from RadReceptorLogic.reports.curve_plot import curve_png
from RadReceptorLogic.reports.html import render
from RadReceptorLogic.reports.key_slices import key_slices_png


def write_case_report(case: Case, result: CaseResult, path: PathLike, shown_model: str | None = None) -> None:
    """`result` must be that of `case`. `shown_model` colours the pictures."""
    lesions = {lesion.id: lesion for lesion in case.lesions}
    pages = [_page(case, lesions[one["id"]], one, shown_model) for one in result["lesions"]]
    write_text(path, render("case.html", result=result, pages=pages, colour=lambda one: COLOURS[category(one)]))


def _page(case: Case, lesion: Lesion, result: LesionResult, shown_model: str | None) -> dict[str, Any]:
    page: dict[str, Any] = {"lesion": result, "slices": None, "curve": None}
    if result["volume_mm3"]:
        page["slices"] = key_slices_png(case, lesion, shown_prediction(result["predictions"], shown_model))
        with suppress(InputError):  # no DCE, or one phase of it
            curve = lesion_curve(case, lesion)
            page |= {"curve": curve, "plot": curve_png(curve)}
    return page
