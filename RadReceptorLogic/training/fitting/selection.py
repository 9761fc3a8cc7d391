"""Feature selection. Each step sees training rows alone, and returns the columns that it keeps, best first."""

from collections.abc import Sequence

import numpy as np
from scipy import stats
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

from RadReceptorLogic.training.data.dataset import Dataset, patient_folds
from RadReceptorLogic.training.recipe import EliminationStep, LassoStep, PlainStep, RedundancyStep, Step, TestStep
from RadReceptorLogic.training.statistics import auc
from RadReceptorLogic.training.statistics.univariate import rank_sum_p, t_test_p, unit_columns

LASSO_PENALTIES = np.geomspace(0.9, 0.03, 10)
"""As shares of the smallest penalty that keeps no feature."""
ELIMINATION_SIZES = (2, 4, 7, 12, 20, 35, 60, 100, 200, 500)


def select(steps: Sequence[Step], data: Dataset, random: np.random.Generator) -> np.ndarray:
    """Run the steps on a dataset without gaps. A step that would keep nothing keeps its best column."""
    kept = np.arange(len(data.columns))
    for index, step in enumerate(steps):
        matrix = data.matrix[:, kept]
        match step:
            case PlainStep(step="near-zero-variance"):
                chosen = np.flatnonzero(~near_zero_variance(matrix))
            case PlainStep():
                chosen = np.argsort(data.columns[kept] != data.volume_column, kind="stable")
            case TestStep():
                p = (rank_sum_p if step.step == "rank-sum" else t_test_p)(matrix, data.labels)
                chosen = np.argsort(p, kind="stable")[: max(1, int((p <= step.alpha).sum()))]
            case RedundancyStep():
                chosen = non_redundant(matrix, step)
            case LassoStep():
                chosen = lasso(data, kept, steps[:index], step, random)
            case EliminationStep():
                chosen = eliminate(matrix, data, step, random)
        kept = kept[chosen] if len(chosen) else kept[:1]
    return kept


def near_zero_variance(matrix: np.ndarray) -> np.ndarray:
    """Kuhn's rule: at most 10% distinct values, the commonest over 19 times as frequent as the next."""
    flagged = (np.diff(np.sort(matrix, axis=0), axis=0) != 0).sum(axis=0) + 1 <= max(0.1 * len(matrix), 1)
    for column in np.flatnonzero(flagged):
        counts = np.sort(np.r_[0, np.unique(matrix[:, column], return_counts=True)[1]])
        flagged[column] = counts[-1] > 19 * counts[-2]
    return flagged


def non_redundant(matrix: np.ndarray, step: RedundancyStep) -> np.ndarray:
    """Keep each column, in order, unless it correlates with one that is already kept."""
    kept: list[int] = []
    directions = np.empty((min(step.keep or matrix.shape[1], matrix.shape[1]), len(matrix)))
    for start in range(0, matrix.shape[1], 64):  # In blocks, so that columns which are never reached are not ranked.
        block = matrix[:, start : start + 64]
        block = unit_columns(stats.rankdata(block, axis=0) if step.correlation == "spearman" else block)
        for column, direction in enumerate(block.T, start):
            if np.abs(directions[: len(kept)] @ direction).max(initial=0) <= step.above:
                directions[len(kept)] = direction
                kept.append(column)
                if len(kept) == step.keep:
                    return np.array(kept)
    return np.array(kept)


def lasso_fit(matrix: np.ndarray, labels: np.ndarray, penalty: float, tolerance: float = 1e-3) -> LogisticRegression:
    """L1-penalised logistic regression, with `penalty` on the scale of glmnet's lambda."""
    return LogisticRegression(
        C=1 / (penalty * len(labels)),
        l1_ratio=1,
        solver="liblinear",
        intercept_scaling=1000,  # liblinear penalises the intercept too; this makes that negligible.
        tol=tolerance,
        random_state=0,
    ).fit(matrix, labels)


def lasso(
    data: Dataset, kept: np.ndarray, earlier: Sequence[Step], step: LassoStep, random: np.random.Generator
) -> np.ndarray:
    """Those of the kept columns that have a coefficient at glmnet's lambda.1se: the largest penalty whose
    cross-validated deviance is within a standard error of the least.

    Each fold repeats the earlier steps: noise that had passed a t-test on all rows would argue for no penalty at all.
    """
    z, labels = unit_columns(data.matrix) * np.sqrt(len(data.labels)), data.labels
    penalties = LASSO_PENALTIES * max(np.abs(z[:, kept].T @ (labels - labels.mean())).max() / len(z), 1e-9)
    deviance = np.empty((len(penalties), len(z)))
    for train, test in patient_folds(labels, data.patients, step.folds, random):
        own = z[:, select(earlier, data.rows(train), random)]
        for index, penalty in enumerate(penalties):
            odds = lasso_fit(own[train], labels[train], penalty).decision_function(own[test])
            deviance[index, test] = np.logaddexp(0, np.where(labels[test], -odds, odds))
    means = deviance.mean(axis=1)
    penalty = penalties[means <= means.min() + stats.sem(deviance[np.argmin(means)])].max()
    sizes = np.abs(lasso_fit(z[:, kept], labels, penalty).coef_[0])
    return np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]


def eliminate(matrix: np.ndarray, data: Dataset, step: EliminationStep, random: np.random.Generator) -> np.ndarray:
    """Recursive elimination with bagged trees, down to the smallest size that no larger one improves on."""
    largest, seed = min(step.keep, matrix.shape[1]), int(random.integers(2**31))
    sizes = [largest, *(size for size in reversed(ELIMINATION_SIZES) if size < largest)]

    def path(rows: np.ndarray, sizes: list[int]) -> list[tuple[np.ndarray, RandomForestClassifier]]:
        columns, fits = np.arange(matrix.shape[1]), []
        for size in (len(columns), *sizes):
            columns = columns[:size]
            trees = RandomForestClassifier(step.trees, max_features=None, random_state=seed)
            fits.append((columns, trees.fit(matrix[np.ix_(rows, columns)], data.labels[rows])))
            columns = columns[np.argsort(-trees.feature_importances_, kind="stable")]
        return fits[1:]

    areas = np.zeros(len(sizes))
    for _ in range(step.repeats):
        scores = np.empty((len(sizes), len(matrix)))
        for train, test in patient_folds(data.labels, data.patients, step.folds, random):
            for index, (columns, trees) in enumerate(path(train, sizes)):
                scores[index, test] = trees.predict_proba(matrix[np.ix_(test, columns)])[:, 1]
        areas += [auc(data.labels, row) for row in scores]
    best = len(sizes) - int(np.argmax(areas[::-1]))
    return path(np.arange(len(matrix)), sizes[:best])[-1][0]
