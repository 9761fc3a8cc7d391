"""The locks and scratch folders behind `outputs`. Slicer's process imports this file."""

import os
import secrets
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

SCRATCH_PREFIX = ".radreceptor-writing-"
FOLDER_LOCK = ".radreceptor-lock"
RETRY_S = 0.01

if sys.platform == "win32":
    import msvcrt

    def _try_lock(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
else:
    import fcntl

    def _try_lock(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


class Busy(OSError):
    """Another thread or process holds a lock."""


@contextmanager
def locked(path: Path, wait: bool = True) -> Iterator[None]:
    """Exclude other threads and processes by a lock file, which ends with its process and leaves nothing behind.

    Folders that had to be made for it go again if they are still empty. Without `wait`, a held lock raises `Busy`.
    """
    made = [folder for folder in path.parents if not folder.exists()]
    with ExitStack() as release:
        for folder in reversed(made):
            release.callback(_remove_if_possible, folder)
        while (descriptor := _acquire(path)) is None:
            if not wait:
                raise Busy
            time.sleep(RETRY_S)
        # Windows removes no open file. Elsewhere, the file must go while it is still locked.
        if sys.platform == "win32":
            release.callback(_remove_if_possible, path)
            release.callback(os.close, descriptor)
        else:
            release.callback(os.close, descriptor)
            release.callback(_remove_if_possible, path)
        yield


def _acquire(path: Path) -> int | None:
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    with suppress(OSError):  # The other users of a shared folder must be able to wait for it.
        if sys.platform != "win32" and not path.is_symlink():
            os.fchmod(descriptor, 0o666)
    try:
        _try_lock(descriptor)
        if os.path.samestat(os.fstat(descriptor), path.stat()):  # Its last holder may have removed it meanwhile.
            return descriptor
    except (BlockingIOError, PermissionError, FileNotFoundError):
        pass
    except OSError:  # This file system has no locks, which must not keep a lone writer from working.
        return descriptor
    os.close(descriptor)
    return None


def _remove_if_possible(path: Path) -> None:
    with suppress(OSError):
        if path.is_dir():
            path.rmdir()
        else:
            path.unlink()


@contextmanager
def folder_lock(folder: Path) -> Iterator[None]:
    """Be a folder's only writer for a moment, after settling what killed writers left there."""
    with locked(folder / FOLDER_LOCK):
        for path in folder.glob(f"{SCRATCH_PREFIX}*"):
            if not path.is_symlink():
                with suppress(OSError), Scratch(path).held():
                    pass
        yield


class Scratch:
    """A hidden folder whose subfolders mirror the folder that it lies in.

    Files are staged in `new`. The files that they replace move to `old`. Then `new` is renamed to `ready`, and its
    files move out. So whoever finds the folder abandoned can tell whether to undo the change or to finish it.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.new, self.old, self.ready = path / "new", path / "old", path / "ready"

    @classmethod
    def start(cls, folder: Path, cleanup: ExitStack) -> "Scratch":
        """Make a scratch folder that lasts until `cleanup` closes."""
        scratch = cls(folder / f"{SCRATCH_PREFIX}{secrets.token_hex(4)}")
        with folder_lock(folder):
            # On Windows, files would keep a private folder's rights after they move out of it.
            scratch.path.mkdir(0o777 if sys.platform == "win32" else 0o700)
            cleanup.enter_context(scratch.held())
        scratch.new.mkdir()
        return scratch

    def mirror(self, part: Path, target: Path) -> Path:
        """Return the place of a target in `new`, `old` or `ready`."""
        return part / target.relative_to(self.path.parent)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Mark the folder as in use, and settle and remove it afterwards."""
        try:
            with locked(self.path / "lock", wait=False):
                try:
                    yield
                finally:
                    with suppress(OSError):  # What cannot be put in its place stays here for the next writer.
                        self._settle()
        finally:
            _remove_if_possible(self.path)

    def _settle(self) -> None:
        """Finish or undo an interrupted change by filling empty places. No file is overwritten."""
        source = self.ready if self.ready.exists() else self.old
        for file in [path for path in source.rglob("*") if path.is_symlink() or path.is_file()]:
            target = self.path.parent / file.relative_to(source)
            if not os.path.lexists(target):
                target.parent.mkdir(parents=True, exist_ok=True)
                file.replace(target)
        # Without `ready`, what is left in `old` would be taken for files to restore.
        for part in (self.old, *self.path.iterdir()):
            if part.is_dir():
                shutil.rmtree(part)
