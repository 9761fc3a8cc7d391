"""Holding out one test set, and scoring a fitted procedure on it."""

from dataclasses import dataclass

import numpy as np

from RadReceptorLogic.training import statistics
from RadReceptorLogic.training.data.dataset import Dataset, patient_split
from RadReceptorLogic.training.fitting.procedure import Candidate, Fit, Search
from RadReceptorLogic.training.recipe import Recipe


@dataclass(frozen=True, eq=False)
class Tested:
    candidate: Candidate
    features: list[str]
    training_auc: float
    """This comes from the training part's tuning folds, which also chose the candidate."""
    scores: np.ndarray
    auc: float
    metrics: dict[str, float | None]


def hold_out(data: Dataset, test_share: float, seed: int) -> tuple[Dataset, Dataset]:
    """Split the patients once, into a training part and a test set."""
    train, test = patient_split(data.labels, data.patients, test_share, np.random.default_rng(seed))
    return data.rows(train), data.rows(test)


def score_on(fit: Fit, train: Dataset, test: Dataset) -> Tested:
    scores, training_auc = fit.scores(test), statistics.auc(train.labels, fit.tuning_scores)
    metrics = statistics.call_metrics(test.labels, fit.calls(scores))
    return Tested(fit.candidate, fit.features, training_auc, scores, statistics.auc(test.labels, scores), metrics)


def best_of_each_kind(recipe: Recipe, train: Dataset, test: Dataset, seed: int) -> list[Tested]:
    """Tune on the training part, and test the best candidate of each kind of classifier."""
    search = Search(recipe, train, seed)
    kinds = np.array([candidate.setting["kind"] for candidate in search.candidates])
    best = [search.best(np.flatnonzero(kinds == kind)) for kind in dict.fromkeys(kinds)]
    return [score_on(search.fit(index), train, test) for index in best]
