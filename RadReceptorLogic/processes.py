"""Computing in worker processes that import what their parent imports, and end when it does."""

import multiprocessing
import os
import sys
import threading
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager, suppress
from functools import cache
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TypeVar

import joblib

from RadReceptorLogic.errors import InputError

Result = TypeVar("Result")


class WorkerDied(InputError):
    """A worker process started, and then ended in the middle of a task."""


def in_processes(
    function: Callable[..., Result], tasks: Iterable[tuple[object, ...]], processes: int, ordered: bool = True
) -> Generator[Result, None, None]:
    """Yield the function's result for each tuple of arguments. With one process, this one does the work."""

    def pool() -> joblib.Parallel:
        return joblib.Parallel(
            n_jobs=processes,
            return_as="generator" if ordered else "generator_unordered",
            batch_size=1,
            initializer=_end_with_parent,
            initargs=(_lifeline()[0],),
        )

    with _inherited_import_path(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*adjusting the input task iterator")  # joblib says so on a cancelled run.
        try:
            yield from pool()(joblib.delayed(function)(*task) for task in tasks)
        except (BrokenExecutor, BrokenPipeError):
            try:  # A worker that merely receives the function must start and import its module.
                list(pool()([joblib.delayed(callable)(function)]))
            except (BrokenExecutor, BrokenPipeError):
                raise InputError(
                    "Worker processes could not be started. Check the installation, or use one job (--jobs 1)."
                ) from None
            raise WorkerDied("A worker process died, probably for lack of memory. Run fewer jobs.") from None


@cache
def _lifeline() -> tuple[Connection, Connection]:
    """Open a pipe whose writing end only this process holds. The system closes it however the process ends."""
    return multiprocessing.Pipe(duplex=False)


def _end_with_parent(lifeline: Connection) -> None:
    def watch() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _inherited_import_path() -> Iterator[None]:
    """A worker imports joblib before it learns `sys.path`, and in Slicer joblib lies in a private folder."""
    earlier = os.environ.get("PYTHONPATH")
    os.environ["PYTHONPATH"] = os.pathsep.join(str(Path(folder).absolute()) for folder in sys.path)
    try:
        yield
    finally:
        if earlier is None:
            os.environ.pop("PYTHONPATH", None)
        else:
            os.environ["PYTHONPATH"] = earlier
