"""What validation showed about a model: the record that decides what a prediction may say."""

from bisect import bisect_left
from itertools import pairwise
from typing import Annotated, Self, TypedDict

from pydantic import AfterValidator, Field, model_validator

from RadReceptorLogic.models.stored import Count, Name, Number, Share, Stored, require

CALIBRATED_SLOPES = (0.7, 1.3)
LARGEST_CALIBRATED_GAP = 0.1
"""Between the mean score and the observed rate: a right slope does not make up for a wrong level."""


def _rising(interval: tuple[float, float]) -> tuple[float, float]:
    require(interval[0] <= interval[1], "an interval's lower end must come first")
    return interval


Interval = Annotated[tuple[Share, Share], AfterValidator(_rising)]


class ScoreBand(Stored):
    """The validation patients whose scores lay above the previous band's and up to `highest_score`."""

    highest_score: Share
    patients: Count
    rate: Share
    rate_interval: Interval


class ValidationFigures(TypedDict):
    """The fields of a `Validation` that the results of training and of validating both have."""

    method: str
    patients: int
    cases: int
    positives: int
    base_rate: float
    auc: float
    auc_interval: list[float]
    volume_auc: float | None
    calibration_slope: float | None
    mean_score: float
    brier: float
    sensitivity: float | None
    specificity: float | None


class Validation(Stored):
    """Performance on cases that no step was fitted on. Intervals are 95%."""

    cohort: Name
    method: Name
    """Such as "cross-validation" or "held-out test set"."""
    external: bool = False
    """The cohort is not the one that the classifier was trained on."""
    patients: Count
    cases: Count
    positives: Count
    base_rate: Share
    auc: Share
    auc_interval: Interval
    volume_auc: Share | None = None
    """What volume alone reached on the same cases."""
    calibration_slope: Number | None
    mean_score: Share
    brier: Share
    sensitivity: Share | None = None
    specificity: Share | None = None
    """Of calls made with a threshold that was chosen without the case."""
    bands: Annotated[list[ScoreBand], Field(min_length=1, max_length=100)]

    @model_validator(mode="after")
    def _check(self) -> Self:
        require(all(a.highest_score <= b.highest_score for a, b in pairwise(self.bands)), "bands must rise")
        require(self.auc_interval[0] <= self.auc <= self.auc_interval[1], "the AUC must lie in its interval")
        return self

    @property
    def beats_chance(self) -> bool:
        return self.auc_interval[0] > 0.5

    @property
    def calibrated(self) -> bool:
        return (
            self.calibration_slope is not None
            and CALIBRATED_SLOPES[0] <= self.calibration_slope <= CALIBRATED_SLOPES[1]
            and abs(self.mean_score - self.base_rate) <= LARGEST_CALIBRATED_GAP
        )

    def band_of(self, score: float) -> ScoreBand:
        return self.bands[bisect_left([band.highest_score for band in self.bands[:-1]], score)]
