"""The worker's loop: reads requests from standard input, and answers each with progress and a result or an error."""

import inspect
import logging
import os
import queue
import threading
import time
from pathlib import Path
from typing import Any, BinaryIO

import SimpleITK as sitk

from RadReceptorLogic.errors import OutputExists, describe
from RadReceptorLogic.imaging.reading.survey import Survey
from RadReceptorLogic.progress import Cancelled
from RadReceptorLogic.worker import tasks
from RadReceptorLogic.worker.failure import failure_of
from RadReceptorLogic.worker.process import detach, kill_with_children
from RadReceptorLogic.worker.wire import Exchange, Volume, decode, encode, volume_of, with_volumes

PROGRESS_INTERVAL_S = 0.05


class Server:
    def __init__(self, exchange: Exchange, replies: BinaryIO) -> None:
        self._exchange = exchange
        self._replies = replies
        self._requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._cancelled = threading.Event()
        self._images: dict[str, sitk.Image] = {}
        self._reported_at = 0.0

    def run(self, requests: BinaryIO) -> None:
        threading.Thread(target=self._listen, args=(requests,), daemon=True).start()
        self._send({"pid": os.getpid()})
        while True:
            self._send(self._answer(self._requests.get()))

    def _listen(self, requests: BinaryIO) -> None:
        """Queue each request; an empty line cancels the running one. When the panel is gone, so is the worker."""
        for line in requests:
            if line.strip():
                self._cancelled.clear()
                self._requests.put(line)
            else:
                self._cancelled.set()
        self._exchange.clear()
        kill_with_children(os.getpid())

    def _answer(self, line: bytes) -> dict[str, Any]:
        try:
            request = decode(line, self._receive)
            self._images = {key: self._images[key] for key in request["keep"]}
            self._exchange.clear()
            os.chdir(request["folder"])  # relative paths mean what they mean to the caller
            task = tasks.function_of(request["task"])
            arguments, keywords = request["arguments"]
            if "progress" in inspect.signature(task).parameters:
                keywords["progress"] = self._progress
            return {"result": _crossing(task(*arguments, **keywords))}
        except Cancelled:
            return {"cancelled": True}
        except Exception as error:
            if os.environ.get("RADRECEPTOR_DEBUG"):
                logging.getLogger(__name__).exception("A task failed")  # unlike print, survives a full disk
            return {"error": describe(error), "exists": isinstance(error, OutputExists), "failure": failure_of(error)}

    def _receive(self, key: str, volume: Volume | None) -> sitk.Image:
        if volume is not None:
            self._images[key] = volume.image()
        return self._images[key]

    def _progress(self, share: float, text: str) -> None:
        if self._cancelled.is_set():
            raise Cancelled
        if time.monotonic() - self._reported_at > PROGRESS_INTERVAL_S:
            self._reported_at = time.monotonic()
            self._send({"progress": [share, text]})

    def _send(self, message: dict[str, Any]) -> None:
        try:
            line = encode(message, self._write)
        except OSError as error:
            line = encode({"error": describe(error), "failure": failure_of(error)}, self._write)
        self._replies.write(line)
        self._replies.flush()

    def _write(self, volume: Volume) -> Path:
        file = self._exchange.new_file()
        with file.open("wb") as stream:
            stream.writelines(volume.chunks())
        return file


def _crossing(result: object) -> object:
    """Put `Volume`s in place of the whole images of a survey or a map. Outlines are small, and cross in the message."""
    if isinstance(result, Survey):
        return with_volumes(result)
    if isinstance(result, dict) and isinstance(result.get("image"), sitk.Image):
        return result | {"image": volume_of(result["image"])}
    return result


def serve(exchange_prefix: str) -> None:
    """Run until standard input closes. Libraries and child processes get neither end of the panel's pipes."""
    requests, replies = os.fdopen(detach(), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    Server(Exchange(exchange_prefix), replies).run(requests)
