"""Logistic regression, SVM, naive Bayes, MLP, and an average of classifiers."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from RadReceptorLogic.models.classifiers.forest import Forest
from RadReceptorLogic.models.odds import probability
from RadReceptorLogic.models.stored import Matrix, Number, Stored, Vector, require


class Logistic(Stored):
    kind: Literal["logistic"] = "logistic"
    coefficients: Vector
    intercept: Number

    def probabilities(self, matrix: np.ndarray) -> np.ndarray:
        return probability(matrix @ self.coefficients + self.intercept)

    def fits(self, width: int) -> bool:
        return len(self.coefficients) == width


class Svm(Stored):
    """A support vector machine whose weights and intercept include Platt's scaling, and so give log odds."""

    kind: Literal["svm"] = "svm"
    kernel: Literal["linear", "poly", "rbf"]
    gamma: Annotated[Number, Field(ge=0)]
    degree: Annotated[int, Field(ge=0, le=20)]
    coef0: Number
    support_vectors: Matrix
    weights: Vector
    intercept: Number

    @model_validator(mode="after")
    def _check(self) -> Self:
        require(len(self.weights) == len(self.support_vectors), "each support vector needs a weight")
        return self

    def probabilities(self, matrix: np.ndarray) -> np.ndarray:
        if self.kernel == "rbf":
            distances = np.array([((self.support_vectors - row) ** 2).sum(axis=1) for row in matrix])
            similarity = np.exp(-self.gamma * distances)
        else:
            similarity = matrix @ self.support_vectors.T
            if self.kernel == "poly":
                similarity = (self.gamma * similarity + self.coef0) ** self.degree
        return probability(similarity @ self.weights + self.intercept)

    def fits(self, width: int) -> bool:
        return self.support_vectors.shape[1] == width


class NaiveBayes(Stored):
    """Gaussian naive Bayes. The negative class comes first in each array."""

    kind: Literal["naive-bayes"] = "naive-bayes"
    priors: Vector
    means: Matrix
    variances: Matrix

    @model_validator(mode="after")
    def _check(self) -> Self:
        require(len(self.priors) == len(self.means) == 2, "there must be two classes")
        require(self.means.shape == self.variances.shape, "each mean needs a variance")
        require((self.priors > 0).all() and (self.variances > 0).all(), "priors and variances must be above 0")
        return self

    def probabilities(self, matrix: np.ndarray) -> np.ndarray:
        misfit = (np.log(self.variances) + (matrix[:, np.newaxis] - self.means) ** 2 / self.variances).sum(axis=2)
        negative, positive = (np.log(self.priors) - misfit / 2).T
        return probability(positive - negative)

    def fits(self, width: int) -> bool:
        return self.means.shape[1] == width


ACTIVATIONS = {"identity": np.asarray, "logistic": probability, "tanh": np.tanh, "relu": lambda x: np.maximum(x, 0)}


class Layer(Stored):
    weights: Matrix
    biases: Vector


class Mlp(Stored):
    kind: Literal["mlp"] = "mlp"
    activation: Literal["identity", "logistic", "tanh", "relu"]
    layers: Annotated[list[Layer], Field(min_length=1, max_length=50)]

    @model_validator(mode="after")
    def _check(self) -> Self:
        require(all(layer.weights.shape[1] == len(layer.biases) for layer in self.layers), "each unit needs a bias")
        require(all(len(a.biases) == len(b.weights) for a, b in pairwise(self.layers)), "the layers do not connect")
        require(len(self.layers[-1].biases) == 1, "the last layer must have one unit")
        return self

    def probabilities(self, matrix: np.ndarray) -> np.ndarray:
        *hidden, last = self.layers
        for layer in hidden:
            matrix = ACTIVATIONS[self.activation](matrix @ layer.weights + layer.biases)  # type: ignore[operator]
        return probability(matrix @ last.weights + last.biases)[:, 0]

    def fits(self, width: int) -> bool:
        return len(self.layers[0].weights) == width


Member = Annotated[Logistic | Forest | Svm | NaiveBayes | Mlp, Field(discriminator="kind")]


class Average(Stored):
    """A weighted mean of probabilities. Every member takes the same inputs."""

    kind: Literal["average"] = "average"
    members: Annotated[list[Member], Field(min_length=1, max_length=200)]
    weights: Vector

    @model_validator(mode="after")
    def _check(self) -> Self:
        require(len(self.weights) == len(self.members), "each member needs a weight")
        require(self.weights.min() >= 0 and self.weights.sum() > 0, "weights must be positive")
        return self

    def probabilities(self, matrix: np.ndarray) -> np.ndarray:
        return np.average([member.probabilities(matrix) for member in self.members], axis=0, weights=self.weights)

    def fits(self, width: int) -> bool:
        return all(member.fits(width) for member in self.members)


Classifier = Annotated[Logistic | Forest | Svm | NaiveBayes | Mlp | Average, Field(discriminator="kind")]


def average(classifiers: Sequence[Classifier], weights: Sequence[float] | None = None) -> Classifier:
    """Average classifiers, which may be averages themselves."""
    if len(classifiers) == 1:
        return classifiers[0]
    members: list[Member] = []
    shares: list[float] = []
    for classifier, weight in zip(classifiers, [1.0] * len(classifiers) if weights is None else weights, strict=True):
        if isinstance(classifier, Average):
            members += classifier.members
            shares += list(weight * classifier.weights / classifier.weights.sum())
        else:
            members.append(classifier)
            shares.append(weight)
    return Average(members=members, weights=np.array(shares))
