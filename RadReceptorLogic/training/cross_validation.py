"""Nested cross-validation of a recipe, beside volume alone on the same folds."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import LogisticRegression

from RadReceptorLogic.training.data.dataset import Dataset, Split, patient_folds
from RadReceptorLogic.training.fitting.procedure import Candidate, fit_procedure
from RadReceptorLogic.training.parallel import Runner
from RadReceptorLogic.training.recipe import Recipe


@dataclass(frozen=True, eq=False)
class HeldOut:
    """What the procedure gave for rows that none of its steps saw. Arrays have a row for each repeat."""

    scores: np.ndarray
    calls: np.ndarray
    features: list[list[str]]
    candidates: list[Candidate]
    """The features and the candidate that each fold chose."""
    splits: list[list[Split]]


def cross_validate(recipe: Recipe, data: Dataset, seed: int = 0, runner: Runner | None = None) -> HeldOut:
    data.require_enough_patients()
    random = np.random.default_rng(seed)
    splits = [
        list(patient_folds(data.labels, data.patients, recipe.validation.folds, random))
        for _ in range(recipe.validation.repeats)
    ]
    folds = [(repeat, split) for repeat, own in enumerate(splits) for split in own]
    tasks = [(recipe, data, split, int(random.integers(2**31))) for _, split in folds]
    results = (runner or Runner()).map(_run_fold, tasks, "Cross-validating")
    scores, calls, features, candidates = zip(*results, strict=True)
    shape = len(splits), len(data.labels)
    held_out = HeldOut(np.empty(shape), np.empty(shape, bool), list(features), list(candidates), splits)
    for index, (repeat, (_, test)) in enumerate(folds):
        held_out.scores[repeat, test], held_out.calls[repeat, test] = scores[index], calls[index]
    return held_out


def volume_scores(volume: np.ndarray | None, labels: np.ndarray, splits: list[list[Split]]) -> np.ndarray | None:
    """Held-out scores of a logistic regression on log volume, a row for each repeat."""
    if volume is None or (volume > 0).mean() < 0.8:
        return None
    log_volume, scores = np.log(np.where(volume > 0, volume, np.nan)), np.empty((len(splits), len(labels)))
    for repeat, own in enumerate(splits):
        for train, test in own:
            known = log_volume[train][~np.isnan(log_volume[train])]
            z = np.nan_to_num((log_volume - known.mean()) / (known.std() or 1))[:, np.newaxis]
            scores[repeat, test] = LogisticRegression().fit(z[train], labels[train]).predict_proba(z[test])[:, 1]
    return scores


def selection_frequencies(selections: list[list[str]]) -> dict[str, float]:
    """The share of the fits that chose each feature, highest first."""
    counts = Counter(name for names in selections for name in names)
    return {name: count / len(selections) for name, count in counts.most_common()}


def selection_stability(selections: list[list[str]], n_features: int) -> float | None:
    """Nogueira's index (2018): 1 when all fits choose the same features, about 0 when they choose at random."""
    shares = np.array(list(selection_frequencies(selections).values()))
    mean_share = shares.sum() / n_features
    if mean_share > 1 - 1e-9:
        return None
    variance = len(selections) / (len(selections) - 1) * (shares * (1 - shares)).sum() / n_features
    return float(1 - variance / (mean_share * (1 - mean_share)))


def _run_fold(
    recipe: Recipe, data: Dataset, split: Split, seed: int
) -> tuple[np.ndarray, np.ndarray, list[str], Candidate]:
    fit = fit_procedure(recipe, data.rows(split[0]), seed)
    scores = fit.scores(data.rows(split[1]))
    return scores, fit.calls(scores), fit.features, fit.candidate
