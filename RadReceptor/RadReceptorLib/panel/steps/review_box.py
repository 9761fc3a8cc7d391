"""What is doubtful about the lesion at hand, and the reader's verdict on it."""

from functools import partial
from typing import Any

from RadReceptorLib.background.queue import Job
from RadReceptorLib.background.timers import single_shot_timer
from RadReceptorLib.background.worker import JobCancelled
from RadReceptorLib.panel import widgets
from RadReceptorLib.panel.context import Context
from RadReceptorLib.panel.widgets import HEADING, MUTED, WARNING, column, label, row
from RadReceptorLogic.models.prediction.result import Finding

REST_MS = 600
WITHHELD = "No prediction until the outline is corrected or accepted."


class ReviewBox:
    """A `brief` one shows serious findings alone, and looks for them only when the outline rests."""

    def __init__(self, context: Context, brief: bool = False) -> None:
        self._context, self._logic, self._is_brief = context, context.logic, brief
        self._checked: Any = None
        self._found: list[Finding] | None = None
        self._is_checking = False
        self._timer = single_shot_timer(self._check, REST_MS)
        self._serious = widgets.named(label(), "seriousFindings")
        self._remedy = label(WITHHELD)
        self._findings = widgets.named(label(), "findings")
        self._verdict = widgets.named(label(), "verdict")
        self._reader = context.line_edit("reviewer", "Your name or initials", lambda name: self._logic.set(reader=name))
        self._reject = context.button("reject", "Reject", partial(self._review, False))
        self._withdraw = context.button("withdraw", "Withdraw", self._withdraw_review, "Take the verdict back")
        self._accept = context.button("accept", "Accept", partial(self._review, True))
        verdicts = row(self._reader, self._accept, self._reject, self._withdraw)
        self.widget = column(self._serious, self._remedy, self._findings, verdicts, self._verdict, spacing=3)
        self._reject.setVisible(not brief)
        self.widget.setVisible(not brief)

    def refresh(self) -> None:
        logic, lesion_id = self._logic, self._context.lesion_id
        wanted = (lesion_id, logic.snapshots.digest(), logic.settings.minimum_voxels, logic.interpreter.is_ready)
        if wanted != self._checked:
            # While one lesion is corrected, its last findings stay, greyed, so that the tools do not jump about.
            if not (self._is_brief and self._checked and self._checked[0] == lesion_id and wanted[1]):
                self._found = None
            self._checked = wanted
            self._is_checking = lesion_id is not None and wanted[1] is not None and logic.interpreter.is_ready
            if self._is_brief:
                self._timer.start()
            else:
                self._check()
        self._show()

    def _check(self) -> None:
        if self._checked is None or self._checked[:2] != (self._context.lesion_id, self._logic.snapshots.digest()):
            self._checked = None  # The step was left, and the scene has changed since.
        elif self._is_checking:
            job = self._logic.checks.findings(self._checked[0])
            job.finished.connect(partial(self._take, self._checked, job))

    def _take(self, checked: Any, job: Job[list[Finding]]) -> None:
        if checked != self._checked:
            return
        if isinstance(job.error, JobCancelled):
            self._checked = None
        else:
            self._found, self._is_checking = job.value, False
            self._logic.state.changed.emit()

    def _show(self) -> None:
        lesion_id, found = self._context.lesion_id, self._found or []
        accepted, verdict = self._logic.lesions.verdict(lesion_id) if lesion_id else (None, "")
        serious = [f"⚠ {one['text']}" for one in found if one["serious"]]
        widgets.show_text(self._serious, "\n".join(serious))
        widgets.restyle(self._serious, MUTED if accepted or self._is_checking else HEADING + WARNING)
        self._remedy.setVisible(bool(serious) and not accepted)

        others = "\n".join(f"• {one['text']}" for one in found if not one["serious"])
        if self._found is None:
            text = "Checking…" if self._is_checking else ""
        else:
            text = others if found else "No findings."
        widgets.show_text(self._findings, "" if self._is_brief else text)
        widgets.restyle(self._findings, WARNING if others else "")

        widgets.show_in(self._reader, self._logic.settings.reader)
        widgets.show_text(self._verdict, "" if self._is_brief and accepted is None else verdict)
        widgets.restyle(self._verdict, {True: HEADING, False: HEADING + WARNING, None: MUTED}[accepted])
        self._withdraw.setVisible(accepted is not None)
        self._accept.setEnabled(not accepted and not self._is_checking)  # Nobody accepts findings unseen.
        self.widget.setVisible(bool(serious) or not self._is_brief)

    def _review(self, accepted: bool) -> None:
        self._logic.lesions.review(self._context.require_lesion(), accepted, self._reader.property("text"))

    def _withdraw_review(self) -> None:
        self._logic.lesions.withdraw_review(self._context.require_lesion())
