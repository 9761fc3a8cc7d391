"""What is fitted ahead of the classifier: logarithms, gap filling, ComBat, the normaliser and selection."""

from dataclasses import dataclass, replace

import numpy as np

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.models.inputs import logged
from RadReceptorLogic.models.normalisers import Normaliser, NormaliserKind, fit_normaliser
from RadReceptorLogic.training.data.dataset import Dataset
from RadReceptorLogic.training.fitting.harmonisation import fit_combat
from RadReceptorLogic.training.fitting.selection import select
from RadReceptorLogic.training.recipe import Recipe, TestStep
from RadReceptorLogic.training.statistics.univariate import SIGNIFICANT, t_test_p

MOST_MISSING = 0.2


@dataclass(frozen=True, eq=False)
class Cleaning:
    """Turns raw rows into rows without gaps, in the same order of steps as a stored model."""

    usable: np.ndarray
    """The positions of the columns that are kept. The other fields have a value for each of these."""
    log: np.ndarray
    medians: np.ndarray
    combat: tuple[np.ndarray, np.ndarray] | None = None

    def apply(self, data: Dataset) -> Dataset:
        data = data.with_columns(self.usable)
        values = logged(data.matrix, self.log.tolist())
        values = np.where(np.isnan(values), self.medians, values)
        if self.combat:
            values = values * self.combat[0][data.sites] + self.combat[1][data.sites]
        return replace(data, matrix=values)


@dataclass(frozen=True, eq=False)
class Stage:
    """A normaliser and the features that were selected after it."""

    cleaning: Cleaning
    normaliser: Normaliser
    ranking: np.ndarray
    """Positions among the usable columns, best first."""

    def apply(self, data: Dataset) -> Dataset:
        clean = self.cleaning.apply(data)
        return replace(clean, matrix=self.normaliser.apply(clean.matrix)).with_columns(self.ranking)


def fit_cleaning(recipe: Recipe, data: Dataset) -> Cleaning:
    lowest, highest = np.fmin.reduce(data.matrix), np.fmax.reduce(data.matrix)
    usable = (np.isnan(data.matrix).mean(axis=0) <= MOST_MISSING) & (lowest < highest)
    usable &= data.stable_columns(recipe.minimum_icc) & ~(data.clinical & (recipe.clinical == "ignore"))
    if not usable.any():
        raise InputError(
            f"No feature is usable: each is constant, is missing in over {MOST_MISSING:.0%} of the rows, or fails the "
            "ICC cut-off. Check the table and the ICCs."
        )
    values, log = data.matrix[:, usable], np.zeros(usable.sum(), bool)
    if recipe.log_skewed:
        log = lowest[usable] > 0
        log[log] = np.abs(_skew(np.log(values[:, log]))) < np.abs(_skew(values[:, log])) - 1e-9
        values = logged(values, log.tolist())
    cleaning = Cleaning(np.flatnonzero(usable), log, _medians(values))
    if data.sites is None:
        return cleaning
    imaging = ~data.clinical[usable]
    scale, shift = np.ones((len(data.site_names), len(log))), np.zeros((len(data.site_names), len(log)))
    scale[:, imaging], shift[:, imaging] = fit_combat(cleaning.apply(data).matrix[:, imaging], data.sites, len(scale))
    return replace(cleaning, combat=(scale, shift))


def fit_stages(recipe: Recipe, data: Dataset, random: np.random.Generator) -> dict[NormaliserKind, Stage]:
    """A stage for each of the recipe's normalisers."""
    cleaning = fit_cleaning(recipe, data)
    clean, stages = cleaning.apply(data), {}
    for kind in recipe.normalisers:
        normaliser = recipe_normaliser(recipe, kind, clean.matrix)
        normalised = replace(clean, matrix=normaliser.apply(clean.matrix))
        stages[kind] = Stage(cleaning, normaliser, _ranking(recipe, normalised, random))
    return stages


def recipe_normaliser(recipe: Recipe, kind: NormaliserKind, matrix: np.ndarray) -> Normaliser:
    return fit_normaliser(kind, matrix, recipe.quantile_axis if kind in ("upper-quartile", "quantile") else "feature")


def _ranking(recipe: Recipe, data: Dataset, random: np.random.Generator) -> np.ndarray:
    """For a nomogram, clinical variables skip the selection and enter if they differ between the classes."""
    if recipe.clinical != "nomogram" or not data.clinical.any():
        return select(recipe.selection, data, random)
    if data.clinical.all():
        return select([TestStep(step="t-test")], data, random)
    radiomic, clinical = np.flatnonzero(~data.clinical), np.flatnonzero(data.clinical)
    differing = t_test_p(data.matrix[:, clinical], data.labels) < SIGNIFICANT
    return np.r_[radiomic[select(recipe.selection, data.with_columns(radiomic), random)], clinical[differing]]


def _skew(values: np.ndarray) -> np.ndarray:
    centred = np.nan_to_num(values - np.nanmean(values, axis=0))
    centred /= np.abs(centred).max(axis=0, initial=1e-300)
    squares = centred * centred
    return (squares * centred).mean(axis=0) / np.maximum(squares.mean(axis=0), 1e-100) ** 1.5


def _medians(values: np.ndarray) -> np.ndarray:
    """numpy's nanmedian is many times slower on a wide matrix."""
    ordered, known = np.sort(values, axis=0), (~np.isnan(values)).sum(axis=0)
    return np.take_along_axis(ordered, np.array([(known - 1) // 2, known // 2]), axis=0).mean(axis=0)
