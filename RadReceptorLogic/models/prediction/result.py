"""A case's result as plain JSON values: what `predict --json` prints, a scene stores and the panel shows.

Slicer's process imports this file, so it needs the standard library alone.
"""

from typing import Literal, TypedDict

RESULT_FORMAT = "radreceptor-result"
RESULT_VERSION = 1


class Contribution(TypedDict):
    feature: str
    label: str
    """The feature in a radiologist's words."""
    value: float
    contribution: float
    """Positive values push towards the target's positive class."""
    points: float | None
    """Nomogram points, for a model that has a nomogram."""


class FeatureStability(TypedDict):
    feature: str
    label: str
    icc_estimate: float | None
    passes: bool


class Stability(TypedDict):
    stable: bool
    text: str
    rate_range: list[float] | None
    """The lowest and highest shown figure over perturbed and readers' outlines."""
    features: list[FeatureStability]


class Prediction(TypedDict):
    model: str
    title: str
    target: str
    """The short name on the overlay: ER, PR, HER2, TN, Ki67, Node, or a study's own."""
    status: Literal["call", "tendency", "score", "withheld"]
    level: Literal["above", "near", "below"] | None
    """Against the threshold for a call, against the base rate for a tendency; None otherwise."""
    short: str
    """A few words for the overlay, such as "ER+ below base rate"."""
    headline: str
    detail: str
    """One sentence that backs the headline, or says why the prediction is withheld and what to do."""
    rate: float | None
    """The only figure to show as a percentage: a calibrated probability, or the rate seen at similar scores."""
    rate_interval: list[float] | None
    score: float | None
    """The classifier's raw output. Not a probability to show, unless `status` is "call"."""
    base_rate: float | None
    auc: float | None
    auc_interval: list[float] | None
    validation: str
    """One line that stands beside the prediction wherever it shows."""
    population: str
    synthetic: bool
    uses_texture: bool
    """Whether an influence map means anything for this model."""
    contributions: list[Contribution]
    """Largest first."""
    stability: Stability | None


class Finding(TypedDict):
    code: str
    text: str


class LesionResult(TypedDict):
    id: str
    name: str
    kind: str
    volume_mm3: float | None
    diameter_mm: float | None
    findings: list[Finding]
    review: str
    """Whether the outline is accepted, by whom and when."""
    features: dict[str, float | None]
    engines: list[str]
    notes: list[str]
    subtype: str | None
    predictions: list[Prediction]


class CaseResult(TypedDict):
    format: str
    version: int
    versions: dict[str, str]
    synthetic: bool
    preview: bool
    lesions: list[LesionResult]
    problems: list[str]
    """Models that could not be loaded, each with its cause and remedy."""
