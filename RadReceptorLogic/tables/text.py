"""A CSV file, an Excel file or a DataFrame as delimited text, within the limits on its size."""

import csv
import gzip
import io
import itertools
import os
import re
import unicodedata
import warnings
import zipfile
import zlib
from collections import Counter
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import pandas as pd

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.files import PathLike

TableLike: TypeAlias = PathLike | pd.DataFrame

MAX_BYTES = 500_000_000
MAX_ROWS = 200_000
MAX_COLUMNS = 20_000
MAX_CELLS = 25_000_000
HEADER_SEARCH_ROWS = 30
SEPARATORS = "\t;,|"
BLOCK_BYTES = 2**22
"""No row of a table within the limits is as long."""


def load_text(table: TableLike, role: str, id_column: str | None) -> tuple[str, str]:
    """The table as delimited text, with its separator."""
    if isinstance(table, pd.DataFrame | pd.Series):
        return _frame_text(pd.DataFrame(table), role), ","
    if not isinstance(table, str | os.PathLike):
        raise InputError(f"A value of type {type(table).__name__} cannot be {role}. Give a path or a DataFrame.")
    path = Path(table)
    if not path.is_file():
        raise InputError(f"There is no file for {role} at the given path. Check the path.")
    if path.stat().st_size > MAX_BYTES:
        raise too_large(role)
    try:
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            return _sheet_text(path, role, id_column), ","
        opened: Any = gzip.open if path.suffix.lower() == ".gz" else open
        with opened(path, "rb") as stream:
            _check_size(stream, role)
        with opened(path, "rt", encoding="utf-8-sig") as stream:
            text = stream.read()
    except InputError:
        raise
    except (ValueError, KeyError, SyntaxError, EOFError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error):
        raise InputError(f"The format of {role} is not readable. Save it as 'CSV UTF-8' or as .xlsx.") from None
    text = _plain(text)
    return text, max(SEPARATORS, key=lambda separator: _rows_alike(first_rows(text, separator, role)))


def _frame_text(frame: pd.DataFrame, role: str) -> str:
    """The frame's CSV, with its index unless that repeats a column or is unnamed integers, which count rows."""
    if len(frame) > MAX_ROWS or frame.shape[1] > MAX_COLUMNS or frame.size > MAX_CELLS:
        raise too_large(role)
    if frame.columns.nlevels > 1:
        raise InputError(f"The columns of {role} have several levels. Give each column one name.")
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    keys = [
        pd.Series(level, name=level.name or "")
        for level in levels
        if level.name not in frame.columns and (level.name is not None or level.dtype.kind not in "iu")
    ]
    whole = pd.concat([*keys, frame.reset_index(drop=True)], axis=1)
    # pandas turns a column of integer IDs into floats once it has had a gap, and 7.0 must still match 7.
    text = whole.to_csv(index=False, lineterminator="\n", float_format=lambda number: str(number).removesuffix(".0"))
    return _plain(text)


def _plain(text: str) -> str:
    return text.replace("\0", "").replace("\N{MINUS SIGN}", "-")


def _check_size(stream: BinaryIO, role: str) -> None:
    """Count in blocks, so that a table past the limits is never held in memory."""
    n_bytes = n_rows = n_cells = 0
    while block := stream.read(BLOCK_BYTES):
        line_ends = block.count(b"\n") or block.count(b"\r")
        n_bytes, n_rows = n_bytes + len(block), n_rows + line_ends
        n_cells += max(map(block.count, SEPARATORS.encode()))
        endless_row = len(block) == BLOCK_BYTES and not line_ends
        if n_bytes > MAX_BYTES or n_rows > MAX_ROWS or n_cells > MAX_CELLS or endless_row:
            raise too_large(role)


def _sheet_text(path: Path, role: str, id_column: str | None) -> str:
    """The first visible sheet that has the ID column, or else the first that has any cells."""
    import openpyxl

    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise too_large(role)
    with path.open("rb") as stream, warnings.catch_warnings(action="ignore"):
        book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        tops = {}
        for sheet in sheets:
            sheet.reset_dimensions()
            top = sheet.iter_rows(max_row=HEADER_SEARCH_ROWS, values_only=True)
            tops[sheet] = {folded(cell) for row in top for cell in row if cell is not None}
        sheet = max(sheets, key=lambda sheet: (folded(id_column) in tops[sheet], bool(tops[sheet])))
        text, n_cells = io.StringIO(), 0
        writer = csv.writer(text, lineterminator="\n")
        for row in sheet.iter_rows(values_only=True):
            if (n_cells := n_cells + len(row) + 1) > MAX_CELLS:
                raise too_large(role)
            writer.writerow(row)
    return re.sub(r"(?m)^,+$", "", text.getvalue()).rstrip("\n")


def first_rows(text: str, separator: str, role: str) -> list[list[str]]:
    lines = (match.group() for match in re.finditer(r".*\n|.+", text))
    try:
        rows = list(itertools.islice(csv.reader(lines, delimiter=separator, skipinitialspace=True), HEADER_SEARCH_ROWS))
    except csv.Error:  # A wide row, split at the wrong separator, is one overlong field.
        return []
    if not any(cell.strip() for row in rows for cell in row):
        raise InputError(f"There is nothing in {role}. Check that it was saved completely.")
    return [[cell.strip() for cell in row] for row in rows]


def _rows_alike(rows: list[list[str]]) -> tuple[int, bool]:
    """How many rows split into the same number of fields: most do at the right separator."""
    return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0), bool(rows)


def too_large(role: str) -> InputError:
    return InputError(
        f"The size of {role} is past the limit of {MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns, {MAX_CELLS:,} cells "
        f"or {MAX_BYTES // 10**6} MB. Remove rows or columns that the study does not need."
    )


def folded(text: object) -> str:
    """Text as people compare it: letter case, spacing and Unicode form do not count."""
    return " ".join(unicodedata.normalize("NFKC", str(text)).casefold().split())
