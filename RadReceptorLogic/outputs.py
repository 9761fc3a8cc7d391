"""The one way to write files: a set of outputs appears whole and together, or not at all.

Slicer's process imports this file.
"""

import csv
import hashlib
import json
import math
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from RadReceptorLogic.errors import InputError, OutputExists
from RadReceptorLogic.files import PathLike
from RadReceptorLogic.scratch import Scratch, folder_lock

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
NOT_WHOLE = "A file could not be written whole, so nothing was changed. Check the folder, its rights and free space."
FRAME_LABELS = ("times.txt", ".bval")
SIGNATURES = {
    ".nrrd": (0, b"NRRD"),
    ".nii": (344, b"n+1"),
    ".nii.gz": (0, b"\x1f\x8b"),
    ".mha": (0, b"ObjectType"),
    ".dcm": (128, b"DICM"),
    ".mrb": (0, b"PK"),
}
"""A file with one of these endings gives way only to a file that has these bytes at this offset."""
USERS_DATA = (*SIGNATURES, ".nhdr", ".mhd", ".xlsx", ".yaml", ".yml")


class Outputs:
    """Files that are being written beside their places, which they take when the `writing` block ends.

    Add the main file first. It is the first to go and the last to come, so it is never seen without the others.
    """

    def __init__(self, cleanup: ExitStack, replace: bool, inputs: Iterable[object], ledger: Path | None) -> None:
        self._cleanup, self._replace, self._inputs, self._ledger = cleanup, replace, list(inputs), ledger
        self._scratches: dict[Path, Scratch] = {}
        self._staged: dict[Path, Scratch] = {}
        self._removed: list[Path] = []

    def __contains__(self, path: PathLike) -> bool:
        """Say whether a file has been added."""
        return Path(path).resolve() in self._staged

    def file(
        self, path: PathLike, write: Callable[[Path], object], is_whole: Callable[[Path], bool] | None = None
    ) -> None:
        """Have `write` fill a scratch file of the same name. `is_whole` reads it back, if it may fail silently."""
        target = Path(path).resolve()
        _check_place(target, self._inputs)
        if target in self._staged:
            raise InputError("Two outputs have the same name. Give each its own.")
        scratch = self._scratch_for(target)
        draft = scratch.path / "draft" / Path(path).name
        draft.parent.mkdir(exist_ok=True)
        write(draft)
        _flush(draft)
        if is_whole is not None and not is_whole(draft):
            raise InputError(NOT_WHOLE)
        if target.exists():
            _check_kind(draft, target)
        staged = scratch.mirror(scratch.new, target)
        staged.parent.mkdir(parents=True, exist_ok=True)
        draft.replace(staged)
        self._staged[target] = scratch

    def remove(self, path: PathLike) -> None:
        """Let a file of an earlier set go, unless this set has one of that name. That needs `replace` as well."""
        target = Path(path).parent.resolve() / Path(path).name
        if os.path.lexists(target):
            _check_place(target, self._inputs)
            self._scratch_for(target)
            self._removed.append(target)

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

    def _scratch_for(self, target: Path) -> Scratch:
        """Stage in the nearest folder that exists, so that a failure leaves no new folder behind."""
        folder = _first_new_part(target).parent
        if folder not in self._scratches:
            self._scratches[folder] = Scratch.start(folder, self._cleanup)
        return self._scratches[folder]

    def _new(self, target: Path) -> Path:
        scratch = self._staged[target]
        return scratch.mirror(scratch.new, target)

    def _commit(self) -> None:
        if self._ledger:
            for note in {ledger_note(self._new(target), self._ledger) for target in self._staged}:
                self.data(note, b"")
        while True:
            folders = self._folders()
            with ExitStack() as locks:
                for folder in folders:
                    locks.enter_context(folder_lock(folder))
                if folders == self._folders():  # Another writer may have made one of the folders meanwhile.
                    _move_all(self._moves())
                    return

    def _folders(self) -> list[Path]:
        """List the folders whose entries change, in the order in which every writer locks them."""
        return sorted({_first_new_part(target).parent for target in (*self._staged, *self._removed)})

    def _moves(self) -> list[tuple[Path, Path]]:
        """Plan the change. All old files leave before any new one comes, so the two are never seen together."""
        changed = [target for target in self._staged if not _same_content(self._new(target), target)]
        removed = [target for target in self._removed if os.path.lexists(target) and target not in self]
        for target in (*changed, *removed):
            _check_place(target, self._inputs)
            if target.exists() and not self._replace and not (self._ledger and is_unedited(target, self._ledger)):
                raise OutputExists
        if self._staged and (changed or removed):
            changed = list(dict.fromkeys([next(iter(self._staged)), *changed]))
        replaced = [target for target in changed if target.exists()]
        for target in replaced:
            with suppress(OSError):  # Some file systems have no permissions.
                shutil.copymode(target, self._new(target))
        if len(changed) == 1 and replaced and not removed:
            return [(self._new(changed[0]), changed[0])]

        moves = []
        for target in dict.fromkeys((*replaced, *removed)):
            scratch = self._staged.get(target) or self._scratches[target.parent]
            aside = scratch.mirror(scratch.old, target)
            aside.parent.mkdir(parents=True, exist_ok=True)
            moves.append((target, aside))
        moves += [(scratch.new, scratch.ready) for scratch in self._scratches.values()]
        parts = {_first_new_part(target): self._staged[target] for target in changed}
        return moves + [(scratch.mirror(scratch.ready, part), part) for part, scratch in reversed(parts.items())]


@contextmanager
def writing(replace: bool = False, inputs: Iterable[object] = (), ledger: Path | None = None) -> Iterator[Outputs]:
    """Gather outputs, and put them all in place if the block succeeds.

    Without `replace`, a file that exists with other content raises `OutputExists`, and nothing changes.
    The paths among `inputs` are never replaced. With a `ledger` folder, the files are noted there, and a later set
    with that ledger may update them as long as they are unedited.
    """
    with ExitStack() as cleanup:
        outputs = Outputs(cleanup, replace, inputs, ledger)
        yield outputs
        outputs._commit()


def require_free(paths: Iterable[PathLike], replace: bool, inputs: Iterable[object] = ()) -> None:
    """Refuse before long work what `writing` would refuse after it."""
    targets, inputs = [Path(path).resolve() for path in paths], list(inputs)
    for target in targets:
        _check_place(target, inputs)
    if not replace and any(target.exists() for target in targets):
        raise OutputExists


def is_unedited(path: Path, ledger: Path) -> bool:
    """Say whether a file is as a set with this ledger left it, and so holds nothing of the user's."""
    return path.is_file() and ledger_note(path.resolve(), ledger).exists()


def ledger_note(path: Path, ledger: Path) -> Path:
    """Name the empty file that vouches for this file's name and content. Users' folders hold such notes."""
    named = json.dumps([path.name, _content_digest(path)])
    return ledger / f"{hashlib.sha256(named.encode()).hexdigest()[:32]}.written"


def spreadsheet_cell(value: object) -> object:
    """Put an apostrophe before text that looks like a formula, and leave a missing number empty."""
    if isinstance(value, str):
        return f"'{value}" if value.startswith(FORMULA_STARTS) else value
    return None if isinstance(value, float) and math.isnan(value) else value


def _first_new_part(target: Path) -> Path:
    """Return the outermost of a target's folders that does not exist yet, or else the target."""
    while not target.parent.exists() and target.parent != target:
        target = target.parent
    return target


def _check_place(target: Path, inputs: Iterable[object]) -> None:
    if not _first_new_part(target).parent.is_dir():
        raise InputError("The output must go into a folder, but a file has that folder's name. Choose another name.")
    if not target.exists():
        return
    if not target.is_file():
        raise InputError("The output must be a file, but a folder or device has that name. Choose another name.")
    for given in inputs:
        # Unlike Path.exists, this takes any text, such as a model's name or an overlong cell.
        if isinstance(given, str | os.PathLike) and os.path.exists(given) and target.samefile(given):  # noqa: PTH110
            raise InputError("The output would replace one of the inputs. Choose another name.")


def _check_kind(draft: Path, target: Path) -> None:
    """Never let a table, page or picture take the place of an image, mask, scene, workbook or protocol."""
    if (_is_dicom(target) and not _is_dicom(draft)) or target.name.lower().endswith(FRAME_LABELS):
        raise InputError("The output would overwrite a DICOM file, phase times or b-values. Choose another name.")
    for ending in USERS_DATA:
        if not (draft.name.lower().endswith(ending) or target.name.lower().endswith(ending)):
            continue
        offset, signature = SIGNATURES.get(ending, (0, None))
        with draft.open("rb") as stream:
            is_of_that_kind = signature is not None and stream.read(512).startswith(signature, offset)
        if not is_of_that_kind and not _same_content(draft, target):
            raise InputError(
                "The output would overwrite an image, mask, scene, workbook or protocol. Choose another name."
            )


def _is_dicom(path: Path) -> bool:
    """DICOM files often have no ending, so only their content tells."""
    with path.open("rb") as stream:
        return stream.read(132)[128:] == b"DICM"


def _flush(path: Path) -> None:
    """Force a file to the disk. If it has no room for one more byte, a library may have cut it short in silence."""
    with path.open("r+b", buffering=0) as stream:
        size = stream.seek(0, os.SEEK_END)
        stream.write(b"\0")
        stream.truncate(size)
        os.fsync(stream.fileno())


def _content_digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _same_content(new: Path, old: Path) -> bool:
    return old.is_file() and new.stat().st_size == old.stat().st_size and _content_digest(new) == _content_digest(old)


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """Make every move, or take back those that were made."""
    begun = []
    try:
        for source, destination in moves:
            begun.append((source, destination))
            source.replace(destination)
    except BaseException:
        # A single move is whole or not made at all, and taking it back would remove the only file.
        for source, destination in reversed(begun if len(moves) > 1 else []):
            if not os.path.lexists(source):
                destination.replace(source)
        raise
