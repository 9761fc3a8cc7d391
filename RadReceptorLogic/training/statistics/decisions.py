"""From scores to calls, and what the calls are worth. A score at or above a threshold is called positive."""

import numpy as np
from numpy.typing import ArrayLike


def youden_threshold(labels: ArrayLike, scores: ArrayLike) -> float:
    """The threshold with the best sum of sensitivity and specificity, midway between two neighbouring scores."""
    positive, values = np.asarray(labels, bool), np.asarray(scores, float)
    distinct = np.unique(values)
    if len(distinct) == 1:
        return float(distinct[0])
    candidates = (distinct[:-1] + distinct[1:]) / 2
    gain = _called(values[positive], candidates) / positive.sum()
    loss = _called(values[~positive], candidates) / (~positive).sum()
    return float(candidates[np.argmax(gain - loss)])


def call_metrics(labels: ArrayLike, calls: ArrayLike) -> dict[str, float | None]:
    """Sensitivity, specificity, PPV, NPV and accuracy; None where no case counts towards one."""
    positive, called = np.broadcast_arrays(np.asarray(labels, bool), np.asarray(calls, bool))
    right = positive == called
    among = {"sensitivity": positive, "specificity": ~positive, "ppv": called, "npv": ~called}
    shares = {name: float(right[cases].mean()) if cases.any() else None for name, cases in among.items()}
    return shares | {"accuracy": float(right.mean())}


def decision_curve(labels: ArrayLike, scores: ArrayLike, thresholds: ArrayLike) -> dict[str, np.ndarray]:
    """The net benefit (Vickers and Elkin 2006) of acting on the "model", on "all" cases and on "none"."""
    positive, values, cuts = np.asarray(labels, bool), np.asarray(scores, float), np.asarray(thresholds, float)
    harm = cuts / (1 - cuts)
    return {
        "model": (_called(values[positive], cuts) - harm * _called(values[~positive], cuts)) / len(values),
        "all": positive.mean() - harm * (1 - positive.mean()),
        "none": np.zeros(len(cuts)),
    }


def _called(scores: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    return len(scores) - np.searchsorted(np.sort(scores), thresholds, "left")
