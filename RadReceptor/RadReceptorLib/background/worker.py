"""The panel's end of one worker process."""

import os
import sys
from collections.abc import Generator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import qt

from RadReceptorLib.background.timers import single_shot_timer
from RadReceptorLib.signal import Signal
from RadReceptorLogic.errors import InputError, OutputExists
from RadReceptorLogic.worker.failure import Failure, TaskFailed
from RadReceptorLogic.worker.process import kill_with_children, worker_arguments
from RadReceptorLogic.worker.wire import Exchange, Volume, decode, encode

DIED = "The computing process stopped unexpectedly, perhaps for lack of memory. Nothing was lost: try again."
DEATH = Failure(trail="The worker's process ended by itself.", is_defect=True)


def data_folder() -> Path:
    """Return the user's own folder for RadReceptor, which both hosts share."""
    return Path(qt.QStandardPaths.writableLocation(qt.QStandardPaths.GenericDataLocation), "RadReceptor")


@dataclass(frozen=True)
class Interpreter:
    """The Python that the worker runs on, and the private folder of its packages, if it has one."""

    program: str = sys.executable
    packages: Path | None = None

    @property
    def is_ready(self) -> bool:
        return self.packages is None or self.packages.is_dir()


class JobCancelled(InputError):
    """The user, or a later job, stopped a job."""

    def __init__(self) -> None:
        super().__init__("The job was cancelled.")


@dataclass(frozen=True)
class Request:
    """One call of a task, as `call` makes it."""

    task: str
    arguments: tuple[object, ...]
    keywords: Mapping[str, object]


@dataclass(frozen=True)
class Reply:
    """A task's result, or the error to raise in its place."""

    value: object = None
    error: InputError | None = None


class Worker:
    """Starts the process when first needed, and again after it dies. Takes one request at a time."""

    def __init__(self, interpreter: Interpreter) -> None:
        self.progressed = Signal()
        self.answered = Signal()
        self.busy = False
        self.pid: int | None = None
        self._interpreter = interpreter
        self._process: qt.QProcess | None = None
        self._unread = bytearray()
        self._held: set[str] = set()
        self._deadline = single_shot_timer(self.stop)
        self.exchange = Exchange()
        self.exchange.clear_abandoned()

    def send(self, request: Request) -> Generator[None, Any, None]:
        """Write the volumes that the worker lacks, pausing between pieces, and then make the request."""
        process = self._running()
        used: set[str] = set()
        new: dict[Path, Volume] = {}

        def file_for(volume: Volume) -> Path | None:
            known = volume.key in self._held or volume.key in used
            used.add(volume.key)
            if known:
                return None
            file = self.exchange.new_file()
            new[file] = volume
            return file

        body = encode([request.arguments, request.keywords], file_for).rstrip()
        for file, volume in new.items():
            with file.open("wb") as stream:
                for chunk in volume.chunks():
                    stream.write(chunk)
                    yield
        if self._process is None or process is not self._process:
            raise InputError(DIED)
        self._held = used or self._held
        head = encode({"task": request.task, "folder": Path.cwd(), "keep": sorted(self._held)}, file_for).rstrip()
        self.busy = True
        self._process.write(head[:-1] + b', "arguments": ' + body + b"}\n")

    def forget_images(self) -> None:
        """Have the worker drop its copies at the next request."""
        self._held = set()

    def cancel(self, patience_ms: int | None) -> None:
        """Ask the running task to stop, and end the process if it has not after `patience_ms`."""
        if self.busy and self._process is not None:
            self._process.write(b"\n")
            if patience_ms is not None:
                self._deadline.start(patience_ms)

    def stop(self) -> None:
        self._end(Reply(error=JobCancelled()))

    def _running(self) -> Any:
        if not self._interpreter.is_ready:
            raise InputError(
                "RadReceptor's libraries are not installed yet. Press Install in its panel, "
                "or call `install_libraries().result()` on its logic."
            )
        if self._process is None:
            process = qt.QProcess()
            if os.environ.get("RADRECEPTOR_DEBUG"):
                process.setProcessChannelMode(qt.QProcess.ForwardedErrorChannel)
            else:  # other libraries' messages can quote paths
                process.setStandardErrorFile(os.devnull)
            process.start(self._interpreter.program, worker_arguments(self.exchange.prefix, self._interpreter.packages))
            if not process.waitForStarted():
                raise InputError("Python could not be started for the computing process. Reinstall the application.")
            process.readyReadStandardOutput.connect(lambda: self._read())
            process.finished.connect(lambda: self._end(Reply(error=TaskFailed(DIED, DEATH))))
            self._process = process
        return self._process

    def _read(self) -> None:
        process = self._process
        if process is None:
            return
        self._unread += process.readAllStandardOutput().data()
        while process is self._process and (end := self._unread.find(b"\n")) >= 0:
            line = bytes(self._unread[:end])
            del self._unread[: end + 1]
            message = decode(line) if line.startswith(b"{") else {}  # a launcher may print lines of its own
            if "pid" in message:
                self.pid = message["pid"]
            elif "progress" in message:
                self.progressed.emit(*message["progress"])
            elif "cancelled" in message:
                self._answer(Reply(error=JobCancelled()))
            elif "error" in message:
                self.forget_images()
                text = message["error"]
                error = OutputExists(text) if message.get("exists") else TaskFailed(text, message["failure"])
                self._answer(Reply(error=error))
            elif "result" in message:
                self._answer(Reply(message["result"]))

    def _end(self, reply: Reply) -> None:
        process, self._process = self._process, None
        if process is not None:
            process.blockSignals(True)
            if self.pid is not None:  # in desktop Slicer, `process` is only a launcher
                kill_with_children(self.pid)
            process.kill()
            process.waitForFinished(1000)
            self._ended = process  # Qt may still be inside one of its signals
        self.pid, self._held, self._unread = None, set(), bytearray()
        if self.busy:
            self.exchange.clear()
            self._answer(reply)

    def _answer(self, reply: Reply) -> None:
        self.busy = False
        self._deadline.stop()
        self.answered.emit(reply)
