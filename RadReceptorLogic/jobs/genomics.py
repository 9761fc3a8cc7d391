"""From miRNA counts, a feature table and labels to a radiogenomics report."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict, Unpack

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.files import PathLike
from RadReceptorLogic.outputs import writing
from RadReceptorLogic.progress import Progress, silent
from RadReceptorLogic.reports.study.document import add_document, require_room
from RadReceptorLogic.reports.study.papers.genomics import genomics_report
from RadReceptorLogic.tables.text import TableLike
from RadReceptorLogic.training.data.options import TableOptions, check_options
from RadReceptorLogic.training.data.study_table import read_study_table
from RadReceptorLogic.training.papers.expression import differential_expression, primary_tumours, read_counts
from RadReceptorLogic.training.papers.radiogenomics import analyse_receptor


class GenomicsSummary(TypedDict):
    findings: list[str]
    differential: list[str]
    """The miRNAs that differ between tumour and normal tissue."""
    notes: list[str]


def radiogenomics(
    table: TableLike,
    out: PathLike,
    id_column: str,
    targets: Sequence[str],
    tumour: TableLike,
    normal: TableLike,
    labels: TableLike | None = None,
    *,
    replace: bool = False,
    progress: Progress = silent,
    **options: Unpack[TableOptions],
) -> GenomicsSummary:
    """Write report.html, figures and tables into `out`.

    `tumour` and `normal` are read counts with a row a miRNA and a column a sample. The rest is as for `train`.
    """
    check_options(options, TableOptions)
    require_room(Path(out), "genomics", [], replace)
    progress(0, "Reading the tables")
    tables = [read_study_table(table, id_column, target, labels, options) for target in targets]
    all_tumours = read_counts(tumour, "the tumour counts")
    tumours, normals = primary_tumours(all_tumours), read_counts(normal, "the normal counts")
    notes = [f"{own.target}: {note}" for own in tables for note in own.notes]
    if n_dropped := all_tumours.shape[1] - tumours.shape[1]:
        notes.append(f"{n_dropped} TCGA samples are not primary tumours, and are left out.")
    progress(0.1, "Testing expression")
    expression = differential_expression(tumours, normals)
    if expression.tumour_levels.empty:
        raise InputError("No miRNA differs between tumour and normal tissue. Check that the two tables are right.")
    progress(0.7, "Writing the report")
    report = genomics_report(expression, [analyse_receptor(own, expression.tumour_levels) for own in tables], notes)
    with writing(replace, [table, labels, tumour, normal]) as outputs:
        add_document(outputs, report, Path(out), "genomics")
    return GenomicsSummary(findings=list(report.findings), differential=list(expression.tumour_levels), notes=notes)
