"""Predicting, and keeping a result only for as long as it is true of the scene."""

from typing import Any

from RadReceptorLib.background.queue import Job, JobQueue, Request, Steps
from RadReceptorLib.scene.console.lesions import Lesions
from RadReceptorLib.scene.console.readings import Readings
from RadReceptorLib.scene.console.snapshot import Snapshots
from RadReceptorLib.scene.nodes.state import State
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.models.prediction.result import RESULT_VERSION, CaseResult


class Predictions:
    def __init__(
        self, state: State, lesions: Lesions, readings: Readings, snapshots: Snapshots, jobs: JobQueue
    ) -> None:
        self._state, self._lesions, self._readings = state, lesions, readings
        self._snapshots, self._jobs = snapshots, jobs
        self._preview: tuple[str, Any, CaseResult] | None = None
        self._previewing: Any = None

    def predict(self, engine: str = "auto") -> Job[CaseResult]:
        """Apply the ticked models to every lesion, and keep the result with the scene."""
        return self._jobs.submit("Predicting", self._predict(engine), supersede=True)

    def _predict(self, engine: str) -> Steps[CaseResult]:
        self._readings.require_unblinded()
        case, digest = yield from self._snapshots.take()
        settings = self._state.settings
        result = yield Request(
            "predicting.predict_case",
            case=case,
            models=settings.models,
            engine=engine,
            feature_protocol=settings.protocol,
            site=self._snapshots.site,
        )
        self._snapshots.require_unchanged(digest)
        self._preview = None
        self._state.store("result", {"digest": digest, "result": result, "asked": [settings.models, settings.protocol]})
        return self._as_reviewed(result)

    def follow_edits(self) -> None:
        """In live mode, start a preview if the scene has changed. It supersedes any that is running."""
        settings = self._state.settings
        if not settings.live or settings.blinded or self.current() is not None:
            self._previewing = None
            return
        wanted = (self._snapshots.digest(), settings.models)
        if wanted[0] is not None and wanted != self._previewing:
            self._previewing = wanted
            self._jobs.submit("Preview", self._run_preview(), supersede=True, quiet=True)

    def _run_preview(self) -> Steps[None]:
        case, digest = yield from self._snapshots.take()
        models = self._state.settings.models
        self._preview = (
            digest,
            models,
            (
                yield Request(
                    "predicting.predict_case", case=case, models=models, preview=True, site=self._snapshots.site
                )
            ),
        )
        self._state.changed.emit()

    def forget(self) -> None:
        self._preview, self._previewing = None, None

    def _recorded(self) -> dict[str, Any] | None:
        stored = self._state.value("result")
        return stored if stored and stored["result"]["version"] <= RESULT_VERSION else None

    def current(self) -> CaseResult | None:
        """The result for the scene as it is: None if there is none, if it is stale, or during a blinded reading."""
        recorded, settings = self._recorded(), self._state.settings
        if settings.blinded or (recorded is None and self._preview is None):
            return None
        digest = self._snapshots.digest()
        if recorded is not None and recorded["digest"] == digest:
            return self._as_reviewed(recorded["result"])
        if self._preview is not None and self._preview[:2] == (digest, settings.models):
            return self._as_reviewed(self._preview[2])
        return None

    @property
    def is_stale(self) -> bool:
        had_one = self._recorded() is not None or self._preview is not None
        return had_one and not self._readings.blinded and self.current() is None

    @property
    def was_asked_otherwise(self) -> bool:
        """Whether other models are ticked, or another protocol is chosen, than for the recorded result."""
        asked, settings = (self._recorded() or {}).get("asked"), self._state.settings
        return asked is not None and asked != [settings.models, settings.protocol]

    def require_recorded(self) -> CaseResult:
        self._readings.require_unblinded()
        result = self.current()
        if result is None or result["preview"]:
            raise InputError("There is no recorded result for the outline as it is now. Press Predict first.")
        return result

    def _as_reviewed(self, result: Any) -> CaseResult:
        """The result with today's names and review. A rejected outline shows no prediction."""
        lesions = []
        for lesion in result["lesions"]:
            accepted, review = self._lesions.verdict(lesion["id"])
            rejected: dict[str, Any] = {"predictions": [], "subtype": None} if accepted is False else {}
            lesions.append(lesion | {"name": self._lesions.name(lesion["id"]), "review": review} | rejected)
        return result | {"lesions": lesions}
