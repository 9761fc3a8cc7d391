"""A cohort's stored cases as one table, and as the ICC of each of its columns. Only one case is in memory at a time."""

import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from RadReceptorLogic.agreement.icc import MINIMUM_CASES, IccRow, icc, icc_rows
from RadReceptorLogic.cohort.entry import Entry
from RadReceptorLogic.cohort.measuring import OWN, PERTURBED, LesionFeatures
from RadReceptorLogic.cohort.plan import BatchPlan
from RadReceptorLogic.cohort.store import load_case
from RadReceptorLogic.tables.reading import folded

LEADING_COLUMNS = ("patient", "lesion", "kind", "voxels")
VALUES_AT_ONCE = 1_000_000


class CohortTable:
    def __init__(self, cases: Sequence[tuple[Entry, Path]], request: BatchPlan) -> None:
        self._cases, self._request = cases, request
        self.synthetic, self.lesions = False, 0
        self.readings: dict[tuple[str, str], Counter[int]] = {}
        """For each kind of lesion and of outline, how many lesions have each number of them."""
        present = set()
        for _, path in cases:
            case = load_case(path)
            self.synthetic |= case.synthetic
            present |= request.groups.keys() - case.absent
            for lesion in case.lesions:
                self.lesions += bool(lesion.values)
                for kind, groups in lesion.values.items():
                    self.readings.setdefault((lesion.kind, kind), Counter())[len(next(iter(groups.values())))] += 1
        self.keys = [key for key in request.groups if key in present]
        self.features = [column for key in self.keys for column in request.columns(key)]

    def rows(self) -> Iterator[dict[str, Any]]:
        for entry, name, lesion, _ in self._lesions():
            if lesion.values:
                cells = [entry.patient, name, lesion.kind, lesion.voxels, *self._matrix(lesion, OWN, 1)[0].tolist()]
                yield dict(zip((*LEADING_COLUMNS, *self.features), cells, strict=True))

    def problems(self) -> Iterator[dict[str, str]]:
        """Why each empty cell is empty, and why a lesion has no row."""
        for entry, name, lesion, absent in self._lesions():
            lacking = {key: ["The case lacks this sequence. Add it."] for key in absent if key in self.keys}
            for key, reasons in (lacking | lesion.problems).items():
                yield from (
                    {"patient": entry.patient, "lesion": name, "columns": key, "problem": why} for why in reasons
                )

    def icc(self, lesion_kind: str, kind: str, scratch_folder: Path) -> list[IccRow]:
        """Over the tumours or the nodes that have this kind of outline; nothing if they are too few."""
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
            for block, start in enumerate(starts):
                names = self.features[start : start + step]
                scratch.seek(block * block_bytes)
                ratings = np.frombuffer(scratch.read(block_bytes)).reshape(-1, readings, len(names))
                rows += (_against_drawn if kind == PERTURBED else icc_rows)(ratings.swapaxes(0, 1), names)
        return rows

    def _lesions(self) -> Iterator[tuple[Entry, str, LesionFeatures, list[str]]]:
        """With names made unique within a patient, since labels and readings are joined by them."""
        seen: Counter[tuple[str, str]] = Counter()
        for entry, path in self._cases:
            case = load_case(path)
            for lesion in case.lesions:
                seen[key := (folded(entry.patient), folded(lesion.name))] += 1
                yield entry, lesion.name if seen[key] == 1 else f"{lesion.name} ({seen[key]})", lesion, case.absent

    def _matrix(self, lesion: LesionFeatures, kind: str, readings: int) -> np.ndarray:
        groups = lesion.values[kind]
        return np.hstack(
            [
                groups[key][:readings]
                if key in groups
                else np.full((readings, len(self._request.groups[key].names)), np.nan)
                for key in self.keys
            ]
        )


def _against_drawn(ratings: np.ndarray, features: Sequence[str]) -> list[IccRow]:
    """Each feature's median ICC between the drawn outlines and one round of perturbed ones.

    Among the perturbed outlines alone, a feature that any perturbation moves the same way would seem stable.
    """
    rounds = np.array([icc(ratings[[0, index]]).value for index in range(1, len(ratings))])
    median = 1 + np.argsort(np.nan_to_num(rounds, nan=-np.inf), axis=0)[(len(rounds) - 1) // 2]
    return icc_rows(np.stack([ratings[0], ratings[median, :, np.arange(len(features))].T]), features)
