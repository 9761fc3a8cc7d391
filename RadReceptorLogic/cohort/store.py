"""Finished cases on disk, so that a batch can be resumed and need not hold the cohort in memory."""

import hashlib
import json
import shutil
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from RadReceptorLogic.cohort.entry import Entry
from RadReceptorLogic.cohort.measuring import CaseFeatures, LesionFeatures
from RadReceptorLogic.cohort.plan import BatchPlan
from RadReceptorLogic.files import replacing
from RadReceptorLogic.models.model import FEATURE_DEFINITIONS

STORE_FOLDER = ".cases"
LAYOUT_VERSION = 2


class Store:
    """A case's file is named by a digest of all that its values depend on, so a stale one is never found."""

    def __init__(self, out: Path, request: BatchPlan) -> None:
        self.folder = out / STORE_FOLDER
        self._settings = _digest(LAYOUT_VERSION, FEATURE_DEFINITIONS, request.model_dump_json())

    def path_of(self, entry: Entry) -> Path:
        return self.folder / f"{_digest(self._settings, entry.patient, entry.cells, entry.file_states())}.npz"

    def keep_only(self, paths: Iterable[Path]) -> None:
        """Remove stale cases, and what a killed run left half-written."""
        for path in set(self.folder.glob("*.npz")).difference(paths):
            path.unlink(missing_ok=True)
        for path in self.folder.glob(".writing-*"):
            shutil.rmtree(path, ignore_errors=True)

    @contextmanager
    def writing(self, table: Path) -> Iterator[Path]:
        """Like `replacing`, and notes the table's content before it takes its place."""
        with replacing(table) as scratch:
            yield scratch
            self._note_of(scratch).touch()

    def wrote(self, table: Path) -> bool:
        """Whether a table is as a batch left it, and so holds nothing of the user's."""
        return table.is_file() and self._note_of(table).exists()

    def _note_of(self, table: Path) -> Path:
        with table.open("rb") as stream:
            return self.folder / f"{_digest(table.name, hashlib.file_digest(stream, 'sha256').hexdigest())}.written"


def save_case(path: Path, case: CaseFeatures) -> None:
    matrices = [matrix for one in case.lesions for groups in one.values.values() for matrix in groups.values()]
    lesions = [
        vars(one) | {"values": {kind: list(groups) for kind, groups in one.values.items()}} for one in case.lesions
    ]
    with replacing(path) as scratch:
        np.savez(scratch, *matrices, case=json.dumps(vars(case) | {"lesions": lesions}))


def load_case(path: Path) -> CaseFeatures:
    with path.open("rb") as stream, np.load(stream) as stored:
        case = CaseFeatures(**json.loads(stored["case"].item()))
        matrices = iter([stored[f"arr_{index}"] for index in range(len(stored) - 1)])
    lesions = [LesionFeatures(**fields) for fields in vars(case)["lesions"]]
    for lesion in lesions:
        lesion.values = {kind: {key: next(matrices) for key in keys} for kind, keys in lesion.values.items()}
    return replace(case, lesions=lesions)


def is_stored(path: Path) -> bool:
    try:
        load_case(path)
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
        return False
    return True


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]
