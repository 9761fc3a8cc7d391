"""Fitted classifiers as plain numbers. Each gives scikit-learn's probability of the positive class, without it."""

from RadReceptorLogic.models.classifiers.conversion import from_sklearn
from RadReceptorLogic.models.classifiers.forest import Forest
from RadReceptorLogic.models.classifiers.kinds import Average, Classifier, Logistic, Mlp, NaiveBayes, Svm, average

__all__ = ["Average", "Classifier", "Forest", "Logistic", "Mlp", "NaiveBayes", "Svm", "average", "from_sklearn"]
