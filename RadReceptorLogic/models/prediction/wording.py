"""The words of a prediction and of a model's validation."""

import re
from typing import NamedTuple

from RadReceptorLogic.models.evidence import Validation
from RadReceptorLogic.models.prediction.verdict import Verdict
from RadReceptorLogic.models.schema import Model


class Wording(NamedTuple):
    short: str
    headline: str
    detail: str


class Objection(NamedTuple):
    """Why a prediction is withheld."""

    cause: str
    """The overlay shows these two or three words."""
    detail: str


def percent(share: float) -> str:
    """Word a share as a percentage, without rounding it to certainty."""
    if 0 < share < 0.005:
        return "under 1%"
    return "over 99%" if 0.995 <= share < 1 else f"{share:.0%}"


def in_sentence(label: str) -> str:
    """Lower the capital of a plain word, but not of a name such as ER or Ki-67."""
    return re.sub(r"^[A-Z](?=[a-z]{2})", lambda capital: capital[0].lower(), label)


def auc_text(record: Validation) -> str:
    return "AUC {:.2f} ({:.2f}–{:.2f})".format(record.auc, *record.auc_interval)


def subjects(model: Model) -> str:
    return "cases" if model.synthetic else "patients"


def validation_line(model: Model) -> str:
    record = model.validation
    if record is None:
        paper = f" The paper reports AUC {model.published_auc:.2f}." if model.published_auc else ""
        return f"Not validated.{paper}"
    line = f"{auc_text(record)} in {record.patients} {subjects(model)}: {record.cohort}, {record.method}"
    if model.reproduction and not record.external:
        line += ", optimistic"
    return f"Synthetic. {line}" if model.synthetic else line


def verdict_wording(model: Model, record: Validation, verdict: Verdict, score: float) -> Wording:
    positive, base_rate = model.target.positive, percent(record.base_rate)
    if verdict.status == "call":
        chance = percent(min(max(score, 1e-3), 1 - 1e-3))
        call = positive if verdict.level == "above" else model.target.negative
        return Wording(
            f"{call} ({chance})" if verdict.level == "above" else f"{call} ({positive} {chance})",
            f"Call: {call}",
            f"{positive} has a probability of {chance} (base rate {base_rate}), called from {model.threshold:.0%}. "
            f"Sensitivity {record.sensitivity:.0%}, specificity {record.specificity:.0%}.",
        )
    if verdict.status == "tendency":
        band = record.band_of(score)
        low, high = band.rate_interval
        likely = {"above": "more likely than", "near": "near", "below": "less likely than"}[verdict.level or "near"]
        return Wording(
            f"{positive} {likely} base rate",
            f"{positive} is {likely} the base rate",
            f"Of {band.patients} validation {subjects(model)} with a similar score, {percent(band.rate)} "
            f"({100 * low:.0f}–{high:.0%}) were {in_sentence(positive)}, against {base_rate} of all.",
        )
    return Wording(
        f"{positive} score {score:.2f} (reproduction)",
        f"{positive} score {score:.2f}: reproduction, no call",
        "A published model's score, from 0 to 1, and not a probability. "
        "It makes no call until it is validated on your site's cases.",
    )
