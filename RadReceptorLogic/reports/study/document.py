"""A report as plain parts, written as one HTML file with each figure also as SVG and each table as CSV."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from RadReceptorLogic.files import write_csv, write_text
from RadReceptorLogic.reports.html import render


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


def write_document(document: Document, folder: Path, prefix: str) -> None:
    """Write report.html, figures/ and tables/. Files named by `prefix` that an earlier run left there are removed."""
    page, written = render("study.html", document=document), set()
    for section in document.sections:
        for figure in section.figures:
            written.add(path := folder / "figures" / f"{prefix}-{figure.name}.svg")
            write_text(path, figure.svg)
        for table in (table for table in section.tables if table.rows):
            written.add(path := folder / "tables" / f"{prefix}-{table.name}.csv")
            write_csv(path, table.rows)
    write_text(folder / "report.html", page)
    for stale in {*folder.glob(f"figures/{prefix}-*.svg"), *folder.glob(f"tables/{prefix}-*.csv")} - written:
        stale.unlink()


def with_interval(value: float, low: float, high: float) -> str:
    return f"{value:.2f} ({low:.2f} to {high:.2f})"


def p_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}" if p < 0.1 else f"p = {p:.2f}"


def metric_cells(metrics: Mapping[str, float | None]) -> dict[str, float | None]:
    """The figures of `statistics.call_metrics` under their headings."""
    return {name.upper() if len(name) == 3 else name.title(): value for name, value in metrics.items()}
