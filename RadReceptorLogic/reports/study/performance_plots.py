"""ROC, calibration and decision curves. Scores have a row for each repeat of a cross-validation, or are one row."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from RadReceptorLogic.reports.study.document import with_interval
from RadReceptorLogic.reports.study.drawing import GREY, as_svg
from RadReceptorLogic.training import statistics
from RadReceptorLogic.training.data.dataset import Dataset

BOOTSTRAPS = 200
FALSE_POSITIVE_RATES = np.linspace(0, 1, 201)
THRESHOLDS = np.linspace(0.01, 0.99, 99)
Curves = Mapping[str, np.ndarray]


@as_svg
def roc_plot(data: Dataset, curves: Curves, band: bool = False) -> Figure:
    """With `band`, the first curve has a 95% band from resampling patients."""
    figure, axes = _square("1 − specificity", "Sensitivity")
    for index, (name, scores) in enumerate(curves.items()):
        area, repeats = statistics.delong(data.labels, scores, data.patients), np.atleast_2d(scores)
        mean = np.mean([_sensitivities(data.labels, repeat) for repeat in repeats], axis=0)
        axes.plot(np.r_[0, FALSE_POSITIVE_RATES], np.r_[0, mean], label=f"{name}: {with_interval(*area[:3])}")
        if band and index == 0:
            axes.fill_between(FALSE_POSITIVE_RATES, *_band(data, repeats), alpha=0.15, color="C0", linewidth=0)
    if len(curves) > 2:
        figure.set_figheight(3.2 + 0.17 * len(curves))
        figure.legend(loc="outside lower center")
    else:
        axes.legend(loc="lower right")
    return figure


@as_svg
def calibration_plot(labels: np.ndarray, curves: Curves) -> Figure:
    figure, axes = _square("Predicted probability", "Observed rate")
    for name, scores in curves.items():
        repeats = np.atleast_2d(scores)
        groups = int(np.clip(len(labels) // 15, 3, 8))
        points = statistics.calibration_curve(np.tile(labels, len(repeats)), repeats.ravel(), groups)
        rates = np.array([point.rate for point in points])
        counts = [max(point.cases // len(repeats), 1) for point in points]
        limits = np.array(list(map(statistics.rate_interval, rates, counts)))
        means = [point.mean_score for point in points]
        axes.errorbar(means, rates, np.abs(limits.T - rates), marker="o", markersize=4, elinewidth=0.7, label=name)
    if len(curves) > 1:
        axes.legend(loc="upper left")
    return figure


@as_svg
def decision_plot(labels: np.ndarray, curves: Curves) -> Figure:
    figure = Figure((3.1, 3.1))
    axes = figure.subplots()
    for name, scores in curves.items():
        benefit = net_benefits(labels, scores)
        axes.plot(THRESHOLDS, benefit["model"], label=name)
    axes.plot(THRESHOLDS, benefit["all"], color=GREY, linestyle="--", linewidth=1, label="Act on all")
    axes.axhline(0, color=GREY, linewidth=1, label="Act on none")
    top = labels.mean()
    axes.set(xlim=(0, 1), ylim=(-0.15 * top, 1.4 * top), xlabel="Threshold probability", ylabel="Net benefit")
    axes.legend(loc="upper right", ncols=2, columnspacing=0.8, handlelength=1.3)
    return figure


def net_benefits(labels: np.ndarray, scores: np.ndarray) -> dict[str, np.ndarray]:
    return statistics.decision_curve(np.tile(labels, scores.size // len(labels)), scores.ravel(), THRESHOLDS)


def _square(x_label: str, y_label: str) -> tuple[Figure, Axes]:
    figure = Figure((3.1, 3.1))
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=1)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel=x_label, ylabel=y_label)
    return figure, axes


def _sensitivities(labels: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    false_positives, sensitivities, _ = roc_curve(labels, scores, sample_weight=weights)
    return np.interp(FALSE_POSITIVE_RATES, false_positives, sensitivities)


def _band(data: Dataset, repeats: np.ndarray) -> np.ndarray:
    random, patient = np.random.default_rng(0), np.unique(data.patients, return_inverse=True)[1]
    n_patients, curves = patient.max() + 1, []
    for index in range(BOOTSTRAPS):
        weights = np.bincount(random.integers(n_patients, size=n_patients), minlength=n_patients)[patient]
        if len(np.unique(data.labels[weights > 0])) == 2:
            curves.append(_sensitivities(data.labels, repeats[index % len(repeats)], weights))
    return np.quantile(curves, [0.025, 0.975], axis=0)
