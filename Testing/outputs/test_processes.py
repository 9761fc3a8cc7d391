import os
import subprocess
import sys
import sysconfig
import time
import venv
from pathlib import Path

import psutil
import pytest

import RadReceptorLogic
from RadReceptorLogic import InputError
from RadReceptorLogic.processes import WorkerDied, in_processes


def test_workers_find_libraries_that_only_the_parents_path_names_and_end_when_it_is_killed(tmp_path):
    venv.create(tmp_path, symlinks=sys.platform != "win32")
    bare_python = tmp_path / ("Scripts" if sys.platform == "win32" else "bin") / "python"
    code = """
import os, sys, time
sys.path[:0] = sys.argv[1:]
from RadReceptorLogic.processes import in_processes
def work(seconds):
    time.sleep(seconds)
    return os.getpid()
for pid in in_processes(work, [(0,), (600,), (600,)], 2):
    print(os.getpid(), pid, flush=True)
"""
    private = [Path(RadReceptorLogic.__file__).parents[1], sysconfig.get_path("purelib")]
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    with subprocess.Popen([bare_python, "-c", code, *private], env=environment, stdout=subprocess.PIPE) as process:
        parent, worker = (psutil.Process(int(pid)) for pid in process.stdout.readline().split())
        children = parent.children(recursive=True)
        parent.kill()
        assert worker in children
        deadline = time.monotonic() + 60
        while any(map(is_alive, children)):
            assert time.monotonic() < deadline
            time.sleep(0.05)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_only_a_worker_that_started_is_suspected_of_lacking_memory(tmp_path, monkeypatch):
    with pytest.raises(WorkerDied, match="memory"):
        list(in_processes(os._exit, [(1,)], 2))
    (tmp_path / "unimportable.py").write_text(
        f"import os\nif os.getpid() != {os.getpid()}:\n    raise ImportError\ndef work(): pass\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(InputError, match="could not be started"):
        list(in_processes(__import__("unimportable").work, [()], 2))
