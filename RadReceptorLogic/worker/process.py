"""Starting and ending the worker process. Slicer's process imports this file."""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

_ROOT = str(Path(__file__).resolve().parents[2])
_START = (
    "import sys; prefix, root, *first = sys.argv[1:]; sys.path[:] = [*first, *sys.path, root]; "
    "from RadReceptorLogic.worker.server import serve; serve(prefix)"
)
_INSTALL = (
    "import sys; sys.path.append(sys.argv[1]); "
    "from RadReceptorLogic.worker.installer import install; install(*sys.argv[2:])"
)


def worker_arguments(exchange_prefix: str, packages: Path | None) -> list[str]:
    """Python's arguments for a worker that prefers the packages in a private folder to those installed."""
    return ["-P", "-c", _START, exchange_prefix, _ROOT, *([str(packages)] if packages else [])]


def installer_arguments(temporary_folder: Path, pip_arguments: list[str]) -> list[str]:
    """Python's arguments for a `pip install` that ends when its standard input closes."""
    return ["-P", "-u", "-c", _INSTALL, _ROOT, str(temporary_folder), *pip_arguments]


def detach() -> int:
    """Lead a process group, and return standard input's descriptor, which libraries and children then do not get."""
    if sys.platform != "win32":
        with suppress(PermissionError):
            os.setsid()
    from_panel = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    return from_panel


def kill_with_children(pid: int) -> None:
    """End a worker and, where it leads a process group, the processes that it computes with."""
    with suppress(OSError):
        if sys.platform == "win32":
            os.kill(pid, signal.SIGTERM)
        else:
            os.killpg(pid, signal.SIGKILL)
