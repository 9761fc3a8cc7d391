"""What a model's validation allows it to say about a score."""

from typing import NamedTuple

from RadReceptorLogic.models.prediction.result import Level, Status
from RadReceptorLogic.models.schema import Model


class Verdict(NamedTuple):
    status: Status
    level: Level | None = None
    rate: float | None = None
    rate_interval: tuple[float, float] | None = None


def status_of(model: Model) -> Status:
    """Return the most that the model may say about any case."""
    record = model.validation
    if record is None or model.normaliser is None or not model.stable or not record.beats_chance:
        return "withheld"
    if model.reproduction and not record.external:
        return "score"
    has_threshold = model.threshold is not None and None not in (record.sensitivity, record.specificity)
    return "call" if record.calibrated and has_threshold else "tendency"


def verdict(model: Model, score: float) -> Verdict:
    status, record = status_of(model), model.validation
    if status == "call" and model.threshold is not None:
        return Verdict(status, "above" if score >= model.threshold else "below", score)
    if status == "tendency" and record:
        band = record.band_of(score)
        low, high = band.rate_interval
        if low <= record.base_rate <= high:
            return Verdict(status, "near", band.rate, band.rate_interval)
        return Verdict(status, "above" if low > record.base_rate else "below", band.rate, band.rate_interval)
    return Verdict(status)
