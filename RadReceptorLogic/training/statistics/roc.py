"""The AUC, with DeLong's variance (1988), in Obuchowski's form (1997) where a patient has several cases."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from RadReceptorLogic.errors import InputError

Z_95 = NormalDist().inv_cdf(0.975)


class Auc(NamedTuple):
    auc: float
    low: float
    high: float
    variance: float


class Comparison(NamedTuple):
    difference: float
    z: float
    p: float


def auc(labels: ArrayLike, scores: ArrayLike) -> float:
    positive = np.asarray(labels, bool)
    return float(_placements(positive, np.asarray(scores, float))[positive].mean())


def delong(labels: ArrayLike, scores: ArrayLike, patients: ArrayLike | None = None) -> Auc:
    """The AUC with its 95% interval. Scores may have a row for each repeat of a cross-validation.

    Repeats reuse the same patients, so they are averaged and do not narrow the interval.
    """
    positive = np.asarray(labels, bool)
    repeats = _repeat_placements(positive, scores)
    area = float(repeats[:, positive].mean())
    variance = float(np.mean([_variance(positive, repeat, patients) for repeat in repeats]))
    margin = Z_95 * variance**0.5
    return Auc(area, max(area - margin, 0.0), min(area + margin, 1.0), variance)


def compare_aucs(
    labels: ArrayLike, scores: ArrayLike, other_scores: ArrayLike, patients: ArrayLike | None = None
) -> Comparison:
    """DeLong's two-sided test of two sets of scores for the same cases."""
    positive = np.asarray(labels, bool)
    gaps = _repeat_placements(positive, scores) - _repeat_placements(positive, other_scores)
    difference = float(gaps[:, positive].mean())
    variance = float(np.mean([_variance(positive, gap, patients) for gap in gaps]))
    if not difference:
        return Comparison(0.0, 0.0, 1.0)
    z = difference / variance**0.5 if variance else difference * np.inf
    return Comparison(difference, z, 2 * NormalDist().cdf(-abs(z)))


def _repeat_placements(positive: np.ndarray, scores: ArrayLike) -> np.ndarray:
    return np.array([_placements(positive, repeat) for repeat in np.array(scores, float, ndmin=2)])


def _placements(positive: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """For each case, the share of the other class that it is rightly ordered against; a tie counts half."""
    if positive.all() or not positive.any():
        raise InputError("An AUC needs both positive and negative cases. Check the labels.")
    if np.isnan(scores).any():
        raise InputError("An AUC needs a score for every case. Leave out the cases without one.")
    placements = np.empty(len(scores))
    placements[positive] = _share_below(scores[positive], scores[~positive])
    placements[~positive] = 1 - _share_below(scores[~positive], scores[positive])
    return placements


def _share_below(scores: np.ndarray, others: np.ndarray) -> np.ndarray:
    others = np.sort(others)
    return (np.searchsorted(others, scores, "left") + np.searchsorted(others, scores, "right")) / (2 * len(others))


def _variance(positive: np.ndarray, placements: np.ndarray, patients: ArrayLike | None) -> float:
    patient = np.arange(len(positive)) if patients is None else np.unique(np.asarray(patients), return_inverse=True)[1]
    count = patient.max() + 1
    variance, sums = 0.0, []
    for members in (positive, ~positive):
        with_class = len(np.unique(patient[members]))
        if with_class < 2:
            raise InputError("An AUC's interval needs at least two patients of each class. Add patients.")
        residuals = placements[members] - placements[members].mean()
        sums.append(np.bincount(patient[members], residuals, count) / members.sum())
        variance += with_class / (with_class - 1) * (sums[-1] ** 2).sum()
    return max(float(variance + 2 * count / (count - 1) * sums[0] @ sums[1]), 0.0)
