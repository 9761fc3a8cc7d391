"""Writing files so that a crash or a full disk never leaves half of one."""

import csv
import math
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from RadReceptorLogic.errors import InputError

PathLike = str | os.PathLike[str]
_USERS_DATA = (".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd", ".dcm", ".mrb", ".xlsx", ".yaml", ".yml")


@contextmanager
def replacing(path: PathLike, holds_images: bool = False) -> Iterator[Path]:
    """Yield a scratch path of the same name, which takes the place of `path` only if the block succeeds.

    A table, page or picture never takes the place of an image, a mask, a workbook or a protocol.
    """
    target = Path(path)
    if not holds_images and os.fspath(path).lower().endswith(_USERS_DATA) and target.exists():
        raise InputError("The output would overwrite an image, mask, scene, workbook or protocol. Choose another name.")
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".writing-", dir=target.parent) as folder:
        scratch = Path(folder, target.name)
        yield scratch
        with scratch.open("r+b") as written:
            os.fsync(written.fileno())
        scratch.replace(target)


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_csv(path: PathLike, rows: Iterable[Mapping[str, Any]], columns: Iterable[str] | None = None) -> None:
    """Write a table whose text a spreadsheet will not run. With `columns` given, the rows are streamed."""
    if columns is None:
        rows = list(rows)
        columns = dict.fromkeys(column for row in rows for column in row)
    header = list(columns)
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(map(spreadsheet_cell, header))
        writer.writerows([spreadsheet_cell(row.get(column)) for column in header] for row in rows)


FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def spreadsheet_cell(value: Any) -> Any:
    """Put an apostrophe before text that looks like a formula, and leave a missing number empty."""
    if isinstance(value, str):
        return f"'{value}" if value.startswith(FORMULA_STARTS) else value
    return None if isinstance(value, float) and math.isnan(value) else value
