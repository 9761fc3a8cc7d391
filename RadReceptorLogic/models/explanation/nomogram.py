"""A logistic model as a nomogram: each axis gives points, 0 at its lowest risk in training, 100 at most."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.models.classifiers import Logistic
from RadReceptorLogic.models.schema import Model, NomogramAxis, Sites


def with_nomogram(model: Model, matrix: ArrayLike, axes: Mapping[str, Sequence[str]], site: Sites = None) -> Model:
    """Add axes, each a label and the columns that it sums, with their ranges in the raw training matrix."""
    used = np.array(model.columns)[model.classifier_inputs].tolist()
    if sorted(column for columns in axes.values() for column in columns) != sorted(used):
        raise InputError("A nomogram needs each of the classifier's inputs on exactly one axis. Check the axes.")
    terms = _terms(model, model.normalised(matrix, site))
    nomogram = []
    for label, columns in axes.items():
        positions = np.array([used.index(column) for column in columns])
        summed = terms[:, positions].sum(axis=1)
        nomogram.append(NomogramAxis(label=label, terms=positions, lowest=summed.min(), highest=summed.max()))
    return model.changed(nomogram=nomogram)


def log_odds_a_point(model: Model) -> float:
    return max(axis.highest - axis.lowest for axis in model.nomogram) / 100 or 1.0


def axis_sums(model: Model, normalised: np.ndarray) -> np.ndarray:
    """Return the log odds, with a row for each case and a column for each axis."""
    terms = _terms(model, normalised)
    return np.column_stack([terms[:, axis.terms].sum(axis=1) for axis in model.nomogram])


def points(model: Model, normalised: np.ndarray) -> np.ndarray:
    """Return the points, with a row for each case and a column for each axis."""
    return (axis_sums(model, normalised) - [axis.lowest for axis in model.nomogram]) / log_odds_a_point(model)


def _terms(model: Model, normalised: np.ndarray) -> np.ndarray:
    if not isinstance(model.classifier, Logistic):
        raise InputError("Only a logistic regression has a nomogram. Choose that classifier.")
    return normalised * model.classifier.coefficients
