"""Validating a model on a site's labelled table, or recalibrating it to that site. Both write a new model file."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from RadReceptorLogic.cohort.table_sources import read_sources
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.files import PathLike
from RadReceptorLogic.models.card import card_text
from RadReceptorLogic.models.model import load_model, save_model
from RadReceptorLogic.models.prediction.objections import FURTHEST_SD, training_distances
from RadReceptorLogic.models.prediction.verdict import status_of
from RadReceptorLogic.models.schema import Model, usual_target
from RadReceptorLogic.progress import Progress, silent
from RadReceptorLogic.tables.labels import label_rows
from RadReceptorLogic.tables.reading import read_table
from RadReceptorLogic.training.data.site_table import site_cases
from RadReceptorLogic.training.outputs import check_model_file
from RadReceptorLogic.training.site_fitting import SiteCases, recalibrated, validated

DEFAULT_COHORT = "local cohort"
LONGEST_COHORT_NAME = 60
RECEPTORS = ("ER", "PR", "HR", "HER2", "TN", "Ki67", "Node")


def validate(
    model: PathLike,
    table: PathLike,
    out: PathLike,
    id_column: str,
    target: str,
    labels: PathLike | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Add the model's performance on the table to its card. Its scores stay as they are.

    The options are `cohort` (its name on the card), `site` (for a model that corrects for sites), `columns` (the
    table's name for an input), `labels_id`, `cutoff`, `positive`, `replace` (an earlier model at `out`) and `progress`.
    """
    return _update(validated, model, table, out, id_column, target, labels, **options)


def recalibrate(
    model: PathLike,
    table: PathLike,
    out: PathLike,
    id_column: str,
    target: str,
    labels: PathLike | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Fit the model's calibration and threshold, and a paper's normaliser, to the table. Options as for `validate`."""
    return _update(recalibrated, model, table, out, id_column, target, labels, **options)


def _update(
    step: Callable[[Model, SiteCases], Model],
    name: PathLike,
    path: PathLike,
    out: PathLike,
    id_column: str,
    target: str,
    labels: PathLike | None,
    *,
    cohort: str = DEFAULT_COHORT,
    site: str | None = None,
    columns: Mapping[str, str] | None = None,
    replace: bool = False,
    progress: Progress = silent,
    **label_options: Any,
) -> dict[str, Any]:
    if not 0 < len(cohort.strip()) <= LONGEST_COHORT_NAME:
        raise InputError(f"The cohort's name is empty or too long. Give one of up to {LONGEST_COHORT_NAME} characters.")
    progress(0.0, "Reading the table")
    model, table, (sources, synthetic) = load_model(name), read_table(path, id_column), read_sources(path)
    _check_match(model, target, measured_on_patients=bool(sources) and not synthetic)
    check_model_file(out, replace)
    labelled = label_rows(table, id_column, target, labels, **label_options)
    cases, notes = site_cases(model, table, id_column, labelled, sources, columns or {})

    progress(0.3, "Validating")
    cases = dataclasses.replace(cases, name=cohort.strip(), site=site)
    updated = step(model, cases)
    notes += _range_notes(updated, cases)
    if synthetic and not model.synthetic:
        notes.append("The table holds phantoms, so the new model is marked synthetic and applies to phantoms alone.")
    title = f"{model.title.partition(' · ')[0][:200]} · {cases.name}"
    updated = updated.changed(title=title, synthetic=model.synthetic or synthetic)
    save_model(updated, out)
    summary = updated.validations[-1].model_dump(mode="json", exclude={"bands"})
    return summary | {"status": status_of(updated), "card": card_text(updated), "notes": notes}


def _check_match(model: Model, target: str, measured_on_patients: bool) -> None:
    if model.synthetic and measured_on_patients:
        raise InputError("The model was fitted on phantoms, and the table holds patients. Train a model on the table.")
    given = usual_target(target[:200] or "?").name
    if given != model.target.name and given in RECEPTORS and model.target.name in RECEPTORS:
        raise InputError(f"The model predicts {model.target.name}, but the labels are {given}. Choose another column.")


def _range_notes(model: Model, cases: SiteCases) -> list[str]:
    beyond = (np.abs(training_distances(model, cases.matrix, cases.site)) > FURTHEST_SD).any(axis=1)
    text = f"{beyond.sum()} of {len(beyond)} rows lie over {FURTHEST_SD:g} standard deviations from the training data"
    if beyond.mean() > 0.5:
        remedy = "Use `radreceptor recalibrate`." if model.reproduction else "Check the columns and their units."
        raise InputError(f"{text}, so the model does not fit them. {remedy}")
    return [f"{text}. They count here, but such a lesion gets no prediction."] if beyond.any() else []
