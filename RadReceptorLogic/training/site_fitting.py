"""Validating a stored model on a site's cases, and recalibrating it to them. The classifier is never refitted."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.models.evidence import Validation
from RadReceptorLogic.models.inputs import Input, describe_inputs, fingerprints
from RadReceptorLogic.models.normalisers import Quantiles, fit_normaliser
from RadReceptorLogic.models.schema import Model, SiteCorrection
from RadReceptorLogic.training import statistics
from RadReceptorLogic.training.data.dataset import patient_folds
from RadReceptorLogic.training.validation import auc_with_interval, validation_record

FOLDS, REPEATS = 5, 4
FEWEST_OF_A_CLASS = 10


@dataclass(frozen=True, eq=False)
class SiteCases:
    matrix: np.ndarray
    """The model's raw inputs, a row a case."""
    labels: np.ndarray
    patients: np.ndarray
    volumes: np.ndarray | None = None
    name: str = "external cohort"
    site: str | None = None
    """Which of a harmonising model's sites this is, if any."""


def validated(model: Model, cases: SiteCases) -> Model:
    """The model unchanged, with its performance on these cases as the record that predictions rest on."""
    _check_classes(cases)
    scores = model.scores(cases.matrix, cases.site)
    calls = None if model.threshold is None else scores >= model.threshold
    return model.changed(validations=[*model.validations, _record(cases, scores, calls, "external validation")])


def recalibrated(model: Model, cases: SiteCases, seed: int = 0) -> Model:
    """Fit the calibration and threshold to the site, and a paper's normaliser or a site correction too.

    The new record comes from repeating all of that inside patient-grouped folds.
    """
    _check_classes(cases)
    uncalibrated, scores, calls = np.empty((3, REPEATS, len(cases.labels)))
    for repeat, train, test in folds(cases.labels, cases.patients, seed):
        fitted = _fitted(model, cases, train)
        uncalibrated[repeat, test] = fitted.changed(calibration=None).scores(cases.matrix[test], cases.site)
        scores[repeat, test] = fitted.scores(cases.matrix[test], cases.site)
        calls[repeat, test] = scores[repeat, test] >= fitted.threshold
    record = _record(cases, scores, calls, "recalibrated, cross-validation")
    # Calibration keeps the order of cases. Pooling folds that were each calibrated otherwise would not.
    auc, interval = auc_with_interval(cases.labels, uncalibrated, cases.patients)
    final = _fitted(model, cases, np.arange(len(cases.labels)))
    return final.changed(
        fitted_cases=sorted([*model.fitted_cases, *fingerprints(cases.matrix)]),
        validations=[*model.validations, record.changed(auc=auc, auc_interval=interval)],
    )


def folds(labels: np.ndarray, patients: np.ndarray, seed: int) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """The repeat's number, and the training and test rows, for each fold of a repeated cross-validation."""
    random = np.random.default_rng(seed)
    for repeat in range(REPEATS):
        for train, test in patient_folds(labels, patients, FOLDS, random):
            yield repeat, train, test


def already_fitted_on(model: Model, matrix: np.ndarray) -> np.ndarray:
    """Which rows the model was fitted on. Inputs as coarse as a few yes-or-no answers identify nobody."""
    known = set(model.fitted_cases)
    identifying = len(known) >= 0.9 * len(model.fitted_cases)
    return np.array([identifying and fingerprint in known for fingerprint in fingerprints(matrix)])


def _fitted(model: Model, cases: SiteCases, rows: np.ndarray) -> Model:
    matrix, labels = cases.matrix[rows], cases.labels[rows]
    if model.normaliser is None or (model.reproduction and model.calibration is None):
        model = _with_site_normaliser(model, matrix)
    if model.harmonisation:
        # A calibration holds for one site, so the other sites' corrections go.
        site = cases.site or cases.name
        model = model.changed(harmonisation={site: model.harmonisation.get(site) or _correction(model, matrix)})
    scores = model.changed(calibration=None).scores(matrix, cases.site)
    calibration = statistics.fit_calibration(labels, scores)
    threshold = statistics.youden_threshold(labels, calibration.apply(scores))
    return model.changed(calibration=calibration, threshold=threshold)


def _with_site_normaliser(model: Model, matrix: np.ndarray) -> Model:
    """A paper's model was trained on another program's values. Normalising ours in its way puts them on its scale."""
    model = model.changed(inputs=describe_inputs(model.columns, matrix, model.sources, [i.log for i in model.inputs]))
    published = model.normaliser
    normaliser = fit_normaliser(published.kind if published else "z-score", model.prepared(matrix))
    if isinstance(published, Quantiles) and isinstance(normaliser, Quantiles):
        levels = np.linspace(0, 1, len(normaliser.reference))
        normaliser = normaliser.changed(reference=np.quantile(published.reference, levels))
    return model.changed(normaliser=normaliser)


def _correction(model: Model, matrix: np.ndarray) -> SiteCorrection:
    """Move a new site's features to the training mean and deviation. A raw size is only multiplied."""
    log = np.array([item.log for item in model.inputs])
    mean, sd, binary = _spreads(model.inputs)
    own_mean, own_sd, _ = _spreads(describe_inputs(model.columns, matrix, model.sources, list(log)))
    scale = np.divide(sd, own_sd, out=np.ones(len(sd)), where=own_sd > 0)
    shift = mean - scale * own_mean
    if not model.takes_logs:
        scale[log], shift[log] = np.exp((mean - own_mean)[log]), 0
    return SiteCorrection(scale=np.where(binary, 1, scale), shift=np.where(binary, 0, shift))


def _spreads(inputs: list[Input]) -> np.ndarray:
    spreads = [item.training for item in inputs if item.training]
    return np.array([(spread.mean, spread.sd, spread.binary) for spread in spreads]).T


def _record(cases: SiteCases, scores: np.ndarray, calls: np.ndarray | None, method: str) -> Validation:
    volume_auc = None
    if cases.volumes is not None and not np.isnan(cases.volumes).any():
        area = statistics.auc(cases.labels, cases.volumes)
        volume_auc = max(area, 1 - area)
    return validation_record(
        cases.labels,
        scores,
        cohort=cases.name,
        method=method,
        external=True,
        patients=cases.patients,
        calls=calls,
        volume_auc=volume_auc,
    )


def _check_classes(cases: SiteCases) -> None:
    positive, negative = (len(np.unique(cases.patients[members])) for members in (cases.labels, ~cases.labels))
    if min(positive, negative) < FEWEST_OF_A_CLASS:
        raise InputError(
            f"There are {positive} positive and {negative} negative patients, too few to judge a model. "
            f"Add patients until each class has at least {FEWEST_OF_A_CLASS}."
        )
