"""scikit-learn's classifiers, set up from a recipe."""

from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

SVM_ITERATIONS_A_ROW = 50
"""A high-degree kernel on unscaled features may never converge."""


def fit_estimator(setting: dict[str, Any], matrix: np.ndarray, labels: np.ndarray, seed: int) -> Any:
    match setting["kind"]:
        case "logistic":
            estimator = LogisticRegression(C=setting["c"], solver="newton-cholesky")
        case "forest":
            estimator = RandomForestClassifier(
                setting["trees"],
                min_samples_leaf=setting["leaf_size"],
                max_features=setting["features_per_split"],
                random_state=seed,
            )
        case "svm":
            limit = SVM_ITERATIONS_A_ROW * len(labels)
            estimator = SVC(C=setting["c"], kernel=setting["kernel"], degree=setting["degree"], coef0=1, max_iter=limit)
        case "mlp":
            estimator = MLPClassifier((setting["units"],), alpha=setting["penalty"], solver="lbfgs", random_state=seed)
        case _:
            estimator = GaussianNB()
    return estimator.fit(matrix, labels)


def fit_weighted_logistic(setting: dict[str, Any], matrix: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> Any:
    """A regression whose penalty on each coefficient is divided by the square of its weight."""
    estimator = fit_estimator(setting, matrix * weights, labels, 0)
    estimator.coef_ = estimator.coef_ * weights
    return estimator


def fit_nomogram(setting: dict[str, Any], matrix: np.ndarray, labels: np.ndarray, clinical: np.ndarray) -> Any:
    """Regress on the radiomic features for a Rad-score, then on that and the clinical variables, as one regression."""
    rad_score = fit_estimator(setting, matrix[:, ~clinical], labels, 0).coef_[0]
    second_inputs = np.column_stack([matrix[:, ~clinical] @ rad_score, matrix[:, clinical]])
    combined = fit_estimator(setting, second_inputs, labels, 0)
    coefficients = np.empty(len(clinical))
    coefficients[~clinical], coefficients[clinical] = combined.coef_[0, 0] * rad_score, combined.coef_[0, 1:]
    combined.coef_, combined.n_features_in_ = coefficients[np.newaxis], len(clinical)
    return combined


def scores_of(estimator: Any, matrix: np.ndarray) -> np.ndarray:
    """The positive class's score. An SVM's margin counts as log odds until the procedure calibrates it."""
    if isinstance(estimator, SVC):
        return expit(estimator.decision_function(matrix))
    return np.nan_to_num(estimator.predict_proba(matrix)[:, 1], nan=0.5)


def resampled(method: str, matrix: np.ndarray, labels: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Training rows with the classes balanced."""
    rarest = int(np.bincount(labels).min())
    if method == "smote" and rarest > 1:
        from imblearn.over_sampling import SMOTE

        return SMOTE(k_neighbors=min(5, rarest - 1), random_state=seed).fit_resample(matrix, labels)
    if method == "undersample":
        from imblearn.under_sampling import RandomUnderSampler

        return RandomUnderSampler(random_state=seed).fit_resample(matrix, labels)
    return matrix, labels
