"""The six intraclass correlations of Shrout and Fleiss (1979), for all features at once.

Intervals follow McGraw and Wong (1996).
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NotRequired, TypedDict

import numpy as np

from RadReceptorLogic.errors import InputError

FORMS = ("ICC(1,1)", "ICC(2,1)", "ICC(3,1)", "ICC(1,k)", "ICC(2,k)", "ICC(3,k)")
DEFAULT_FORM = "ICC(2,1)"
CUTOFFS = (0.75, 0.80, 0.90)
DEFAULT_CUTOFF = CUTOFFS[0]
MINIMUM_CASES = 3
UPPER_QUANTILE = 0.975
ON_PERTURBED = "On perturbed outlines."
ROUNDING = 1e-12
"""Variation below this share of a feature's size is floating-point noise."""


@dataclass(frozen=True, eq=False)
class Icc:
    """ICCs and their intervals, with one entry a feature. NaN means undefined."""

    value: np.ndarray
    low: np.ndarray
    high: np.ndarray
    cases: np.ndarray
    """This many cases have the feature in every reading."""


class IccRow(TypedDict):
    """One feature's row in an ICC table."""

    feature: str
    icc: float | None
    ci_low: float | None
    ci_high: float | None
    form: str
    cases: int
    cutoff: float
    passes: bool
    note: str
    """This says why the ICC is undefined or not judged, or that it is the one on perturbed outlines."""
    dice: NotRequired[float | None]
    """Where the outlines are known, every row has the median Dice between readings, and how they were made."""
    making: NotRequired[str]


def form_named(name: str) -> str:
    """Return the form's full name, from any usual spelling: ICC(2,1), ICC2, 2,1, icc2k."""
    wanted = "".join(letter for letter in name.lower() if letter.isalnum()).removeprefix("icc")
    for form in FORMS:
        if wanted.ljust(2, "1") == "".join(_parts(form)):
            return form
    raise InputError(f"There is no ICC form of that name. Choose one of {', '.join(FORMS)}.")


def icc(ratings: np.ndarray, form: str = DEFAULT_FORM) -> Icc:
    """Compute ICCs with 95% intervals from `ratings[reading, case, feature]`.

    A case that lacks a feature in any reading is left out for that feature alone.
    """
    model, unit = _parts(form_named(form))
    k = len(ratings)
    if k < 2:
        raise InputError("An ICC needs at least two readings of each case. Add a second reader or a repeat reading.")
    complete = np.isfinite(ratings).all(axis=0)
    n = complete.sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        cases, readers, error = _mean_squares(ratings, complete)
        if model == "1":
            single = _consistency(cases, (readers + (n - 1) * error) / n, n, k, n * (k - 1))
        elif model == "2":
            single = _agreement(cases, readers, error, n, k)
        else:
            single = _consistency(cases, error, n, k, (n - 1) * (k - 1))
        single[:, (n < MINIMUM_CASES) | (cases + error == 0)] = np.nan
        if unit == "k":
            # Past its pole the Spearman-Brown formula would turn the worst agreement into a value above 1.
            divisor = 1 + (k - 1) * single
            single = np.where(divisor > ROUNDING, k * single / divisor, np.nan)
    return Icc(single[0], single[1], single[2], n)


def icc_rows(
    ratings: np.ndarray, features: Sequence[str], form: str = DEFAULT_FORM, cutoff: float = DEFAULT_CUTOFF
) -> list[IccRow]:
    """Return a row for each feature. A feature passes when its ICC is defined and above the cut-off."""
    if not 0 <= cutoff < 1:
        raise InputError(f"The ICC cut-off must lie from 0 to under 1, such as {DEFAULT_CUTOFF}; it is {cutoff}.")
    form = form_named(form)
    result = icc(ratings, form)
    columns = [[None if np.isnan(x) else x for x in part.tolist()] for part in (result.value, result.low, result.high)]
    return [
        IccRow(
            feature=feature,
            icc=value,
            ci_low=low,
            ci_high=high,
            form=form,
            cases=cases,
            cutoff=cutoff,
            passes=value is not None and value > cutoff,
            note="" if value is not None else _why_undefined(cases),
        )
        for feature, value, low, high, cases in zip(features, *columns, result.cases.tolist(), strict=True)
    ]


def rows_against_drawn(
    ratings: np.ndarray, features: Sequence[str], form: str = DEFAULT_FORM, cutoff: float = DEFAULT_CUTOFF
) -> list[IccRow]:
    """Return each feature's median ICC between the drawn outlines, which come first, and one round of perturbed ones.

    Among the perturbed outlines alone, a feature that any perturbation moves the same way would seem stable.
    """
    rounds = np.array([icc(ratings[[0, index]], form).value for index in range(1, len(ratings))])
    median = 1 + np.argsort(np.nan_to_num(rounds, nan=-np.inf), axis=0)[(len(rounds) - 1) // 2]
    rows = icc_rows(np.stack([ratings[0], ratings[median, :, np.arange(len(features))].T]), features, form, cutoff)
    return [row | {"note": row["note"] or ON_PERTURBED} for row in rows]


def lowest_rows(comparisons: Sequence[Sequence[IccRow]]) -> list[IccRow]:
    """Keep each feature's worst row among several comparisons, so that it passes only if it passes them all."""
    lowest: dict[str, IccRow] = {}
    for row in itertools.chain(*comparisons):
        earlier = lowest.setdefault(row["feature"], row)
        lowest[row["feature"]] = min(earlier, row, key=lambda one: -np.inf if one["icc"] is None else one["icc"])
    return list(lowest.values())


def _parts(form: str) -> list[str]:
    """Split ICC(2,k) into its model, 2, and its unit, k."""
    return form.removeprefix("ICC(").removesuffix(")").split(",")


def _why_undefined(cases: int) -> str:
    if cases < MINIMUM_CASES:
        return f"Undefined: fewer than {MINIMUM_CASES} cases have a value in every reading."
    return "Undefined: the feature does not vary between cases beyond the readings' own differences."


def _mean_squares(ratings: np.ndarray, complete: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the mean squares of cases, readers and error, with each feature scaled to a largest size of 1."""
    k, n = len(ratings), complete.sum(axis=0)
    values = np.where(complete, ratings, 0.0)
    values /= np.maximum(np.abs(values).max(axis=(0, 1), initial=0), np.finfo(float).tiny)
    values -= complete * values.sum(axis=(0, 1)) / (n * k)
    of_case, of_reader = values.mean(axis=0), values.sum(axis=1) / n
    residual = values - of_case - complete * of_reader[:, None]
    squares = (
        k * (of_case**2).sum(axis=0) / (n - 1),
        n * (of_reader**2).sum(axis=0) / (k - 1),
        (residual**2).sum(axis=(0, 1)) / ((n - 1) * (k - 1)),
    )
    return tuple(np.where(square > ROUNDING**2, square, 0.0) for square in squares)


def _consistency(cases: np.ndarray, error: np.ndarray, n: np.ndarray, k: int, error_df: np.ndarray) -> np.ndarray:
    """Return ICC(1,1) or ICC(3,1), by which mean square is the error, and its lower and upper bounds."""
    scaled = cases * _f_factors(n - 1, error_df)
    return (scaled - error) / (scaled + (k - 1) * error)


def _agreement(cases: np.ndarray, readers: np.ndarray, error: np.ndarray, n: np.ndarray, k: int) -> np.ndarray:
    """Return ICC(2,1) and its bounds, with Satterthwaite's degrees of freedom."""
    rest = (k - 1) * error + k * (readers - error) / n
    value = (cases - error) / (cases + rest)
    of_readers, of_error = k * value * readers, (n * (1 + (k - 1) * value) - k * value) * error
    spread = of_readers**2 / (k - 1) + of_error**2 / ((n - 1) * (k - 1))
    scaled = cases * _f_factors(n - 1, np.where(spread > 0, (of_readers + of_error) ** 2 / spread, 1.0))
    return np.stack([value, *((scaled[1:] - error) / (scaled[1:] + rest))])


def _f_factors(cases_df: np.ndarray, error_df: np.ndarray) -> np.ndarray:
    """Return the factors of the between-case mean square for the estimate, the lower and the upper bound."""
    from scipy.special import fdtri

    (first, second), position = np.unique([cases_df, error_df], axis=1, return_inverse=True)
    factors = [np.ones(len(first)), 1 / fdtri(first, second, UPPER_QUANTILE), fdtri(second, first, UPPER_QUANTILE)]
    return np.array(factors)[:, position.ravel()]
