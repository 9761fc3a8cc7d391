"""A model's card: what it is, whom it is for, and how it did, in plain text."""

from RadReceptorLogic.models.evidence import Validation
from RadReceptorLogic.models.feature_titles import feature_label
from RadReceptorLogic.models.prediction.objections import KIND_WORDS, model_objection
from RadReceptorLogic.models.prediction.verdict import status_of
from RadReceptorLogic.models.prediction.wording import auc_text, in_sentence, percent, subjects
from RadReceptorLogic.models.schema import Model

MOST_LISTED_FEATURES = 12
_OUTPUT = {
    "call": "A probability and a call, since it was calibrated in validation.",
    "tendency": "A tendency against the base rate, with the rate seen at similar scores. No call.",
    "score": "A score marked as a reproduction, with no call, until a site validates it.",
}


def card_text(model: Model) -> str:
    objection, target = model_objection(model), model.target
    kind = KIND_WORDS[model.population.lesion_kind]
    lines = [
        model.title,
        "Synthetic: fitted on generated phantoms, and never applied to a patient." if model.synthetic else "",
        model.description,
        f"Predicts: {in_sentence(target.positive)} against {in_sentence(target.negative)}, from a {kind}.",
        f"For: {model.population.text}.",
        f"Features: {_features(model)}.",
        *(f"Images: {key}, {conditions.text()}." for key, conditions in model.conditions.items()),
        f"Sites: {', '.join(model.harmonisation)}." if model.harmonisation else "",
        f"Shows: Nothing. {objection.detail}" if objection else f"Shows: {_OUTPUT[status_of(model)]}",
        *(f"Validation: {_validation(model, record)}" for record in model.validations),
        f"The paper's AUC: {model.published_auc:.2f}." if model.published_auc else "",
        f"Credit: {model.credit}" if model.credit else "",
    ]
    return "\n".join(filter(None, lines))


def _features(model: Model) -> str:
    used = model.classifier_inputs
    listed = "; ".join(feature_label(model.inputs[position].column) for position in used[:MOST_LISTED_FEATURES])
    if len(used) > MOST_LISTED_FEATURES:
        listed += f"; and {len(used) - MOST_LISTED_FEATURES} more"
    if model.normaliser and len(model.inputs) > len(used):
        listed += f", after {model.normaliser.kind} with {len(model.inputs) - len(used)} others"
    return listed


def _validation(model: Model, record: Validation) -> str:
    cases = f" with {record.cases} lesions" if record.cases != record.patients else ""
    slope = "undefined" if record.calibration_slope is None else f"{record.calibration_slope:.2f}"
    parts = [
        f"{record.cohort}, {record.method}, {record.patients} {subjects(model)}{cases}: {auc_text(record)}",
        f"volume alone {record.volume_auc:.2f}" if record.volume_auc is not None else "",
        f"base rate {percent(record.base_rate)}",
        f"mean score {record.mean_score:.2f}",
        f"calibration slope {slope}",
    ]
    if record.calibrated and record.sensitivity is not None and record.specificity is not None:
        parts += f"sensitivity {record.sensitivity:.0%}", f"specificity {record.specificity:.0%}"
    in_use = " Predictions rest on this one." if record is model.validation and len(model.validations) > 1 else ""
    return f"{', '.join(filter(None, parts))}.{in_use}"
