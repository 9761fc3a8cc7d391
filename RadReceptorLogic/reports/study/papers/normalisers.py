"""The sections of the receptor paper's comparison of normalisers."""

import numpy as np
import pandas as pd

from RadReceptorLogic.reports.study import plots
from RadReceptorLogic.reports.study.document import Figure, Section, Table
from RadReceptorLogic.reports.study.drawing import shortened
from RadReceptorLogic.reports.study.methods import candidate_text, tested_cells
from RadReceptorLogic.training.papers.normalisers import AGREEING_RHO, NormaliserResults
from RadReceptorLogic.training.statistics.univariate import SIGNIFICANT
from RadReceptorLogic.training.study import Study

MOST_HEAT_MAP_ROWS = 40


def normaliser_sections(analysis: NormaliserResults, study: Study) -> list[Section]:
    target, labels = study.model.target, analysis.raw.labels
    smaller = (target.negative, target.positive)[int(np.argmin(np.bincount(labels)))]
    return [_normalisers(analysis), _rank_sums(analysis, smaller), _test_set(analysis, study.validation.auc)]


def _normalisers(analysis: NormaliserResults) -> Section:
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
    details = []
    for kind, own in normalised.items():
        columns = {"Normaliser": kind, "Feature": raw.columns, "Spearman": own.rho, "Spearman p": own.rho_p}
        columns |= dict(zip(("Bias", "Lower limit", "Upper limit"), own.agreement, strict=True))
        columns |= {"Shapiro-Wilk p": own.shapiro_p, "Rank-sum p": own.p, "Holm p": own.holm_p, "Trend": own.trends}
        details += pd.DataFrame(columns).to_dict("records")
    rho = np.array([own.rho for own in normalised.values()]).T
    shown = np.sort(np.argsort(rho.min(axis=1), kind="stable")[:MOST_HEAT_MAP_ROWS])
    disagrees = ~np.array([own.agrees for own in normalised.values()]).T
    names = raw.columns[shown].tolist()
    heat_map = plots.heat_maps({"": (rho[shown], disagrees[shown])}, names, list(normalised), "Spearman")
    caption = "Correlation with the raw values. A dot marks a feature that does not agree."
    figures, panels = [Figure("normalisers", caption, heat_map)], {}
    for kind, own in normalised.items():
        if not own.agrees.all():
            worst = own.rho.argmin()
            lines = [line[worst] for line in own.agreement]
            panels[f"{kind}: {shortened(raw.columns[worst], 28)}"] = raw.matrix[:, worst], own.matrix[:, worst], lines
    if panels:
        caption = "Bland-Altman plots of the feature that each normaliser changes most, with bias and 95% limits."
        figures.append(Figure("bland-altman", caption, plots.bland_altman_plot(panels)))
    text = (
        f"On the whole cohort, to describe it. Of {len(raw.columns)} features, one agrees with its raw values if "
        f"Spearman's correlation is over {AGREEING_RHO} with p < {SIGNIFICANT}."
    )
    tables = [Table("normalisers", "Features by normaliser", summary), Table("normalised-features", "", details, 0)]
    return Section("Normalisers", [text], figures, tables)


def _rank_sums(analysis: NormaliserResults, smaller_class: str) -> Section:
    lowest = np.min([own.p for own in analysis.normalised.values()], axis=0)
    rows = []
    for at in np.argsort(lowest, kind="stable")[: (lowest < SIGNIFICANT).sum()]:
        row = {"Feature": analysis.raw.columns[at]}
        for kind, own in analysis.normalised.items():
            star = "*" if own.holm_p[at] < SIGNIFICANT else ""
            row[kind] = f"{own.p[at]:.3f}\N{NO-BREAK SPACE}{own.trends[at]}{star}"
        rows.append(row)
    text = (
        f"Arrows give the median's trend in {smaller_class}, the smaller class, doubled where p < {SIGNIFICANT}. "
        "A star marks what stays significant after Holm's correction."
    )
    none = "No feature differs between the classes under any normaliser."
    return Section("Rank-sum tests", [text if rows else none], tables=[Table("rank-sum", "p-values", rows)])


def _test_set(analysis: NormaliserResults, validated_auc: float) -> Section:
    rows, features = [], []
    for each in analysis.tested:
        row = {"Normaliser": each.candidate.normaliser, **tested_cells(each, analysis.test)}
        rows.append(row | {"Features": len(each.features)})
        model = {heading: row[heading] for heading in ("Normaliser", "Classifier")}
        features += [model | {"Feature": name} for name in each.features]
    best, chosen = analysis.best_on_test, analysis.chosen
    paragraphs = [
        f"{len(set(analysis.test.patients))} patients were held out once. The best candidate in training, "
        f"{candidate_text(chosen.candidate)}, reaches an AUC of {chosen.auc:.2f} on them.",
        f"Picking the best of these {len(rows)} models on the test set, as the paper does, gives {best.auc:.2f}, "
        f"for {candidate_text(best.candidate)}. That choice has seen the test set, so its figure is too high. "
        f"Report the validated AUC, {validated_auc:.2f}.",
    ]
    results = Table("test-set", "The best candidate in training, for each normaliser and classifier", rows)
    return Section("One test set", paragraphs, tables=[results, Table("test-set-features", "", features, 0)])
