"""A recipe in words."""

from typing import Any

from RadReceptorLogic.training.fitting.preprocessing import MOST_MISSING
from RadReceptorLogic.training.fitting.procedure import Candidate
from RadReceptorLogic.training.recipe import EliminationStep, LassoStep, RedundancyStep, SearchGrid, Step, TestStep
from RadReceptorLogic.training.study import Study

CLASSIFIER_NAMES = {
    "logistic": "logistic regression",
    "forest": "random forest",
    "svm": "SVM",
    "naive-bayes": "naive Bayes",
    "mlp": "MLP",
}


def method_steps(study: Study) -> list[str]:
    recipe, data = study.recipe, study.table.data
    filtered = recipe.minimum_icc and data.icc is not None
    n_stable = int((data.stable_columns(recipe.minimum_icc) & ~data.clinical).sum())
    subsets = {"all": "", "combinations": "Every combination of the selected features is tried."}
    choice = {
        "best": "The highest AUC wins, then the fewest features.",
        "first-unless-beaten": "The first stands unless another beats it and chance in DeLong's test.",
    }
    steps = [
        filtered and f"The {n_stable} features with an ICC above {recipe.minimum_icc:.2f} are kept.",
        f"Features that are constant or missing in over {MOST_MISSING:.0%} of the rows are dropped. "
        "Other gaps are filled with the median.",
        recipe.log_skewed and "A positive feature is replaced by its logarithm if that is less skewed.",
        data.site_names and f"ComBat harmonises {len(data.site_names)} sites, without the label as a covariate.",
        f"Normaliser{'s tried' if len(recipe.normalisers) > 1 else ''}: {', '.join(recipe.normalisers)}.",
        *map(_step_text, recipe.selection),
        recipe.clinical == "nomogram"
        and "A regression on the selected features gives the Rad-score. A second one adds the clinical variables "
        "that differ between the classes (t-test, p < 0.05), if there are any.",
        subsets[recipe.subsets]
        if isinstance(recipe.subsets, str)
        else f"The best {' and the best '.join(map(str, recipe.subsets))} features are tried.",
        recipe.resampling != "none"
        and f"The training rows are balanced by {'SMOTE' if recipe.resampling == 'smote' else 'undersampling'}.",
        f"Classifiers: {'; '.join(map(_grid_text, recipe.classifiers))}.",
        f"Candidates are compared in {recipe.tuning.folds} inner patient-grouped folds"
        f"{', which each repeat the steps above' if recipe.tuning.reselect else ''}. {choice[recipe.tuning.choose]}",
        "The inner folds' scores also fit the calibration (Platt) and the threshold (Youden).",
    ]
    return [step for step in steps if isinstance(step, str) and step]


def candidate_text(candidate: Candidate) -> str:
    return f"{_setting_text(candidate.setting)} after {candidate.normaliser} normalisation".replace(
        "after none", "without"
    )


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
    return _setting_text(
        {name: " or ".join(map(str, value)) if isinstance(value, list) else value for name, value in grid}
    )


def _setting_text(setting: dict[str, Any]) -> str:
    idle = {"kind"} | ({"degree"} if setting.get("kernel") != "poly" else set())
    idle |= {"volume_weight"} if setting.get("volume_weight") == 1 else set()
    details = [
        f"{'C' if name == 'c' else name.replace('_', ' ')} {value}"
        for name, value in setting.items()
        if name not in idle
    ]
    return CLASSIFIER_NAMES[setting["kind"]] + (f" ({', '.join(details)})" if details else "")
