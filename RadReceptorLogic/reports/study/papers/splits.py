"""The section of the node paper's repeated splits."""

from typing import Any

import numpy as np

from RadReceptorLogic.reports.study import plots
from RadReceptorLogic.reports.study.document import Figure, Section, Table, metric_cells
from RadReceptorLogic.training.papers import splits

SUMMED_UP = ("AUC", "Sensitivity", "Specificity", "PPV", "NPV")


def splits_section(analysis: splits.SplitResults) -> Section:
    details, summary, aucs, sizes = [], [], dict[str, Any](), {}
    for (variant, model), fits in analysis.results.items():
        key: dict[str, Any] = {"Variant": variant, "Model": model}
        rows = [key | {"Split": number} | row for number, fit in enumerate(fits, 1) for row in _part_rows(fit)]
        details += rows
        for part in ("Training", "Validation"):
            values = {name: [row[name] for row in rows if row["Part"] == part] for name in SUMMED_UP}
            summary.append(key | {"Part": part} | {name: _range(values[name]) for name in SUMMED_UP})
            aucs.setdefault(variant, {}).setdefault(model, {})[part] = values["AUC"]
        if variant == splits.RADIOMICS:
            sizes[model] = {"Features": [len(fit.tested.features) for fit in fits]}

    frequencies, importance = analysis.frequencies(), analysis.clinical_importance()
    bars = plots.bar_plot(frequencies, "Share of splits", 1)
    figures = [
        Figure("split-aucs", "AUCs over the splits, with median and quartiles.", plots.violin_plot(aucs, "AUC", 0.5)),
        Figure("split-sizes", "How many features were selected.", plots.violin_plot({"": sizes}, "Features")),
        Figure("split-selection", "How often model 1a chose a feature.", bars),
    ]
    if importance:
        bars = plots.bar_plot(importance, "Gini importance")
        figures.append(Figure("gini", "The clinical forest, averaged over all its fits.", bars))
    chosen = [
        {"Model": model, "Feature": name, "Share of splits": share}
        for model in sizes
        for name, share in analysis.frequencies(model).items()
    ]
    paragraphs = [
        f"{'A stable model emerges' if analysis.stable else 'No stable model emerges'}. Over "
        f"{len(analysis.results[splits.RADIOMICS, '1a'])} splits of model 1a, nine in ten validation AUCs are "
        f"{analysis.lowest_usual_auc():.2f} or more, and the commonest feature is chosen in "
        f"{max(frequencies.values()):.0%}. Stable means above 0.50, and at least {splits.USUAL_FEATURE_SHARE:.0%}.",
        "Strategy 1 trains on 85% of the node-positive patients and validates on all others. Strategy 2 uses "
        "node-positive patients alone and trains on 10 of every 14. Models b undersample the training rows, and "
        "models a do not. Training figures come from the tuning folds, after selection, and so are too high.",
        *analysis.notes,
    ]
    tables = [
        Table("splits-summary", "Median (range) over the splits", summary, 100),
        Table("splits", "", details, 0),
        Table("split-selection", "", chosen, 0),
        Table("gini", "", [{"Variable": name, "Gini importance": value} for name, value in importance.items()], 0),
    ]
    return Section("Repeated splits", paragraphs, figures, tables)


def _part_rows(fit: splits.SplitFit) -> list[dict[str, Any]]:
    tested, size = fit.tested, len(fit.tested.features)
    return [
        {"Part": "Training", "AUC": tested.training_auc, **metric_cells(fit.training_metrics), "Features": size},
        {"Part": "Validation", "AUC": tested.auc, **metric_cells(tested.metrics), "Features": size},
    ]


def _range(values: list[float | None]) -> str | None:
    known = [value for value in values if value is not None]
    return f"{np.median(known):.2f} ({min(known):.2f}–{max(known):.2f})" if known else None
