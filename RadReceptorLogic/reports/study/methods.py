"""A recipe, its candidates and their test results in words."""

from typing import Any

from RadReceptorLogic.reports.study.document import metric_cells, with_interval
from RadReceptorLogic.training import statistics
from RadReceptorLogic.training.data.dataset import Dataset
from RadReceptorLogic.training.fitting.preprocessing import MOST_MISSING
from RadReceptorLogic.training.fitting.procedure import Candidate
from RadReceptorLogic.training.papers.holdout import Tested
from RadReceptorLogic.training.recipe import EliminationStep, LassoStep, RedundancyStep, SearchGrid, Step, TestStep
from RadReceptorLogic.training.study import Study

CLASSIFIER_NAMES = {
    "logistic": "logistic regression",
    "forest": "random forest",
    "svm": "SVM",
    "naive-bayes": "naive Bayes",
    "mlp": "MLP",
}
RESAMPLING_NAMES = {"smote": "SMOTE", "undersample": "undersampling"}
CHOICES = {
    "best": "The highest AUC wins, then the fewest features.",
    "first-unless-beaten": "The first stands unless another beats it and chance in DeLong's test.",
}


def method_steps(study: Study) -> list[str]:
    recipe, data = study.recipe, study.table.data
    steps = []
    if recipe.minimum_icc and data.icc is not None:
        n_stable = (data.stable_columns(recipe.minimum_icc) & ~data.clinical).sum()
        steps.append(f"The {n_stable} features with an ICC above {recipe.minimum_icc:.2f} are kept.")
    steps.append(
        f"Features that are constant or missing in over {MOST_MISSING:.0%} of the rows are dropped. "
        "Other gaps are filled with the median."
    )
    if recipe.log_skewed:
        steps.append("A positive feature is replaced by its logarithm if that is less skewed.")
    if data.site_names:
        steps.append(f"ComBat harmonises {len(data.site_names)} sites, without the label as a covariate.")
    steps.append(f"Normaliser{'s tried' if len(recipe.normalisers) > 1 else ''}: {', '.join(recipe.normalisers)}.")
    steps += map(_step_text, recipe.selection)
    if recipe.clinical == "nomogram":
        steps.append(
            "A regression on the selected features gives the Rad-score. A second one adds the clinical variables "
            "that differ between the classes (t-test, p < 0.05), if there are any."
        )
    if recipe.subsets == "combinations":
        steps.append("Every combination of the selected features is tried.")
    elif recipe.subsets != "all":
        steps.append(f"The best {' and the best '.join(map(str, recipe.subsets))} features are tried.")
    if recipe.resampling != "none":
        steps.append(f"The training rows are balanced by {RESAMPLING_NAMES[recipe.resampling]}.")
    repeating = ", which each repeat the steps above" if recipe.tuning.reselect else ""
    choice = CHOICES[recipe.tuning.choose]
    return [
        *steps,
        f"Classifiers: {'; '.join(map(_grid_text, recipe.classifiers))}.",
        f"Candidates are compared in {recipe.tuning.folds} inner patient-grouped folds{repeating}. {choice}",
        "The inner folds' scores also fit the calibration (Platt) and the threshold (Youden).",
    ]


def candidate_text(candidate: Candidate) -> str:
    normaliser = "without" if candidate.normaliser == "none" else f"after {candidate.normaliser}"
    return f"{_setting_text(candidate.setting)} {normaliser} normalisation"


def tested_cells(tested: Tested, test: Dataset) -> dict[str, Any]:
    area = statistics.delong(test.labels, tested.scores, test.patients)
    return {
        "Classifier": CLASSIFIER_NAMES[tested.candidate.setting["kind"]],
        "Tuning AUC": tested.training_auc,
        "Test AUC": with_interval(*area[:3]).replace(" ", "\N{NO-BREAK SPACE}"),
        **metric_cells({name: tested.metrics[name] for name in ("sensitivity", "specificity", "accuracy")}),
    }


def _step_text(step: Step) -> str:
    match step:
        case TestStep():
            name = "the rank-sum test" if step.step == "rank-sum" else "the t-test"
            return f"Features are ranked by {name}{f', and kept if p ≤ {step.alpha:g}' if step.alpha < 1 else ''}."
        case RedundancyStep():
            most = f", up to {step.keep}" if step.keep else ""
            limit = f"{step.correlation.title()} correlation with each kept one is {step.above:g} or less"
            return f"In turn, a feature is kept if its {limit}{most}."
        case LassoStep():
            return f"LASSO logistic regression selects features, by the one-standard-error rule in {step.folds} folds."
        case EliminationStep():
            return (
                f"Recursive elimination with {step.trees} bagged trees keeps up to {step.keep} features, "
                f"by AUC in {step.repeats} × {step.folds} folds."
            )
    if step.step == "volume-first":
        return "Volume, if it is among the features, is ranked first."
    return "Features of near-zero variance are dropped."


def _grid_text(grid: SearchGrid) -> str:
    choices = {name: " or ".join(map(str, value)) if isinstance(value, list) else value for name, value in grid}
    return _setting_text(choices)


def _setting_text(setting: dict[str, Any]) -> str:
    shown = {"C" if name == "c" else name.replace("_", " "): value for name, value in setting.items()}
    classifier = CLASSIFIER_NAMES[shown.pop("kind")]
    if shown.get("kernel") != "poly":
        shown.pop("degree", None)
    if shown.get("volume weight") == 1:
        del shown["volume weight"]
    details = ", ".join(f"{name} {value}" for name, value in shown.items())
    return f"{classifier} ({details})" if details else classifier
