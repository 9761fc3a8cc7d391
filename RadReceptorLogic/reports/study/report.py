"""The report of a training run."""

from typing import Any

import numpy as np
import pandas as pd

from RadReceptorLogic.models.classifiers import Logistic
from RadReceptorLogic.reports.study import performance_plots, plots
from RadReceptorLogic.reports.study.checklists import checklist_section
from RadReceptorLogic.reports.study.document import Document, Figure, Section, Table, metric_cells, with_interval
from RadReceptorLogic.reports.study.methods import candidate_text, method_steps
from RadReceptorLogic.reports.study.nomogram import nomogram_section
from RadReceptorLogic.reports.study.papers.normalisers import normaliser_sections
from RadReceptorLogic.reports.study.papers.signatures import signatures_section
from RadReceptorLogic.reports.study.papers.splits import splits_section
from RadReceptorLogic.training import statistics
from RadReceptorLogic.training.cross_validation import selection_frequencies, selection_stability
from RadReceptorLogic.training.fitting.preprocessing import fit_cleaning
from RadReceptorLogic.training.papers.normalisers import NormaliserResults
from RadReceptorLogic.training.papers.signatures import SignatureResults
from RadReceptorLogic.training.papers.splits import SplitResults
from RadReceptorLogic.training.statistics import univariate
from RadReceptorLogic.training.study import Study

WITH_VOLUME = "Spearman with volume"


def study_report(study: Study) -> Document:
    features = _feature_rows(study)
    sections = [_performance(study), _model(study, features)]
    if study.model.nomogram:
        sections.append(nomogram_section(study))
    match study.analysis:
        case NormaliserResults():
            sections += normaliser_sections(study.analysis, study)
        case SignatureResults():
            sections.append(signatures_section(study.analysis))
        case SplitResults():
            sections.append(splits_section(study.analysis))
    text = "On the whole cohort, to describe it. An AUC below 0.5 means lower values in the positive class."
    table = Table("features", "Each feature alone, by rank-sum p-value", list(features.values()), 15)
    single_features = Section("Single features", [text], tables=[table])
    sections += [_cohort(study), single_features, _methods(study), checklist_section(study)]
    warning = "Synthetic: this model is fitted on generated phantoms, and says nothing about patients."
    title = f"{study.model.target.positive} against {study.model.target.negative}"
    return Document(title, findings(study), sections, warning if study.model.synthetic else "", study.notes())


def findings(study: Study) -> list[str]:
    record = study.validation
    line = f"Validated AUC {with_interval(record.auc, *record.auc_interval)} on {record.patients} patients"
    if versus := study.against_volume():
        digits = 3 if versus.p < 0.1 else 2
        p_text = "p < 0.001" if versus.p < 0.001 else f"p = {versus.p:.{digits}f}"
        line += f"; volume alone {record.volume_auc:.2f} (DeLong {p_text})"
    return [f"{line}.", study.conclusion()]


def _performance(study: Study) -> Section:
    data, scores = study.table.data, study.held_out.scores
    curves = {"Model": scores}
    if study.volume_scores is not None:
        curves["Volume"] = study.volume_scores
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
    calibration = performance_plots.calibration_plot(data.labels, {"Model": scores})
    figures = [
        Figure("roc", "ROC curves, with a bootstrap band.", performance_plots.roc_plot(data, curves, band=True)),
        Figure("calibration", "Calibration, with Wilson intervals.", calibration),
        Figure("decision-curve", "Decision curves.", performance_plots.decision_plot(data.labels, curves)),
    ]
    tables = [
        Table("performance", "Nested cross-validation", rows),
        Table("decision-curve", "Net benefit", benefit_rows, 0),
        Table("held-out-scores", "Held-out scores", score_rows, 0),
    ]
    text = "Every figure here comes from patients that no fitted step saw. Intervals are 95%."
    return Section("Performance", [text], figures, tables)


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
    rows = []
    for index, name in enumerate(fit.features):
        on_log = model.takes_logs and model.inputs[model.classifier_inputs[index]].log
        row: dict[str, Any] = {"Feature": name, "Scale": "log" if on_log else "raw"}
        if isinstance(model.classifier, Logistic):
            row["Coefficient"] = model.classifier.coefficients[index]
        if fit.importance is not None:
            row["Gini importance"] = fit.importance[index]
        rows.append(row | {"Share of folds": frequencies.get(name, 0.0), WITH_VOLUME: features[name].get(WITH_VOLUME)})
    chosen: dict[str, list[int]] = {}
    for candidate, names in zip(study.held_out.candidates, selections, strict=True):
        chosen.setdefault(candidate_text(candidate), []).append(len(names))
    candidates = [
        {"Candidate": text, "Folds": len(sizes), "Fewest features": min(sizes), "Most features": max(sizes)}
        for text, sizes in sorted(chosen.items(), key=lambda item: -len(item[1]))
    ]
    paragraphs = [
        f"The stored model is the procedure fitted on all patients: {candidate_text(fit.candidate)}, on "
        f"{len(rows)} {'feature' if len(rows) == 1 else 'features'}, with a threshold of {model.threshold:.2f}."
    ]
    if stability is not None:
        paragraphs.append(
            f"Selection stability is {stability:.2f} (Nogueira's index: 1 if every fold chooses the same features, "
            "0 if they choose at random)."
        )
    shares = [{"Feature": name, "Share of folds": share} for name, share in frequencies.items()]
    bars = Figure("selection", "How often the folds chose a feature.", plots.bar_plot(frequencies, "Share of folds", 1))
    tables = [
        Table("model", "The stored model's features", rows),
        Table("selection", "", shares, 0),
        Table("candidates", "What the folds chose", candidates),
    ]
    return Section("Model", paragraphs, [bars], tables)


def _cohort(study: Study) -> Section:
    table, data, record, target = study.table, study.table.data, study.validation, study.model.target
    variables = table.variables if data.sites is None else table.variables.assign(Site=data.row_sites)
    baseline = univariate.baseline_table(variables, data.labels, not isinstance(study.analysis, NormaliserResults))
    if table.volume is not None:
        baseline += univariate.baseline_table(pd.DataFrame({"Volume": table.volume}), data.labels, parametric=False)
    classes = {"Negative": target.negative, "Positive": target.positive}
    origin = f", from {', '.join(table.sources)}" if table.sources else ""
    text = (
        f"{record.patients} patients with {record.cases} {table.kind}s: {record.positives} {target.positive} "
        f"({record.base_rate:.0%}) and {record.cases - record.positives} {target.negative}. There are "
        f"{(~data.clinical).sum():,} features{origin}, and {table.variables.shape[1] or 'no'} clinical variables; "
        f"{np.isnan(data.matrix).mean():.1%} of their cells are missing. Population: {study.model.population.text}."
    )
    baseline = [{classes.get(key, key): cell for key, cell in row.items()} for row in baseline]
    left_out = [{"Column": name, "Reason": why} for name, why in table.left_out.items()]
    characteristics = Table("baseline", "Baseline characteristics", baseline, 80)
    not_features = Table("left-out", "Columns that are not features", left_out, 15)
    return Section("Cohort", [text], tables=[characteristics, not_features])


def _methods(study: Study) -> Section:
    recipe, splits = study.recipe, study.held_out.splits
    repeats = f", {len(splits)} times over" if len(splits) > 1 else ""
    paragraphs = [
        f"Recipe: {recipe.title}. {recipe.credit} Seed: {study.seed}.",
        f"The patients were split into {len(splits[0])} stratified folds{repeats}, with all rows of a patient "
        "together. The AUC is that of the pooled held-out scores, averaged over repeats. Its interval and tests are "
        "DeLong's, in Obuchowski's form where a patient has several rows. The baseline is a logistic regression on log "
        "volume, in the same folds. These steps ran on each fold's training patients alone:",
    ]
    return Section("Methods", paragraphs, steps=method_steps(study))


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
