"""The receptor paper's analysis: what each normaliser does to the features, to their tests and to a test set's AUC."""

from dataclasses import dataclass

import numpy as np

from RadReceptorLogic.training.data.dataset import Dataset
from RadReceptorLogic.training.fitting.preprocessing import fit_cleaning, recipe_normaliser
from RadReceptorLogic.training.papers.holdout import Tested, best_of_each_kind, hold_out
from RadReceptorLogic.training.parallel import Runner
from RadReceptorLogic.training.recipe import NormaliserAnalysis, Recipe
from RadReceptorLogic.training.statistics import univariate

AGREEING_RHO = 0.8


@dataclass(frozen=True, eq=False)
class Normalised:
    """One normaliser on the whole cohort. Each array has a value a feature."""

    matrix: np.ndarray
    rho: np.ndarray
    rho_p: np.ndarray
    """Spearman's correlation with the raw values."""
    agreement: tuple[np.ndarray, np.ndarray, np.ndarray]
    """Bland and Altman's bias and limits."""
    shapiro_p: np.ndarray
    p: np.ndarray
    holm_p: np.ndarray
    trends: list[str]
    """The trends are those of the smaller class, as in the paper."""

    @property
    def agrees(self) -> np.ndarray:
        return (self.rho > AGREEING_RHO) & (self.rho_p < univariate.SIGNIFICANT)


@dataclass(frozen=True, eq=False)
class NormaliserResults:
    raw: Dataset
    normalised: dict[str, Normalised]
    test: Dataset
    tested: list[Tested]
    """For each normaliser and kind of classifier, the candidate that did best in training."""
    chosen: Tested
    """The candidate that did best of all in training."""

    @property
    def best_on_test(self) -> Tested:
        """The paper's choice. Its AUC is too high, as the test set chose it."""
        return max(self.tested, key=lambda each: (each.auc, -len(each.features)))


def compare_normalisers(recipe: Recipe, data: Dataset) -> tuple[Dataset, dict[str, Normalised]]:
    """Describe the cohort under each normaliser; no model is fitted from these figures."""
    raw = fit_cleaning(recipe, data).apply(data)
    smaller_class, compared = raw.labels == np.argmin(np.bincount(raw.labels)), {}
    for kind in recipe.normalisers:
        matrix = recipe_normaliser(recipe, kind, raw.matrix).apply(raw.matrix)
        rho, p = univariate.paired_spearman(raw.matrix, matrix), univariate.rank_sum_p(matrix, raw.labels)
        compared[str(kind)] = Normalised(
            matrix=matrix,
            rho=rho,
            rho_p=univariate.correlation_p(rho, len(matrix)),
            agreement=univariate.bland_altman(raw.matrix, matrix),
            shapiro_p=univariate.shapiro_p(matrix),
            p=p,
            holm_p=univariate.holm(p),
            trends=univariate.trend_arrows(matrix, smaller_class, p),
        )
    return raw, compared


def analyse_normalisers(
    recipe: Recipe, analysis: NormaliserAnalysis, data: Dataset, seed: int, runner: Runner
) -> NormaliserResults:
    train, test = hold_out(data, analysis.test_share, seed)
    tasks = [(recipe.changed(normalisers=[kind]), train, test, seed) for kind in recipe.normalisers]
    tested = [each for results in runner.map(best_of_each_kind, tasks, "Testing each normaliser") for each in results]
    chosen = max(tested, key=lambda each: (round(each.training_auc, 9), -len(each.features)))
    return NormaliserResults(*compare_normalisers(recipe, data), test, tested, chosen)
