"""The section of the node paper's repeated splits."""

from typing import Any

import numpy as np

from RadReceptorLogic.reports.study import plots
from RadReceptorLogic.reports.study.document import Figure, Section, Table, metric_cells
from RadReceptorLogic.training.papers import splits


def splits_section(analysis: splits.SplitStudy) -> Section:
    details: list[dict[str, Any]] = [
        {
            "Variant": variant,
            "Model": model,
            "Split": index,
            "Part": part,
            "AUC": area,
            **metric_cells(metrics),
            "Features": len(each.tested.features),
        }
        for (variant, model), results in analysis.results.items()
        for index, each in enumerate(results, 1)
        for part, area, metrics in (
            ("Training", each.tested.training_auc, each.training_metrics),
            ("Validation", each.tested.auc, each.tested.metrics),
        )
    ]
    grouped: dict[tuple[str, str, str], list[dict[str, Any]]] = {}
    for row in details:
        grouped.setdefault((row["Variant"], row["Model"], row["Part"]), []).append(row)
    summary, aucs, sizes = [], dict[str, Any](), dict[str, Any]()
    for (variant, model, part), rows in grouped.items():
        ranges = {
            name: _range([row[name] for row in rows]) for name in ("AUC", "Sensitivity", "Specificity", "PPV", "NPV")
        }
        summary.append({"Variant": variant, "Model": model, "Part": part, **ranges})
        aucs.setdefault(variant, {}).setdefault(model, {})[part] = [row["AUC"] for row in rows]
        if variant == splits.RADIOMICS:
            sizes[model] = {"Features": [row["Features"] for row in rows]}

    frequencies = analysis.frequencies()
    figures = [
        Figure(
            "split-aucs",
            "AUCs over the splits, with median and quartiles.",
            plots.violin_plot(aucs, "AUC", chance=True),
        ),
        Figure(
            "split-sizes", "How many features were selected.", plots.violin_plot({"": sizes}, "Features", chance=False)
        ),
        Figure(
            "split-selection", "How often model 1a chose a feature.", plots.bar_plot(frequencies, "Share of splits", 1)
        ),
    ]
    chosen = [
        {"Model": model, "Feature": name, "Share of splits": share}
        for model in sizes
        for name, share in analysis.frequencies(model).items()
    ]
    if importance := analysis.clinical_importance():
        figures.append(
            Figure(
                "gini",
                "The clinical forest, averaged over all its fits.",
                plots.bar_plot(importance, "Gini importance"),
            )
        )
    return Section(
        "Repeated splits",
        [
            f"{'A stable model emerges' if analysis.stable else 'No stable model emerges'}. Over "
            f"{len(analysis.results[splits.RADIOMICS, '1a'])} splits of model 1a, nine in ten validation AUCs are "
            f"{analysis.lowest_usual_auc():.2f} or more, and the commonest feature is chosen in "
            f"{max(frequencies.values()):.0%}. Stable means above 0.50, and at least {splits.USUAL_FEATURE_SHARE:.0%}.",
            "Strategy 1 trains on 85% of the node-positive patients and validates on all others. Strategy 2 uses "
            "node-positive patients alone and trains on 10 of every 14. Models b undersample the training rows, and "
            "models a do not. Training figures come from the tuning folds, after selection, and so are too high.",
            *analysis.notes,
        ],
        figures,
        [
            Table("splits-summary", "Median (range) over the splits", summary, 100),
            Table("splits", "", details, 0),
            Table("split-selection", "", chosen, 0),
            Table("gini", "", [{"Variable": name, "Gini importance": value} for name, value in importance.items()], 0),
        ],
    )


def _range(values: list[float | None]) -> str | None:
    known = [value for value in values if value is not None]
    return f"{np.median(known):.2f} ({min(known):.2f}–{max(known):.2f})" if known else None
