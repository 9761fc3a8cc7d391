"""Scoring a fitted procedure on a test set."""

from dataclasses import dataclass

import numpy as np

from RadReceptorLogic.training import statistics
from RadReceptorLogic.training.data.dataset import Dataset
from RadReceptorLogic.training.fitting.procedure import Candidate, Fit, Search
from RadReceptorLogic.training.recipe import Recipe


@dataclass(frozen=True, eq=False)
class Tested:
    candidate: Candidate
    features: list[str]
    training_auc: float
    """In the training part's tuning folds, which also chose the candidate."""
    scores: np.ndarray
    auc: float
    metrics: dict[str, float | None]


def score_on(fit: Fit, train: Dataset, test: Dataset) -> Tested:
    scores = fit.scores(test)
    return Tested(
        candidate=fit.candidate,
        features=fit.features,
        training_auc=statistics.auc(train.labels, fit.tuning_scores),
        scores=scores,
        auc=statistics.auc(test.labels, scores),
        metrics=statistics.call_metrics(test.labels, fit.calls(scores)),
    )


def best_of_each_kind(recipe: Recipe, train: Dataset, test: Dataset, seed: int) -> list[Tested]:
    """Tune on the training part, and test the best candidate of each kind of classifier."""
    search = Search(recipe, train, seed)
    kinds = np.array([candidate.setting["kind"] for candidate in search.candidates])
    best = [search.best(np.flatnonzero(kinds == kind)) for kind in dict.fromkeys(kinds)]
    return [score_on(search.fit(index), train, test) for index in best]
