"""From a label column, as pathologists and spreadsheets write it, to 1 and 0 beside each row of features."""

import re
from dataclasses import dataclass
from typing import TypedDict

import numpy as np
import pandas as pd

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.tables.reading import find_column, folded, read_table
from RadReceptorLogic.tables.text import TableLike

KI67_CUTOFF_PERCENT = 14.0
POSITIVE = {"1", "+", "pos", "positive", "yes", "y", "true", "high", "present", "amplified", "metastatic", "malignant"}
NEGATIVE = {"0", "-", "neg", "negative", "no", "n", "false", "low", "absent", "not amplified", "benign"}
UNKNOWN = {"?", "unknown", "equivocal", "borderline", "indeterminate", "missing", "pending", "nd", "none"}
UNKNOWN |= {f"not {word}" for word in ("available", "done", "evaluated", "performed", "applicable")}
HER2_SCORES = {"0": 0.0, "0+": 0.0, "1+": 0.0, "2+": np.nan, "3+": 1.0}
"""In immunohistochemistry, 2+ is equivocal until in-situ hybridisation settles it."""
PATIENT_COLUMN = re.compile(r"((patient|case|subject|study|participant|p|cl)[ _.-]?)?id|patient|case|subject")
LESION_COLUMN = "lesion"
SHEET = "the label sheet"


class LabelOptions(TypedDict, total=False):
    """How to read labels. `train` explains each option."""

    labels_id: str | None
    cutoff: float | None
    positive: str | None


@dataclass(frozen=True, eq=False)
class Labelled:
    values: pd.Series
    """1, 0 or NaN for each row of the table."""
    sheet: pd.DataFrame
    """The label sheet's other columns for each row of the table; no columns when the labels were in the table."""
    notes: tuple[str, ...]


def label_rows(
    table: pd.DataFrame,
    id_column: str,
    target: str,
    label_sheet: TableLike | None = None,
    options: LabelOptions | None = None,
) -> Labelled:
    """Label a table from its own `target` column or from a label sheet.

    A sheet is joined by patient, and by lesion too if both have a `lesion` column.
    """
    options = options or {}
    cutoff, positive = options.get("cutoff"), options.get("positive")
    if label_sheet is None:
        values = parse_labels(table[find_column(table, target)], cutoff, positive)
        joined, notes = table[[]], list[str]()
    else:
        sheet = _read_sheet(label_sheet, id_column, options.get("labels_id"))
        column = find_column(sheet, target, SHEET)
        sheet[column] = parse_labels(sheet[column], cutoff, positive, SHEET)
        joined, notes = _join(table, sheet, id_column, column)
        values = joined.pop(column)
    if n_unlabelled := int(values.isna().sum()):
        notes.append(f"{n_unlabelled} of {len(values)} rows have no usable label and are left out.")
    if values.nunique() < 2:
        found = {0: "are all negative", 1: "are all positive"}.get(values.max(), "are all missing")
        raise InputError(f"The labels in {target!r} {found}. Both classes are needed: check the column and cut-off.")
    return Labelled(values, joined, tuple(notes))


def parse_labels(
    column: pd.Series, cutoff: float | None = None, positive: str | None = None, role: str = "the table"
) -> pd.Series:
    """1, 0 or NaN for each cell. `positive` names the positive class; numbers at or above `cutoff` are positive."""
    name = re.sub(r"[\W_]", "", folded(column.name))
    words = column.dropna().map(_word).astype(object)
    words = words[~words.isin(UNKNOWN)]
    found = set(words)
    meanings: dict[str, float | None]
    if positive is not None:
        if _word(positive) not in found:
            raise InputError(f"No cell of {column.name!r} in {role} is {positive!r}. Check the positive class.")
        meanings = {word: float(word == _word(positive)) for word in found}
    elif cutoff is not None or ("ki67" in name and any(_is_amount(word) for word in found - {"0", "1"})):
        scale = 100 if "ki67" in name and _are_shares(found) and (cutoff is None or cutoff > 1) else 1
        limit = KI67_CUTOFF_PERCENT if cutoff is None else cutoff
        meanings = {word: _against_cutoff(word, limit, scale) for word in found}
    elif "her2" in name and found & {"1+", "2+", "3+"}:
        meanings = {word: None if word == "1" else HER2_SCORES.get(word, _meaning(word, name, found)) for word in found}
    else:
        meanings = {word: _meaning(word, name, found) for word in found}

    for row, word in words.items():
        if meanings[word] is None:
            # A column of many different words may hold patients' names, which no message quotes.
            is_category = len(found) <= 10 and len(words) > 10
            shown = f" ({word!r})" if is_category or _is_amount(word) else ""
            raise InputError(
                f"Row {row}, column {column.name!r} of {role}{shown} is not clearly positive or negative. Write "
                "positive/negative, +/- or 1/0, or leave it empty; or name the positive class, or a cut-off."
            )
    return words.map(meanings).astype(float).reindex(column.index)


def _word(cell: object) -> str:
    word = re.sub("[\N{EN DASH}\N{MINUS SIGN}]", "-", folded(cell)).strip("[]").rstrip(".")
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", word)


def _meaning(word: str, name: str, found: set[str]) -> float | None:
    if word == "-" and "+" not in found and found & (NEGATIVE - {"-"}):
        return None  # Beside 1 and 0, a dash may mean "not known".
    if word == "-1" and found <= {"-1", "1"}:
        return 0.0
    prefixed = re.fullmatch(r"(\w+?)[ -]?(\+|-|pos|neg|positive|negative)", word)
    if prefixed and name.startswith(prefixed[1]):
        word = prefixed[2]
    return float(word in POSITIVE) if word in POSITIVE | NEGATIVE else None


def _is_amount(word: str) -> bool:
    return bool(re.fullmatch(r"[-<>≤≥=~\d.,% ]*\d[ %]*", word))


def _are_shares(words: set[str]) -> bool:
    """A spreadsheet stores a cell shown as 14% as 0.14."""
    return all(re.fullmatch(r"0|1|0[.,]\d+", word) for word in words)


def _against_cutoff(word: str, cutoff: float, scale: float) -> float | None:
    """A number, bound (<5%) or range (20-30%) is labelled if all of it lies on one side of the cut-off."""
    number = r"(-?\d+(?:\.\d+)?)"
    match = re.fullmatch(rf"(<=?|>=?|≤|≥|~)?{number}(?:-{number})?", re.sub(r"[% ]", "", word).replace(",", "."))
    if not match:
        return {"high": 1.0, "low": 0.0}.get(word)
    low, high = (round(float(end) * scale, 9) for end in (match[2], match[3] or match[2]))
    if match[1] in ("<", "<=", "≤"):
        low, high = -np.inf, np.nextafter(high, -np.inf) if match[1] == "<" else high
    elif match[1] in (">", ">=", "≥"):
        high = np.inf
    if low >= cutoff:
        return 1.0
    return 0.0 if high < cutoff else None


def _read_sheet(path: TableLike, id_column: str, labels_id: str | None) -> pd.DataFrame:
    """The sheet with its ID column renamed to the table's. It may go by another usual name, such as "Patient ID"."""
    try:
        sheet = read_table(path, labels_id or id_column, role=SHEET)
    except InputError:
        usual = [name for name in read_table(path, role=SHEET) if PATIENT_COLUMN.fullmatch(folded(name))]
        if labels_id or len(usual) != 1:
            raise
        labels_id = usual[0]
        sheet = read_table(path, labels_id, role=SHEET)
    if labels_id and labels_id != id_column:
        sheet = sheet.drop(columns=id_column, errors="ignore").rename(columns={labels_id: id_column})
    return sheet


def _join(table: pd.DataFrame, sheet: pd.DataFrame, id_column: str, target: str) -> tuple[pd.DataFrame, list[str]]:
    by_lesion = all(LESION_COLUMN in map(folded, frame) for frame in (table, sheet))
    table_keys, sheet_keys = (_keys(frame, id_column, by_lesion) for frame in (table, sheet))
    conflicts = sheet[target].groupby(sheet_keys).transform("nunique") > 1
    if conflicts.any():
        rows = sheet.index[sheet_keys == sheet_keys[conflicts].iloc[0]]
        raise InputError(
            f"Rows {rows[0]} and {rows[-1]} of {SHEET} give one patient different labels. Keep one, or add a "
            f"{LESION_COLUMN!r} column that matches the table's."
        )
    unlabelled, unused = table_keys[~table_keys.isin(sheet_keys)], sheet_keys[~sheet_keys.isin(table_keys)]
    lost_zeros = unlabelled[unlabelled.str.lstrip("0").isin(unused.str.lstrip("0"))]
    if len(lost_zeros):
        raise InputError(
            f"The ID in row {lost_zeros.index[0]} of the table matches one of {SHEET} only without its leading zeros, "
            "which spreadsheets drop. Format both ID columns as text and write the IDs alike."
        )
    if len(unlabelled) == len(table):
        what = "patient and lesion" if by_lesion else "ID"
        raise InputError(f"No {what} of the table is in {SHEET}. Check that both write {id_column!r} alike.")
    notes = [
        f"{len(keys)} rows of {one} have no match in {other} (the first is row {keys.index[0]})."
        for keys, one, other in ((unlabelled, "the table", SHEET), (unused, SHEET, "the table"))
        if len(keys)
    ]
    joined = sheet.drop(columns=id_column).groupby(sheet_keys).first().reindex(table_keys)
    return joined.set_axis(table.index), notes


def _keys(frame: pd.DataFrame, id_column: str, by_lesion: bool) -> pd.Series:
    keys = frame[id_column].map(folded)
    return keys + "\n" + frame[find_column(frame, LESION_COLUMN)].map(_word) if by_lesion else keys
