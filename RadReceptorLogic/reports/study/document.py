"""A report as plain parts, written as one HTML file with each figure also as SVG and each table as CSV."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.outputs import Outputs, require_free
from RadReceptorLogic.reports.html import render

PART_NAMES = {
    "study": "roc(-(logistic|forest|svm|naive-bayes|mlp))?|(test-)?(calibration|decision-curve)|performance|model"
    "|held-out-scores|selection|candidates|baseline|left-out|features|rqs|tripod|nomogram|rad-score|normalisers"
    "|bland-altman|normalised-features|rank-sum|test-set(-features)?|signatures|delong|signature-features"
    "|split-(aucs|sizes|selection)|splits(-summary)?|gini",
    "genomics": r"expression|\d+-(levels|upper-quartile|whitening|rank-sum|correlations)",
}
"""The names that each kind of report has ever given a figure or a table. Any other file is the user's."""


@dataclass(frozen=True)
class Figure:
    name: str
    caption: str
    svg: str


@dataclass(frozen=True)
class Table:
    name: str
    caption: str
    rows: Sequence[Mapping[str, Any]]
    shown: int = 40
    """How many rows the page shows. The CSV file has all."""

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for row in self.rows for column in row))

    @property
    def numeric_columns(self) -> set[str]:
        cells = (cell for row in self.rows[: self.shown] for cell in row.items())
        return {column for column, value in cells if isinstance(value, int | float) and not isinstance(value, bool)}


@dataclass(frozen=True)
class Section:
    title: str
    paragraphs: Sequence[str] = ()
    figures: Sequence[Figure] = ()
    tables: Sequence[Table] = ()
    steps: Sequence[str] = ()


@dataclass(frozen=True)
class Document:
    title: str
    findings: Sequence[str]
    sections: Sequence[Section]
    warning: str = ""
    notes: Sequence[str] = ()


def require_room(folder: Path, kind: str, other_files: Sequence[str], replace: bool) -> None:
    """Refuse, before the long work, a folder that cannot take a report of this kind and the other files."""
    existing = next(parent for parent in (folder, *folder.absolute().parents) if parent.exists())
    if not os.access(existing, os.W_OK):
        raise InputError("The output folder cannot be written to. Choose another, or check its rights.")
    require_free([*(folder / name for name in ("report.html", *other_files)), *part_files(folder, kind)], replace)


def add_document(outputs: Outputs, document: Document, folder: Path, kind: str) -> None:
    """Add report.html, figures/ and tables/ to the outputs, in place of an earlier report of this kind."""
    outputs.text(folder / "report.html", render("study.html", document=document))
    for section in document.sections:
        for figure in section.figures:
            outputs.text(folder / "figures" / f"{kind}-{figure.name}.svg", figure.svg)
        for table in section.tables:
            if table.rows:
                outputs.csv(folder / "tables" / f"{kind}-{table.name}.csv", table.rows)
    for earlier in part_files(folder, kind):
        outputs.remove(earlier)


def part_files(folder: Path, kind: str) -> list[Path]:
    """The figures and tables of a report of this kind that are in the folder."""
    files = [*folder.glob("figures/*.svg"), *folder.glob("tables/*.csv")]
    return [path for path in files if re.fullmatch(f"{kind}-({PART_NAMES[kind]})", path.stem)]


def with_interval(value: float, low: float, high: float) -> str:
    return f"{value:.2f} ({low:.2f} to {high:.2f})"


def metric_cells(metrics: Mapping[str, float | None]) -> dict[str, float | None]:
    """The figures of `statistics.call_metrics` under their headings."""
    return {name.upper() if len(name) == 3 else name.title(): value for name, value in metrics.items()}
