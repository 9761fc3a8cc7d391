"""From a feature table and its labels to the dataset that training sees, with a note of all that was left out."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from RadReceptorLogic.agreement.near_copies import NOT_JUDGED
from RadReceptorLogic.cohort.doubts import without_doubts
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.features.conditions import Conditions
from RadReceptorLogic.features.source import Source
from RadReceptorLogic.imaging.case import LesionKind
from RadReceptorLogic.imaging.sequences import SEQUENCES
from RadReceptorLogic.tables.labels import label_rows
from RadReceptorLogic.tables.reading import folded, numbers, read_table
from RadReceptorLogic.tables.text import TableLike
from RadReceptorLogic.training.data.clinical_columns import CLINICAL_PREFIX, encode_clinical
from RadReceptorLogic.training.data.columns import EITHER, LABEL_COPY, assign_roles, voxel_counts
from RadReceptorLogic.training.data.dataset import Dataset
from RadReceptorLogic.training.data.duplicates import find_duplicates
from RadReceptorLogic.training.data.options import TableOptions, batch_record

FEWEST_ROWS_A_SITE = 5
LARGEST_VALUE = 1e30
"""Trees work in single precision, which ends soon after."""


@dataclass(frozen=True, eq=False)
class StudyTable:
    data: Dataset
    target: str
    kind: LesionKind
    sources: dict[str, Source]
    conditions: dict[str, Conditions]
    synthetic: bool
    ids: pd.Series
    """Each row's ID, indexed by its row number in the table."""
    variables: pd.DataFrame
    """The clinical variables as they were written."""
    volume: np.ndarray | None
    voxels: np.ndarray | None
    left_out: dict[str, str]
    """The reason for each column that is no feature."""
    notes: tuple[str, ...]


def read_study_table(
    features: TableLike,
    id_column: str,
    target: str,
    label_sheet: TableLike | None = None,
    options: TableOptions | None = None,
    usual_kind: LesionKind = "tumour",
) -> StudyTable:
    """`usual_kind` is taken where the table has both kinds of lesion, or does not say."""
    options, whole = options or {}, read_table(features, id_column)
    table, kind, notes = _of_one_kind(whole, options.get("kind"), usual_kind)
    has_both_kinds = len(table) < len(whole)
    table = without_doubts(table, notes)
    record = batch_record(features, options.get("sources"))
    sources, icc_table = record.sources, options.get("icc")
    if icc_table is None and record.folder:
        beside = record.folder / ("icc-node.csv" if kind == "node" and has_both_kinds else "icc.csv")
        icc_table = beside if beside.is_file() else None
    labelled = label_rows(table, id_column, target, label_sheet, options)
    table = table.join(labelled.sheet.drop(columns=whole.columns, errors="ignore"))[labelled.values.notna()]
    ids, answers = table.pop(id_column), labelled.values.dropna().to_numpy(int)
    table = table.drop(columns=[name for name in table if folded(name) == folded(target)])

    roles = assign_roles(table, whole.columns, target, answers, sources, options)
    notes += [
        f"{name!r} {why}, and is left out. If it is a true measurement, name it with --feature."
        for name, why in roles.left_out.items()
        if why == LABEL_COPY
    ]
    icc = _iccs(icc_table, roles.features, notes)
    names = {name: name for name in roles.features}
    if options.get("sequence") or options.get("protocol"):
        sources, names = _stated_source(options, roles.features, sources)
    variables = encode_clinical(table[roles.clinical], EITHER)
    if any(name.startswith(CLINICAL_PREFIX) for name in variables):
        sources = {"clinical": Source(kind="clinical")} | sources

    matrix = np.column_stack([numbers(table, roles.features), variables.to_numpy(float)])
    rows, patients = _distinct_rows(ids, matrix, answers, len(names), notes)
    table = table.iloc[rows]
    site_names, sites = _sites(table[roles.site]) if roles.site else ((), None)
    data = Dataset(
        columns=np.array([*names.values(), *variables], object),
        matrix=matrix[rows],
        labels=answers[rows],
        patients=patients,
        clinical=np.arange(matrix.shape[1]) >= len(names),
        volume_column=names.get(roles.volume or "", roles.volume),
        icc=None if icc is None else np.r_[icc, np.full(variables.shape[1], np.nan)],
        sites=sites,
        site_names=site_names,
    )
    return StudyTable(
        data=data,
        target=target,
        kind=kind,
        sources=sources,
        conditions=record.conditions,
        synthetic=record.synthetic,
        ids=ids.iloc[rows],
        variables=table[roles.clinical],
        volume=numbers(table, [roles.volume])[:, 0] if roles.volume else None,
        voxels=voxel_counts(table),
        left_out=roles.left_out,
        notes=(*record.notes, *labelled.notes, *notes),
    )


def _distinct_rows(
    ids: pd.Series, matrix: np.ndarray, labels: np.ndarray, n_features: int, notes: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that have values and repeat no other, and their patients. Sorted by ID, so row order does not count."""
    features = matrix[:, :n_features] if n_features else matrix
    measured = np.flatnonzero(~np.isnan(features).all(axis=1))
    if not len(measured):
        raise InputError("No labelled row has any feature value. Check the table.")
    if len(measured) < len(matrix):
        notes.append(f"{len(matrix) - len(measured)} rows have no feature values and are left out.")
    huge = ids.index[(np.abs(matrix) > LARGEST_VALUE).any(axis=1)]
    if len(huge):
        raise InputError(f"Row {huge[0]} of the table has a value beyond {LARGEST_VALUE:g}. Correct or empty it.")
    duplicates = find_duplicates(ids.iloc[measured], matrix[measured], labels[measured])
    notes += duplicates.notes
    patients = duplicates.patients[duplicates.keep]
    order = np.argsort(patients, kind="stable")
    return measured[duplicates.keep][order], patients[order]


def _of_one_kind(
    table: pd.DataFrame, asked: LesionKind | None, usual: LesionKind
) -> tuple[pd.DataFrame, LesionKind, list[str]]:
    """A model is for tumours or for nodes. `batch` says which each row is."""
    if "kind" not in table or not table["kind"].isin(("tumour", "node")).all():
        return table, asked or usual, []
    kind = asked or (usual if (table["kind"] == usual).any() else table["kind"].iloc[0])
    chosen = table["kind"] == kind
    if not chosen.any():
        raise InputError(f"The table has no lesion of kind {kind!r}. Choose the other kind.")
    notes = [] if chosen.all() else [f"The model is for {kind}s: {(~chosen).sum()} other rows are left out."]
    return table[chosen], kind, notes


def _iccs(path: TableLike | None, features: list[str], notes: list[str]) -> np.ndarray | None:
    """Each feature's ICC, from the column `icc` or else the lowest of all columns. Names alone list the stable ones."""
    if path is None:
        return None
    role = "the ICC table"
    table = read_table(path, "feature", role=role)
    if "note" in table and (table["note"] == NOT_JUDGED).any():
        raise InputError(
            "The ICC table compares readings that are near copies, so it cannot tell which features are stable. "
            "Make one from independent outlines, or with `radreceptor batch --perturbations 10`."
        )
    names = table.pop("feature").map(_spelling)
    columns = [name for name in table if folded(name) == "icc"] or list(table)
    values = numbers(table, columns, role)
    if (values > 1 + 1e-6).any():
        raise InputError("The ICC table has values above 1. Name the column of ICCs 'icc', and give no percentages.")
    if len(columns) > 1:
        notes.append(f"Each feature's ICC is the lowest of the ICC table's {len(columns)} columns.")
    known = dict(zip(names, values.min(axis=1, initial=1), strict=True))
    n_absent = sum(_spelling(name) not in known for name in features)
    if n_absent == len(features):
        raise InputError("The ICC table names none of the table's features. Compute it from tables with these columns.")
    if n_absent:
        notes.append(f"{n_absent} features are not in the ICC table, and so fail any ICC cut-off.")
    return np.array([known.get(_spelling(name), np.nan) for name in features])


def _stated_source(
    options: TableOptions, features: list[str], recorded: dict[str, Source]
) -> tuple[dict[str, Source], dict[str, str]]:
    """The source that the user states for a table made elsewhere, and each column's name under it."""
    from RadReceptorLogic.features.measure import source_key
    from RadReceptorLogic.features.protocol import load_protocol

    if recorded:
        raise InputError("This table already records how it was measured. Leave out the sequence and protocol.")
    sequence, phase, protocol_file = options.get("sequence"), options.get("phase"), options.get("protocol")
    if not (sequence and protocol_file):
        raise InputError("A sequence and a protocol only go together. Give both, or neither.")
    protocol = load_protocol(protocol_file)
    phase = SEQUENCES[sequence].usual_frame if phase is None else phase
    source = Source(kind="radiomics", sequence=sequence, phase=phase, protocol=protocol.as_dict())
    known = {_spelling(name): name for name in protocol.feature_names()}
    if unknown := [name for name in features if _spelling(name) not in known]:
        raise InputError(
            f"The protocol does not give {unknown[0]!r} ({len(unknown)} such columns). "
            "State the protocol that made the table, or exclude those columns."
        )
    return {source_key(source): source}, {name: f"{source_key(source)}.{known[_spelling(name)]}" for name in features}


def _spelling(name: str) -> str:
    """R and spreadsheets rewrite the dashes in PyRadiomics' names."""
    return re.sub(r"[\W_]+", "_", folded(name)).replace("_0_mm", "_mm")


def _sites(column: pd.Series) -> tuple[tuple[str, ...], np.ndarray]:
    if column.isna().any():
        raise InputError(f"Row {column.isna().idxmax()} of the table has no {column.name!r}. Fill it in.")
    names = column.map(lambda cell: f"{cell:g}" if isinstance(cell, float) else cell)
    _, first, sites, counts = np.unique(
        names.map(folded).to_numpy(str), return_index=True, return_inverse=True, return_counts=True
    )
    if len(counts) < 2 or counts.min() < FEWEST_ROWS_A_SITE:
        raise InputError(
            f"ComBat needs two or more sites in {column.name!r}, with at least {FEWEST_ROWS_A_SITE} rows each; the "
            f"smallest of {len(counts)} has {counts.min()}. Merge small sites, or train without harmonisation."
        )
    return tuple(names.iloc[first]), sites
