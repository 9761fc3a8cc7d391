"""Reading CSV and Excel tables as people save them, and DataFrames."""

import difflib
import io
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.outputs import FORMULA_STARTS
from RadReceptorLogic.tables.text import (
    MAX_CELLS,
    MAX_COLUMNS,
    MAX_ROWS,
    TableLike,
    first_rows,
    folded,
    load_text,
    too_large,
)

MISSING = ("", "na", "n/a", "nan", "null", "#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!")
SUMMARY_ROWS = ("total", "totals", "sum", "mean", "average")
DECIMAL_COMMA = r"(?![+-]?[1-9]\d{0,2},\d{3}$)[+-]?\d+,\d+(?:[eE][+-]?\d+)?"
"""A number whose comma cannot be a thousands separator."""


def read_table(
    path: TableLike, id_column: str | None = None, *, role: str = "the table", as_text: bool = False
) -> pd.DataFrame:
    """Read a file, or a DataFrame as if from its CSV. The result is indexed by the row numbers of a spreadsheet.

    A column of numbers becomes floats, and any other column text; a missing cell is NaN in both. `as_text` keeps all
    columns as text. The ID column is always text, is never empty, and takes the spelling of `id_column`.
    """
    text, separator = load_text(path, role, id_column)
    head = first_rows(text, separator, role)
    header = _header_row(head, id_column)
    names = _column_names(head[header], id_column, role)
    n_rows = text.count("\n")
    if n_rows > MAX_ROWS or len(names) > MAX_COLUMNS or n_rows * len(names) > MAX_CELLS:
        raise too_large(role)

    first = header + 1
    while first < len(head) and _is_note(head[first], names.index(id_column) if id_column else None):
        first += 1
    text_columns = [name for name in names if as_text or name == id_column]
    table = _parse(text, separator, first, names, text_columns, ".", role)
    if _has_decimal_commas(table.drop(columns=text_columns)):
        other = _parse(text, separator, first, names, text_columns, ",", role)
        table = max(table, other, key=lambda parsed: len(numeric_columns(parsed)))

    table = table[table.notna().any(axis=1)]
    table = table.drop(columns=[name for name in names if _is_unnamed(name) and table[name].isna().all()])
    if id_column:
        table = _identified(table, id_column, role)
    if table.empty:
        raise InputError(f"There are no rows below the header of {role}. Check that it was saved completely.")
    return table


def find_column(columns: Iterable[str], name: str, role: str = "the table") -> str:
    """The table's own spelling of a column's name."""
    spellings = {column: folded(column) for column in columns}
    matches = [name] if name in spellings else [column for column, key in spellings.items() if key == folded(name)]
    if len(matches) == 1:
        return matches[0]
    near = matches or [column for column, key in spellings.items() if key.startswith(folded(name))][:3]
    near = near or difflib.get_close_matches(name, spellings)
    advice = f"Did you mean {' or '.join(map(repr, near))}?" if near else "Give a name from its header row."
    raise InputError(f"There is no column {name!r} in {role}. {advice}")


def numeric_columns(table: pd.DataFrame) -> list[str]:
    return [name for name, kind in table.dtypes.items() if kind.kind == "f"]


def meant_as_numbers(column: pd.Series) -> bool:
    """Whether most filled cells start like numbers, so that the others are mistakes and not categories."""
    not_a_date = r"(?!\d+[-/:]\d|\d\d?\.\d\d?\.\d)"
    return column.dtype.kind == "f" or bool(column.dropna().str.match(rf"{not_a_date}[-+(<>]?[.,]?\d").mean() > 0.5)


def numbers(table: pd.DataFrame, columns: Sequence[str], role: str = "the table") -> np.ndarray:
    """The columns as a matrix with NaN for missing cells. A cell that is no finite number is named in an error."""
    chosen = table[list(columns)]
    for name in set(columns) - set(numeric_columns(chosen)):
        chosen = chosen.assign(**{name: pd.to_numeric(chosen[name], errors="coerce")})
    matrix = chosen.to_numpy(float, copy=True)
    bad = np.argwhere(~np.isfinite(matrix) & table[list(columns)].notna().to_numpy(bool))
    if len(bad):
        row, column = bad[0]
        raise InputError(
            f"Row {table.index[row]}, column {columns[column]!r} of {role} is not a plain, finite number. "
            "Write it without units or thousands separators, with the table's one decimal mark, or leave it empty."
        )
    return matrix


def _header_row(head: list[list[str]], id_column: str | None) -> int:
    """The row that names the ID column, or else the first well-filled one: titles and group names are sparse."""
    if not head:
        raise InputError("The table has an unclosed quote or an overlong cell. Save it again as CSV or .xlsx.")
    filled = [sum(map(bool, row)) for row in head]
    rows = [index for index, count in enumerate(filled) if count > max(filled) / 2]
    named = [index for index, row in enumerate(head) if id_column and folded(id_column) in map(folded, row)]
    if len(named) > 1 and named[1] == named[0] + 1:  # A group name above the column's own.
        return named[1]
    return (named or rows)[0]


def _column_names(header: list[str], id_column: str | None, role: str) -> list[str]:
    names = [" ".join(_unescaped(cell).split()) for cell in header]
    counts = Counter(names)
    for index, name in enumerate(names):
        if not name:
            names[index] = f"Column {index + 1}"
        elif counts[name] > 1:
            names[index] = f"{name} (column {index + 1})"
    if id_column:
        # pandas and R write row names under an empty heading.
        row_names = not header[0] and folded(id_column) not in map(folded, names)
        names[0 if row_names else names.index(find_column(names, id_column, role))] = id_column
    return names


def _is_unnamed(name: str) -> bool:
    return bool(re.fullmatch(r"Column \d+", name))


def _is_note(row: list[str], id_position: int | None) -> bool:
    """A row of units or codes below the header has no ID and no number."""
    if id_position is None or any(row[id_position : id_position + 1]):
        return not any(row)
    return not any(re.fullmatch(r"[-+]?\d[\d.,]*", cell) for cell in row)


def _parse(
    text: str, separator: str, first: int, names: list[str], text_columns: list[str], decimal: str, role: str
) -> pd.DataFrame:
    beyond = f"Column {len(names) + 1}"
    try:
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
            table = pd.read_csv(
                io.BytesIO(text.encode()),
                sep=separator,
                decimal=decimal,
                skiprows=first,
                header=None,
                names=[*names, beyond],
                index_col=False,
                dtype=dict.fromkeys(text_columns, object),
                keep_default_na=False,
                na_values=[spelling for word in MISSING for spelling in (word, word.upper())] + ["NaN"],
                skip_blank_lines=False,
                skipinitialspace=True,
                low_memory=False,
            )
        overflowing = table.pop(beyond).notna().any()
    except (pd.errors.ParserError, pd.errors.ParserWarning):
        overflowing = True
    if overflowing:
        raise InputError(
            f"A row of {role} has more cells than the header, or an unclosed quote. "
            "Give every column a name, and quote cells that hold the separator."
        )
    table.index = pd.RangeIndex(first + 1, first + 1 + len(table), name="row")
    is_number = np.array([kind.kind in "fiu" for kind in table.dtypes])
    texts = {name: _tidy(table[name], decimal, name in text_columns) for name in table.columns[~is_number]}
    floats = pd.DataFrame(table.loc[:, is_number].to_numpy(float), table.index, table.columns[is_number])
    return pd.concat([floats, pd.DataFrame(texts, table.index)], axis=1)[names]


def _tidy(column: pd.Series, decimal: str, keep_text: bool) -> pd.Series:
    """Trim a text column's cells. It becomes numbers if only spaces or spellings of "missing" stood in the way."""
    cells = [_unescaped(unicodedata.normalize("NFC", str(cell)).strip()) for cell in column]
    tidy = pd.Series([np.nan if cell.lower() in MISSING else cell for cell in cells], column.index, object)
    number = re.compile(rf"[-+]?(\d+[{decimal}]?\d*|[{decimal}]\d+)([eE][-+]?\d+)?")
    if keep_text or not all(number.fullmatch(cell) for cell in tidy.dropna()):
        return tidy
    return tidy.map(lambda cell: float(cell.replace(",", ".")), na_action="ignore").astype(float)


def _unescaped(cell: str) -> str:
    """Undo `outputs.spreadsheet_cell`."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(FORMULA_STARTS) else cell


def _has_decimal_commas(table: pd.DataFrame) -> bool:
    texts = table.drop(columns=numeric_columns(table))
    return any(column.dropna().astype(object).str.fullmatch(DECIMAL_COMMA).any() for _, column in texts.items())


def _identified(table: pd.DataFrame, id_column: str, role: str) -> pd.DataFrame:
    while len(table) and folded(table[id_column].iloc[-1]).rstrip(":") in SUMMARY_ROWS:
        table = table.iloc[:-1]
    anonymous = table.index[table[id_column].isna()]
    if len(anonymous):
        raise InputError(f"Row {anonymous[0]} of {role} has no {id_column!r}. Fill it in, or delete the row.")
    return table
