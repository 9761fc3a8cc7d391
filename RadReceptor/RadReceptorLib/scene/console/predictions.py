"""Predicting, and keeping a result only for as long as it is true of the scene."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NotRequired, TypedDict

from RadReceptorLib.background.queue import Job, JobQueue, Steps, call
from RadReceptorLib.scene.case.images import Images
from RadReceptorLib.scene.case.lesions import Lesions
from RadReceptorLib.scene.case.readings import Readings
from RadReceptorLib.scene.case.snapshot import Snapshots
from RadReceptorLib.scene.console.models import Models
from RadReceptorLib.scene.nodes.state import State
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.case import Lesion
from RadReceptorLogic.models.prediction.result import RESULT_VERSION, CaseResult, migrated_result
from RadReceptorLogic.worker import tasks


class _Recorded(TypedDict):
    """A result as the scene stores it."""

    digest: str
    result: CaseResult
    asked: list[Any]
    """These are the ticked models and the protocol that it was made with."""
    accepted: NotRequired[list[str]]
    """These lesions were accepted at the time. Version 1 did not record that, and had no serious findings."""


@dataclass
class _Preview:
    """The last live preview, and the digest and the models that it, and the one under way, are for."""

    result: CaseResult | None = None
    made_for: tuple[str | None, list[str] | None] | None = None
    accepted: list[str] = field(default_factory=list)
    wanted: tuple[str | None, list[str] | None, list[str]] | None = None


class Predictions:
    """A result is read through the scene's digest, so a stale one is never returned."""

    def __init__(
        self,
        state: State,
        images: Images,
        lesions: Lesions,
        readings: Readings,
        snapshots: Snapshots,
        models: Models,
        jobs: JobQueue,
    ) -> None:
        self._state, self._images, self._lesions, self._readings = state, images, lesions, readings
        self._snapshots, self._models, self._jobs = snapshots, models, jobs

    def predict(self, engine: str = "auto") -> Job[CaseResult]:
        """Apply the ticked models to every lesion, and keep the result with the scene."""
        return self._jobs.submit("Predicting", self._predict(engine), supersede=True)

    def _predict(self, engine: str) -> Steps[CaseResult]:
        self._readings.require_unblinded()
        case, digest = yield from self._snapshots.take()
        settings = self._state.settings
        if settings.models is not None:
            yield from self._models.reading()
        result = yield from call(
            tasks.predict_case,
            case,
            settings.models,
            engine,
            feature_protocol=settings.protocol,
            site=self._snapshots.site,
        )
        self._snapshots.require_unchanged(digest)
        self._state.of_case(_Preview).result = None
        asked, accepted = [settings.models, settings.protocol], _accepted(case.lesions)
        self._state.store("result", _Recorded(digest=digest, result=result, asked=asked, accepted=accepted))
        return self._as_reviewed(result)

    def follow_edits(self) -> None:
        """In live mode, start a preview if the scene has changed. It supersedes any that is running."""
        settings, preview = self._state.settings, self._state.of_case(_Preview)
        if not settings.live or self._readings.blinded or self.current() is not None:
            preview.wanted = None
            return
        wanted = (self._snapshots.digest(), settings.models, _accepted(map(self._lesions.lesion, self._lesions.ids())))
        if wanted[0] is not None and wanted != preview.wanted:
            preview.wanted = wanted
            self._jobs.submit("Preview", self._run_preview(), supersede=True, quiet=True)

    def _run_preview(self) -> Steps[None]:
        case, digest = yield from self._snapshots.take()
        models, preview = self._state.settings.models, self._state.of_case(_Preview)
        if models is not None:
            yield from self._models.reading()
        preview.result = yield from call(tasks.predict_case, case, models, preview=True, site=self._snapshots.site)
        preview.made_for, preview.accepted = (digest, models), _accepted(case.lesions)
        self._state.changed.emit()

    def current(self) -> CaseResult | None:
        """Return the result for the scene as it is: None if there is none, if it is stale, or during blinding."""
        recorded, preview = self._recorded(), self._state.of_case(_Preview)
        settings = self._state.settings
        if self._readings.blinded or (recorded is None and preview.result is None):
            return None
        digest = self._snapshots.digest()
        if (
            recorded
            and recorded["digest"] == digest
            and self._is_by_these_models(recorded["result"], recorded["asked"][0])
            and self._is_as_accepted(recorded["result"], recorded.get("accepted", []))
        ):
            return self._as_reviewed(migrated_result(recorded["result"]))
        if (
            preview.result
            and preview.made_for == (digest, settings.models)
            and self._is_as_accepted(preview.result, preview.accepted)
        ):
            return (
                self._as_reviewed(preview.result) if self._is_by_these_models(preview.result, settings.models) else None
            )
        return None

    @property
    def is_stale(self) -> bool:
        """Tell whether there was a result, which no longer holds."""
        had_one = self._recorded() is not None or self._state.of_case(_Preview).result is not None
        return had_one and not self._readings.blinded and self.current() is None

    @property
    def was_asked_otherwise(self) -> bool:
        """Tell whether other models are ticked, or another protocol is chosen, than for the recorded result."""
        recorded, settings = self._recorded(), self._state.settings
        return recorded is not None and recorded["asked"] != [settings.models, settings.protocol]

    def require_recorded(self) -> CaseResult:
        """Return the current result, which must be more than a preview."""
        self._readings.require_unblinded()
        result = self.current()
        if result is None or result["preview"]:
            raise InputError("There is no recorded result for the outline as it is now. Press Predict first.")
        return result

    def _recorded(self) -> _Recorded | None:
        stored = self._state.value("result")
        return stored if stored and stored["result"]["version"] <= RESULT_VERSION else None

    def _is_by_these_models(self, result: CaseResult, names: list[str] | None) -> bool:
        """Tell whether the model files still hold the models that made a result. Version 1 did not record that."""
        digests = {one.get("model_digest", "") for lesion in result["lesions"] for one in lesion["predictions"]}
        return "" in digests or not self._models.were_replaced(names or (), digests)

    def _is_as_accepted(self, result: CaseResult, accepted: list[str]) -> bool:
        """Tell whether no outline with a serious finding has been accepted, or lost its acceptance, since a result."""
        doubted = [one["id"] for one in result["lesions"] if any(found.get("serious") for found in one["findings"])]
        return all(self._lesions.lesion(lesion_id).accepted == (lesion_id in accepted) for lesion_id in doubted)

    def _as_reviewed(self, result: CaseResult) -> CaseResult:
        """Return the result with today's names, ID and review. A rejected outline shows no prediction."""
        lesions = []
        for lesion in result["lesions"]:
            accepted, review = self._lesions.verdict(lesion["id"])
            lesion = lesion | {"name": self._lesions.name(lesion["id"]), "review": review}
            lesions.append(lesion | {"predictions": [], "subtype": None} if accepted is False else lesion)
        identity = self._images.identity
        return result | {"case": result["case"] | {"id": identity.id, "date": identity.date}, "lesions": lesions}


def _accepted(lesions: Iterable[Lesion]) -> list[str]:
    return [lesion.id for lesion in lesions if lesion.accepted]
