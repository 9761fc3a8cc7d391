"""The sections of the three papers' analyses."""

from typing import Any

import numpy as np

from RadReceptorLogic.reports.study import performance_plots, plots
from RadReceptorLogic.reports.study.document import Figure, Section, Table, metric_cells, with_interval
from RadReceptorLogic.reports.study.drawing import shortened
from RadReceptorLogic.reports.study.methods import CLASSIFIER_NAMES, candidate_text
from RadReceptorLogic.study import statistics
from RadReceptorLogic.study.analyses import signatures, splits
from RadReceptorLogic.study.analyses.holdout import Tested
from RadReceptorLogic.study.analyses.normalisers import AGREEING_RHO, NormaliserStudy
from RadReceptorLogic.study.dataset import Dataset
from RadReceptorLogic.study.study import Study
from RadReceptorLogic.study.univariate import SIGNIFICANT

MOST_HEAT_MAP_ROWS = 40


def analysis_sections(study: Study) -> list[Section]:
    match study.analysis:
        case NormaliserStudy() as analysis:
            target, labels = study.model.target, analysis.raw.labels
            smaller = (target.negative, target.positive)[int(np.argmin(np.bincount(labels)))]
            return [_normalisers(analysis), _rank_sums(analysis, smaller), _test_set(analysis, study.validation.auc)]
        case signatures.SignatureStudy() as analysis:
            return [_signatures(analysis)]
        case splits.SplitStudy() as analysis:
            return [_splits(analysis)]
    return []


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
            **_tested_cells(each, analysis.test),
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


def _signatures(analysis: signatures.SignatureStudy) -> Section:
    test, tested = analysis.test, analysis.tested
    rows = [
        {"Signature": name, **_tested_cells(each, test), "Features": len(each.features)}
        for (name, _), each in tested.items()
    ]
    kinds = list(dict.fromkeys(kind for _, kind in tested))
    curves = {kind: {name: each.scores for (name, own), each in tested.items() if own == kind} for kind in kinds}
    figures = [
        Figure(f"roc-{kind}", f"Test set, {CLASSIFIER_NAMES[kind]}.", performance_plots.roc_plot(test, curves[kind]))
        for kind in kinds
    ]
    main = (signatures.COMBINED, signatures.ALL_SEQUENCES, signatures.CLINICAL)
    three = {name: curves[kinds[0]][name] for name in main if name in curves[kinds[0]]}
    where = f"on the test set, {CLASSIFIER_NAMES[kinds[0]]}."
    figures += [
        Figure("test-calibration", f"Calibration {where}", performance_plots.calibration_plot(test.labels, three)),
        Figure("test-decision-curve", f"Decision curves {where}", performance_plots.decision_plot(test.labels, three)),
    ]
    pairs: dict[str, dict[str, Any]] = {}
    for row in analysis.comparisons():
        pair, name = f"{row['first']} − {row['second']}", CLASSIFIER_NAMES[row["classifier"]]
        pairs.setdefault(pair, {"Signatures": pair}).update({f"{name} z": row["z"], f"{name} p": row["p"]})
    chosen = [
        {"Signature": name, "Feature": feature}
        for name, kind in tested
        if kind == kinds[0]
        for feature in tested[name, kind].features
    ]
    return Section(
        "Signatures",
        [
            f"{len(set(test.patients))} patients were held out once; selection and tuning used the others. With "
            "logistic regression, the combined signature is a nomogram. The best of these rows is too high as an "
            "estimate: report the validated AUC.",
            *(f"{name} is left out: none of its features is usable." for name in analysis.skipped),
        ],
        figures,
        [
            Table("signatures", "Each signature and classifier", rows),
            Table("delong", "DeLong's tests on the test set, uncorrected", list(pairs.values())),
            Table("signature-features", "", chosen, 0),
        ],
    )


def _tested_cells(tested: Tested, test: Dataset) -> dict[str, Any]:
    area = statistics.delong(test.labels, tested.scores, test.patients)
    return {
        "Classifier": CLASSIFIER_NAMES[tested.candidate.setting["kind"]],
        "Tuning AUC": tested.training_auc,
        "Test AUC": with_interval(*area[:3]).replace(" ", "\N{NO-BREAK SPACE}"),
        **metric_cells({name: tested.metrics[name] for name in ("sensitivity", "specificity", "accuracy")}),
    }


def _splits(analysis: splits.SplitStudy) -> Section:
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
