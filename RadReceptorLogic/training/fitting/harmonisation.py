"""ComBat (Johnson, Li and Rabinovic 2007): parametric empirical Bayes, without covariates.

The label is no covariate, because a new case has none. The fit comes to a scale and a shift for each site and feature.
"""

import numpy as np

TOLERANCE = 1e-6
MOST_ITERATIONS = 200


def fit_combat(matrix: np.ndarray, sites: np.ndarray, n_sites: int) -> tuple[np.ndarray, np.ndarray]:
    """The scales and shifts, a row a site, from a matrix without gaps. A site with under two rows is left as it is."""
    scale, shift = np.ones((n_sites, matrix.shape[1])), np.zeros((n_sites, matrix.shape[1]))
    residuals = matrix.copy()
    for site in np.unique(sites):
        residuals[sites == site] -= matrix[sites == site].mean(axis=0)
    spread = np.sqrt((residuals**2).mean(axis=0))
    varies = spread > 1e-12 * np.abs(matrix).max(axis=0)
    if not varies.any():
        return scale, shift
    mean, spread = matrix.mean(axis=0)[varies], spread[varies]
    for site in np.flatnonzero(np.bincount(sites) > 1):
        location, variance = _shrunk((matrix[np.ix_(sites == site, varies)] - mean) / spread)
        scale[site, varies] = 1 / np.sqrt(np.where(variance > 0, variance, 1))
        shift[site, varies] = mean - (mean + location * spread) * scale[site, varies]
    return scale, shift


def _shrunk(standardised: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One site's mean and variance of each feature, drawn towards those of its other features."""
    n, means, variances = len(standardised), standardised.mean(axis=0), standardised.var(axis=0, ddof=1)
    if len(means) < 2 or not np.ptp(variances) or not np.ptp(means):
        return means, variances
    prior_mean, prior_variance = means.mean(), means.var(ddof=1)
    shape = 2 + variances.mean() ** 2 / variances.var(ddof=1)
    rate = variances.mean() * (shape - 1)
    location, variance = means, variances
    for _ in range(MOST_ITERATIONS):
        location = (n * prior_variance * means + variance * prior_mean) / (n * prior_variance + variance)
        squares = (n - 1) * variances + n * (means - location) ** 2
        previous, variance = variance, (rate + squares / 2) / (n / 2 + shape - 1)
        if np.abs(variance - previous).max() < TOLERANCE:
            break
    return location, variance
