"""The report of a training run."""

from typing import Any

import numpy as np
import pandas as pd

from RadReceptorLogic.models.classifiers import Logistic
from RadReceptorLogic.reports.study import performance_plots, plots
from RadReceptorLogic.reports.study.checklists import checklist_section
from RadReceptorLogic.reports.study.document import (
    Document,
    Figure,
    Section,
    Table,
    metric_cells,
    p_text,
    with_interval,
)
from RadReceptorLogic.reports.study.methods import candidate_text, method_steps
from RadReceptorLogic.reports.study.nomogram import nomogram_section
from RadReceptorLogic.reports.study.papers import analysis_sections
from RadReceptorLogic.training import statistics
from RadReceptorLogic.training.cross_validation import selection_frequencies, selection_stability
from RadReceptorLogic.training.fitting.preprocessing import fit_cleaning
from RadReceptorLogic.training.papers.normalisers import NormaliserStudy
from RadReceptorLogic.training.statistics import univariate
from RadReceptorLogic.training.study import Study

WITH_VOLUME = "Spearman with volume"


def study_report(study: Study) -> Document:
    features = _feature_rows(study)
    sections = [
        _performance(study),
        _model(study, features),
        *([nomogram_section(study)] if study.model.nomogram else []),
        *analysis_sections(study),
        _cohort(study),
        Section(
            "Single features",
            ["On the whole cohort, to describe it. An AUC below 0.5 means lower values in the positive class."],
            tables=[Table("features", "Each feature alone, by rank-sum p-value", list(features.values()), 15)],
        ),
        _methods(study),
        checklist_section(study),
    ]
    warning = "Synthetic: this model is fitted on generated phantoms, and says nothing about patients."
    title = f"{study.model.target.positive} against {study.model.target.negative}"
    return Document(title, findings(study), sections, warning if study.model.synthetic else "", study.notes())


def findings(study: Study) -> list[str]:
    record = study.validation
    line = f"Validated AUC {with_interval(record.auc, *record.auc_interval)} on {record.patients} patients"
    if versus := study.against_volume():
        line += f"; volume alone {record.volume_auc:.2f} (DeLong {p_text(versus.p)})"
    return [f"{line}.", study.conclusion()]


def _performance(study: Study) -> Section:
    data, scores = study.table.data, study.held_out.scores
    curves = {"Model": scores} | ({} if study.volume_scores is None else {"Volume": study.volume_scores})
    rows = [_performance_row(study, name, own) for name, own in curves.items()]
    rows[0] |= metric_cells(statistics.call_metrics(data.labels, study.held_out.calls))
    benefits = {name: performance_plots.net_benefits(data.labels, own) for name, own in curves.items()}
    benefit_rows = [
        {"Threshold": round(threshold, 2), "All": benefits["Model"]["all"][index]}
        | {name: own["model"][index] for name, own in benefits.items()}
        for index, threshold in enumerate(performance_plots.THRESHOLDS)
    ]
    score_rows = [
        {"Table row": int(row), "Label": int(label)} | {f"Repeat {n}": score for n, score in enumerate(own, 1)}
        for row, label, own in zip(study.table.ids.index, data.labels, scores.T.tolist(), strict=True)
    ]
    return Section(
        "Performance",
        ["Every figure here comes from patients that no fitted step saw. Intervals are 95%."],
        [
            Figure("roc", "ROC curves, with a bootstrap band.", performance_plots.roc_plot(data, curves, band=True)),
            Figure(
                "calibration",
                "Calibration, with Wilson intervals.",
                performance_plots.calibration_plot(data.labels, {"Model": scores}),
            ),
            Figure("decision-curve", "Decision curves.", performance_plots.decision_plot(data.labels, curves)),
        ],
        [
            Table("performance", "Nested cross-validation", rows),
            Table("decision-curve", "Net benefit", benefit_rows, 0),
            Table("held-out-scores", "Held-out scores", score_rows, 0),
        ],
    )


def _performance_row(study: Study, name: str, scores: np.ndarray) -> dict[str, Any]:
    data = study.table.data
    labels = np.tile(data.labels, len(scores))
    line = statistics.calibration_line(labels, scores.ravel())
    return {
        "Predictor": name,
        "AUC": with_interval(*statistics.delong(data.labels, scores, data.patients)[:3]),
        "Calibration slope": line.slope if line else None,
        "Brier score": float(np.mean((scores.ravel() - labels) ** 2)),
    }


def _model(study: Study, features: dict[str, dict[str, Any]]) -> Section:
    fit, model, selections = study.fit, study.model, study.held_out.features
    frequencies = selection_frequencies(selections)
    stability = selection_stability(selections, len(features))
    rows: list[dict[str, Any]] = []
    for index, name in enumerate(fit.features):
        rows.append(
            {
                "Feature": name,
                "Scale": "log" if model.takes_logs and model.inputs[model.classifier_inputs[index]].log else "raw",
            }
        )
        if isinstance(model.classifier, Logistic):
            rows[-1]["Coefficient"] = model.classifier.coefficients[index]
        if fit.importance is not None:
            rows[-1]["Gini importance"] = fit.importance[index]
        rows[-1] |= {"Share of folds": frequencies.get(name, 0.0), WITH_VOLUME: features[name].get(WITH_VOLUME)}
    chosen: dict[str, list[int]] = {}
    for candidate, names in zip(study.held_out.candidates, selections, strict=True):
        chosen.setdefault(candidate_text(candidate), []).append(len(names))
    candidates = [
        {"Candidate": text, "Folds": len(sizes), "Fewest features": min(sizes), "Most features": max(sizes)}
        for text, sizes in sorted(chosen.items(), key=lambda item: -len(item[1]))
    ]
    paragraphs = [
        f"The stored model is the procedure fitted on all patients: {candidate_text(fit.candidate)}, on "
        f"{len(rows)} feature{'s' * (len(rows) > 1)}, with a threshold of {model.threshold:.2f}."
    ]
    if stability is not None:
        paragraphs.append(
            f"Selection stability is {stability:.2f} (Nogueira's index: 1 if every fold chooses the same features, "
            "0 if they choose at random)."
        )
    return Section(
        "Model",
        paragraphs,
        [Figure("selection", "How often the folds chose a feature.", plots.bar_plot(frequencies, "Share of folds", 1))],
        [
            Table("model", "The stored model's features", rows),
            Table(
                "selection", "", [{"Feature": name, "Share of folds": share} for name, share in frequencies.items()], 0
            ),
            Table("candidates", "What the folds chose", candidates),
        ],
    )


def _cohort(study: Study) -> Section:
    table, data, record, target = study.table, study.table.data, study.validation, study.model.target
    variables = table.variables if data.sites is None else table.variables.assign(Site=data.row_sites)
    baseline = univariate.baseline_table(variables, data.labels, not isinstance(study.analysis, NormaliserStudy))
    if table.volume is not None:
        baseline += univariate.baseline_table(pd.DataFrame({"Volume": table.volume}), data.labels, parametric=False)
    classes = {"Negative": target.negative, "Positive": target.positive}
    origin = f", from {', '.join(table.sources)}" if table.sources else ""
    return Section(
        "Cohort",
        [
            f"{record.patients} patients with {record.cases} {table.kind}s: {record.positives} {target.positive} "
            f"({record.base_rate:.0%}) and {record.cases - record.positives} {target.negative}. There are "
            f"{(~data.clinical).sum():,} features{origin}, and {table.variables.shape[1] or 'no'} clinical variables; "
            f"{np.isnan(data.matrix).mean():.1%} of their cells are missing. Population: {study.model.population.text}."
        ],
        tables=[
            Table(
                "baseline",
                "Baseline characteristics",
                [{classes.get(key, key): cell for key, cell in row.items()} for row in baseline],
                80,
            ),
            Table(
                "left-out",
                "Columns that are not features",
                [{"Column": name, "Reason": why} for name, why in table.left_out.items()],
                15,
            ),
        ],
    )


def _methods(study: Study) -> Section:
    recipe, splits = study.recipe, study.held_out.splits
    return Section(
        "Methods",
        [
            f"Recipe: {recipe.title}. {recipe.credit} Seed: {study.seed}.",
            f"The patients were split into {len(splits[0])} stratified folds"
            f"{f', {len(splits)} times over' if len(splits) > 1 else ''}, with all rows of a patient together. The AUC "
            "is that of the pooled held-out scores, averaged over repeats. Its interval and tests are DeLong's, in "
            "Obuchowski's form where a patient has several rows. The baseline is a logistic regression on log volume, "
            "in the same folds. These steps ran on each fold's training patients alone:",
        ],
        steps=method_steps(study),
    )


def _feature_rows(study: Study) -> dict[str, dict[str, Any]]:
    table = study.table
    clean = fit_cleaning(study.recipe.changed(minimum_icc=None, clinical="mix"), table.data).apply(table.data)
    p = univariate.rank_sum_p(clean.matrix, clean.labels)
    columns = {
        "AUC": np.array([statistics.auc(clean.labels, values) for values in clean.matrix.T]),
        "p": p,
        "Holm p": univariate.holm(p),
    }
    if table.volume is not None and (known := ~np.isnan(table.volume)).sum() > 2:
        columns[WITH_VOLUME] = univariate.paired_spearman(clean.matrix[known], table.volume[known, np.newaxis])
    if clean.icc is not None:
        columns["ICC"] = clean.icc
    return {
        clean.columns[index]: {"Feature": clean.columns[index]} | {name: own[index] for name, own in columns.items()}
        for index in np.argsort(p, kind="stable")
    }
