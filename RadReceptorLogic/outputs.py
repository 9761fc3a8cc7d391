"""The one way to write files: a set of outputs appears whole and together, or not at all.

Slicer's process imports this file.
"""

import csv
import filecmp
import json
import math
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from RadReceptorLogic.errors import InputError, OutputExists
from RadReceptorLogic.files import PathLike

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
NOT_WHOLE = "A file could not be written whole, so nothing was changed. Check the folder, its rights and free space."


class Outputs:
    """Files that are being written beside their places, which they take when the `writing` block ends."""

    def __init__(self, cleanup: ExitStack, replace: bool) -> None:
        self._cleanup, self._replace = cleanup, replace
        self._staged: dict[Path, Path] = {}
        self._removed: list[Path] = []

    def file(
        self, path: PathLike, write: Callable[[Path], object], is_whole: Callable[[Path], bool] | None = None
    ) -> None:
        """Have `write` fill a scratch file of the same name. `is_whole` reads it back, if it may fail silently."""
        target = Path(path).absolute()
        target.parent.mkdir(parents=True, exist_ok=True)
        folder = self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix=".writing-", dir=target.parent))
        scratch = self._staged[target] = Path(folder, target.name)
        write(scratch)
        if is_whole is not None and not is_whole(scratch):
            raise InputError(NOT_WHOLE)

    def remove(self, path: PathLike) -> None:
        """Let a file of an earlier set go with this change. If it exists, that needs `replace` as well."""
        self._removed.append(Path(path))

    def data(self, path: PathLike, content: bytes) -> None:
        """Write bytes."""
        self.file(path, lambda scratch: scratch.write_bytes(content))

    def text(self, path: PathLike, text: str) -> None:
        """Write text as UTF-8."""
        self.data(path, text.encode())

    def json(self, path: PathLike, content: object) -> None:
        """Write strict JSON, in which a missing number must be None and not NaN."""
        self.text(path, json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False) + "\n")

    def csv(self, path: PathLike, rows: Iterable[Mapping[str, object]], columns: Iterable[str] | None = None) -> None:
        """Write a table whose text a spreadsheet will not run. With `columns` given, the rows are streamed."""
        if columns is None:
            rows = list(rows)
            columns = dict.fromkeys(column for row in rows for column in row)
        header = list(columns)

        def write(scratch: Path) -> None:
            with scratch.open("w", encoding="utf-8", newline="") as stream:
                writer = csv.writer(stream)
                writer.writerow(map(spreadsheet_cell, header))
                writer.writerows([spreadsheet_cell(row.get(column)) for column in header] for row in rows)

        self.file(path, write)

    def _commit(self) -> None:
        require_free(self._removed, self._replace)
        for target, scratch in self._staged.items():
            with scratch.open("r+b") as written:
                os.fsync(written.fileno())
            if not self._replace and target.exists() and not filecmp.cmp(scratch, target, shallow=False):
                raise OutputExists
        for target, scratch in self._staged.items():
            scratch.replace(target)
        for target in self._removed:
            if target.absolute() not in self._staged:
                target.unlink(missing_ok=True)


@contextmanager
def writing(replace: bool = False) -> Iterator[Outputs]:
    """Gather outputs, and put them all in place if the block succeeds.

    Without `replace`, a file that exists with other content raises `OutputExists`, and nothing changes.
    """
    with ExitStack() as cleanup:
        outputs = Outputs(cleanup, replace)
        yield outputs
        outputs._commit()


def require_free(paths: Iterable[PathLike], replace: bool) -> None:
    """Refuse before long work what `writing` would refuse after it."""
    if not replace and any(Path(path).exists() for path in paths):
        raise OutputExists


def spreadsheet_cell(value: object) -> object:
    """Put an apostrophe before text that looks like a formula, and leave a missing number empty."""
    if isinstance(value, str):
        return f"'{value}" if value.startswith(FORMULA_STARTS) else value
    return None if isinstance(value, float) and math.isnan(value) else value
