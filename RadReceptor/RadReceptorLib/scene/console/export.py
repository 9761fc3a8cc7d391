"""Writing the recorded result to files."""

from typing import Any

from RadReceptorLib.background.queue import Job, JobQueue, Request, Steps
from RadReceptorLib.scene.console.opening import Opening
from RadReceptorLib.scene.console.predictions import Predictions
from RadReceptorLib.scene.console.snapshot import Snapshots
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.files import PathLike


class Export:
    def __init__(self, opening: Opening, predictions: Predictions, snapshots: Snapshots, jobs: JobQueue) -> None:
        self._opening, self._predictions, self._snapshots, self._jobs = opening, predictions, snapshots, jobs

    def features(self, path: PathLike) -> Job[None]:
        """All features as CSV, a row a lesion."""
        return self._jobs.submit("Saving features", self._features(path))

    def report(self, path: PathLike, shown_model: str | None = None) -> Job[None]:
        """The one-page case report, as HTML. `shown_model` colours its pictures."""
        return self._jobs.submit(
            "Writing the report", self._with_result("exporting.write_case_report", path=path, shown_model=shown_model)
        )

    def dicom(self, folder: PathLike, study: PathLike | None = None) -> Job[None]:
        """A DICOM SEG and a structured report. `study` is the source folder, if RadReceptor did not open it."""
        source = study or self._opening.source
        if source is None:
            raise InputError("DICOM export refers to the source series. Give the folder of the DICOM study.")
        return self._jobs.submit(
            "Writing DICOM", self._with_result("exporting.write_dicom", folder=folder, study=source)
        )

    def outlines(self, path: PathLike) -> Job[None]:
        """The chosen segmentation as a .seg.nrrd file."""
        return self._jobs.submit("Saving outlines", self._outlines(path))

    def _outlines(self, path: PathLike) -> Steps[None]:
        case = self._snapshots.case()
        yield Request("outlines.save", case=case, path=path)

    def _features(self, path: PathLike) -> Steps[None]:
        yield Request("predicting.write_features", result=self._predictions.require_recorded(), path=path)

    def _with_result(self, task: str, **arguments: Any) -> Steps[None]:
        case, _ = yield from self._snapshots.take()
        yield Request(task, case=case, result=self._predictions.require_recorded(), **arguments)
