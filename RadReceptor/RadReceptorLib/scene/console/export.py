"""Writing the recorded result and the outlines to files. None replaces a file unless `replace` says so."""

import tempfile
from pathlib import Path

from RadReceptorLib.background.queue import Job, JobQueue, Steps, call
from RadReceptorLib.scene.case.snapshot import Snapshots
from RadReceptorLib.scene.console.predictions import Predictions
from RadReceptorLib.scene.nodes import database
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.files import PathLike
from RadReceptorLogic.worker import tasks


class Export:
    """Each export is of the current case, and is refused if the result no longer holds."""

    def __init__(self, predictions: Predictions, snapshots: Snapshots, jobs: JobQueue) -> None:
        self._predictions, self._snapshots, self._jobs = predictions, snapshots, jobs

    def features(self, path: PathLike, replace: bool = False) -> Job[None]:
        """Write all features as CSV, with a row for each lesion."""
        return self._jobs.submit("Saving features", self._write(replace, features=path))

    def report(self, path: PathLike, shown_model: str | None = None, replace: bool = False) -> Job[None]:
        """Write the case report as HTML. `shown_model` colours its pictures."""
        return self._jobs.submit("Writing the report", self._write(replace, report=path, shown_model=shown_model))

    def dicom(self, folder: PathLike, study: PathLike | None = None, replace: bool = False) -> Job[None]:
        """Write a DICOM SEG and a structured report. `study` is the source's folder, if that is not where it was."""
        return self._jobs.submit("Writing DICOM", self._write(replace, dicom=folder, study=study))

    def to_database(self) -> Job[None]:
        """Add the DICOM SEG and the structured report to the case's study in Slicer's DICOM database."""
        return self._jobs.submit("Writing DICOM", self._to_database())

    def _to_database(self) -> Steps[None]:
        study_uid = self._snapshots.images_only().identity.examination
        if not database.holds(study_uid):
            raise InputError("The case's study is not in Slicer's DICOM database. Import it, or export to a folder.")
        with tempfile.TemporaryDirectory(prefix="radreceptor-export-", ignore_cleanup_errors=True) as folder:
            yield from self._write(False, dicom=folder)
            database.add_files(sorted(Path(folder).glob("*.dcm")), study_uid)

    def outlines(self, path: PathLike, replace: bool = False) -> Job[None]:
        """Write the chosen segmentation as a .seg.nrrd file, with each sequence's own outlines beside it."""
        return self._jobs.submit("Saving outlines", self._outlines(path, replace))

    def _outlines(self, path: PathLike, replace: bool) -> Steps[None]:
        yield from call(tasks.export_case, self._snapshots.case(), None, outlines=path, replace=replace)

    def _write(
        self,
        replace: bool,
        features: PathLike | None = None,
        report: PathLike | None = None,
        dicom: PathLike | None = None,
        study: PathLike | None = None,
        shown_model: str | None = None,
    ) -> Steps[None]:
        case, _ = yield from self._snapshots.take()
        yield from call(
            tasks.export_case,
            case,
            self._predictions.require_recorded(),
            features=features,
            report=report,
            dicom=dicom,
            study=study or (dicom and database.files_of(case.identity.examination)) or None,
            shown_model=shown_model,
            replace=replace,
        )
