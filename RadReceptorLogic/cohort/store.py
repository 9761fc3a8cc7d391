"""What a batch keeps in its output folder, so that it can be resumed and need not hold the cohort in memory."""

import hashlib
import json
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np

from RadReceptorLogic.cohort.entry import Entry
from RadReceptorLogic.cohort.measuring import CaseFeatures, LesionFeatures
from RadReceptorLogic.cohort.plan import BatchPlan
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.models.model import FEATURE_DEFINITIONS
from RadReceptorLogic.outputs import is_unedited, writing
from RadReceptorLogic.scratch import Busy, folder_lock, locked

STORE_FOLDER = ".cases"
LAYOUT_VERSION = 2


class Store:
    """The finished cases, the ledger of the batch's own outputs, and a digest of the options behind its table.

    A case's file is named by a digest of all that its values depend on. So a stale one is never found, and none
    needs to be deleted.
    """

    def __init__(self, out: Path, plan: BatchPlan) -> None:
        self.folder = out / STORE_FOLDER
        self.options_file = self.folder / "options"
        self.options = _digest(plan.options())
        self._settings = _digest(LAYOUT_VERSION, FEATURE_DEFINITIONS, plan.model_dump_json())

    @contextmanager
    def reserved(self) -> Iterator[None]:
        """Keep other batches out of the folder, and settle what a killed one left there."""
        if any(path.is_file() for path in self.folder.parents):
            raise InputError("The output must be a folder, but a file has that name. Choose another name.")
        with ExitStack() as held:
            try:
                held.enter_context(locked(self.folder / "running", wait=False))
            except Busy:
                raise InputError(
                    "Another batch is writing to the output folder. Wait until it has ended, or choose another folder."
                ) from None
            with folder_lock(self.folder.parent), folder_lock(self.folder):
                pass  # Taking the locks settles the folders.
            yield

    def path_of(self, entry: Entry) -> Path:
        """Return where a case is stored once it has been measured from its present files."""
        return self.folder / f"{_digest(self._settings, entry.patient, entry.cells, entry.file_states())}.npz"

    def wrote(self, path: Path) -> bool:
        """Say whether an output is as a batch left it."""
        return is_unedited(path, self.folder)


def save_case(path: Path, case: CaseFeatures) -> None:
    """Store a case's matrices as arrays, and the rest as JSON."""
    matrices = [matrix for one in case.lesions for groups in one.values.values() for matrix in groups.values()]
    lesions = [
        vars(one) | {"values": {kind: list(groups) for kind, groups in one.values.items()}} for one in case.lesions
    ]
    described = json.dumps(vars(case) | {"lesions": lesions})
    with writing(replace=True) as outputs:
        outputs.file(path, lambda scratch: np.savez(scratch, *matrices, case=described))


def load_case(path: Path) -> CaseFeatures:
    """Read what `save_case` stored."""
    with path.open("rb") as stream, np.load(stream) as stored:
        described = json.loads(stored["case"].item())
        matrices = iter([stored[f"arr_{index}"] for index in range(len(stored) - 1)])
    lesions = [LesionFeatures(**fields) for fields in described.pop("lesions")]
    for lesion in lesions:
        lesion.values = {kind: {key: next(matrices) for key in keys} for kind, keys in lesion.values.items()}
    return CaseFeatures(lesions, **described)


def is_finished(path: Path) -> bool:
    """Say whether a case is stored whole."""
    try:
        load_case(path)
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
        return False
    return True


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]
