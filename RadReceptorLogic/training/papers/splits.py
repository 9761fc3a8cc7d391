"""The node paper's analysis: the procedure over many patient-wise splits, to see whether one model emerges.

Strategy 1 trains on 85% of the node-positive patients and validates on everyone else. Strategy 2 uses node-positive
patients alone, and trains on 10 of every 14. Model "a" takes the training rows as they are; "b" undersamples them.
"""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from RadReceptorLogic.training import statistics
from RadReceptorLogic.training.cross_validation import selection_frequencies
from RadReceptorLogic.training.data.dataset import FEWEST_PATIENTS_A_CLASS, Dataset, Split, patient_split
from RadReceptorLogic.training.fitting.procedure import Search
from RadReceptorLogic.training.papers.holdout import Tested, score_on
from RadReceptorLogic.training.parallel import Runner
from RadReceptorLogic.training.recipe import Recipe, RedundancyStep, SplitAnalysis

TEST_SHARES = {"1": 0.15, "2": 4 / 14}
RADIOMICS, CLINICAL = "Radiomics", "Clinical"
LOW_PERCENTILE = 10
USUAL_FEATURE_SHARE = 0.5
SPLIT_ATTEMPTS = 50


@dataclass(frozen=True, eq=False)
class SplitFit:
    tested: Tested
    training_metrics: dict[str, float | None]
    importance: dict[str, float]


@dataclass(frozen=True, eq=False)
class SplitResults:
    results: dict[tuple[str, str], list[SplitFit]] = field(default_factory=dict)
    """The keys are the variant (all features, an ICC cut-off, large nodes, clinical) and the model (1a, 1b, 2a, 2b)."""
    notes: list[str] = field(default_factory=list)

    def lowest_usual_auc(self) -> float:
        """The validation AUC that nine in ten splits of model 1a reach."""
        return float(np.percentile([each.tested.auc for each in self.results[RADIOMICS, "1a"]], LOW_PERCENTILE))

    def frequencies(self, model: str = "1a") -> dict[str, float]:
        return selection_frequencies([each.tested.features for each in self.results[RADIOMICS, model]])

    def clinical_importance(self) -> dict[str, float]:
        """The mean Gini importance of each clinical variable, highest first."""
        fits = [each for (variant, _), results in self.results.items() if variant == CLINICAL for each in results]
        total = Counter[str]()
        for each in fits:
            total.update(each.importance)
        return {name: value / len(fits) for name, value in total.most_common()}

    @property
    def stable(self) -> bool:
        """Nearly all splits beat chance, and most of them agree on at least one feature."""
        return self.lowest_usual_auc() > 0.5 and max(self.frequencies().values()) >= USUAL_FEATURE_SHARE


def analyse_splits(
    recipe: Recipe, analysis: SplitAnalysis, data: Dataset, voxels: np.ndarray | None, seed: int, runner: Runner
) -> SplitResults:
    found, keys, tasks = SplitResults(), [], []
    for variant, (own_recipe, own_data) in _variants(recipe, analysis, data, voxels, found.notes).items():
        strategies = _splits(own_data, analysis.splits, np.random.default_rng(seed))
        if "2" not in strategies:
            found.notes.append(
                f"{variant}: too few node-positive patients also have negative rows, so strategy 1 trains on 85% of "
                "all patients, and strategy 2 is left out."
            )
        for strategy, splits in strategies.items():
            keys += [(variant, strategy)] * len(splits)
            tasks += [(own_recipe, own_data, split, seed + index) for index, split in enumerate(splits)]
    for (variant, strategy), models in zip(keys, runner.map(_run_split, tasks, "Repeating over splits"), strict=True):
        for letter, result in models.items():
            found.results.setdefault((variant, strategy + letter), []).append(result)
    return found


def _variants(
    recipe: Recipe, analysis: SplitAnalysis, data: Dataset, voxels: np.ndarray | None, notes: list[str]
) -> dict[str, tuple[Recipe, Dataset]]:
    variants = {RADIOMICS: (recipe, data)}
    if data.icc is None and analysis.icc_cutoffs:
        notes.append("The ICC cut-offs are left out: there is no ICC table.")
    else:
        for cutoff in analysis.icc_cutoffs:
            if (data.stable_columns(cutoff) & ~data.clinical).any():
                variants[f"ICC > {cutoff:.2f}"] = (recipe.changed(minimum_icc=cutoff), data)
            else:
                notes.append(f"No feature has an ICC above {cutoff:.2f}.")
    if fewest := analysis.minimum_voxels:
        if voxels is None:
            notes.append(f"The {fewest}-voxel exclusion is left out: the table has no 'voxels' column.")
        elif (voxels >= fewest).all():
            notes.append(f"No outline has under {fewest} voxels, so none is excluded.")
        elif min(data.rows(voxels >= fewest).patients_a_class) < FEWEST_PATIENTS_A_CLASS:
            notes.append(f"Too few patients remain without the outlines of under {fewest} voxels.")
        else:
            variants[f"{fewest} voxels or more"] = (recipe, data.rows(voxels >= fewest))
    if data.clinical.any():
        uncorrelated = RedundancyStep(step="redundancy", correlation="pearson", above=0.95)
        clinical_recipe = recipe.changed(clinical="mix", selection=[uncorrelated])
        variants[CLINICAL] = (clinical_recipe, data.with_columns(data.clinical))
    else:
        notes.append("The clinical forest is left out: no clinical variables were named.")
    return variants


def _splits(data: Dataset, count: int, random: np.random.Generator) -> dict[str, list[Split]]:
    """The same splits serve every variant of the same rows, so that the variants can be compared."""
    everyone = np.arange(len(data.labels))
    positive = everyone[np.isin(data.patients, data.patients[data.labels == 1])]

    def draw(rows: np.ndarray, test_share: float, others_validate: bool) -> Split:
        for _ in range(SPLIT_ATTEMPTS):
            inside, outside = patient_split(data.labels[rows], data.patients[rows], test_share, random)
            train = rows[inside]
            test = np.setdiff1d(everyone, train) if others_validate else rows[outside]
            if min(data.rows(train).patients_a_class) >= 3 and min(data.rows(test).patients_a_class) >= 1:
                break
        return train, test

    if data.rows(positive).patients_a_class[0] < FEWEST_PATIENTS_A_CLASS:
        return {"1": [draw(everyone, TEST_SHARES["1"], True) for _ in range(count)]}
    return {name: [draw(positive, share, name == "1") for _ in range(count)] for name, share in TEST_SHARES.items()}


def _run_split(recipe: Recipe, data: Dataset, split: Split, seed: int) -> dict[str, SplitFit]:
    train, test = map(data.rows, split)
    search = Search(recipe.changed(resampling="none"), train, seed)
    return {"a": _result(search, test), "b": _result(search.resampled("undersample"), test)}


def _result(search: Search, test: Dataset) -> SplitFit:
    train, fit = search.data, search.fit(search.best())
    importance = {} if fit.importance is None else dict(zip(fit.features, fit.importance.tolist(), strict=True))
    training_metrics = statistics.call_metrics(train.labels, fit.calls(fit.tuning_scores))
    return SplitFit(score_on(fit, train, test), training_metrics, importance)
