"""One model's prediction for one measured lesion."""

from collections.abc import Mapping

import numpy as np

from RadReceptorLogic.features.source import Measurement
from RadReceptorLogic.imaging.identity import digest
from RadReceptorLogic.models.explanation.contributions import contributions
from RadReceptorLogic.models.prediction.objections import input_objection, range_objection
from RadReceptorLogic.models.prediction.result import Prediction
from RadReceptorLogic.models.prediction.verdict import verdict
from RadReceptorLogic.models.prediction.wording import Objection, validation_line, verdict_wording
from RadReceptorLogic.models.schema import Model

NO_SCORE = Objection("model failed", "The model gives no number for these values. Train it again.")


def predict(model: Model, measurements: Mapping[str, Measurement], site: str | None = None) -> Prediction:
    """Apply a model that `case_objection` has let through. `measurements` go by the keys of its sources."""
    if objection := input_objection(model, measurements):
        return withheld(model, objection)
    raw = raw_inputs(model, measurements)
    with np.errstate(all="ignore"):
        if objection := range_objection(model, raw, site):
            return withheld(model, objection)
        normalised = model.normalised(raw[np.newaxis], site)
        score, leading = float(model.classify(normalised)[0]), contributions(model, raw, normalised[0])
    numbers = [score, *(abs(one["contribution"]) + abs(one["value"]) + abs(one["points"] or 0) for one in leading)]
    if model.validation is None or not np.isfinite(numbers).all():
        return withheld(model, NO_SCORE)

    found = verdict(model, score)
    wording = verdict_wording(model, model.validation, found, score)
    return withheld(model, NO_SCORE) | {
        "status": found.status,
        "level": found.level,
        "short": wording.short,
        "headline": wording.headline,
        "detail": wording.detail,
        "rate": found.rate,
        "rate_interval": list(found.rate_interval) if found.rate_interval else None,
        "score": score,
        "contributions": leading,
    }


def raw_inputs(model: Model, measurements: Mapping[str, Measurement]) -> np.ndarray:
    """List the model's inputs in order, with NaN where one is missing."""
    return np.array([measurements[item.source].values.get(item.name, np.nan) for item in model.inputs], float)


def withheld(model: Model, objection: Objection) -> Prediction:
    """Make a prediction that holds the model's validation, and the objection in place of a score."""
    record = model.validation
    return Prediction(
        model=model.name,
        model_digest=model_digest(model),
        title=model.title,
        target=model.target.name,
        status="withheld",
        level=None,
        short=f"{model.target.name} withheld: {objection.cause}",
        headline=f"Withheld: {objection.cause}",
        detail=objection.detail,
        rate=None,
        rate_interval=None,
        score=None,
        base_rate=record.base_rate if record else None,
        auc=record.auc if record else None,
        auc_interval=list(record.auc_interval) if record else None,
        validation=validation_line(model),
        population=model.population.text,
        synthetic=model.synthetic,
        uses_texture=uses_texture(model),
        contributions=[],
        stability=None,
    )


def model_digest(model: Model) -> str:
    """Condense all that a model's file holds, except the name, which is numbered where two models share one."""
    return digest(model.model_dump_json(exclude={"name"}))


def uses_texture(model: Model) -> bool:
    """Tell whether the classifier takes anything from the signal inside the lesion, beside its outline."""
    return any(reads_signal(model, position) for position in model.classifier_inputs)


def reads_signal(model: Model, position: int) -> bool:
    item = model.inputs[position]
    kind = model.sources[item.source].kind
    return (kind == "radiomics" and "_shape" not in item.name) or (kind == "chicago" and item.name[0] in "TKE")
