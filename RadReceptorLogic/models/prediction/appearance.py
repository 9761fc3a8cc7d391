"""How a prediction is coloured and labelled on an image, alike in the views and in reports.

Slicer's process imports this file. The colours are Okabe and Ito's, which colour-blind readers can tell apart.
"""

import textwrap

from RadReceptorLogic.imaging.identity import CaseReference
from RadReceptorLogic.models.prediction.result import Prediction

ORANGE, BLUE, PURPLE, GREEN, SILVER, GREY = "#e69f00", "#56b4e9", "#cc79a7", "#009e73", "#d0d0d0", "#6e6e6e"
CALLS = {"Positive": ORANGE, "Negative": BLUE}
TENDENCIES = {"Above base rate": ORANGE, "Near base rate": SILVER, "Below base rate": BLUE}
OTHERS = {"Unstable": PURPLE, "Score only": GREEN, "Withheld": GREY}
COLOURS = CALLS | TENDENCIES | OTHERS


def case_line(case: CaseReference) -> str:
    """Say whose result this is, as in "Case UCSF-BR-06, examined 1991-08-08". It is empty if nothing is known."""
    known = f"Case {case['id']}" if case["id"] else ""
    return f"{known or 'Case'}, examined {case['date']}" if case["date"] else known


def category(prediction: Prediction) -> str:
    """Name the prediction's entry in the legend."""
    stability, status = prediction["stability"], prediction["status"]
    if status == "withheld":
        return "Withheld"
    if stability is not None and not stability["stable"]:
        return "Unstable"
    if status == "score":
        return "Score only"
    if status == "call":
        return "Positive" if prediction["level"] == "above" else "Negative"
    return f"{(prediction['level'] or 'near').capitalize()} base rate"


def key_for(predictions: list[Prediction]) -> dict[str, str]:
    """Make the legend for one model's predictions, from its whole scale and whatever else occurs."""
    statuses, present = {one["status"] for one in predictions}, set(map(category, predictions))
    scale = (CALLS if "call" in statuses else {}) | (TENDENCIES if "tendency" in statuses else {})
    if "score" in statuses:
        present |= {"Score only", "Unstable"}
    return scale | {name: colour for name, colour in OTHERS.items() if name in present}


def overlay_text(prediction: Prediction, lesion_name: str = "", preview: bool = False, width: int = 0) -> str:
    """Word the prediction and its validation in a few short lines, and say whether it is a preview or synthetic."""
    auc, interval = prediction["auc"], prediction["auc_interval"]
    validation = "not validated" if auc is None else f"AUC {auc:.2f}"
    if auc is not None and interval:
        validation += f" ({interval[0]:.2f}-{interval[1]:.2f})"
    if prediction["status"] == "withheld":  # beside a reason, an AUC would read as a result
        validation = ""
    marks = ", ".join(mark for mark, holds in (("preview", preview), ("synthetic", prediction["synthetic"])) if holds)
    short = textwrap.fill(prediction["short"], width) if width else prediction["short"]
    return "\n".join(line for line in (lesion_name, short, validation, marks) if line)


def shown_prediction(predictions: list[Prediction], model: str | None = None) -> Prediction | None:
    """Choose the prediction that colours a lesion: the given model's, or else the first that is not withheld."""
    return min(predictions, key=lambda one: (one["model"] != model, one["status"] == "withheld"), default=None)
