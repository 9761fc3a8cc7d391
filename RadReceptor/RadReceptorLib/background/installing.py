"""Installing the worker's libraries from wheels into a private folder."""

import shutil

import qt

from RadReceptorLib.background.queue import Steps, Wait
from RadReceptorLib.background.worker import Interpreter
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.resources import resource

REQUIREMENTS = resource("requirements.txt")
POLL_MS = 200


def installation(interpreter: Interpreter) -> Steps[None]:
    """The folder appears only when it is complete, so an interrupted installation is simply started again."""
    if interpreter.packages is None or interpreter.is_ready:
        return
    scratch = interpreter.packages.with_name(f"{interpreter.packages.name}-partial")
    shutil.rmtree(scratch, ignore_errors=True)
    process = qt.QProcess()
    process.setProcessChannelMode(qt.QProcess.MergedChannels)
    options = ["--only-binary=:all:", "--no-input", "--disable-pip-version-check", "--no-warn-conflicts"]
    process.start(
        interpreter.program, ["-m", "pip", "install", *options, "--target", str(scratch), "-r", str(REQUIREMENTS)]
    )
    output = ""
    try:
        while process.state() != qt.QProcess.NotRunning:
            yield Wait(POLL_MS, "Unpacking" if "Installing collected" in output else "Downloading")
            output += bytes(process.readAllStandardOutput().data()).decode(errors="replace")
        if process.exitCode() != 0 or process.exitStatus() != qt.QProcess.NormalExit or not scratch.is_dir():
            cause = next((line for line in output.splitlines() if line.startswith("ERROR")), "pip stopped.")
            raise InputError(f"The libraries could not be installed. {cause} Check the network and free space.")
        scratch.rename(interpreter.packages)
    finally:
        process.kill()
        process.waitForFinished(1000)
        shutil.rmtree(scratch, ignore_errors=True)
