"""The console API: everything that the panel does, on nodes. Long work returns a `Job`; `.result()` waits for it."""

from dataclasses import dataclass
from typing import Any

import slicer

from RadReceptorLib.background.installing import installation
from RadReceptorLib.background.queue import Job, JobQueue, Steps, call
from RadReceptorLib.background.timers import single_shot_timer
from RadReceptorLib.background.worker import Interpreter, data_folder
from RadReceptorLib.scene.case.current import CurrentCase
from RadReceptorLib.scene.case.doubts import Doubts
from RadReceptorLib.scene.case.drafts import Drafts
from RadReceptorLib.scene.case.entries import Entries
from RadReceptorLib.scene.case.history import History
from RadReceptorLib.scene.case.images import Images
from RadReceptorLib.scene.case.lesions import Lesions
from RadReceptorLib.scene.case.readings import Readings
from RadReceptorLib.scene.case.snapshot import Snapshots
from RadReceptorLib.scene.console.checks import Checks
from RadReceptorLib.scene.console.correcting import Correcting
from RadReceptorLib.scene.console.export import Export
from RadReceptorLib.scene.console.loaded import LoadedData
from RadReceptorLib.scene.console.maps import Maps
from RadReceptorLib.scene.console.models import Models
from RadReceptorLib.scene.console.opening import Opening
from RadReceptorLib.scene.console.outlining import Outlining
from RadReceptorLib.scene.console.predictions import Predictions
from RadReceptorLib.scene.console.study import CohortWork
from RadReceptorLib.scene.display import derived, views
from RadReceptorLib.scene.display.feature_table import FeatureTable
from RadReceptorLib.scene.display.overlay import Overlay, Shown
from RadReceptorLib.scene.nodes import hierarchy, segments, volumes
from RadReceptorLib.scene.nodes.migration import migrate_scene
from RadReceptorLib.scene.nodes.state import SceneSettings, State
from RadReceptorLib.scene.nodes.watcher import Watcher
from RadReceptorLib.signal import Signal
from RadReceptorLogic.models.prediction.appearance import shown_prediction
from RadReceptorLogic.models.prediction.result import CaseResult
from RadReceptorLogic.worker import tasks


@dataclass
class _Drawn:
    """What the overlay and the feature table show of the current case."""

    overlaid: object = None
    tabled: CaseResult | None = None


class Logic:
    """The parts of the console API, and the refresh that keeps what is shown true of the scene."""

    def __init__(self, interpreter: Interpreter | None = None) -> None:
        self.changed = Signal()
        self.interpreter = interpreter or Interpreter()
        self.jobs = JobQueue(self.interpreter)
        self.study_jobs = JobQueue(self.interpreter)
        """Cohort work has a worker of its own, so that the open case never waits for it."""
        state = self.state = State()
        images = self.images = Images(state)
        lesions = self.lesions = Lesions(state, images)
        readings = self.readings = Readings(state, images, lesions)
        self.history = History(state, lesions)
        self.entries = Entries(images, lesions, readings)
        doubts = self.doubts = Doubts(state, images)
        snapshots = self.snapshots = Snapshots(images, lesions, readings, self.entries, doubts)
        self.case = CurrentCase(state, images)
        self.drafts = Drafts(state, images, lesions, readings, data_folder() / "drafts")
        self.open = Opening(state, images, lesions, readings, self.case, self.drafts, doubts, self.jobs)
        self.loaded = LoadedData(state, images, lesions, readings, doubts, self.open, self.jobs)
        self.outlining = Outlining(state, images, lesions, readings, snapshots, self.jobs)
        self.correcting = Correcting(images, lesions, snapshots, self.jobs)
        self.checks = Checks(state, lesions, readings, snapshots, self.jobs)
        self.models = Models(state, images, self.jobs)
        self.predictions = Predictions(state, images, lesions, readings, snapshots, self.models, self.jobs)
        self.maps = Maps(state, readings, snapshots, self.jobs)
        self.export = Export(self.predictions, snapshots, self.jobs)
        self.study = CohortWork(lesions, readings, snapshots, self.models, self.jobs, self.study_jobs)
        self.feature_table = FeatureTable()
        self._overlay = Overlay()
        self._overlay.toggled.connect(lambda is_on: state.update(overlay=is_on))
        self._is_warm = False
        self._installing: Job[None] | None = None
        self._refresh_timer = single_shot_timer(self._refresh)
        self._watcher = Watcher()
        self._watcher.edited.connect(self._edited)
        self._watcher.added.connect(lesions.blinding.conceal_new)
        self._watcher.closing.connect(state.forget_case)
        self._watcher.importing.connect(self._edited)
        self._watcher.importing.connect(self.drafts.before_import)
        self._watcher.importing.connect(lesions.blinding.renew_turn)
        self._watcher.imported.connect(lambda: migrate_scene(state))
        self._watcher.imported.connect(self.drafts.after_import)
        self._watcher.imported.connect(readings.show_own)
        self._watcher.imported.connect(self._follow_blinding)
        self._watcher.slice_moved.connect(self._overlay.follow)
        state.leaving.connect(self._leaving)
        for signal in (state.changed, self._watcher.changed, self.maps.changed, self.checks.changed):
            signal.connect(self._refresh_timer.start)
        migrate_scene(state)
        self._refresh()

    @property
    def _drawn(self) -> _Drawn:
        return self.state.of_case(_Drawn)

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
        """Return the settings that are saved with the scene."""
        return self.state.settings

    def set(self, **settings: Any) -> None:
        """Change settings, such as `live=True`, `overlay=False`, `shown_model="size-er"` or `protocol="ki67"`."""
        if "reader" in settings:
            self.readings.correct_reader(settings["reader"])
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
        """Compile in the cohort's worker, which writes the kernels to disk without holding up the case's."""
        yield from call(tasks.warm_up)
        self.study_jobs.worker.stop()
        self.jobs.submit("Loading fast feature extraction", call(tasks.warm_up), quiet=True)

    def install_libraries(self) -> Job[None]:
        """Download the worker's libraries into their private folder. Slicer's own packages stay as they are."""
        if self._installing is None or self._installing.done:
            self._installing = self.study_jobs.submit("Installing libraries", installation(self.interpreter))
            self._installing.finished.connect(self.warm_up)
            self._installing.finished.connect(self.refresh)
        return self._installing

    def close(self) -> None:
        """Let go of the scene, and end the workers."""
        self._watcher.close()
        self.state.forget_case()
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
            self.loaded.follow(can_compute=self.interpreter.is_ready)
            self._follow_blinding()
            self.history.follow_edits()
            self.drafts.follow_edits()
        if self.interpreter.is_ready and self.settings.model_files:
            self.models.load_if_needed()
        self._watcher.watch([*self.snapshots.nodes(), *views.slice_nodes()])
        if not self.images.is_shown:
            self.maps.hide()
            self.maps.hide_curve()
            self.feature_table.close_view()
            self.checks.hide_disagreement()
        with self.snapshots.unchanging():
            self.predictions.follow_edits()
            self.maps.drop_stale()
            self.checks.drop_stale()
            self._draw(self.result)
            hierarchy.file_derived(next(iter(self.images.nodes()), None))
            self.changed.emit()

    def _follow_blinding(self) -> None:
        if self.lesions.blinding.is_due and self.lesions.segmentation is not None and not self.open.is_busy:
            with self.drafts.staying_saved():
                self.readings.start_if_due()
        self.readings.keep_blinded()

    def _draw(self, result: CaseResult | None) -> None:
        drawn, model = self._drawn, self.shown_model()
        recorded = result if result and not result["preview"] else None
        if self._overlay.is_deleted:
            self._hide_overlay()
        if recorded != drawn.tabled or (recorded and self.feature_table.node is None):
            drawn.tabled = recorded
            self.feature_table.show(recorded)
        is_free = self.settings.overlay and self.maps.shown is None and not self.checks.shows_disagreement
        if result is None or not is_free or not self.images.is_shown or hierarchy.is_hidden(self.images.nodes()[0]):
            self._hide_overlay()
        elif (wanted := (result, model, self.snapshots.digest(), views.slice_nodes())) != drawn.overlaid:
            shown = [
                Shown(lesion["name"], outline, prediction)
                for lesion in result["lesions"]
                for prediction in lesion["predictions"]
                if prediction["model"] == model
                and not segments.is_empty(outline := self.lesions.lesion(lesion["id"]).outline)
            ]
            if shown:
                self._overlay.show(shown, result["preview"], self.lesions.segmentation)
            else:
                self._overlay.hide()
            drawn.overlaid = wanted

    def _hide_overlay(self) -> None:
        if self._drawn.overlaid is not None:
            self._drawn.overlaid = None
            self._overlay.hide()

    def _edited(self) -> None:
        self._hide_overlay()
        self._refresh_timer.start()

    def _leaving(self) -> None:
        """Stop the work on the case, and free what is held of it outside the state. Opening the next goes on."""
        if not self.jobs.is_stepping:
            self.jobs.cancel_all()
        self._watcher.watch([])
        self._hide_overlay()
        self.feature_table.close_view()
        self.maps.hide_curve()
        derived.remove_all()
        self.jobs.worker.forget_images()
        volumes.forget_warped()
