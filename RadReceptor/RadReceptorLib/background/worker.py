"""The panel's end of one worker process."""

import os
import sys
from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import qt

from RadReceptorLib.background.timers import single_shot_timer
from RadReceptorLib.signal import Signal
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.worker.process import kill_with_children, worker_arguments
from RadReceptorLogic.worker.wire import Exchange, Volume, decode, encode

DIED = "The computing process stopped unexpectedly, perhaps for lack of memory. Nothing was lost: try again."


@dataclass(frozen=True)
class Interpreter:
    """The Python that the worker runs on, and the private folder of its packages, if it has one."""

    program: str = sys.executable
    packages: Path | None = None

    @property
    def is_ready(self) -> bool:
        return self.packages is None or self.packages.is_dir()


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

    def send(self, task: str, arguments: dict[str, Any]) -> Generator[None, Any, None]:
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

        body = encode(arguments, file_for).rstrip()
        for file, volume in new.items():
            with file.open("wb") as stream:
                for chunk in volume.chunks():
                    stream.write(chunk)
                    yield
        if self._process is None or process is not self._process:
            raise InputError(DIED)
        self._held = used or self._held
        head = encode({"task": task, "folder": Path.cwd(), "keep": sorted(self._held)}, file_for).rstrip()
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
        self._end({"cancelled": True})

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
            process.finished.connect(lambda: self._end({"error": DIED}))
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
            elif message:
                self._answer(message)

    def _end(self, reply: dict[str, Any]) -> None:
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

    def _answer(self, reply: dict[str, Any]) -> None:
        self.busy = False
        self._deadline.stop()
        if "error" in reply:
            self.forget_images()
        self.answered.emit(reply)
