"""Installing the worker's libraries from wheels into a private folder."""

import shutil
import tempfile
import time
from pathlib import Path

import qt

from RadReceptorLib.background.queue import Steps, Wait
from RadReceptorLib.background.worker import Interpreter
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.resources import resource
from RadReceptorLogic.worker.process import installer_arguments

REQUIREMENTS = resource("requirements.txt")
DOWNLOAD_MB, INSTALLED_GB, NEEDED_GB = 270, 1.1, 1.5
PIP_OPTIONS = ["--only-binary=:all:", "--no-input", "--disable-pip-version-check", "--no-warn-conflicts"]
POLL_MS, ENDING_MS = 200, 3000
SCRATCH_PREFIX, ABANDONED_AFTER_S = "partial-", 24 * 3600


def installation(interpreter: Interpreter) -> Steps[None]:
    """The folder appears only when it is complete, so an interrupted installation is simply started again."""
    if interpreter.packages is None or interpreter.is_ready:
        return
    scratch = _new_scratch(interpreter.packages.parent)
    target, process = scratch / "lib", qt.QProcess()
    process.setProcessChannelMode(qt.QProcess.MergedChannels)
    pip = [*PIP_OPTIONS, "--target", str(target), "-r", str(REQUIREMENTS)]
    output = ""
    try:
        process.start(interpreter.program, installer_arguments(scratch, pip))
        while process.state() != qt.QProcess.NotRunning:
            yield Wait(POLL_MS, "Unpacking" if "Installing collected" in output else "Downloading")
            output += bytes(process.readAllStandardOutput().data()).decode(errors="replace")
        if process.exitCode() != 0 or process.exitStatus() != qt.QProcess.NormalExit or not target.is_dir():
            cause = next((line for line in output.splitlines() if line.startswith("ERROR")), "pip stopped.")
            raise InputError(f"The libraries could not be installed. {cause} Check the network and free space.")
        if not interpreter.is_ready:  # Another Slicer may have been quicker.
            target.rename(interpreter.packages)
    finally:
        process.closeWriteChannel()  # This ends pip. Killing the process would end only Slicer's launcher.
        if not process.waitForFinished(ENDING_MS):
            process.kill()
            process.waitForFinished(ENDING_MS)
        shutil.rmtree(scratch, ignore_errors=True)


def _new_scratch(home: Path) -> Path:
    """Make a folder for one installation, after removing those that a crash left behind."""
    home.mkdir(parents=True, exist_ok=True)
    for folder in home.glob(f"{SCRATCH_PREFIX}*"):
        if time.time() - folder.stat().st_mtime > ABANDONED_AFTER_S:
            shutil.rmtree(folder, ignore_errors=True)
    if shutil.disk_usage(home).free < NEEDED_GB * 1e9:
        raise InputError(f"Installing needs {NEEDED_GB} GB on the disk of your user folder. Free some space.")
    return Path(tempfile.mkdtemp(prefix=SCRATCH_PREFIX, dir=home))
