"""From a site's feature table and labels to the cases that a stored model can be judged on."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.features.conditions import Conditions
from RadReceptorLogic.features.source import Source
from RadReceptorLogic.models.inputs import Input
from RadReceptorLogic.models.schema import Model, usual_target
from RadReceptorLogic.tables.labels import Labelled, parse_labels
from RadReceptorLogic.tables.reading import find_column, folded, numbers
from RadReceptorLogic.training.data.columns import volume_column
from RadReceptorLogic.training.data.duplicates import find_duplicates
from RadReceptorLogic.training.data.options import BatchRecord
from RadReceptorLogic.training.site_fitting import SiteCases, already_fitted_on

_EXTRACT = "Extract the cohort with `radreceptor batch --model`"


def site_cases(
    model: Model,
    table: pd.DataFrame,
    id_column: str,
    labelled: Labelled,
    sources: Mapping[str, Source],
    columns: Mapping[str, str],
) -> tuple[SiteCases, list[str]]:
    """The usable cases, and a note of each kind of row that is left out.

    `sources` are those recorded with the table. `columns` gives the table's name for inputs that it names otherwise.
    """
    table = table.join(labelled.sheet.drop(columns=table.columns, errors="ignore"))[labelled.values.notna()]
    labels, ids = labelled.values.dropna().to_numpy(bool), table[id_column]
    matrix = _inputs(model, table, sources, columns)
    gaps, of_images = np.isnan(matrix), all(source.kind != "table" for source in model.sources.values())
    kinds = table["kind"].map(folded) if "kind" in table else pd.Series("", table.index)
    patients = ids.map(folded)
    unusable = {
        f"are not {model.population.lesion_kind}s": kinds.isin({"tumour", "node"} - {model.population.lesion_kind}),
        "have biopsy results that the model's population excludes": _excluded(model, table),
        "lack an input of the model": gaps.any(axis=1) if of_images else gaps.all(axis=1),
        "are of patients that the model was fitted on": patients.isin(patients[already_fitted_on(model, matrix)]),
    }
    keep, notes = np.ones(len(table), bool), []
    for reason, rows in unusable.items():
        if count := (keep & np.asarray(rows)).sum():
            notes.append(f"Left out: {count} of the rows, which {reason}.")
        keep &= ~np.asarray(rows)
    if not keep.any():
        raise InputError(f"No row can be used. {' '.join(notes)} Give a table of other cases.")
    if of_images and not sources:
        notes.append("The table does not record how it was measured, and is taken to match the model's settings.")

    duplicates = find_duplicates(ids[keep], matrix[keep], labels[keep])
    rows, volume = np.flatnonzero(keep)[duplicates.keep], volume_column(table)
    volumes = numbers(table.iloc[rows], [volume])[:, 0] if volume else None
    cases = SiteCases(matrix[rows], labels[rows], duplicates.patients[duplicates.keep], volumes)
    return cases, [*labelled.notes, *notes, *duplicates.notes]


def measured_as(model: Model, record: BatchRecord) -> tuple[Model, list[str]]:
    """Give a model the alignment and the conditions of a table that validates it, and note where those are new."""
    sources, conditions, notes = dict(model.sources), {}, []
    for key in model.names_by_source():
        for recorded_key, recorded in record.sources.items():
            if model.takes(key, recorded):
                sources[key], conditions[key] = recorded, record.conditions.get(recorded_key, Conditions())
        if key in model.conditions and key in conditions:
            departure = model.conditions[key].departure(conditions[key], "the model's earlier cases")
            if departure:
                notes.append(f"{key}: {departure[1]} The new model applies to both.")
    return model.changed(sources=sources).with_conditions(conditions), notes


def _inputs(model: Model, table: pd.DataFrame, sources: Mapping[str, Source], columns: Mapping[str, str]) -> np.ndarray:
    known = {folded(name): item.column for item in model.inputs for name in (item.name, item.column)}
    if unknown := [name for name in columns if folded(name) not in known]:
        raise InputError(f"The model has no input {unknown[0]!r}. Its inputs begin: {', '.join(model.columns[:5])}.")
    stated = {known[folded(name)]: find_column(table, column) for name, column in columns.items()}
    spellings = {folded(name): name for name in table}
    chosen = {}
    for item in model.inputs:
        variable, _, level = item.name.rpartition(" = ")
        if item.column not in stated and folded(variable) in spellings and model.sources[item.source].kind == "table":
            category = table[spellings[folded(variable)]]
            chosen[item.column] = (category.map(folded) == level).astype(float).where(category.notna())
            continue
        column = stated.get(item.column) or _usual_column(model, item, spellings, sources)
        source, recorded = model.sources[item.source], sources.get(column.partition(".")[0])
        if source.kind != "table" and recorded and not model.takes(item.source, recorded):
            raise InputError(f"{column!r} was measured with other settings than the model's. {_EXTRACT}.")
        chosen[item.column] = table[column]
    return numbers(pd.DataFrame(chosen), model.columns)


def _usual_column(model: Model, item: Input, spellings: Mapping[str, str], sources: Mapping[str, Source]) -> str:
    source = model.sources[item.source]
    names = [f"{key}.{item.name}" for key, recorded in sources.items() if model.takes(item.source, recorded)] + [
        item.column
    ]
    if sum(one.kind == source.kind for one in model.sources.values()) == 1:
        names.append(item.name)
    if source.kind == "chicago":
        names += [spelling for spelling in spellings if spelling.endswith(f"({folded(item.name)})")]
    if found := next((spellings[folded(name)] for name in names if folded(name) in spellings), None):
        return found
    raise InputError(
        f"The table has no column for the model's input {item.column!r}. "
        f"{_EXTRACT}, or name the column with --column INPUT=COLUMN."
    )


def _excluded(model: Model, table: pd.DataFrame) -> np.ndarray:
    """Which rows lie outside the model's population, going by columns with names such as "HER2" or "ER status"."""
    wanted = {target for results in model.population.excludes for target in results}
    results = {usual_target(name).name: name for name in table if wanted and name and len(name) < 30}
    known = {target: parse_labels(table[results[target]]) for target in wanted & results.keys()}
    biopsies = [row.dropna().astype(bool).to_dict() for _, row in pd.DataFrame(known, table.index).iterrows()]
    return np.array([model.population.excluding(biopsy) is not None for biopsy in biopsies])
