"""A cohort's stored cases as one table, and as the ICC of each of its columns. Only one case is in memory at a time."""

import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from RadReceptorLogic.agreement.icc import MINIMUM_CASES, IccRow, icc, icc_rows
from RadReceptorLogic.cohort.entry import Entry
from RadReceptorLogic.cohort.measuring import OWN, PERTURBED, CaseFeatures, LesionFeatures
from RadReceptorLogic.cohort.plan import BatchPlan
from RadReceptorLogic.cohort.store import load_case
from RadReceptorLogic.tables.reading import folded

LEADING_COLUMNS = ("patient", "lesion", "kind", "voxels")
DATE_COLUMN = "date"
VALUES_AT_ONCE = 1_000_000


class CohortTable:
    """The rows, problems and ICCs of stored cases."""

    def __init__(self, cases: Sequence[tuple[Entry, Path]], plan: BatchPlan) -> None:
        self._cases, self._plan = cases, plan
        self.synthetic, self.lesions = False, 0
        self.readings: dict[tuple[str, str], Counter[int]] = {}
        """For each kind of lesion and of outline, this counts how many lesions have each number of them."""
        present, dated = set(), False
        for _, path in cases:
            case = load_case(path)
            self.synthetic |= case.synthetic
            dated |= bool(case.date)
            present |= plan.groups.keys() - case.absent
            for lesion in case.lesions:
                if lesion.values:
                    self.lesions += 1
                for kind, groups in lesion.values.items():
                    outlines = len(next(iter(groups.values())))
                    self.readings.setdefault((lesion.kind, kind), Counter())[outlines] += 1
        self.keys = [key for key in plan.groups if key in present]
        self.features = [column for key in self.keys for column in plan.columns(key)]
        self.columns = [*LEADING_COLUMNS, *([DATE_COLUMN] if dated else []), *self.features]

    def rows(self) -> Iterator[dict[str, object]]:
        """Yield a row for each lesion that has values."""
        for entry, name, lesion, case in self._lesions():
            if lesion.values:
                cells = [entry.patient, name, lesion.kind, lesion.voxels, case.date]
                cells += self._matrix(lesion, OWN, 1)[0].tolist()
                yield dict(zip((*LEADING_COLUMNS, DATE_COLUMN, *self.features), cells, strict=True))

    def problems(self) -> Iterator[dict[str, str]]:
        """Say why each empty cell is empty, and why a lesion has no row."""
        for entry, name, lesion, case in self._lesions():
            lacking = {key: ["The case lacks this sequence. Add it."] for key in case.absent if key in self.keys}
            for key, reasons in (lacking | lesion.problems).items():
                for reason in reasons:
                    yield {"patient": entry.patient, "lesion": name, "columns": key, "problem": reason}

    def icc(self, lesion_kind: str, kind: str, scratch_folder: Path) -> list[IccRow]:
        """Compute the ICCs over the tumours or nodes that have this kind of outline, or none if they are too few."""
        counts = self.readings.get((lesion_kind, kind), Counter())
        if counts.total() < MINIMUM_CASES:
            return []
        readings, width = min(counts), len(self.features)
        step = max(VALUES_AT_ONCE // (readings * counts.total()), 1)
        starts = range(0, width, step)
        with tempfile.TemporaryFile(dir=scratch_folder) as scratch:
            # Turn lesion-by-lesion values into blocks of features on disk, since an ICC needs all lesions at once.
            block_bytes = counts.total() * readings * min(step, width) * 8
            lesions = (one for _, _, one, _ in self._lesions() if one.kind == lesion_kind and kind in one.values)
            matrices = (self._matrix(one, kind, readings) for one in lesions)
            for index, matrix in enumerate(matrices):
                for block, start in enumerate(starts):
                    part = matrix[:, start : start + step]
                    scratch.seek(block * block_bytes + index * part.nbytes)
                    scratch.write(part.tobytes())
            rows = []
            compare = _against_drawn if kind == PERTURBED else icc_rows
            for block, start in enumerate(starts):
                names = self.features[start : start + step]
                scratch.seek(block * block_bytes)
                ratings = np.frombuffer(scratch.read(block_bytes)).reshape(-1, readings, len(names))
                rows += compare(ratings.swapaxes(0, 1), names)
        return rows

    def _lesions(self) -> Iterator[tuple[Entry, str, LesionFeatures, CaseFeatures]]:
        """Yield each lesion under a name that is unique within its patient, since labels are joined by it."""
        seen: Counter[tuple[str, str]] = Counter()
        for entry, path in self._cases:
            case = load_case(path)
            for lesion in case.lesions:
                key = (folded(entry.patient), folded(lesion.name))
                seen[key] += 1
                yield entry, lesion.name if seen[key] == 1 else f"{lesion.name} ({seen[key]})", lesion, case

    def _matrix(self, lesion: LesionFeatures, kind: str, readings: int) -> np.ndarray:
        groups = lesion.values[kind]
        return np.hstack(
            [
                groups[key][:readings]
                if key in groups
                else np.full((readings, len(self._plan.groups[key].names)), np.nan)
                for key in self.keys
            ]
        )


def _against_drawn(ratings: np.ndarray, features: Sequence[str]) -> list[IccRow]:
    """Return each feature's median ICC between the drawn outlines and one round of perturbed ones.

    Among the perturbed outlines alone, a feature that any perturbation moves the same way would seem stable.
    """
    rounds = np.array([icc(ratings[[0, index]]).value for index in range(1, len(ratings))])
    median = 1 + np.argsort(np.nan_to_num(rounds, nan=-np.inf), axis=0)[(len(rounds) - 1) // 2]
    return icc_rows(np.stack([ratings[0], ratings[median, :, np.arange(len(features))].T]), features)
