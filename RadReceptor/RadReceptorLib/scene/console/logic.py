"""The console API: everything that the panel does, on nodes. Long work returns a `Job`; `.result()` waits for it."""

from collections.abc import Callable
from typing import Any

import slicer

from RadReceptorLib.background.installing import installation
from RadReceptorLib.background.queue import Job, JobQueue, Request, Steps
from RadReceptorLib.background.timers import single_shot_timer
from RadReceptorLib.background.worker import Interpreter
from RadReceptorLib.scene.console.checks import Checks
from RadReceptorLib.scene.console.entries import Entries
from RadReceptorLib.scene.console.export import Export
from RadReceptorLib.scene.console.images import Images
from RadReceptorLib.scene.console.lesions import Lesions
from RadReceptorLib.scene.console.maps import Maps
from RadReceptorLib.scene.console.models import Models
from RadReceptorLib.scene.console.opening import Opening
from RadReceptorLib.scene.console.outlining import Outlining
from RadReceptorLib.scene.console.predictions import Predictions
from RadReceptorLib.scene.console.readings import Readings
from RadReceptorLib.scene.console.snapshot import Snapshots
from RadReceptorLib.scene.console.study import CohortWork
from RadReceptorLib.scene.display import views
from RadReceptorLib.scene.display.feature_table import FeatureTable
from RadReceptorLib.scene.display.overlay import Overlay, Shown
from RadReceptorLib.scene.nodes import fingerprint, segments, volumes
from RadReceptorLib.scene.nodes.state import SceneSettings, State
from RadReceptorLib.scene.nodes.watcher import Watcher
from RadReceptorLib.signal import Signal
from RadReceptorLogic.models.prediction.appearance import shown_prediction
from RadReceptorLogic.models.prediction.result import CaseResult


class Logic:
    def __init__(self, interpreter: Interpreter | None = None) -> None:
        self.changed = Signal()
        self.closing = Signal()
        self.interpreter = interpreter or Interpreter()
        self.jobs = JobQueue(self.interpreter)
        self.study_jobs = JobQueue(self.interpreter)
        """Cohort work has a worker of its own, so that the open case never waits for it."""

        state = self.state = State()
        self.images = Images(state)
        self.lesions = Lesions(state, self.images)
        self.readings = Readings(state, self.lesions)
        self.entries = Entries(self.images, self.lesions)
        snapshots = self.snapshots = Snapshots(self.images, self.lesions, self.readings, self.entries)
        self.open = Opening(state, self.images, self.lesions, self.readings, self.jobs)
        self.outlining = Outlining(self.images, self.lesions, snapshots, self.jobs)
        self.checks = Checks(state, self.lesions, self.readings, snapshots, self.jobs)
        self.models = Models(state, self.images, self.jobs)
        self.predictions = Predictions(state, self.lesions, self.readings, snapshots, self.jobs)
        self.maps = Maps(state, self.readings, snapshots, self.jobs)
        self.export = Export(self.open, self.predictions, snapshots, self.jobs)
        self.study = CohortWork(self.lesions, self.readings, snapshots, self.models, self.jobs, self.study_jobs)
        self.feature_table = FeatureTable()

        self._overlay = Overlay()
        self._is_warm = False
        self._drawn: Any = None
        self._tabled: CaseResult | None = None
        self._refresh_timer = single_shot_timer(self._refresh)
        self._watcher = Watcher()
        self._watcher.edited.connect(self._edited)
        self._watcher.closing.connect(self._forget_case)
        self._watcher.slice_moved.connect(self._overlay.follow)
        for signal in (state.changed, self._watcher.changed, self.maps.changed, self.checks.changed):
            signal.connect(self._refresh_timer.start)
        self._refresh()

    def predict(self, engine: str = "auto") -> Job[CaseResult]:
        """Apply the ticked models to every lesion, show the overlay, and keep the result with the scene."""
        self.refresh()
        job = self.predictions.predict(engine)
        job.finished.connect(self.refresh)
        return job

    @property
    def result(self) -> CaseResult | None:
        """The predictions for the scene as it is now. None after any edit, until they are computed again."""
        return self.predictions.current()

    @property
    def settings(self) -> SceneSettings:
        return self.state.settings

    def set(self, **settings: Any) -> None:
        """Change settings, such as `live=True`, `overlay=False`, `shown_model="size-er"` or `protocol="ki67"`."""
        self.state.update(**settings)
        self.refresh()

    def shown_model(self) -> str | None:
        """The model that colours the overlay: the chosen one, or else the first that is not withheld."""
        result = self.result
        found = [one for lesion in (result["lesions"] if result else ()) for one in lesion["predictions"]]
        shown = shown_prediction(found, self.settings.shown_model)
        return shown["model"] if shown else None

    def warm_up(self) -> None:
        """Start the worker and compile the kernels in the background, so that the first prediction is quick."""
        if self.interpreter.is_ready and not self._is_warm:
            self._is_warm = True
            self.models.load_if_needed()
            self.study_jobs.submit("Preparing fast feature extraction", self._warm_up(), quiet=True)

    def _warm_up(self) -> Steps[None]:
        yield Request("predicting.warm_up")  # compiles to disk, once ever, without holding up the case's worker
        self.study_jobs.worker.stop()
        self.jobs.ask("Loading fast feature extraction", Request("predicting.warm_up"), quiet=True)

    def install_libraries(self) -> Job[None]:
        """Download the worker's libraries into their private folder. Slicer's own packages stay as they are."""
        job = self.study_jobs.submit("Installing libraries", installation(self.interpreter))
        job.finished.connect(self.warm_up)
        job.finished.connect(self.refresh)
        return job

    def close(self) -> None:
        self._watcher.close()
        self._forget_case()
        self.jobs.close()
        self.study_jobs.close()
        self._refresh_timer.stop()

    def refresh(self) -> None:
        """Bring the overlay and the panel up to date now. Otherwise that happens at the next turn of the window."""
        self._refresh_timer.stop()
        self._refresh()

    def _refresh(self) -> None:
        if slicer.mrmlScene.IsBatchProcessing():
            return
        if not self.state.is_newer:
            if self.settings.guess_images:
                self.images.guess()
            if self.settings.guess_outline:
                self.lesions.guess()
        self._watcher.watch([*self.snapshots.nodes(), *views.slice_nodes()])
        with self.snapshots.unchanging():
            self.predictions.follow_edits()
            self.maps.drop_stale()
            self.checks.drop_stale()
            self._draw(self.result)
            self.changed.emit()

    def _draw(self, result: CaseResult | None) -> None:
        recorded = result if result and not result["preview"] else None
        if recorded != self._tabled:
            self._tabled = recorded
            self.feature_table.show(recorded)
        is_free = self.settings.overlay and self.maps.shown is None and not self.checks.shows_disagreement
        wanted = (
            (result, self.shown_model(), self.snapshots.digest(), views.slice_nodes()) if result and is_free else None
        )
        if wanted == self._drawn:
            return
        self._drawn = wanted
        shown = [
            Shown(lesion["name"], outline, prediction)
            for lesion in (result["lesions"] if result and wanted else ())
            for prediction in lesion["predictions"]
            if wanted
            and prediction["model"] == wanted[1]
            and not segments.is_empty(outline := self.lesions.lesion(lesion["id"]).outline)
        ]
        if result and shown:
            self._overlay.show(shown, result["preview"])
        else:
            self._overlay.hide()

    def _edited(self) -> None:
        if self._drawn is not None:
            self._drawn = None
            self._overlay.hide()
        self._refresh_timer.start()

    def _forget_case(self) -> None:
        self.closing.emit()
        self.jobs.cancel_all()
        self._watcher.watch([])
        self._drawn = self._tabled = None
        forget: Callable[[], None]
        for forget in (
            self._overlay.remove,
            self.feature_table.remove,
            self.maps.hide,
            self.checks.hide_disagreement,
            self.predictions.forget,
            self.outlining.forget,
            self.models.forget,
            self.open.forget,
            self.jobs.worker.forget_images,
            segments.forget_outlines,
            volumes.forget_warped,
            fingerprint.forget_volumes,
        ):
            forget()
