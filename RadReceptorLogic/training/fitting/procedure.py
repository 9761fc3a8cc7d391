"""The whole of what a recipe does with training rows: try its candidates, choose one, fit, calibrate, set a threshold.

Validation repeats all of this in each of its folds.
"""

import copy
import itertools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from RadReceptorLogic.features.source import Source
from RadReceptorLogic.models.classifiers import from_sklearn
from RadReceptorLogic.models.normalisers import NormaliserKind, mixes_features
from RadReceptorLogic.models.odds import Calibration, log_odds
from RadReceptorLogic.models.schema import Model, SiteCorrection, assemble_model, usual_target
from RadReceptorLogic.training import statistics
from RadReceptorLogic.training.data.dataset import Dataset, patient_folds
from RadReceptorLogic.training.fitting import estimators
from RadReceptorLogic.training.fitting.preprocessing import Stage, fit_stages, recipe_normaliser
from RadReceptorLogic.training.recipe import Recipe
from RadReceptorLogic.training.statistics.univariate import SIGNIFICANT

TUNING_TREES = 25


class Candidate(NamedTuple):
    normaliser: NormaliserKind
    subset: tuple[int, ...] | None
    """Places in the selection's ranking; None for all of it."""
    setting: dict[str, Any]

    def places(self, available: int) -> np.ndarray:
        """The subset's places that a ranking of this length has, or the first place if it has none of them."""
        if self.subset is None:
            return np.arange(available)
        return np.array([place for place in self.subset if place < available] or [0])


@dataclass(frozen=True, eq=False)
class Fit:
    """A fitted procedure. It scores through a `Model`, so that validation tests what would be stored."""

    model: Model
    inputs: np.ndarray
    """The dataset's columns that the model takes."""
    candidate: Candidate
    tuning_scores: np.ndarray
    """The training rows' scores from the tuning folds, calibrated."""
    importance: np.ndarray | None
    """A forest's Gini importance of each feature."""

    @property
    def features(self) -> list[str]:
        return np.array(self.model.columns)[self.model.classifier_inputs].tolist()

    def scores(self, data: Dataset) -> np.ndarray:
        return np.nan_to_num(self.model.scores(data.matrix[:, self.inputs], data.row_sites), nan=0.5)

    def calls(self, scores: np.ndarray) -> np.ndarray:
        return scores >= float(self.model.threshold or 0)


class Search:
    """All of a recipe's candidates, scored in patient-grouped folds of the training rows."""

    def __init__(self, recipe: Recipe, data: Dataset, seed: int) -> None:
        self.recipe, self.data, self.seed = recipe, data, seed
        random = np.random.default_rng(seed)
        self.stages = fit_stages(recipe, data, random)
        self.candidates = [
            Candidate(kind, subset, setting)
            for kind, stage in self.stages.items()
            for subset in _subsets(recipe, len(stage.ranking))
            for grid in recipe.classifiers
            for setting in grid.settings()
        ]
        self._random = random
        self._score_candidates()

    def resampled(self, method: str) -> Self:
        """The search under another resampling. That follows the selection, which is therefore not repeated."""
        other = copy.copy(self)
        other.recipe = self.recipe.changed(resampling=method)
        other._score_candidates()
        return other

    def best(self, among: Iterable[int] | None = None) -> int:
        """The candidate with the highest AUC, and of equal ones, that with the fewest features."""
        indices, labels = list(range(len(self.candidates)) if among is None else among), self.data.labels
        if self.recipe.tuning.choose == "first-unless-beaten":
            first, *others = indices
            indices = [index for index in others if self._clearly_beats(index, first, len(others))] or [first]

        def merit(index: int) -> tuple[float, int]:
            return round(statistics.auc(labels, self.scores[index]), 9), -len(self.candidates[index].subset or ())

        return max(indices, key=merit)

    def fit(self, index: int, sources: Mapping[str, Source] | None = None) -> Fit:
        """Fit a candidate on all the training rows."""
        candidate = self.candidates[index]
        stage = self.stages[candidate.normaliser]
        places = candidate.places(len(stage.ranking))
        chosen = stage.apply(self.data).with_columns(places)
        matrix, labels = estimators.resampled(self.recipe.resampling, chosen.matrix, chosen.labels, self.seed)
        estimator = self._estimator(candidate.setting, matrix, labels, chosen)
        calibration = _calibration(self.data, self.scores[index])
        tuning_scores = calibration.apply(self.scores[index])
        inputs, fields = self._input_fields(stage, candidate.normaliser, stage.ranking[places])
        model = assemble_model(
            self.data.columns[inputs].tolist(),
            self.data.matrix[:, inputs],
            sources or {},
            name="study",
            title="Study",
            target=usual_target("label"),
            classifier=from_sklearn(estimator),
            calibration=calibration,
            threshold=statistics.youden_threshold(chosen.labels, tuning_scores),
            **fields,
        )
        importance = getattr(estimator, "feature_importances_", None)
        return Fit(model, inputs, candidate, tuning_scores, importance)

    def _clearly_beats(self, index: int, first: int, n_rivals: int) -> bool:
        """Whether it beats chance, and the first in a one-sided DeLong test with Bonferroni's correction."""
        test = statistics.compare_aucs(self.data.labels, self.scores[index], self.scores[first], self.data.patients)
        return test.z > 0 and test.p / 2 < SIGNIFICANT / n_rivals and _beats_chance(self.data, self.scores[index])

    def _score_candidates(self) -> None:
        recipe, data, random = self.recipe, self.data, copy.deepcopy(self._random)
        self.scores = np.empty((len(self.candidates), len(data.labels)))
        for train, test in patient_folds(data.labels, data.patients, recipe.tuning.folds, random):
            stages = fit_stages(recipe, data.rows(train), random) if recipe.tuning.reselect else self.stages
            self._score_fold(stages, train, test)

    def _score_fold(self, stages: Mapping[NormaliserKind, Stage], train: np.ndarray, test: np.ndarray) -> None:
        ranked = {kind: stage.apply(self.data) for kind, stage in stages.items()}
        # Candidates that differ in their classifier alone share the resampled rows.
        for _, group in itertools.groupby(enumerate(self.candidates), lambda item: item[1][:2]):
            members = list(group)
            _, first = members[0]
            available = ranked[first.normaliser]
            chosen = available.with_columns(first.places(len(available.columns)))
            rows = chosen.rows(train)
            matrix, labels = estimators.resampled(self.recipe.resampling, rows.matrix, rows.labels, self.seed)
            for index, (_, _, setting) in members:
                quick = setting | {"trees": min(setting.get("trees", 1), TUNING_TREES)}
                estimator = self._estimator(quick, matrix, labels, chosen)
                self.scores[index, test] = estimators.scores_of(estimator, chosen.matrix[test])

    def _estimator(self, setting: dict[str, Any], matrix: np.ndarray, labels: np.ndarray, chosen: Dataset) -> Any:
        if setting["kind"] != "logistic":
            return estimators.fit_estimator(setting, matrix, labels, self.seed)
        if self.recipe.clinical == "nomogram" and 0 < chosen.clinical.sum() < len(chosen.clinical):
            return estimators.fit_nomogram(setting, matrix, labels, chosen.clinical)
        weights = np.where(chosen.columns == chosen.volume_column, setting["volume_weight"], 1.0)
        return estimators.fit_weighted_logistic(setting, matrix, labels, weights)

    def _input_fields(
        self, stage: Stage, kind: NormaliserKind, chosen: np.ndarray
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """The columns to measure, which are the chosen ones unless the normaliser mixes all, and their handling."""
        cleaning, fields = stage.cleaning, dict[str, Any]()
        if mixes_features(stage.normaliser):
            needed = np.arange(len(cleaning.usable))
            fields |= {"normaliser": stage.normaliser, "selected": chosen}
        else:
            needed = chosen
            fields["normaliser"] = recipe_normaliser(self.recipe, kind, cleaning.apply(self.data).matrix[:, chosen])
        if self.recipe.log_skewed:
            fields["log"] = cleaning.log[needed].tolist()
        else:
            fields["takes_logs"] = False
        if cleaning.combat:
            fields["harmonisation"] = {
                site: SiteCorrection(scale=scale[needed], shift=shift[needed])
                for site, scale, shift in zip(self.data.site_names, *cleaning.combat, strict=True)
            }
        return cleaning.usable[needed], fields


def fit_procedure(recipe: Recipe, data: Dataset, seed: int, sources: Mapping[str, Source] | None = None) -> Fit:
    search = Search(recipe, data, seed)
    return search.fit(search.best(), sources)


def _beats_chance(data: Dataset, scores: np.ndarray) -> bool:
    return statistics.delong(data.labels, scores, data.patients).low > 0.5


def _calibration(data: Dataset, scores: np.ndarray) -> Calibration:
    """Platt scaling. Scores that do not beat chance would give a slope of mere noise, so only their level is set."""
    if _beats_chance(data, scores):
        return statistics.fit_calibration(data.labels, scores)
    return Calibration(intercept=float(log_odds(data.labels.mean()) - log_odds(scores.mean())), slope=1)


def _subsets(recipe: Recipe, available: int) -> list[tuple[int, ...] | None]:
    if recipe.subsets == "all":
        return [None]
    if recipe.subsets == "combinations":
        return [each for size in range(available) for each in itertools.combinations(range(available), size + 1)]
    return [tuple(range(size)) for size in dict.fromkeys(min(size, available) for size in recipe.subsets)]
