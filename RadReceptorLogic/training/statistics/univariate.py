"""Statistics of one feature at a time, for all columns of a matrix without gaps at once."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

SIGNIFICANT = 0.05
MOST_CODED_CATEGORIES = 5


def unit_columns(matrix: np.ndarray) -> np.ndarray:
    """Columns centred and of length 1, so that their products are correlations. A constant column becomes 0."""
    centred = matrix - matrix.mean(axis=0)
    return centred / np.where(np.ptp(matrix, axis=0) > 0, np.linalg.norm(centred, axis=0), np.inf)


def paired_spearman(matrix: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Spearman's correlation of each column with the same column of `other`, or with its only column."""
    products = unit_columns(stats.rankdata(matrix, axis=0)) * unit_columns(stats.rankdata(other, axis=0))
    return products.sum(axis=0).clip(-1, 1)


def correlation_p(rho: np.ndarray, n: int) -> np.ndarray:
    """The two-sided p-value of a correlation among `n` cases, by the t distribution."""
    return 2 * stats.beta.cdf(-np.abs(rho), n / 2 - 1, n / 2 - 1, loc=-1, scale=2)


def rank_sum_p(matrix: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Wilcoxon's rank-sum test: two-sided, asymptotic, corrected for ties and continuity."""
    with warnings.catch_warnings(action="ignore"):
        p = stats.mannwhitneyu(matrix[labels == 1], matrix[labels == 0], method="asymptotic").pvalue
    return np.nan_to_num(p, nan=1.0)


def t_test_p(matrix: np.ndarray, labels: np.ndarray) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):
        return np.nan_to_num(stats.ttest_ind(matrix[labels == 1], matrix[labels == 0]).pvalue, nan=1.0)


def shapiro_p(matrix: np.ndarray) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):
        return stats.shapiro(matrix, axis=0).pvalue


def holm(p: np.ndarray) -> np.ndarray:
    from statsmodels.stats.multitest import multipletests

    return multipletests(p, method="holm")[1]


def trend_arrows(matrix: np.ndarray, group: np.ndarray, p: np.ndarray) -> list[str]:
    """Whether each column's median is higher or lower in `group` than in the rest; doubled where significant."""
    change = np.sign(np.median(matrix[group], axis=0) - np.median(matrix[~group], axis=0))
    arrows = [{1: "↑", 0: "=", -1: "↓"}[sign] for sign in change]
    return [arrow + arrow if each < SIGNIFICANT else arrow for arrow, each in zip(arrows, p, strict=True)]


def bland_altman(matrix: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean of `other` minus `matrix`, and its lower and upper 95% limits of agreement."""
    differences = other - matrix
    bias, margin = differences.mean(axis=0), 1.96 * differences.std(axis=0, ddof=1)
    return bias, bias - margin, bias + margin


def is_coded(values: np.ndarray) -> bool:
    """Whether numbers look like codes for categories: a few distinct whole ones."""
    distinct = np.unique(values[~np.isnan(values)])
    return len(distinct) <= MOST_CODED_CATEGORIES and bool((distinct % 1 == 0).all())


def baseline_table(variables: pd.DataFrame, labels: np.ndarray, parametric: bool) -> list[dict[str, Any]]:
    """Make a paper's Table 1, with the rank-sum test and Fisher's test.

    `parametric` takes the t-test and chi-square instead, except for a sparse 2 x 2 table.
    """
    rows = []
    for name, column in variables.items():
        known = column.notna().to_numpy()
        values, classes = column.to_numpy()[known], labels[known]
        if min(np.bincount(classes, minlength=2)) < 2:
            continue
        compare = _continuous if column.dtype.kind == "f" and not is_coded(values) else _categorical
        first, *others = compare(values, classes, parametric)
        rows.append({"Variable": name, **first, "Missing": int((~known).sum())})
        rows += [{"Variable": "", **row} for row in others]
    return rows


def _continuous(values: np.ndarray, labels: np.ndarray, parametric: bool) -> list[dict[str, Any]]:
    def summary(own: np.ndarray) -> str:
        if parametric:
            return f"{_plain(own.mean())} ± {_plain(own.std(ddof=1))}"
        return "{} ({} to {})".format(*map(_plain, np.quantile(own, [0.5, 0.25, 0.75])))

    row = {
        "Value": "mean ± SD" if parametric else "median (IQR)",
        "Negative": summary(values[labels == 0]),
        "Positive": summary(values[labels == 1]),
        "Test": "t" if parametric else "rank-sum",
        "p": float((t_test_p if parametric else rank_sum_p)(values, labels)),
    }
    return [row]


def _plain(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def _categorical(values: np.ndarray, labels: np.ndarray, parametric: bool) -> list[dict[str, Any]]:
    (levels, _), counts = stats.contingency.crosstab(values, labels)
    rows: list[dict[str, Any]] = []
    for level, row in zip(levels, counts, strict=True):
        negative, positive = (f"{n} ({n / total:.0%})" for n, total in zip(row, counts.sum(axis=0), strict=True))
        value = f"{level:g}" if isinstance(level, float) else level
        rows.append({"Value": value, "Negative": negative, "Positive": positive})
    if len(levels) > 1:
        chi_square = stats.chi2_contingency(counts, correction=False)
        if parametric and (len(levels) > 2 or chi_square.expected_freq.min() >= 5):
            rows[0] |= {"Test": "chi-square", "p": float(chi_square.pvalue)}
        else:
            method = stats.MonteCarloMethod(rng=np.random.default_rng(0)) if len(levels) > 2 else None
            rows[0] |= {"Test": "Fisher", "p": float(stats.fisher_exact(counts, method=method).pvalue)}
    return rows
