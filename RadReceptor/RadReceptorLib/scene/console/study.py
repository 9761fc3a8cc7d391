"""Work across cases: an agreement study, extracting a cohort, and training and validating models."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from RadReceptorLib.background.queue import Job, JobQueue, Steps, call
from RadReceptorLib.scene.case.lesions import Lesions
from RadReceptorLib.scene.case.readings import Readings
from RadReceptorLib.scene.case.snapshot import Snapshots
from RadReceptorLib.scene.console.models import Models
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.files import PathLike
from RadReceptorLogic.worker import tasks

if TYPE_CHECKING:
    from RadReceptorLogic.jobs.agreement import AddedReading, IccSummary
    from RadReceptorLogic.jobs.batch import BatchSummary
    from RadReceptorLogic.jobs.site import ValidationSummary
    from RadReceptorLogic.jobs.training import TrainingSummary

T = TypeVar("T")


class CohortWork:
    """The options of each call are those of the Python function that does the work."""

    def __init__(
        self, lesions: Lesions, readings: Readings, snapshots: Snapshots, models: Models, jobs: JobQueue, long: JobQueue
    ) -> None:
        self._lesions, self._readings, self._snapshots, self._models = lesions, readings, snapshots, models
        self._jobs, self._long_jobs = jobs, long

    def add_readings(
        self, folder: PathLike, case_id: str, protocol: str | None = None, replace: bool = False
    ) -> Job["AddedReading"]:
        """Measure each reader's outlines of this case into an agreement study. The first case fixes its protocol."""
        return self._jobs.submit("Adding to the study", self._add_readings(folder, case_id, protocol, replace))

    def _add_readings(
        self, folder: PathLike, case_id: str, protocol: str | None, replace: bool
    ) -> Steps["AddedReading"]:
        self._readings.require_unblinded()
        case, _ = yield from self._snapshots.take()
        readings = [
            (dataclasses.replace(read, name=self._lesions.name(lesion_id)), *self._readings.reader(node))
            for lesion_id, found in self._readings.by_lesion().items()
            for node, read in found
        ]
        if not readings or not all(reader for _, reader, _ in readings):
            raise InputError("Each reading needs an outline and a reader. Say who made it under Check.")
        if len({lesion.name.casefold() for lesion in case.lesions}) < len(case.lesions):
            raise InputError("Two lesions have one name, and a study tells them apart by name. Rename one.")
        for lesion, reader, repeat in readings:
            summary = yield from call(
                tasks.add_reading, folder, case, lesion, case_id, reader, repeat, protocol, replace=replace
            )
        return summary

    def icc(self, folder: PathLike, **options: Any) -> Job["IccSummary"]:
        """Compute every feature's ICC in an agreement study. The options are `comparison`, `form` and `cutoff`."""
        return self._long_jobs.submit("Computing ICCs", call(tasks.evaluate_study, folder, **options))

    def batch(self, cases: PathLike, out: PathLike, **options: Any) -> Job["BatchSummary"]:
        """Extract the features of a manifest or a folder of cases, as `run_batch` does."""
        return self._long_jobs.submit("Extracting the cohort", call(tasks.run_batch, cases, out, **options))

    def columns(self, table: PathLike) -> Job[list[str]]:
        """List a table's column names."""
        return self._long_jobs.submit("Reading the table", call(tasks.table_columns, table), quiet=True)

    def train(
        self, table: PathLike, out: PathLike, id_column: str, target: str, **options: Any
    ) -> Job["TrainingSummary"]:
        """Train as `train` does, and tick the new model."""
        training = call(tasks.train, table, out, id_column, target, **options)
        return self._long_jobs.submit("Training", self._making_model(training, Path(out, "model.json")))

    def validate(
        self,
        model: PathLike,
        table: PathLike,
        out: PathLike,
        id_column: str,
        target: str,
        *,
        refit: bool = False,
        **options: Any,
    ) -> Job["ValidationSummary"]:
        """Validate a model on a site's table or, with `refit`, recalibrate it. The new model is saved and ticked."""
        judging = call(tasks.recalibrate if refit else tasks.validate, model, table, out, id_column, target, **options)
        return self._long_jobs.submit("Validating", self._making_model(judging, Path(out)))

    def _making_model(self, steps: Steps[T], model_file: Path) -> Steps[T]:
        summary = yield from steps
        yield from self._models.adding(model_file)
        return summary
