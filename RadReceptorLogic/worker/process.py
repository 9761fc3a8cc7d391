"""Starting and ending the worker process. Slicer's process imports this file."""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

_START = (
    "import sys; prefix, root, *first = sys.argv[1:]; sys.path[:] = [*first, *sys.path, root]; "
    "from RadReceptorLogic.worker.server import serve; serve(prefix)"
)


def worker_arguments(exchange_prefix: str, packages: Path | None) -> list[str]:
    """Python's arguments for a worker that prefers the packages in a private folder to those installed."""
    root = Path(__file__).resolve().parents[2]
    return ["-P", "-c", _START, exchange_prefix, str(root), *([str(packages)] if packages else [])]


def kill_with_children(pid: int) -> None:
    """End a worker and, where it leads a process group, the processes that it computes with."""
    with suppress(OSError):
        if sys.platform == "win32":
            os.kill(pid, signal.SIGTERM)
        else:
            os.killpg(pid, signal.SIGKILL)
