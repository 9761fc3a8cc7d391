"""From held-out scores to the validation record that a model carries."""

import numpy as np
from numpy.typing import ArrayLike

from RadReceptorLogic.models.evidence import ScoreBand, Validation
from RadReceptorLogic.training import statistics

MOST_BANDS = 5
FEWEST_PATIENTS_A_BAND = 20


def validation_record(
    labels: ArrayLike,
    scores: ArrayLike,
    *,
    cohort: str,
    method: str,
    external: bool = False,
    patients: ArrayLike | None = None,
    calls: ArrayLike | None = None,
    volume_auc: float | None = None,
) -> Validation:
    """Sum up the scores of cases that no step was fitted on.

    `scores` and `calls` have a value a case, or a row for each repeat of a cross-validation. `calls` come from
    thresholds chosen without the case; without them the model never makes a call.
    """
    positive, repeats = np.asarray(labels, bool), np.array(scores, float, ndmin=2)
    patient = np.arange(len(positive)) if patients is None else np.unique(np.asarray(patients), return_inverse=True)[1]
    area, interval = auc_with_interval(positive, repeats, patient)
    all_labels, all_scores = np.tile(positive, len(repeats)), repeats.ravel()
    line = statistics.calibration_line(all_labels, all_scores)
    metrics = {} if calls is None else statistics.call_metrics(positive, calls)
    return Validation(
        cohort=cohort,
        method=method,
        external=external,
        patients=patient.max() + 1,
        cases=len(positive),
        positives=positive.sum(),
        base_rate=positive.mean(),
        auc=area,
        auc_interval=interval,
        volume_auc=volume_auc,
        calibration_slope=line.slope if line else None,
        mean_score=all_scores.mean(),
        brier=np.mean((all_scores - all_labels) ** 2),
        sensitivity=metrics.get("sensitivity"),
        specificity=metrics.get("specificity"),
        bands=_bands(positive, repeats, patient),
    )


def auc_with_interval(
    positive: np.ndarray, scores: np.ndarray, patients: np.ndarray
) -> tuple[float, tuple[float, float]]:
    """DeLong's interval, but for perfect separation, where it has no width however few the patients are.

    There the lower end is the exact bound for as many independent pairs as the smaller class has patients.
    """
    area = statistics.delong(positive, scores, patients)
    if area.auc < 1:
        return area.auc, (area.low, area.high)
    pairs = min(len(np.unique(patients[positive])), len(np.unique(patients[~positive])))
    return 1.0, (0.025 ** (1 / pairs), 1.0)


def _bands(positive: np.ndarray, repeats: np.ndarray, patient: np.ndarray) -> list[ScoreBand]:
    """Groups of similar scores. Neighbours are pooled until a higher score never shows a lower rate."""
    from scipy.optimize import isotonic_regression

    groups = int(np.clip((patient.max() + 1) // FEWEST_PATIENTS_A_BAND, 2, MOST_BANDS))
    points = statistics.calibration_curve(np.tile(positive, len(repeats)), repeats.ravel(), groups)
    pooled = isotonic_regression([point.rate for point in points], weights=[point.cases for point in points])
    bands, lowest = [], -np.inf
    for end in pooled.blocks[1:]:
        highest, rate = points[end - 1].highest_score, float(np.clip(pooled.x[end - 1], 0, 1))
        members = (repeats > lowest) & (repeats <= highest)
        count = max(round(np.mean([len(np.unique(patient[repeat])) for repeat in members])), 1)
        interval = statistics.rate_interval(rate, count)
        bands.append(ScoreBand(highest_score=highest, patients=count, rate=rate, rate_interval=interval))
        lowest = highest
    return bands
