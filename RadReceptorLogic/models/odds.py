"""Probabilities, their log odds, and the calibration that moves a score along them."""

import numpy as np
from numpy.typing import ArrayLike

from RadReceptorLogic.models.stored import Number, Stored

NEAREST_TO_CERTAIN = 1e-4
"""A forest's 0 and 1 have no log odds, so they count as this far from certain."""


def log_odds(probability: ArrayLike) -> np.ndarray:
    bounded = np.clip(np.asarray(probability, float), NEAREST_TO_CERTAIN, 1 - NEAREST_TO_CERTAIN)
    return np.log(bounded) - np.log1p(-bounded)


def probability(log_odds: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0.0, -log_odds))


class Calibration(Stored):
    """A straight line on the classifier's log odds."""

    intercept: Number
    slope: Number

    def apply(self, scores: np.ndarray) -> np.ndarray:
        return probability(self.intercept + self.slope * log_odds(scores))
