"""Feature normalisers. Each is fitted once, and then works on one new case from its stored values.

A matrix has a row a case and a column a feature. On the "feature" axis a normaliser takes its statistics down a column
of the training cases; on the "sample" axis, along the case's own row.
"""

from statistics import NormalDist
from typing import Annotated, Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, model_validator

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.models.stored import Matrix, Stored, Vector, require

NormaliserKind = Literal[
    "none", "min-max", "z-score", "robust-z-score", "log10", "upper-quartile", "quantile", "whitening", "normal-scores"
]
NORMALISERS: tuple[NormaliserKind, ...] = get_args(NormaliserKind)
Axis = Literal["feature", "sample"]
ScalingKind = Literal["none", "min-max", "z-score", "robust-z-score", "upper-quartile"]

MAD_TO_SD = 1.4826
MOST_QUANTILES = {"quantile": 1000, "normal-scores": 100}
SMALLEST_WHITENED_VARIANCE = 1e-6
"""Directions with less variance than this, among z-scores, are rounding noise that whitening would blow up."""


class Scaling(Stored):
    """Each value becomes (x - centre) / scale."""

    form: Literal["scaling"] = "scaling"
    kind: ScalingKind
    centre: Vector
    scale: Vector

    @model_validator(mode="after")
    def _check(self) -> Self:
        require(self.centre.shape == self.scale.shape and (self.scale > 0).all(), "each centre needs a scale above 0")
        return self

    def apply(self, matrix: np.ndarray) -> np.ndarray:
        return (matrix - self.centre) / self.scale

    def fits(self, width: int) -> bool:
        return len(self.centre) == width


class Log10(Stored):
    """log10(x - minimum + 1), mirrored below the training minimum, so that it is defined everywhere."""

    form: Literal["log10"] = "log10"
    kind: Literal["log10"] = "log10"
    minimum: Vector

    def apply(self, matrix: np.ndarray) -> np.ndarray:
        return _signed_log10(matrix - self.minimum)

    def fits(self, width: int) -> bool:
        return len(self.minimum) == width


class Quantiles(Stored):
    """A value's rank among its feature's training quantiles, read off a reference distribution.

    The reference is the mean distribution of all features, or for normal scores the standard normal one.
    """

    form: Literal["quantiles"] = "quantiles"
    kind: Literal["quantile", "normal-scores"]
    quantiles: Matrix
    """The matrix has a row for each feature."""
    reference: Vector

    @model_validator(mode="after")
    def _check(self) -> Self:
        require(self.quantiles.shape[1] == len(self.reference), "each feature needs one quantile a reference value")
        require((np.diff(self.quantiles) >= 0).all(), "quantiles must rise")
        return self

    def apply(self, matrix: np.ndarray) -> np.ndarray:
        ranks = [_ranks(column, ladder) for column, ladder in zip(matrix.T, self.quantiles, strict=True)]
        return np.interp(np.transpose(ranks), np.arange(len(self.reference)), self.reference)

    def fits(self, width: int) -> bool:
        return len(self.quantiles) == width


class Whitening(Stored):
    """ZCA-cor: z-scores, decorrelated so that each output stays as close as possible to its own feature."""

    form: Literal["whitening"] = "whitening"
    kind: Literal["whitening"] = "whitening"
    z_score: Scaling
    directions: Matrix
    """The eigenvectors of the correlation matrix, a row each, without those of next to no variance."""
    deviations: Vector

    @model_validator(mode="after")
    def _check(self) -> Self:
        require(len(self.directions) == len(self.deviations), "each direction needs a deviation")
        require((self.deviations > 0).all(), "deviations must be above 0")
        return self

    def apply(self, matrix: np.ndarray) -> np.ndarray:
        return (self.z_score.apply(matrix) @ self.directions.T / self.deviations) @ self.directions

    def fits(self, width: int) -> bool:
        return self.z_score.fits(width) and self.directions.shape[1] == width


class PerSample(Stored):
    """A normaliser along each case's own row. Only the quantile one has anything to store."""

    form: Literal["per-sample"] = "per-sample"
    kind: ScalingKind | Literal["log10", "quantile"]
    reference: Vector | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        require((self.kind == "quantile") == (self.reference is not None), "a reference goes with quantile alone")
        return self

    def apply(self, matrix: np.ndarray) -> np.ndarray:
        if self.reference is not None:
            ranks = [_ranks(row, np.sort(row)) for row in matrix]
            return np.interp(ranks, np.arange(len(self.reference)), self.reference)
        if self.kind == "log10":
            return _signed_log10(matrix - matrix.min(axis=1, keepdims=True))
        centre, scale = _centre_and_scale(self.kind, matrix.T)
        return ((matrix.T - centre) / scale).T

    def fits(self, width: int) -> bool:
        return width > 1 and (self.reference is None or len(self.reference) == width)


Normaliser = Annotated[Scaling | Log10 | Quantiles | Whitening | PerSample, Field(discriminator="form")]


def fit_normaliser(kind: NormaliserKind, matrix: ArrayLike, axis: Axis = "feature") -> Normaliser:
    """Fit on training cases without missing values. A constant feature is left unscaled."""
    values = np.asarray(matrix, float)
    if kind not in NORMALISERS:
        raise InputError(f"There is no normaliser '{kind}'. Choose one of: {', '.join(NORMALISERS)}.")
    if values.ndim != 2 or len(values) < 2 or not values.size or not np.isfinite(values).all():
        raise InputError("A normaliser needs at least two cases and no missing values. Add cases, or fill the gaps.")
    if axis == "sample" and kind != "none":
        if kind == "whitening" or kind == "normal-scores":
            raise InputError(f"The {kind} normaliser cannot work along one case. Normalise by feature.")
        if values.shape[1] < 2:
            raise InputError("Normalising by sample needs at least two features. Normalise by feature.")
        return PerSample(kind=kind, reference=np.sort(values, axis=1).mean(axis=0) if kind == "quantile" else None)
    if kind == "log10":
        return Log10(minimum=values.min(axis=0))
    if kind == "quantile" or kind == "normal-scores":
        return _fit_quantiles(kind, values)
    if kind == "whitening":
        return _fit_whitening(values)
    return _fit_scaling(kind, values)


def mixes_features(normaliser: Normaliser) -> bool:
    """Whether a fit on some of the columns would normalise them otherwise than this fit on all of them does."""
    return isinstance(normaliser, Whitening | PerSample) or normaliser.kind == "quantile"


def _fit_scaling(kind: ScalingKind, values: np.ndarray) -> Scaling:
    centre, scale = _centre_and_scale(kind, values)
    return Scaling(kind=kind, centre=centre, scale=scale)


def _fit_quantiles(kind: Literal["quantile", "normal-scores"], values: np.ndarray) -> Quantiles:
    ranks = np.linspace(0, len(values) - 1, min(len(values), MOST_QUANTILES[kind])).round().astype(int)
    quantiles = np.sort(values, axis=0)[ranks].T
    if kind == "quantile":
        return Quantiles(kind=kind, quantiles=quantiles, reference=quantiles.mean(axis=0))
    normal = [NormalDist().inv_cdf((rank + 0.5) / len(values)) for rank in ranks]
    return Quantiles(kind=kind, quantiles=quantiles, reference=np.array(normal))


def _fit_whitening(values: np.ndarray) -> Whitening:
    z_score = _fit_scaling("z-score", values)
    _, deviations, directions = np.linalg.svd(z_score.apply(values) / np.sqrt(len(values) - 1), full_matrices=False)
    kept = deviations**2 > SMALLEST_WHITENED_VARIANCE
    if not kept.any():
        raise InputError("Every feature is constant, so there is nothing to whiten. Check the table.")
    return Whitening(z_score=z_score, directions=directions[kept], deviations=deviations[kept])


def _centre_and_scale(kind: str, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    centre, scale = np.zeros(values.shape[1]), np.ones(values.shape[1])
    if kind == "min-max":
        centre, scale = values.min(axis=0), np.ptp(values, axis=0)
    elif kind == "z-score":
        centre, scale = values.mean(axis=0), values.std(axis=0, ddof=1)
    elif kind == "robust-z-score":
        centre = np.median(values, axis=0)
        scale = MAD_TO_SD * np.median(np.abs(values - centre), axis=0)
        scale = np.where(scale > 0, scale, values.std(axis=0, ddof=1))  # over half of the values can be equal
    elif kind == "upper-quartile":
        scale = np.abs(np.quantile(values, 0.75, axis=0))  # a negative one would reverse the feature
    return centre, np.where(scale > 1e-14 * np.abs(centre), scale, 1.0)


def _ranks(values: np.ndarray, ladder: np.ndarray) -> np.ndarray:
    """Fractional positions in a sorted ladder; a value equal to several rungs takes the middle one."""
    rungs = np.arange(len(ladder))
    return (np.interp(values, ladder, rungs) + np.interp(-values, -ladder[::-1], rungs[::-1])) / 2


def _signed_log10(values: np.ndarray) -> np.ndarray:
    return np.sign(values) * np.log1p(np.abs(values)) / np.log(10)
