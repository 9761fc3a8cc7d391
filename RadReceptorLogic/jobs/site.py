"""Validating a model on a site's labelled table, or recalibrating it to that site. Both write a new model file."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Unpack, cast

import numpy as np

from RadReceptorLogic.cohort.doubts import without_doubts
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.files import PathLike
from RadReceptorLogic.models.card import card_text
from RadReceptorLogic.models.evidence import ValidationFigures
from RadReceptorLogic.models.model import load_model, save_model
from RadReceptorLogic.models.prediction.objections import FURTHEST_SD, training_distances
from RadReceptorLogic.models.prediction.verdict import status_of
from RadReceptorLogic.models.schema import Model, usual_target
from RadReceptorLogic.outputs import require_free
from RadReceptorLogic.progress import Progress, silent
from RadReceptorLogic.tables.labels import label_rows
from RadReceptorLogic.tables.reading import read_table
from RadReceptorLogic.tables.text import TableLike
from RadReceptorLogic.training.data.options import SiteOptions, batch_record, check_options
from RadReceptorLogic.training.data.site_table import measured_as, site_cases
from RadReceptorLogic.training.site_fitting import SiteCases, recalibrated, validated

DEFAULT_COHORT = "local cohort"
LONGEST_COHORT_NAME = 60
RECEPTORS = ("ER", "PR", "HR", "HER2", "TN", "Ki67", "Node")


class ValidationSummary(ValidationFigures):
    """The result of `validate` and of `recalibrate`."""

    cohort: str
    external: bool
    status: str
    card: str
    notes: list[str]


def validate(
    model: Model | PathLike,
    table: TableLike,
    out: PathLike,
    id_column: str,
    target: str,
    labels: TableLike | None = None,
    *,
    replace: bool = False,
    progress: Progress = silent,
    **options: Unpack[SiteOptions],
) -> ValidationSummary:
    """Test a model on a labelled table, and write it with the result on its card. Its scores stay as they are.

    Parameters
    ----------
    model
        A `Model`, a shipped model's name, or a model file.
    table, id_column, target, labels, labels_id, cutoff, positive, sources, progress
        The table, its labels and how to read them, as for `train`. A table is a file or a DataFrame.
    out
        The new model file.
    replace
        Whether an earlier model at `out` may be replaced.
    cohort
        The cohort's name on the card.
    site
        The site that the table is from, if the model corrects for sites.
    columns
        The table's own name for each input that it names otherwise than the model.

    Returns
    -------
    ValidationSummary
        A dict with `auc`, `auc_interval`, `calibration_slope`, the new `card`, `notes`, and the `status` that says
        what the model may show from now on.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from RadReceptorLogic import load_model, validate
    >>> model, random = load_model("size-er"), np.random.default_rng(0)
    >>> table = pd.DataFrame({name: random.lognormal(8, 1, 60) for name in model.columns})
    >>> table = table.assign(patient=range(60), ER=["positive", "negative"] * 30)
    >>> validate(model, table, "validated.json", "patient", "ER", cohort="Our clinic")["patients"]
    60
    """
    return _update(validated, model, table, out, id_column, target, labels, replace, progress, options)


def recalibrate(
    model: Model | PathLike,
    table: TableLike,
    out: PathLike,
    id_column: str,
    target: str,
    labels: TableLike | None = None,
    *,
    replace: bool = False,
    progress: Progress = silent,
    **options: Unpack[SiteOptions],
) -> ValidationSummary:
    """Fit a model's calibration and threshold to a labelled table, cross-validate that, and write the new model.

    A paper's model gets its normaliser fitted too. The classifier is never refitted.

    Parameters
    ----------
    model, table, out, id_column, target, labels, replace, progress, **options
        As for `validate`.

    Returns
    -------
    ValidationSummary
        As for `validate`. The figures come from patients whom the calibration in question did not see.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from RadReceptorLogic import load_model, recalibrate
    >>> model, random = load_model("size-er"), np.random.default_rng(0)
    >>> table = pd.DataFrame({name: random.lognormal(8, 1, 60) for name in model.columns})
    >>> table = table.assign(patient=range(60), ER=["positive", "negative"] * 30)
    >>> recalibrate(model, table, "recalibrated.json", "patient", "ER")["method"]
    'recalibrated, cross-validation'
    """
    return _update(recalibrated, model, table, out, id_column, target, labels, replace, progress, options)


def _update(
    step: Callable[[Model, SiteCases], Model],
    chosen: Model | PathLike,
    features: TableLike,
    out: PathLike,
    id_column: str,
    target: str,
    label_sheet: TableLike | None,
    replace: bool,
    progress: Progress,
    options: SiteOptions,
) -> ValidationSummary:
    check_options(options, SiteOptions)
    cohort = options.get("cohort", DEFAULT_COHORT)
    if not 0 < len(cohort.strip()) <= LONGEST_COHORT_NAME:
        raise InputError(f"The cohort's name is empty or too long. Give one of up to {LONGEST_COHORT_NAME} characters.")
    _check_output(Path(out), replace)
    progress(0.0, "Reading the table")
    model, table = load_model(chosen), read_table(features, id_column)
    record = batch_record(features, options.get("sources"))
    sources, synthetic = record.sources, record.synthetic
    _check_match(model, target, measured_on_patients=bool(sources) and not synthetic)
    model, table_notes = measured_as(model, record)
    table = without_doubts(table, table_notes)
    labelled = label_rows(table, id_column, target, label_sheet, options)
    cases, notes = site_cases(model, table, id_column, labelled, sources, options.get("columns") or {})

    progress(0.3, "Validating")
    cases = dataclasses.replace(cases, name=cohort.strip(), site=options.get("site"))
    updated = step(model, cases)
    notes += [*record.notes, *table_notes, *_range_notes(updated, cases)]
    if synthetic and not model.synthetic:
        notes.append("The table holds phantoms, so the new model is marked synthetic and applies to phantoms alone.")
    title = f"{model.title.partition(' · ')[0][:200]} · {cases.name}"
    updated = updated.changed(title=title, synthetic=model.synthetic or synthetic)
    save_model(updated, out, replace)
    summary = updated.validations[-1].model_dump(mode="json", exclude={"bands"})
    return cast(ValidationSummary, summary | {"status": status_of(updated), "card": card_text(updated), "notes": notes})


def _check_output(out: Path, replace: bool) -> None:
    """A file that is no model, such as a label sheet, is not overwritten even with `replace`."""
    if out.exists():
        try:
            load_model(out)
        except InputError:
            raise InputError("The output exists and is not a model file. Give a new name ending in .json.") from None
    require_free([out], replace)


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
