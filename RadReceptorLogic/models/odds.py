"""Between probabilities and log odds."""

import numpy as np
from numpy.typing import ArrayLike

NEAREST_TO_CERTAIN = 1e-4
"""A forest's 0 and 1 have no log odds, so they count as this far from certain."""


def log_odds(probability: ArrayLike) -> np.ndarray:
    bounded = np.clip(np.asarray(probability, float), NEAREST_TO_CERTAIN, 1 - NEAREST_TO_CERTAIN)
    return np.log(bounded) - np.log1p(-bounded)


def probability(log_odds: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0.0, -log_odds))
