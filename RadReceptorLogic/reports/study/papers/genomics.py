"""The radiogenomics report."""

import itertools
from collections.abc import Sequence

import numpy as np

from RadReceptorLogic.reports.study import plots
from RadReceptorLogic.reports.study.document import Document, Figure, Section, Table
from RadReceptorLogic.training.papers.expression import LARGEST_FDR, SMALLEST_LOG2_FOLD_CHANGE, Expression
from RadReceptorLogic.training.papers.radiogenomics import ReceptorResults
from RadReceptorLogic.training.statistics.univariate import SIGNIFICANT

MIRNAS_A_HEAT_MAP = 20
HEADINGS = {
    "log2_fold_change": "log2 fold change",
    "log2_cpm": "log2 CPM",
    "fdr": "FDR",
    "differential": "Differential",
    "trend": "Trend",
    "holm_p": "Holm p",
}


def genomics_report(expression: Expression, receptors: Sequence[ReceptorResults], notes: Sequence[str]) -> Document:
    tests = expression.tests
    findings = [
        f"{tests['differential'].sum()} of {len(tests)} expressed miRNAs differ between "
        f"{len(expression.tumour_levels)} tumours and {expression.n_normal} normal samples.",
        *(
            f"{own.target.name}: in {len(own.labels)} patients, {(own.tests['p'] < SIGNIFICANT).sum()} of them differ "
            f"by status, {(own.tests['holm_p'] < SIGNIFICANT).sum()} after Holm's correction."
            for own in receptors
        ),
    ]
    method = (
        "edgeR's method, through edgePython: upper-quartile normalisation, empirical Bayes dispersions and "
        "likelihood-ratio tests, of miRNAs with over one count per million (CPM) in as many samples as the smaller "
        f"group has. Differential means |log2 fold change| > {SMALLEST_LOG2_FOLD_CHANGE:g} and FDR ≤ {LARGEST_FDR}."
    )
    rows = tests.rename(columns=HEADINGS).reset_index(names="miRNA").to_dict("records")
    first = Section("Tumour against normal", [method], tables=[Table("expression", "By p-value", rows, 15)])
    sections = [_receptor(number, results) for number, results in enumerate(receptors, 1)]
    return Document("Radiogenomics", findings, [first, *sections], notes=notes)


def _receptor(number: int, results: ReceptorResults) -> Section:
    target, tests, mirnas = results.target, results.tests.sort_values("p", kind="stable"), results.levels.columns
    classes = {target.negative: results.labels == 0, target.positive: results.labels == 1}
    panels = {
        mirna: {status: {"": results.levels[mirna].to_numpy()[members]} for status, members in classes.items()}
        for mirna in tests.index[:3]
    }
    violins = plots.violin_plot(panels, "log2 CPM")
    figures = [Figure(f"{number}-levels", "The miRNAs that differ most by status.", violins)]
    for kind, group in itertools.groupby(results.correlations, lambda own: own.normaliser):
        statuses = list(group)
        shown = np.argsort(np.min([own.p.min(axis=1) for own in statuses], axis=0), kind="stable")[:MIRNAS_A_HEAT_MAP]
        maps = {
            f"{own.status} (n = {own.patients})": (own.rho[shown], own.holm_p[shown] < SIGNIFICANT) for own in statuses
        }
        caption = (
            f"Features that differ by status after {kind} normalisation, against the {len(shown)} miRNAs that "
            "correlate most with them. A dot marks what stays significant after Holm's correction over all miRNAs."
        )
        heat_map = plots.heat_maps(maps, mirnas[shown].tolist(), statuses[0].features, "Spearman")
        figures.append(Figure(f"{number}-{kind}", caption, heat_map))
    correlations = []
    for own in results.correlations:
        key = {"Target": target.name, "Normaliser": own.normaliser, "Status": own.status}
        for (row, column), rho in np.ndenumerate(own.rho):
            cells = {"Spearman": rho, "p": own.p[row, column], "Holm p": own.holm_p[row, column]}
            correlations.append({**key, "miRNA": mirnas[row], "Feature": own.features[column], **cells})
    rows = tests.rename(columns=HEADINGS).reset_index(names="miRNA").to_dict("records")
    tables = [
        Table(f"{number}-rank-sum", f"Rank-sum tests, with the trend in {target.positive}", rows, 10),
        Table(f"{number}-correlations", "", correlations, 0),
    ]
    paragraphs = [] if correlations else ["No feature differs by status, so there is no heat map."]
    return Section(f"{target.positive} against {target.negative}", paragraphs, figures, tables)
