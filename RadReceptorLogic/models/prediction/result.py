"""A case's result as plain JSON values: what `predict --json` prints, a scene stores and the panel shows.

Slicer's process imports this file, so it needs the standard library alone.
"""

import copy
from collections.abc import Mapping
from typing import Any, Literal, Required, TypedDict, cast

from RadReceptorLogic.errors import InputError

RESULT_FORMAT = "radreceptor-result"
RESULT_VERSION = 2

Status = Literal["call", "tendency", "score", "withheld"]
Level = Literal["above", "near", "below"]


class Contribution(TypedDict):
    """One feature's part in a score."""

    feature: str
    label: str
    """This names the feature in a radiologist's words."""
    value: float
    contribution: float
    """Positive values push towards the target's positive class."""
    points: float | None
    """A model with a nomogram gives the feature these points."""


class FeatureStability(TypedDict):
    """How well one feature withstands changes to the outline."""

    feature: str
    label: str
    icc_estimate: float | None
    passes: bool


class Stability(TypedDict):
    """How well a prediction withstands changes to the outline."""

    stable: bool
    text: str
    rate_range: list[float] | None
    """These are the lowest and the highest rate over the perturbed and the readers' outlines."""
    features: list[FeatureStability]


class Prediction(TypedDict):
    """What one model says about one lesion."""

    model: str
    model_digest: str
    """This equals the `digest` of the model's `ModelEntry` for as long as its file holds the same model."""
    title: str
    target: str
    """The overlay shows this short name: ER, PR, HER2, TN, Ki67, Node, or a study's own."""
    status: Status
    level: Level | None
    """A call lies above or below the threshold, and a tendency above, near or below the base rate."""
    short: str
    """The overlay shows these few words, such as "ER+ less likely than base rate"."""
    headline: str
    detail: str
    """This backs the headline, or says why the prediction is withheld and what to do."""
    rate: float | None
    """Only this may be shown as a percentage. It is a calibrated probability, or the rate seen at similar scores."""
    rate_interval: list[float] | None
    score: float | None
    """This is the classifier's raw output. It is a probability only if `status` is "call"."""
    base_rate: float | None
    auc: float | None
    auc_interval: list[float] | None
    validation: str
    """This line stands beside the prediction wherever that is shown."""
    population: str
    synthetic: bool
    uses_texture: bool
    """Only a model that uses texture has an influence map."""
    contributions: list[Contribution]
    """The largest comes first."""
    stability: Stability | None


class Finding(TypedDict):
    """Something about an outline that a reader should check."""

    code: str
    text: str
    serious: bool
    """The outline may not be the lesion's. It gets no prediction until it is accepted."""


class LesionResult(TypedDict):
    """One lesion's measurements and predictions."""

    id: str
    name: str
    kind: str
    outline: str
    """This is a digest of the lesion's voxels on every sequence. It is empty in a preview."""
    volume_mm3: float | None
    diameter_mm: float | None
    findings: list[Finding]
    review: str
    """This says whether the outline is accepted, by whom and when."""
    features: dict[str, float | None]
    engines: list[str]
    notes: list[str]
    subtype: str | None
    predictions: list[Prediction]


class MeasuredCase(TypedDict):
    """The case that a result was made for. It holds no name, birth date or path."""

    id: str
    date: str
    images: str
    """This is a digest of the case's images. It is empty in a preview."""


class CaseResult(TypedDict):
    """The predictions for every lesion of one case."""

    format: str
    version: int
    versions: dict[str, str]
    case: MeasuredCase
    synthetic: bool
    preview: bool
    lesions: list[LesionResult]
    problems: list[str]
    """Each model that could not be loaded is listed with the cause and the remedy."""


class ModelEntry(TypedDict, total=False):
    """A model on offer. One that cannot be read has only a name, a title, an empty digest and a `problem`."""

    name: Required[str]
    """`predict_case` takes this: a shipped model's name, or the path of a file."""
    title: Required[str]
    digest: Required[str]
    """This changes whenever the model in the file does."""
    problem: str
    model: str
    """Predictions carry this name, which the model gives itself."""
    target: str
    lesion_kind: str
    default: bool
    synthetic: bool
    status: Status
    uses_texture: bool
    form_fields: list[str]
    sites: list[str]
    validation: str
    card: str


def migrated_result(stored: Mapping[str, Any]) -> CaseResult:
    """Bring a stored result of any version to today's. What version 1 did not record is left empty."""
    if not isinstance(stored, Mapping) or stored.get("format") != RESULT_FORMAT:
        raise InputError("This is not a RadReceptor result. Give what `predict_case` or `predict --json` returned.")
    if stored["version"] > RESULT_VERSION:
        raise InputError("A newer version of RadReceptor made this result. Update RadReceptor, or predict again.")
    result = dict(stored)
    if result["version"] == 1:
        result = copy.deepcopy(result) | {"version": 2, "case": MeasuredCase(id="", date="", images="")}
        for lesion in result["lesions"]:
            lesion["outline"] = ""
            for finding in lesion["findings"]:
                finding["serious"] = False
            for prediction in lesion["predictions"]:
                prediction["model_digest"] = ""
    return cast(CaseResult, result)
