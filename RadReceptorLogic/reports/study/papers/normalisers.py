"""The sections of the receptor paper's comparison of normalisers."""

import numpy as np

from RadReceptorLogic.reports.study import plots
from RadReceptorLogic.reports.study.document import Figure, Section, Table
from RadReceptorLogic.reports.study.drawing import shortened
from RadReceptorLogic.reports.study.methods import candidate_text
from RadReceptorLogic.reports.study.papers.holdout import tested_cells
from RadReceptorLogic.training.papers.normalisers import AGREEING_RHO, NormaliserStudy
from RadReceptorLogic.training.statistics.univariate import SIGNIFICANT
from RadReceptorLogic.training.study import Study

MOST_HEAT_MAP_ROWS = 40


def normaliser_sections(analysis: NormaliserStudy, study: Study) -> list[Section]:
    target, labels = study.model.target, analysis.raw.labels
    smaller = (target.negative, target.positive)[int(np.argmin(np.bincount(labels)))]
    return [_normalisers(analysis), _rank_sums(analysis, smaller), _test_set(analysis, study.validation.auc)]


def _normalisers(analysis: NormaliserStudy) -> Section:
    raw, normalised = analysis.raw, analysis.normalised
    summary = [
        {
            "Normaliser": kind,
            "Features that agree": int(own.agrees.sum()),
            "Lowest Spearman": own.rho.min(),
            "Not normal (Shapiro-Wilk)": int((own.shapiro_p < SIGNIFICANT).sum()),
            "Differ between classes": int((own.p < SIGNIFICANT).sum()),
            "After Holm": int((own.holm_p < SIGNIFICANT).sum()),
        }
        for kind, own in normalised.items()
    ]
    headings = (
        "Spearman",
        "Spearman p",
        "Bias",
        "Lower limit",
        "Upper limit",
        "Shapiro-Wilk p",
        "Rank-sum p",
        "Holm p",
        "Trend",
    )
    details = [
        {"Normaliser": kind, "Feature": name, **dict(zip(headings, cells, strict=True))}
        for kind, own in normalised.items()
        for name, *cells in zip(
            raw.columns, own.rho, own.rho_p, *own.agreement, own.shapiro_p, own.p, own.holm_p, own.trends, strict=True
        )
    ]
    rho = np.array([own.rho for own in normalised.values()]).T
    shown = np.sort(np.argsort(rho.min(axis=1), kind="stable")[:MOST_HEAT_MAP_ROWS])
    disagrees = ~np.array([own.agrees for own in normalised.values()]).T
    heat_map = plots.heat_maps(
        {"": (rho[shown], disagrees[shown])}, raw.columns[shown].tolist(), list(normalised), "Spearman"
    )
    figures = [
        Figure("normalisers", "Correlation with the raw values. A dot marks a feature that does not agree.", heat_map)
    ]
    worst = {kind: int(own.rho.argmin()) for kind, own in normalised.items() if not own.agrees.all()}
    if worst:
        panels = {
            f"{kind}: {shortened(raw.columns[at], 28)}": (
                raw.matrix[:, at],
                normalised[kind].matrix[:, at],
                [line[at] for line in normalised[kind].agreement],
            )
            for kind, at in worst.items()
        }
        caption = "Bland-Altman plots of the feature that each normaliser changes most, with bias and 95% limits."
        figures.append(Figure("bland-altman", caption, plots.bland_altman_plot(panels)))
    return Section(
        "Normalisers",
        [
            f"On the whole cohort, to describe it. Of {len(raw.columns)} features, one agrees with its raw values if "
            f"Spearman's correlation is over {AGREEING_RHO} with p < {SIGNIFICANT}."
        ],
        figures,
        [Table("normalisers", "Features by normaliser", summary), Table("normalised-features", "", details, 0)],
    )


def _rank_sums(analysis: NormaliserStudy, smaller_class: str) -> Section:
    lowest = np.min([own.p for own in analysis.normalised.values()], axis=0)
    rows = [
        {"Feature": analysis.raw.columns[at]}
        | {
            kind: f"{own.p[at]:.3f}\N{NO-BREAK SPACE}{own.trends[at]}{'*' * int(own.holm_p[at] < SIGNIFICANT)}"
            for kind, own in analysis.normalised.items()
        }
        for at in np.argsort(lowest, kind="stable")[: (lowest < SIGNIFICANT).sum()]
    ]
    text = (
        f"Arrows give the median's trend in {smaller_class}, the smaller class, doubled where p < {SIGNIFICANT}. "
        "A star marks what stays significant after Holm's correction."
    )
    none = "No feature differs between the classes under any normaliser."
    return Section("Rank-sum tests", [text if rows else none], tables=[Table("rank-sum", "p-values", rows)])


def _test_set(analysis: NormaliserStudy, validated_auc: float) -> Section:
    rows = [
        {
            "Normaliser": each.candidate.normaliser,
            **tested_cells(each, analysis.test),
            "Features": len(each.features),
        }
        for each in analysis.tested
    ]
    features = [
        {"Normaliser": row["Normaliser"], "Classifier": row["Classifier"], "Feature": name}
        for row, each in zip(rows, analysis.tested, strict=True)
        for name in each.features
    ]
    best, chosen = analysis.best_on_test, analysis.chosen
    return Section(
        "One test set",
        [
            f"{len(set(analysis.test.patients))} patients were held out once. The best candidate in training, "
            f"{candidate_text(chosen.candidate)}, reaches an AUC of {chosen.auc:.2f} on them.",
            f"Picking the best of these {len(rows)} models on the test set, as the paper does, gives {best.auc:.2f}, "
            f"for {candidate_text(best.candidate)}. That choice has seen the test set, so its figure is too high. "
            f"Report the validated AUC, {validated_auc:.2f}.",
        ],
        tables=[
            Table("test-set", "The best candidate in training, for each normaliser and classifier", rows),
            Table("test-set-features", "", features, 0),
        ],
    )
