"""A cohort's stored cases as one table, and as the ICC of each of its columns. Only one case is in memory at a time."""

import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from RadReceptorLogic.agreement.icc import MINIMUM_CASES, IccRow, icc_rows, rows_against_drawn
from RadReceptorLogic.agreement.near_copies import STAND_INS, Likeness
from RadReceptorLogic.cohort.doubts import DOUBTS_COLUMN, doubts_cell, is_usable
from RadReceptorLogic.cohort.entry import Entry
from RadReceptorLogic.cohort.measuring import FOR_COPIES, OWN, READERS, CaseFeatures, LesionFeatures
from RadReceptorLogic.cohort.plan import BatchPlan
from RadReceptorLogic.cohort.store import load_case
from RadReceptorLogic.features.conditions import Conditions
from RadReceptorLogic.models.schema import Model
from RadReceptorLogic.tables.reading import folded

LEADING_COLUMNS = ("patient", "lesion", "kind", "voxels")
DATE_COLUMN = "date"
VALUES_AT_ONCE = 1_000_000


class CohortTable:
    """The rows, problems and ICCs of stored cases."""

    def __init__(self, cases: Sequence[tuple[Entry, Path]], plan: BatchPlan, accept_outlines: bool = False) -> None:
        self._cases, self._plan, self._accepted = cases, plan, accept_outlines
        self.in_doubt, self.unusable = 0, 0
        """So many lesions have a serious finding or phases out of order, and so many of those are not accepted."""
        self.likenesses: dict[str, list[Likeness]] = {}
        self._conditions: list[dict[str, Conditions]] = []
        self.synthetic, self.lesions = False, 0
        self.readings: dict[tuple[str, str], Counter[int]] = {}
        """For each kind of lesion and of outline, this counts how many lesions have each number of them."""
        present, dated = set(), False
        for _, path in cases:
            case = load_case(path)
            self.synthetic |= case.synthetic
            dated |= bool(case.date)
            present |= plan.groups.keys() - case.absent
            self._conditions.append({key: Conditions(**fields) for key, fields in case.conditions.items()})
            for lesion in case.lesions:
                if lesion.values:
                    self._count(lesion)
        self.keys = [key for key in plan.groups if key in present]
        self.features = [column for key in self.keys for column in plan.columns(key)]
        optional = [name for name, needed in ((DATE_COLUMN, dated), (DOUBTS_COLUMN, self.in_doubt)) if needed]
        self.columns = [*LEADING_COLUMNS, *optional, *self.features]
        self.conditions = {key: Conditions.usual_in([one[key] for one in self._conditions]) for key in self.keys}

    def rows(self) -> Iterator[dict[str, object]]:
        """Yield a row for each lesion that has values."""
        for entry, name, lesion, case in self._lesions():
            if lesion.values:
                cells = [
                    entry.patient,
                    name,
                    lesion.kind,
                    lesion.voxels,
                    case.date,
                    doubts_cell(lesion.doubts, self._accepted),
                ]
                cells += self._matrix(lesion, OWN, 1)[0].tolist()
                yield dict(zip((*LEADING_COLUMNS, DATE_COLUMN, DOUBTS_COLUMN, *self.features), cells, strict=True))

    def problems(self) -> Iterator[dict[str, str]]:
        """Say why each empty cell is empty, why a lesion has no row, and why a row is in doubt."""
        for entry, name, lesion, case in self._lesions():
            for doubt in lesion.doubts:
                yield {"patient": entry.patient, "lesion": name, "columns": DOUBTS_COLUMN, "problem": doubt["text"]}
            lacking = {key: ["The case lacks this sequence. Add it."] for key in case.absent if key in self.keys}
            for key, reasons in (lacking | lesion.problems).items():
                for reason in reasons:
                    yield {"patient": entry.patient, "lesion": name, "columns": key, "problem": reason}

    def departures(self, models: Sequence[Model]) -> Iterator[dict[str, str]]:
        """List the cases whose phase time or field of view is far from the other cases', or from a model's."""
        expected = [
            (key, self.conditions[key].bearing_on(group.source, group.names), "most of the cohort")
            for key, group in self._plan.groups.items()
            if key in self.keys
        ]
        for model in models:
            expected += [(key, one, f"the cases of the model {model.name}") for key, one in model.conditions.items()]
        for (entry, _), found in zip(self._cases, self._conditions, strict=True):
            for key, conditions, whose in expected:
                if departure := conditions.departure(found[key], whose):
                    yield {"patient": entry.patient, "lesion": "", "columns": key, "problem": departure[1]}

    def icc(self, lesion_kind: str, kind: str, scratch_folder: Path) -> list[IccRow]:
        """Compute the ICCs over the tumours or nodes that have this kind of outline, or none if they are too few."""
        among = READERS if kind == FOR_COPIES else kind
        counts = self.readings.get((lesion_kind, among), Counter())
        if counts.total() < MINIMUM_CASES or (lesion_kind, kind) not in self.readings:
            return []
        readings, width = 1 + STAND_INS if kind == FOR_COPIES else min(counts), len(self.features)
        step = max(VALUES_AT_ONCE // (readings * counts.total()), 1)
        starts = range(0, width, step)
        with tempfile.TemporaryFile(dir=scratch_folder) as scratch:
            # Turn lesion-by-lesion values into blocks of features on disk, since an ICC needs all lesions at once.
            block_bytes = counts.total() * readings * min(step, width) * 8
            lesions = (one for _, _, one, _ in self._lesions() if one.kind == lesion_kind and among in one.values)
            matrices = (self._matrix(one, kind, readings) for one in lesions if is_usable(one.doubts, self._accepted))
            for index, matrix in enumerate(matrices):
                for block, start in enumerate(starts):
                    part = matrix[:, start : start + step]
                    scratch.seek(block * block_bytes + index * part.nbytes)
                    scratch.write(part.tobytes())
            rows = []
            compare = icc_rows if kind == READERS else rows_against_drawn
            for block, start in enumerate(starts):
                names = self.features[start : start + step]
                scratch.seek(block * block_bytes)
                ratings = np.frombuffer(scratch.read(block_bytes)).reshape(-1, readings, len(names))
                rows += compare(ratings.swapaxes(0, 1), names)
        return rows

    def _count(self, lesion: LesionFeatures) -> None:
        """Count a lesion in. One in doubt has no part in any ICC, which an outline of far too much would flatter."""
        self.lesions += 1
        self.in_doubt += bool(lesion.doubts)
        usable = is_usable(lesion.doubts, self._accepted)
        self.unusable += not usable
        for kind, groups in lesion.values.items():
            counts = self.readings.setdefault((lesion.kind, kind), Counter())
            if usable:
                counts[len(next(iter(groups.values())))] += 1
        if usable and READERS in lesion.values:
            self.likenesses.setdefault(lesion.kind, []).append(Likeness(lesion.dice, FOR_COPIES in lesion.values))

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
        if kind == FOR_COPIES and kind not in lesion.values:  # An independent second reading needs no stand-in.
            return self._matrix(lesion, READERS, 2)[[0] + [1] * STAND_INS]
        groups = lesion.values[kind]
        return np.hstack(
            [
                groups[key][:readings]
                if key in groups
                else np.full((readings, len(self._plan.groups[key].names)), np.nan)
                for key in self.keys
            ]
        )
