"""One desktop Slicer, started from outside, that runs the functions it is asked for. They talk through two files."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

VARIABLE = "RADRECEPTOR_SLICER"
ROOT = Path(__file__).resolve().parents[2]
PATIENCE_S = 1200  # The first test may have to install the libraries.
# Read before any test changes it. The user's own folder of packages is used, so Install is needed only once.
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if not name.startswith(("PYTHON", "QT_QPA_PLATFORM", "VTK_DEFAULT_OPENGL"))
}


class DesktopSession:
    """Starts Slicer when first needed, with default settings, and again after a crash."""

    def __init__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="radreceptor-desktop-"))
        self._output = self._folder / "output.txt"
        self._process = None

    def run(self, file, function):
        """Return the function's `problems`, why it was `skipped`, and Slicer's `output` meanwhile."""
        if self._process is None:
            self._start()
        printed, answer = self._output.stat().st_size, self._folder / "answer.json"
        self._ask({"file": str(file), "function": function})
        deadline = time.monotonic() + PATIENCE_S
        while not answer.exists() and self._process.poll() is None and time.monotonic() < deadline:
            time.sleep(0.05)
        if answer.exists():
            outcome = json.loads(answer.read_text())
            answer.unlink()
        else:
            outcome = {"problems": [f"Slicer hung or ended (exit code {self._process.poll()})."], "skipped": ""}
            self._kill()
        return outcome | {"output": self._output.read_bytes()[printed:][-8000:].decode(errors="replace")}

    def close(self):
        if self._process is not None:
            self._ask(None)
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(20)
            self._kill()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _start(self):
        command = [ENVIRONMENT[VARIABLE], "--no-splash", "--disable-settings", "--ignore-slicerrc"]
        command += ["--additional-module-paths", ROOT / "RadReceptor"]
        command += ["--python-script", Path(__file__).with_name("desktop_runner.py")]
        variables = ENVIRONMENT | {"RADRECEPTOR_TEST_FOLDER": str(self._folder)}
        with self._output.open("ab") as output:
            self._process = subprocess.Popen(
                command, env=variables, cwd=self._folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )

    def _ask(self, request):
        partial = self._folder / "request.partial"
        partial.write_text(json.dumps(request))
        partial.replace(self._folder / "request.json")

    def _kill(self):
        """The executable is only a launcher."""
        if self._process.poll() is None:
            for child in psutil.Process(self._process.pid).children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    child.kill()
            self._process.kill()
            self._process.wait()
        self._process = None
