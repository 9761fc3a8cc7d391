"""An agreement study: readings gathered case by case, and every feature's ICC."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import qt

from RadReceptorLib.panel import dialogs, widgets
from RadReceptorLib.panel.context import Context
from RadReceptorLib.panel.steps.path_field import PathField
from RadReceptorLib.panel.widgets import column, fold, form, label, row
from RadReceptorLogic.agreement.icc import CUTOFFS, DEFAULT_FORM, FORMS

if TYPE_CHECKING:
    from RadReceptorLogic.jobs.agreement import AddedReading, IccSummary

COMPARISONS = (("Between readers", "inter"), ("Within a reader", "intra"), ("Both", "both"))


class IccBox:
    def __init__(self, context: Context, computed: Callable[[str], None]) -> None:
        self._context, logic = context, context.logic
        self._logic, self._computed = logic, computed
        self._folder = PathField(
            context,
            "iccFolder",
            "The study's folder",
            lambda: dialogs.folder("The agreement study's folder"),
            self._remember,
        )
        self._case = context.line_edit("caseId", "The one shown above", logic.case.set_id)
        self._replace = widgets.named(qt.QCheckBox("Replace changed outlines"), "replaceReadings")
        self._comparison = widgets.Dropdown("iccComparison").offer(COMPARISONS)
        self._form = widgets.Dropdown("iccForm").offer(((name, name) for name in FORMS), DEFAULT_FORM)
        self._cutoff = widgets.Dropdown("iccCutoff").offer((f"above {cutoff:.2f}", cutoff) for cutoff in CUTOFFS)
        self._outcome = widgets.Slot()
        self.widget = fold(
            "iccStudy",
            "Agreement study (ICC)",
            form(("Folder", self._folder.widget), ("Case ID", self._case)),
            self._replace,
            context.button("addReadings", "Add this case's readings", self._add),
            row(self._comparison, self._form),
            row(self._cutoff, context.button("icc", "Compute ICCs", self._evaluate)),
            self._outcome,
        )

    def refresh(self) -> None:
        widgets.show_in(self._case, self._logic.images.fact("CaseID", None) or "")
        if not self._folder.path and self._logic.settings.study_folder:
            self._folder.set(self._logic.settings.study_folder)

    def _remember(self) -> None:
        self._logic.state.update(study_folder=self._folder.path)
        self._outcome.show(None, column)

    def _add(self) -> None:
        folder, case_id = self._folder.require(), self._case.property("text") or self._logic.case.identity.id
        job = self._logic.study.add_readings(folder, case_id, self._protocol(folder), self._replace.isChecked())
        self._context.then(job, self._added)

    def _protocol(self, folder: str) -> str | None:
        """A new study takes the protocol chosen under Predict; an existing one keeps its own."""
        return None if any(Path(folder).glob("*.json")) else self._logic.settings.protocol

    def _added(self, summary: "AddedReading") -> None:
        self._outcome.show(None, column)
        self._context.say(" ".join([summary["text"], *summary["notes"][:1]]))

    def _evaluate(self) -> None:
        options = {"comparison": self._comparison.value, "form": self._form.value, "cutoff": self._cutoff.value}
        folder = self._folder.require()
        self._context.write(lambda replace: self._logic.study.icc(folder, **options, replace=replace), self._show)

    def _show(self, summary: "IccSummary") -> None:
        rows = [
            (
                one["feature"].replace("original_", ""),
                one["icc"],
                one["ci_low"],
                one["ci_high"],
                "yes" if one["passes"] else "no",
            )
            for one in summary["rows"]
        ]
        lesions = [
            (
                "; ".join(f"{reading['reader']}: {reading['making']}" for reading in one["readings"]),
                one["readings"][0]["case"],
                "" if one["dice"] is None else one["dice"],
            )
            for one in summary["lesions"]
        ]
        self._outcome.show(
            summary,
            lambda: column(
                widgets.named(label(summary["text"]), "iccText"),
                widgets.table("iccReadings", ("How the outlines were made", "Case", "Dice"), lesions, visible_rows=5),
                widgets.picture("iccPlot", Path(summary["plot"] or "").read_bytes()),
                widgets.table("iccTable", ("Feature", "ICC", "From", "To", "Pass"), rows),
            ),
        )
        self._computed(summary["csv"])
