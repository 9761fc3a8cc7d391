"""From a fitted scikit-learn classifier to its stored form."""

from typing import Any

import numpy as np

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.models.classifiers.forest import LEAF, Forest
from RadReceptorLogic.models.classifiers.kinds import Classifier, Layer, Logistic, Mlp, NaiveBayes, Svm, average


def from_sklearn(estimator: Any) -> Classifier:
    """Store a fitted two-class estimator.

    An SVC has probabilities only inside `CalibratedClassifierCV`. A bare one's decision function is stored as log odds,
    for the model's calibration to scale.
    """
    from sklearn import calibration, ensemble, linear_model, naive_bayes, neural_network, svm

    if len(getattr(estimator, "classes_", ())) != 2:
        raise InputError("The classifier is not fitted to two classes. Fit it on positive and negative cases.")
    match estimator:
        case linear_model.LogisticRegression() | linear_model.LogisticRegressionCV():
            return Logistic(coefficients=estimator.coef_[0], intercept=estimator.intercept_[0])
        case ensemble.RandomForestClassifier() | ensemble.ExtraTreesClassifier():
            return _forest([member.tree_ for member in estimator.estimators_])
        case naive_bayes.GaussianNB():
            return NaiveBayes(priors=estimator.class_prior_, means=estimator.theta_, variances=estimator.var_)
        case neural_network.MLPClassifier():
            layers = [Layer(weights=w, biases=b) for w, b in zip(estimator.coefs_, estimator.intercepts_, strict=True)]
            return Mlp(activation=estimator.activation, layers=layers)
        case svm.SVC():
            return _svm(estimator, 1.0, 0.0)
        case calibration.CalibratedClassifierCV(method="sigmoid"):
            folds = [(fold.estimator, fold.calibrators[0]) for fold in estimator.calibrated_classifiers_]
            return average([_svm(machine, -platt.a_, -platt.b_) for machine, platt in folds])
        case ensemble.VotingClassifier(voting="soft"):
            return average([from_sklearn(member) for member in estimator.estimators_], estimator.weights)
    raise _unsupported(estimator)


def _forest(trees: list[Any]) -> Forest:
    roots = np.cumsum([0] + [tree.node_count for tree in trees[:-1]])
    feature, value, right = [], [], []
    for root, tree in zip(roots, trees, strict=True):
        order = _depth_first(tree.children_left.tolist(), tree.children_right.tolist())
        leaf, classes = tree.children_left[order] < 0, tree.value[order, 0]
        feature.append(np.where(leaf, LEAF, tree.feature[order]))
        value.append(np.where(leaf, classes[:, 1] / classes.sum(axis=1), tree.threshold[order]))
        right.append(np.where(leaf, 0, root + np.argsort(order)[tree.children_right[order]]))
    return Forest(roots=roots, feature=np.hstack(feature), value=np.hstack(value), right=np.hstack(right))


def _depth_first(left: list[int], right: list[int]) -> list[int]:
    order, waiting = [], [0]
    while waiting:
        order.append(node := waiting.pop())
        if left[node] >= 0:
            waiting += right[node], left[node]
    return order


def _svm(machine: Any, slope: float, intercept: float) -> Svm:
    if getattr(machine, "kernel", None) not in ("linear", "poly", "rbf"):
        raise _unsupported(machine)
    return Svm(
        kernel=machine.kernel,
        gamma=machine._gamma,
        degree=machine.degree,
        coef0=machine.coef0,
        support_vectors=machine.support_vectors_,
        weights=slope * machine.dual_coef_[0],
        intercept=slope * machine.intercept_[0] + intercept,
    )


def _unsupported(estimator: Any) -> InputError:
    return InputError(
        f"A model file cannot hold this {type(estimator).__name__}. Use logistic regression, a forest, Gaussian naive "
        "Bayes, an MLP, a linear, polynomial or RBF SVC, or a soft vote of these."
    )
