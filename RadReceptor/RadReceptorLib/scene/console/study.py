"""Work across cases: an agreement study, extracting a cohort, and training and validating models."""

import dataclasses
from pathlib import Path
from typing import Any

from RadReceptorLib.background.queue import Job, JobQueue, Request, Steps
from RadReceptorLib.scene.console.lesions import Lesions
from RadReceptorLib.scene.console.models import Models
from RadReceptorLib.scene.console.readings import Readings
from RadReceptorLib.scene.console.snapshot import Snapshots
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.files import PathLike

Summary = dict[str, Any]


class CohortWork:
    def __init__(
        self, lesions: Lesions, readings: Readings, snapshots: Snapshots, models: Models, jobs: JobQueue, long: JobQueue
    ) -> None:
        self._lesions, self._readings, self._snapshots, self._models = lesions, readings, snapshots, models
        self._jobs, self._long_jobs = jobs, long

    def add_readings(
        self, folder: PathLike, case_id: str, protocol: str | None = None, replace: bool = False
    ) -> Job[Summary]:
        """Measure each reader's outlines of this case into an agreement study. The first case fixes its protocol."""
        steps = self._add_readings(folder=folder, case_id=case_id, protocol=protocol, replace=replace)
        return self._jobs.submit("Adding to the study", steps)

    def _add_readings(self, **study: Any) -> Steps[Summary]:
        case, _ = yield from self._snapshots.take()
        readings = [
            (dataclasses.replace(read, name=lesion.name), *self._readings.reader(node))
            for lesion in case.lesions
            for node, read in self._readings.of_lesion(lesion.id)
        ]
        if not readings or not all(reader for _, reader, _ in readings):
            raise InputError("Each reading needs an outline and a reader. Say who made it under Check.")
        if len({lesion.name.casefold() for lesion in case.lesions}) < len(case.lesions):
            raise InputError("Two lesions have one name, and a study tells them apart by name. Rename one.")
        for lesion, reader, repeat in readings:
            summary = yield Request(
                "agreement.add_reading", case=case, lesion=lesion, reader=reader, repeat=repeat, **study
            )
        return summary

    def icc(self, folder: PathLike, **options: Any) -> Job[Summary]:
        """The ICC of every feature in an agreement study. The options are `comparison`, `form` and `cutoff`."""
        return self._long_jobs.ask("Computing ICCs", Request("agreement.evaluate_study", folder=folder, **options))

    def batch(self, cases: PathLike, out: PathLike, **options: Any) -> Job[Summary]:
        """Extract the features of a manifest or a folder of cases, as `radreceptor batch` does."""
        request = Request("batch.run_batch", cohort=cases, out=out, **options)
        return self._long_jobs.ask("Extracting the cohort", request)

    def columns(self, table: PathLike) -> Job[list[str]]:
        return self._long_jobs.ask("Reading the table", Request("training.table_columns", path=table), quiet=True)

    def train(self, table: PathLike, out: PathLike, id_column: str, target: str, **options: Any) -> Job[Summary]:
        """Train as `radreceptor train` does, and tick the new model."""
        request = Request("training.train", table=table, out=out, id_column=id_column, target=target, **options)
        return self._long_jobs.submit("Training", self._making_model(request, Path(out, "model.json")))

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
    ) -> Job[Summary]:
        """Validate a model on a site's table or, with `refit`, recalibrate it. The new model is saved and ticked."""
        task = "site.recalibrate" if refit else "site.validate"
        request = Request(task, model=model, table=table, out=out, id_column=id_column, target=target, **options)
        return self._long_jobs.submit("Validating", self._making_model(request, Path(out)))

    def _making_model(self, request: Request, model_file: Path) -> Steps[Summary]:
        summary = yield request
        yield from self._models.adding(model_file)
        return summary
