"""The whole panel: the steps as tabs, and below them the one button that leads on."""

from collections.abc import Callable
from functools import partial
from typing import Any

import qt

from RadReceptorLib.background.installing import DOWNLOAD_MB, INSTALLED_GB
from RadReceptorLib.background.queue import Job, JobQueue
from RadReceptorLib.panel import widgets
from RadReceptorLib.panel.case_bar import CaseBar
from RadReceptorLib.panel.context import Context, Editor
from RadReceptorLib.panel.steps.check_step import CheckStep
from RadReceptorLib.panel.steps.images_step import ImagesStep
from RadReceptorLib.panel.steps.outline_step import OutlineStep
from RadReceptorLib.panel.steps.predict_step import PredictStep
from RadReceptorLib.panel.steps.study_step import StudyStep
from RadReceptorLib.panel.theme import Themed
from RadReceptorLib.panel.widgets import HEADING, MUTED, WARNING, column, label, row
from RadReceptorLib.scene.console.logic import Logic
from RadReceptorLib.scene.display import views
from RadReceptorLib.scene.nodes.state import NEWER
from RadReceptorLogic.models.prediction.result import CaseResult

INSTALL = (
    f"RadReceptor needs more libraries: about {DOWNLOAD_MB} MB to download, and {INSTALLED_GB} GB on disk. "
    "Install puts them into a folder of its own, and leaves Slicer's packages as they are."
)
PROGRESS_STEPS = 1000
LOWEST_STEP = 90


class Panel:
    def __init__(self, logic: Logic, editor: Editor, save_scene: Callable[[], bool]) -> None:
        self._logic = logic
        context = self.context = Context(logic, editor, save_scene)
        self._outline, self._predict = OutlineStep(context), PredictStep(context)
        self._steps: list[Any] = [
            ImagesStep(context),
            self._outline,
            CheckStep(context),
            self._predict,
            StudyStep(context),
        ]
        self._tabs = widgets.named(qt.QTabWidget(), "steps")
        for step in self._steps:
            self._tabs.addTab(widgets.scrolling(step.widget), step.title)
        # The steps take whatever height is left and scroll inside it, so that all below them stays in view.
        self._tabs.setSizePolicy(qt.QSizePolicy.Preferred, qt.QSizePolicy.Ignored)
        self._tabs.setMinimumHeight(LOWEST_STEP)
        self._active = True

        self._case_bar = CaseBar(context)
        self._banner = widgets.named(label("", HEADING + WARNING), "banner")
        self._shown = context.choice("shown", lambda one: logic.lesions.show(one.sequence, one) if one else None)
        self._show_row = row(label("Show", wrap=False), self._shown)
        self._message = widgets.named(label(), "message")
        self._bar = widgets.named(qt.QProgressBar(), "progress")
        self._bar.setRange(0, PROGRESS_STEPS)
        self._bar.setTextVisible(False)
        self._bar.setFixedWidth(90)
        self._doing = label("", MUTED)
        self._progress = row(self._doing, self._bar, context.button("cancel", "Cancel", self._cancel))
        self._next = context.button("next", "", lambda: self._next_action()[1]())
        self._next.setMinimumHeight(32)
        widgets.restyle(self._next, HEADING)
        research = label("For research only. Not a medical device.", MUTED)
        research.setAlignment(qt.Qt.AlignCenter)
        self.widget = column(
            self._case_bar.widget,
            self._banner,
            self._show_row,
            self._tabs,
            self._message,
            self._progress,
            self._next,
            research,
            spacing=3,
            kind=Themed,
        )
        self.widget.layout().setStretchFactor(self._tabs, 1)

        self._connections: list[tuple[Any, Any]] = [
            (logic.changed, self.refresh),
            (logic.state.leaving, self._outline.leave),
            (logic.state.leaving, self._drop_typing),
            (logic.open.noted, context.say),
            (logic.drafts.failed, context.fail),
            (context.said, self._say),
            (context.picker.changed, logic.state.changed.emit),
        ]
        for queue in (logic.jobs, logic.study_jobs):
            self._connections += [(queue.changed, self._show_progress), (queue.failed, self._failed)]
        for signal, listener in self._connections:
            signal.connect(listener)
        self._tabs.currentChanged.connect(context.guarded(self.refresh))
        self._say("", False)
        self.refresh()

    def set_active(self, active: bool) -> None:
        """While another module is in front, the panel leaves the views to it."""
        self._active = active
        self.refresh()

    def close(self) -> None:
        self.set_active(False)
        for signal, listener in self._connections:
            signal.disconnect(listener)

    def show_step(self, title: str) -> None:
        self._tabs.setCurrentIndex([step.title for step in self._steps].index(title))

    def refresh(self) -> None:
        step, images = self._steps[self._tabs.property("currentIndex")], self._logic.images
        if step is not self._outline or not self._active:
            self._outline.leave()
        if not self._active:
            return
        self._case_bar.refresh()
        widgets.show_text(self._banner, self._banner_text())
        options, current = [(one.title, one) for one in images.pictures()], images.shown_picture()
        self._shown.offer(options if current else [("Choose an image", None), *options], current)
        self._show_row.setVisible(bool(options))
        self._next.setText(self._next_action()[0])
        self._show_progress()
        step.refresh()

    def _drop_typing(self) -> None:
        """What was being typed for one case is never entered for the next."""
        for edit in self.widget.findChildren(qt.QLineEdit):
            edit.setModified(False)

    def _banner_text(self) -> str:
        logic, reader = self._logic, self._logic.readings.next_reader
        banners = {
            NEWER: logic.state.is_newer,
            INSTALL: not logic.interpreter.is_ready,
            "Blinded reading: other outlines, predictions and biopsies are hidden.": logic.readings.blinded,
            f"Cases open blinded for {reader}.": bool(reader) and not logic.readings.blinded,
            "Synthetic phantom, not a patient.": logic.images.synthetic,
        }
        return "\n".join(text for text, holds in banners.items() if holds)

    def _next_action(self) -> tuple[str, Any]:
        logic, picker = self._logic, self.context.picker
        if not logic.interpreter.is_ready:
            return "Install", logic.install_libraries
        if picker.shape is not None:
            return "Stop outlining", picker.cancel
        is_drawn = logic.lesions.ids() != logic.lesions.empty_ids()
        is_undecided = (
            logic.lesions.segmentation is None and logic.settings.guess_outline and logic.lesions.candidates()
        )
        if logic.images.sequences() and not is_drawn and not is_undecided:
            return "Outline the lesion", partial(self._go, "Outline", self._outline.pick_lesion)
        if logic.readings.blinded:
            return "Finish reading", logic.readings.finish
        return "Predict", self.predict

    def _go(self, title: str, action: Any) -> None:
        self.show_step(title)
        action()

    def predict(self) -> Job[CaseResult]:
        self._logic.snapshots.case()  # what is missing is reported on the step where it can be put right
        self.show_step("Predict")
        self._logic.maps.hide()
        self._logic.maps.hide_curve()
        self._logic.checks.hide_disagreement()
        job = self._logic.predict()
        self.context.then(job, self._reveal)
        return job

    def _reveal(self, result: CaseResult) -> None:
        """Bring a lesion into view that has a prediction drawn on it, if possible the one at hand."""
        if views.background() is None or not self._logic.images.is_shown:
            self._logic.lesions.show(self._logic.images.sequences()[0])
        at_hand = self.context.require_lesion()
        told = [one["id"] for one in result["lesions"] if any(p["status"] != "withheld" for p in one["predictions"])]
        self.context.select(told[0] if told and at_hand not in told else at_hand)

    def _loud_jobs(self) -> list[tuple[JobQueue, Job[Any]]]:
        queues = (self._logic.jobs, self._logic.study_jobs)
        return [(queue, job) for queue in queues for job in queue.jobs if not job.quiet]

    def _show_progress(self) -> None:
        jobs = self._loud_jobs()
        for widget in (self._tabs, self._next):  # A click meant for this case must not land on the next.
            widget.setEnabled(not self._logic.open.is_busy)
        if jobs and not self._logic.interpreter.is_ready:  # Install is running.
            self._next.setEnabled(False)
        self._progress.setVisible(bool(jobs))
        if jobs:
            job = jobs[0][1]
            self._doing.setText(f"{job.title}: {job.text}" if job.text else f"{job.title}…")
            self._bar.setRange(0, PROGRESS_STEPS if job.share else 0)
            self._bar.setValue(round(job.share * PROGRESS_STEPS))

    def _cancel(self) -> None:
        if jobs := self._loud_jobs():
            queue, job = jobs[0]
            queue.cancel(job)
            self.context.say("Cancelled.")

    def _failed(self, job: Job[Any]) -> None:
        if job.error is not None:
            self.context.fail(job.error)

    def _say(self, text: str, is_problem: bool) -> None:
        widgets.show_text(self._message, text)
        widgets.restyle(self._message, WARNING if is_problem else "")
