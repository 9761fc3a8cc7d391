"""The reasons to withhold a prediction: in the model, in the patient, or in the measured values."""

from collections.abc import Mapping, Sequence

import numpy as np

from RadReceptorLogic.features.conditions import Conditions
from RadReceptorLogic.features.source import Measurement
from RadReceptorLogic.imaging.case import Case, Lesion
from RadReceptorLogic.models.feature_titles import feature_label
from RadReceptorLogic.models.inputs import logged
from RadReceptorLogic.models.normalisers import PerSample, Whitening
from RadReceptorLogic.models.prediction.result import Finding
from RadReceptorLogic.models.prediction.verdict import status_of
from RadReceptorLogic.models.prediction.wording import Objection, auc_text
from RadReceptorLogic.models.schema import Model, Sites, usual_target

FURTHEST_SD = 4.0
KIND_WORDS = {"tumour": "tumour", "node": "lymph node"}


def model_objection(model: Model) -> Objection | None:
    """Say why the model gives no prediction for any case."""
    if status_of(model) != "withheld":
        return None
    if model.normaliser is None:
        return Objection(
            "not fitted to your site",
            "The model's normaliser is unpublished. Fit and validate it on your own labelled cases: "
            "in the Study step, or with `radreceptor recalibrate`.",
        )
    if not model.stable:
        return Objection("no stable model", "The study found no stable model. Train again with more patients.")
    if model.validation is None:
        return Objection("not validated", "The model has no validation. Run `radreceptor validate` on labelled cases.")
    return Objection(
        "no better than chance",
        f"The model did not beat chance in validation: {auc_text(model.validation)}. Use another, or add patients.",
    )


def case_objection(model: Model, case: Case, lesion: Lesion, site: str | None = None) -> Objection | None:
    """Say why the model is not to be applied to this lesion, as far as that is known before measuring."""
    if model.synthetic and not case.synthetic:
        return Objection("for phantoms only", "The model was fitted on generated images. Use one made for patients.")
    if lesion.kind != model.population.lesion_kind:
        wanted, found = KIND_WORDS[model.population.lesion_kind], KIND_WORDS[lesion.kind]
        return Objection(f"not a {wanted}", f"The model is for {wanted}s, and this lesion is marked as a {found}.")
    if excluding := model.population.excluding(case.biopsy):
        targets = [(usual_target(name), result) for name, result in excluding.items()]
        results = " and ".join(target.positive if result else target.negative for target, result in targets)
        return Objection(
            "excluded by biopsy", f"The biopsy shows {results}. The model is for: {model.population.text}."
        )
    if objection := model_objection(model):
        return objection
    if any(source.kind == "table" for source in model.sources.values()):
        return Objection(
            "table model",
            "The model takes table columns that cannot be measured on an image. "
            "Train it on a table made by `radreceptor batch`.",
        )
    if problem := model.site_problem(site):
        return Objection("site needed", problem)
    return None


def images_objection(model: Model, case: Case, findings: Sequence[Finding]) -> Objection | None:
    """Object to phases out of order, and to images unlike the model's. Accepting an outline mends neither."""
    for finding in findings:
        if finding["code"] == "phase_order" and model.reads_dce():
            return Objection("phases out of order", finding["text"])
    for key, conditions in model.conditions.items():
        if departure := conditions.departure(Conditions.of(case, model.sources[key]), "the model's cases"):
            return Objection(*departure)
    return None


def unchecked_times(models: Sequence[Model], case: Case) -> list[str]:
    """Note that a case without times cannot be held against the times that models record."""
    timed = any(conditions.time_s for model in models for conditions in model.conditions.values())
    if not timed or "DCE" not in case.series or case.series["DCE"].times_s:
        return []
    return ["The DCE phases have no times, so they could not be checked against a model's. Enter them (--times)."]


def outline_objection(lesion: Lesion, findings: Sequence[Finding]) -> Objection | None:
    """Object to an outline that has a serious finding, unless it was accepted."""
    serious = [finding["text"] for finding in findings if finding["serious"]]
    if lesion.accepted or not serious:
        return None
    remedy = "If the outline is right as it is, accept it in the Check step, or give --accept-outlines."
    return Objection("outline in doubt", " ".join([*serious, remedy]))


def input_objection(model: Model, measurements: Mapping[str, Measurement]) -> Objection | None:
    """Object to the first input that is missing or degenerate. `measurements` go by the keys of the model's sources."""
    for item in model.inputs:
        measurement = measurements[item.source]
        if item.name in measurement.degenerate:
            return Objection("unusable input", measurement.degenerate[item.name])
        if item.name not in measurement.values:
            reason = measurement.missing.get(item.name, "Train the model again on this version's features.")
            return Objection("missing input", f"{feature_label(item.column)} is missing. {reason}")
    return None


def range_objection(model: Model, raw: np.ndarray, site: str | None = None) -> Objection | None:
    distances = training_distances(model, raw[np.newaxis], site)[0]
    worst = int(np.argmax(np.abs(distances)))
    if abs(distances[worst]) <= FURTHEST_SD:
        return None
    far = f"{abs(distances[worst]):.1f} standard deviations" if abs(distances[worst]) < 100 else "far"
    remedy = "Fit the model to your site's values." if model.reproduction else "Check the outline and the images."
    return Objection(
        "outside training range",
        f"{feature_label(model.columns[worst])} lies {far} {'above' if distances[worst] > 0 else 'below'} the "
        f"training mean on the model's scale. {remedy}",
    )


def training_distances(model: Model, matrix: np.ndarray, site: Sites = None) -> np.ndarray:
    """Return each value's distance from the training mean, in standard deviations on its own scale.

    A yes-or-no answer is never out of range, however rare. Inputs that serve whitening alone count through the whitened
    values that the classifier takes, whose training deviation is 1.
    """
    prepared, used = model.prepared(matrix, site), model.classifier_inputs
    values = logged(prepared, [item.log and not model.takes_logs for item in model.inputs])
    spreads = [item.training for item in model.inputs if item.training]
    means, sds = np.array([(spread.mean, spread.sd) for spread in spreads]).T
    distances = (values - means) / np.maximum(sds, 1e-9 * np.abs(means) + 1e-100)
    distances[(np.array([item.log for item in model.inputs]) & (matrix <= 0)) | np.isnan(distances)] = -np.inf
    distances[:, [spread.binary for spread in spreads]] = 0
    if isinstance(model.normaliser, PerSample):
        return distances
    own = distances[:, used]
    if isinstance(model.normaliser, Whitening):
        whitened = model.normalise(prepared)
        own = np.where(np.abs(own) >= np.abs(whitened), own, whitened)
    distances[:] = 0
    distances[:, used] = own
    return distances
