"""Whether a prediction would hold if someone else had drawn the outline."""

from collections.abc import Sequence

import numpy as np

from RadReceptorLogic.agreement.icc import DEFAULT_CUTOFF
from RadReceptorLogic.agreement.perturbation import PERTURBATIONS
from RadReceptorLogic.agreement.variation import Variation
from RadReceptorLogic.imaging.case import Case, Lesion
from RadReceptorLogic.models.feature_titles import feature_label
from RadReceptorLogic.models.inputs import logged
from RadReceptorLogic.models.normalisers import mixes_features
from RadReceptorLogic.models.prediction.result import FeatureStability, Stability
from RadReceptorLogic.models.prediction.verdict import Verdict, verdict
from RadReceptorLogic.models.schema import Model


def check_stability(
    case: Case,
    lesion: Lesion,
    models: Sequence[Model],
    site: str | None = None,
    cutoff: float = DEFAULT_CUTOFF,
    count: int = PERTURBATIONS,
    seed: int = 0,
) -> list[Stability]:
    """Judge each model, none of them withheld, over perturbed outlines and the lesion's other readings."""
    wanted: dict[str, dict[str, None]] = {}
    sources = {source.model_dump_json(): source for model in models for source in model.sources.values()}
    columns = [_columns(model) for model in models]
    for source, name in (column for own in columns for column in own):
        wanted.setdefault(source, {})[name] = None

    variation = Variation(case, lesion, count, seed)
    values: dict[tuple[str, str], np.ndarray] = {}
    for source, unique in wanted.items():
        names = list(unique)
        matrix = np.vstack([variation.perturbed(sources[source], names), variation.read(sources[source], names)])
        values |= {(source, name): column for name, column in zip(names, matrix.T, strict=True)}
    matrices = (np.column_stack([values[column] for column in own]) for own in columns)
    judged = [
        _judge(model, raw[:count], raw[count:], site, cutoff) for model, raw in zip(models, matrices, strict=True)
    ]
    if (likeness := variation.likeness()) and likeness.near_copies:
        for stability in judged:
            stability["text"] += f" Readings are near copies (Dice {likeness.dice:.3f}), and add no evidence."
    return judged


def estimate_icc(perturbed: np.ndarray, read: np.ndarray, training_sd: np.ndarray) -> np.ndarray:
    """Estimate the share of variance that lies between patients. The first row of `read` is the drawn outline.

    Perturbed values are measured from the drawn one, not from their own mean: a feature that any change of the outline
    moves the same way is not stable. Readers count where they differ more, so that perturbations cannot outvote them.
    """
    from_drawn = np.ma.masked_invalid((perturbed - read[0]) ** 2).mean(axis=0).filled(np.nan)
    between_readers = np.ma.masked_invalid(read).var(axis=0, ddof=1).filled(np.nan)
    between_patients = np.where(training_sd > 0, training_sd**2, np.nan)
    return between_patients / (between_patients + np.fmax(from_drawn, between_readers))


def _columns(model: Model) -> list[tuple[str, str]]:
    """Two models' features are the same only under the same settings, whatever their sources are called."""
    settings = {key: source.model_dump_json() for key, source in model.sources.items()}
    return [(settings[item.source], item.name) for item in model.inputs]


def _judge(model: Model, perturbed: np.ndarray, read: np.ndarray, site: str | None, cutoff: float) -> Stability:
    features = _features(model, perturbed, read, cutoff)
    raw = np.vstack([read, perturbed])
    measured = ~np.isnan(raw).any(axis=1)
    verdicts = [verdict(model, score) for score in model.scores(raw[measured], site).tolist()] if measured.any() else []
    rates = [one.rate for one in verdicts if one.rate is not None]

    doubts = []
    if failed := sum(not feature["passes"] for feature in features):
        doubts.append(f"the estimated ICC is not above {cutoff:.2f} for {failed} of {len(features)} features")
    if _flips(verdicts):
        doubts.append(f"the {verdicts[0].status} flips")
    if not measured.all():
        doubts.append(f"{(~measured).sum()} of the outlines cannot be measured")
    outlines = f"{len(perturbed)} perturbed outlines" + (f" and {len(read)} readings" if len(read) > 1 else "")
    if doubts:
        text = f"Unstable over {outlines}: {'; '.join(doubts)}. Check the outline, and do not rely on this prediction."
    else:
        text = f"Stable over {outlines}: every feature's estimated ICC is above {cutoff:.2f}."
    return Stability(
        stable=not doubts, text=text, rate_range=[min(rates), max(rates)] if rates else None, features=features
    )


def _features(model: Model, perturbed: np.ndarray, read: np.ndarray, cutoff: float) -> list[FeatureStability]:
    on_log = [item.log for item in model.inputs]
    training_sd = np.array([item.training.sd if item.training else 0 for item in model.inputs])
    estimates = estimate_icc(logged(perturbed, on_log), logged(read, on_log), training_sd)
    mixed = model.normaliser is not None and mixes_features(model.normaliser)
    return [
        FeatureStability(
            feature=model.inputs[index].column,
            label=feature_label(model.inputs[index].column),
            icc_estimate=None if np.isnan(estimates[index]) else float(estimates[index]),
            passes=bool(estimates[index] > cutoff),
        )
        for index in (range(len(model.inputs)) if mixed else model.classifier_inputs)
    ]


def _flips(verdicts: Sequence[Verdict]) -> bool:
    """A tendency that only moves to or from "near" has not changed sides."""
    return {"above", "below"} <= {one.level for one in verdicts}
