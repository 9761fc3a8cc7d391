"""What each feature adds to a prediction: the change in log odds from the typical training value to the case's own."""

import numpy as np

from RadReceptorLogic.models.classifiers import Logistic
from RadReceptorLogic.models.explanation import nomogram
from RadReceptorLogic.models.feature_titles import value_label
from RadReceptorLogic.models.odds import log_odds
from RadReceptorLogic.models.prediction.result import Contribution
from RadReceptorLogic.models.schema import Model

ROWS_AT_ONCE = 256


def contributions(model: Model, raw: np.ndarray, normalised: np.ndarray) -> list[Contribution]:
    """List one contribution for each of the classifier's inputs, or for each axis of a nomogram, largest first."""
    effects, used = _effects(model, normalised), model.classifier_inputs
    columns = np.array(model.columns)[used].tolist()
    found = [
        Contribution(feature=column, label=value_label(column), value=value, contribution=effect, points=None)
        for column, value, effect in zip(columns, raw[used].tolist(), effects.tolist(), strict=True)
    ]
    if model.nomogram:
        row = normalised[np.newaxis]
        axes = zip(model.nomogram, nomogram.axis_sums(model, row)[0], nomogram.points(model, row)[0], strict=True)
        found = [
            Contribution(
                feature=found[axis.terms[0]]["feature"] if len(axis.terms) == 1 else axis.label,
                label=axis.label,
                value=found[axis.terms[0]]["value"] if len(axis.terms) == 1 else float(summed),
                contribution=float(effects[axis.terms].sum()),
                points=float(points),
            )
            for axis, summed, points in axes
        ]
    return sorted(found, key=lambda one: -abs(one["contribution"]))


def _effects(model: Model, normalised: np.ndarray) -> np.ndarray:
    typical = model.normalise(model.medians()[np.newaxis])[0]
    if isinstance(model.classifier, Logistic):
        slope = model.calibration.slope if model.calibration else 1.0
        return slope * model.classifier.coefficients * (normalised - typical)
    positions = np.arange(len(typical))
    without = [
        model.classify(np.where(positions == chunk[:, np.newaxis], typical, normalised))
        for chunk in np.split(positions, positions[ROWS_AT_ONCE::ROWS_AT_ONCE])
    ]
    return log_odds(model.classify(normalised[np.newaxis])) - log_odds(np.concatenate(without))
