"""The files that a batch leaves for its user, and which of them a later run may update."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import get_args

from RadReceptorLogic.agreement.icc import lowest_rows
from RadReceptorLogic.agreement.near_copies import likeness_text, median_dice
from RadReceptorLogic.cohort.entry import Entry
from RadReceptorLogic.cohort.measuring import FOR_COPIES, OWN, PERTURBED, READERS
from RadReceptorLogic.cohort.plan import PLAIN_KEY, BatchPlan
from RadReceptorLogic.cohort.store import Store
from RadReceptorLogic.cohort.table import CohortTable
from RadReceptorLogic.cohort.table_sources import sources_path, write_sources
from RadReceptorLogic.errors import OutputExists
from RadReceptorLogic.imaging.case import LesionKind
from RadReceptorLogic.jobs.agreement import passing_text
from RadReceptorLogic.outputs import Outputs, require_free, spreadsheet_cell, writing
from RadReceptorLogic.reports.icc_plot import icc_plot

PROBLEM_COLUMNS = ("patient", "lesion", "columns", "problem")
SIDE_FILES = ("problems.csv", "icc.csv", "icc.png", "icc-node.csv", "icc-node.png")
"""Where the user has a file with one of these names, the batch writes its own beside it."""
OR_REPLACE = "or give --replace (replace=True). Finished cases are kept."


class BatchFiles:
    """Writes features.csv and its companions as one set."""

    def __init__(self, folder: Path, store: Store, replace: bool, inputs: Sequence[object]) -> None:
        self.features = folder / "features.csv"
        self._store, self._replace, self._inputs = store, replace, inputs
        self._side_files = [folder / name for name in SIDE_FILES]

    def check(self, entries: Sequence[Entry]) -> None:
        """Refuse, before anything is measured, a run whose results could not be written."""
        require_free([self.features, sources_path(self.features), *self._side_files], True, self._inputs)
        if self._store.wrote(self.features) and not self._replace:
            options = self._store.options_file
            if not options.exists() or options.read_bytes() != self._store.options.encode():
                raise OutputExists(f"The output folder holds a batch with other options. Choose another, {OR_REPLACE}")
            patients = {spreadsheet_cell(entry.patient) for entry in entries}
            if patients.isdisjoint(row["patient"] for row in _rows(self.features)):
                raise OutputExists(f"The output folder holds a batch of other patients. Choose another, {OR_REPLACE}")
        self._check_unedited()

    def write(
        self, table: CohortTable, plan: BatchPlan, problems: list[dict[str, str]]
    ) -> tuple[str | None, list[str]]:
        """Write the set. Return the ICC table's path, if there is one, and remarks for the user."""
        self._check_unedited()  # A file may have been edited while the cases were measured.
        problems_file, *icc_files = self._side_files
        with writing(self._replace, self._inputs, ledger=self._store.folder) as outputs:
            outputs.csv(self.features, table.rows(), table.columns)
            sources = {key: plan.groups[key].source for key in table.keys if key != PLAIN_KEY}
            conditions = {key: table.conditions[key] for key in sources if table.conditions[key]}
            write_sources(outputs, self.features, sources, table.synthetic, conditions)
            outputs.csv(self._place(problems_file), problems, PROBLEM_COLUMNS)
            remarks = self._write_iccs(outputs, table)
            outputs.text(self._store.options_file, self._store.options)
            if problems:
                remarks.append(f"Problems, listed in {self._place(problems_file).name}: {len(problems)}.")
            for path in self._side_files:
                if self._place(path) != path and _beside(path) in outputs:
                    remarks.append(f"Your own {path.name} stays; the batch's is {_beside(path).name}.")
                for earlier in filter(self._store.wrote, (path, _beside(path))):
                    outputs.remove(earlier)
            icc = str(icc_files[0]) if icc_files[0] in outputs else None
        return icc, remarks

    def _write_iccs(self, outputs: Outputs, table: CohortTable) -> list[str]:
        """Tumours and nodes get a table each, because the difference between them would flatter any ICC."""
        remarks = []
        kinds = [kind for kind in get_args(LesionKind) if (kind, OWN) in table.readings]
        for kind, name in zip(kinds, ("icc.csv", "icc-node.csv"), strict=False):
            compared = {
                outlines: table.icc(kind, outlines, self._store.folder) for outlines in (READERS, FOR_COPIES, PERTURBED)
            }
            if rows := lowest_rows(list(compared.values())):
                path, likenesses = self.features.with_name(name), table.likenesses.get(kind, [])
                if compared[READERS]:
                    rows = [row | {"dice": median_dice(likenesses), "making": "loaded from files"} for row in rows]
                outputs.csv(self._place(path), rows)
                outputs.data(self._place(path.with_suffix(".png")), icc_plot(rows))
                basis = " and ".join(outlines for outlines in compared if compared[outlines])
                remarks.append(f"For {kind}s, over {basis}, {passing_text(rows)}")
                if compared[READERS]:
                    remarks.append(likeness_text(likenesses))
                if self._place(path) != path:
                    remarks.append(f"Training takes {name}.")
        if not remarks and any(outlines != OWN for _, outlines in table.readings):
            remarks.append("Too few lesions have further outlines for an ICC.")
        return remarks

    def _is_users(self, path: Path) -> bool:
        return not self._replace and path.exists() and not self._store.wrote(path)

    def _place(self, path: Path) -> Path:
        return _beside(path) if self._is_users(path) else path

    def _check_unedited(self) -> None:
        for path in (self.features, sources_path(self.features), *map(self._place, self._side_files)):
            if self._is_users(path):
                raise OutputExists(
                    f"The output folder's {path.name} was edited or came from elsewhere. Rename it, {OR_REPLACE}"
                )


def _beside(path: Path) -> Path:
    return path.with_stem(f"{path.stem}-batch")


def _rows(path: Path) -> Iterator[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as stream:
        yield from csv.DictReader(stream)
