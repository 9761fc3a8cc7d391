"""Feature tables of the same cases, one a reading, paired by ID."""

from collections.abc import Sequence

import pandas as pd

from RadReceptorLogic.agreement.pairing import Paired, kind_to_compare, pair_readings
from RadReceptorLogic.cohort.doubts import without_doubts
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.case import LesionKind
from RadReceptorLogic.tables.reading import folded, meant_as_numbers, numbers, read_table
from RadReceptorLogic.tables.text import TableLike

NOT_FEATURES = ("case", "date", "lesion", "kind", "voxels", "reader")
MAX_TABLES = 50


def pair_tables(paths: Sequence[TableLike], id_column: str, kind: LesionKind | None = None) -> Paired:
    """Pair the tables' rows by ID. A patient with several rows needs a `lesion` column that tells them apart."""
    if not 2 <= len(paths) <= MAX_TABLES:
        raise InputError(f"An ICC needs 2 to {MAX_TABLES} tables. Give one for each reader or repeat reading.")
    roles = [f"table {number}" for number in range(1, len(paths) + 1)]
    tables = [read_table(path, id_column, role=role) for path, role in zip(paths, roles, strict=True)]
    kind, notes = kind_to_compare(tables[0].get("kind", ()), kind)
    if notes:
        tables = [table[table["kind"] == kind].copy() if "kind" in table else table for table in tables]
    tables = [without_doubts(table, notes) for table in tables]
    ids = [table.pop(id_column).map(folded) for table in tables]
    repeated = {patient for column in ids for patient in column[column.duplicated()]}

    spellings = [{folded(name): name for name in table} for table in tables]
    numeric = set().union(*map(_feature_keys, tables))
    shared = [key for key in spellings[0] if key in numeric and all(key in other for other in spellings)]
    if not shared:
        raise InputError("The tables share no column of numbers. Extract the same features for every reading.")

    readings = []
    for table, patients, names, role in zip(tables, ids, spellings, roles, strict=True):
        keys = _keys(patients, table.get(names.get("lesion")), repeated, role)
        readings.append(dict(zip(keys, numbers(table, [names[key] for key in shared], role), strict=True)))
    _check_leading_zeros(ids)
    unshared = len(numeric) - len(shared)
    if unshared:
        notes.append(f"Left out for not being in every table: {unshared} of the features.")
    return pair_readings(readings, [spellings[0][key] for key in shared], notes)


def _feature_keys(table: pd.DataFrame) -> set[str]:
    keys = {folded(name) for name, column in table.items() if meant_as_numbers(column)}
    return {key for key in keys if key not in NOT_FEATURES and not key.startswith("diagnostics_")}


def _keys(patients: pd.Series, lesions: pd.Series | None, repeated: set[str], role: str) -> pd.Series:
    """Readers name a patient's only lesion as they like, so the name counts only where there are several."""
    keys = patients
    if lesions is not None:
        keys = patients + ("\n" + lesions.map(folded).str.removesuffix(".0")).where(patients.isin(repeated), "")
    if keys.duplicated().any():
        first, second = keys.index[keys == keys[keys.duplicated()].iloc[0]][:2]
        raise InputError(
            f"Rows {first} and {second} of {role} have the same ID, so readings cannot be paired. "
            "Keep one, or add to every table a 'lesion' column that tells them apart."
        )
    return keys


def _check_leading_zeros(ids: Sequence[pd.Series]) -> None:
    for number, other in enumerate(ids[1:], 2):
        unmatched, spare = other[~other.isin(ids[0])], ids[0][~ids[0].isin(other)]
        if len(rows := unmatched.index[unmatched.str.lstrip("0").isin(spare.str.lstrip("0"))]):
            raise InputError(
                f"The ID in row {rows[0]} of table {number} differs from one of table 1 only in leading zeros. "
                "Spreadsheets drop those: format the ID columns as text, and write the IDs alike."
            )
