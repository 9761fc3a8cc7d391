"""Jobs: generators that run in short steps on the event loop, and hand their heavy parts to the worker.

A job gets the worker's answer by `yield from call(...)`. It yields a `Wait` to sleep, or nothing to let the window
catch up.
"""

from collections import deque
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Any, Generic, ParamSpec, TypeVar

import qt

from RadReceptorLib.background.timers import single_shot_timer
from RadReceptorLib.background.worker import Interpreter, JobCancelled, Reply, Request, Worker
from RadReceptorLib.signal import Signal

P = ParamSpec("P")
T = TypeVar("T")
Steps = Generator[Any, Any, T]
CANCEL_PATIENCE_MS = 1000


def call(task: Callable[P, T], *arguments: P.args, **keywords: P.kwargs) -> Steps[T]:
    """Have the worker run one function of `RadReceptorLogic.worker.tasks`, and return its result."""
    return (yield Request(task.__name__, arguments, keywords))


@dataclass(frozen=True)
class Wait:
    milliseconds: int
    text: str = ""


class Job(Generic[T]):
    """Work that is queued or running. `result()` waits for it, with the window alive."""

    def __init__(self, title: str, steps: Steps[T], quiet: bool) -> None:
        self.title, self.steps, self.quiet = title, steps, quiet
        self.share, self.text = 0.0, ""
        self.done = False
        self.error: Exception | None = None
        self.value: Any = None
        self.finished = Signal()

    def result(self) -> T:
        if not self.done:
            loop = qt.QEventLoop()
            self.finished.connect(lambda: loop.quit())
            loop.exec()
        if self.error is not None or not self.done:
            raise self.error or JobCancelled()
        return self.value


class JobQueue:
    """Runs jobs one after another on one worker."""

    def __init__(self, interpreter: Interpreter) -> None:
        self.changed = Signal()
        self.failed = Signal()
        self.worker = Worker(interpreter)
        self.worker.progressed.connect(self._progressed)
        self.worker.answered.connect(self._answered)
        self._jobs: deque[Job[Any]] = deque()
        self._asking: Job[Any] | None = None
        self._sending: Steps[None] | None = None
        self._reply = Reply()
        self.is_stepping = False
        """This is True while a job's own code runs."""
        self._timer = single_shot_timer(self._step)

    @property
    def jobs(self) -> tuple[Job[Any], ...]:
        return tuple(self._jobs)

    def submit(self, title: str, steps: Steps[T], *, supersede: bool = False, quiet: bool = False) -> Job[T]:
        """Queue a job. With `supersede` it cancels earlier ones of its title; a `quiet` one shows no progress."""
        if supersede:
            for earlier in self.jobs:
                if earlier.title == title:
                    self.cancel(earlier, patience_ms=None)
        job = Job(title, steps, quiet)
        self._jobs.append(job)
        if len(self._jobs) == 1:
            self._timer.start(0)
        self.changed.emit()
        return job

    def cancel(self, job: Job[Any], patience_ms: int | None = CANCEL_PATIENCE_MS) -> None:
        if job is self._asking:
            self.worker.cancel(patience_ms)
        self._finish(job, JobCancelled())

    def cancel_all(self) -> None:
        for job in reversed(self.jobs):
            self.cancel(job)

    def close(self) -> None:
        self.cancel_all()
        self.worker.stop()
        self._timer.stop()

    def _step(self) -> None:
        if not self._jobs or self.worker.busy or self.is_stepping:
            return
        job, self.is_stepping = self._jobs[0], True
        try:
            self._advance(job)
        except StopIteration as end:
            job.value = end.value
            self._finish(job, None)
        except Exception as error:
            self._finish(job, error)
        finally:
            self.is_stepping = False
        if self._jobs and not self._timer.isActive():
            self._timer.start(0)

    def _advance(self, job: Job[Any]) -> None:
        if self._sending is None:
            reply, self._reply = self._reply, Reply()
            wish = job.steps.throw(reply.error) if reply.error else job.steps.send(reply.value)
            if isinstance(wish, Wait):
                job.text = wish.text
                self.changed.emit()
                self._timer.start(wish.milliseconds)
            if job.done or not isinstance(wish, Request):
                return
            self._sending = self.worker.send(wish)
        try:
            next(self._sending)
        except StopIteration:
            self._sending, self._asking = None, job

    def _progressed(self, share: float, text: str) -> None:
        if self._asking is not None:
            self._asking.share, self._asking.text = share, text
            self.changed.emit()

    def _answered(self, reply: Reply) -> None:
        if self._asking is not None:
            self._reply, self._asking = reply, None
        else:
            self.worker.exchange.clear()
        self._timer.start(0)

    def _finish(self, job: Job[Any], error: Exception | None) -> None:
        if job.done:
            return
        was_first = job is self._jobs[0]
        self._jobs.remove(job)
        if not job.steps.gi_running:  # type: ignore[attr-defined]
            job.steps.close()
        if was_first:
            self._asking, self._sending, self._reply = None, None, Reply()
            if not self.worker.busy:
                self.worker.exchange.clear()
            self._timer.start(0)
        job.done, job.error = True, error
        if error is not None and not isinstance(error, JobCancelled):
            self.failed.emit(job)
        job.finished.emit()
        self.changed.emit()
