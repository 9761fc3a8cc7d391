"""How well scores agree with observed rates, and the line that makes them agree."""

import warnings
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from RadReceptorLogic.models.odds import Calibration, log_odds

FLATTEST_SLOPE = 0.01
"""Calibration never reverses a model, and keeps the order of its scores."""


class CalibrationPoint(NamedTuple):
    mean_score: float
    highest_score: float
    cases: int
    rate: float
    low: float
    high: float


def calibration_line(labels: ArrayLike, scores: ArrayLike) -> Calibration | None:
    """The regression of the labels on the scores' log odds; None if the classes' scores do not overlap."""
    positive, odds = np.asarray(labels, bool), log_odds(scores)
    if odds[positive].min() >= odds[~positive].max() or odds[positive].max() <= odds[~positive].min():
        return None
    return _logistic_line(odds, positive.astype(float))


def fit_calibration(labels: ArrayLike, scores: ArrayLike) -> Calibration:
    """Platt scaling, for scores of cases that the classifier was not fitted on.

    Its softened labels keep the line finite when the classes separate.
    """
    positive, odds = np.asarray(labels, bool), log_odds(scores)
    softened = np.where(positive, 1 - 1 / (positive.sum() + 2), 1 / ((~positive).sum() + 2))
    if np.ptp(odds) > 1e-9 and (line := _logistic_line(odds, softened)).slope >= FLATTEST_SLOPE:
        return line
    return Calibration(intercept=log_odds(softened.mean()) - FLATTEST_SLOPE * odds.mean(), slope=FLATTEST_SLOPE)


def calibration_curve(labels: ArrayLike, scores: ArrayLike, groups: int = 5) -> list[CalibrationPoint]:
    """The observed rate in groups of about equal size, by rising score. Equal scores stay together."""
    positive, values = np.asarray(labels, bool), np.asarray(scores, float)
    group = np.searchsorted(np.quantile(values, np.arange(1, groups) / groups), values)
    points = []
    for index in np.unique(group):
        members = group == index
        own, cases, rate = values[members], int(members.sum()), float(positive[members].mean())
        points.append(CalibrationPoint(float(own.mean()), float(own.max()), cases, rate, *rate_interval(rate, cases)))
    return points


def rate_interval(rate: float, count: int) -> tuple[float, float]:
    """Wilson's 95% interval."""
    from statsmodels.stats.proportion import proportion_confint

    low, high = proportion_confint(rate * count, count, method="wilson")
    return float(np.clip(low, 0, rate)), float(np.clip(high, rate, 1))


def _logistic_line(odds: np.ndarray, shares: np.ndarray) -> Calibration:
    from statsmodels.genmod.families import Binomial
    from statsmodels.genmod.generalized_linear_model import GLM

    with warnings.catch_warnings(action="ignore"):  # an exact fit to softened labels is taken for separation
        intercept, slope = GLM(shares, np.column_stack([np.ones(len(odds)), odds]), Binomial()).fit().params
    return Calibration(intercept=intercept, slope=slope)
