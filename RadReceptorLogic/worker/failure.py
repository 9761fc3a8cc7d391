"""What may be logged of a failure. Slicer's process imports this file."""

import traceback
from pathlib import Path
from typing import TypedDict

from RadReceptorLogic.errors import InputError


class Failure(TypedDict):
    """A log gets sent around, so this holds no message: one can quote a name, an ID or a path."""

    trail: str
    """This is the error's type, and the lines of code that led to it."""
    is_defect: bool


class TaskFailed(InputError):
    """A task failed in the worker's process."""

    def __init__(self, message: str, failure: Failure) -> None:
        super().__init__(message)
        self.failure = failure


def failure_of(error: Exception) -> Failure:
    """Tell where an error arose, and whether it is more than a refusal of the input."""
    if isinstance(error, TaskFailed):
        return error.failure
    frames = traceback.extract_tb(error.__traceback__)
    lines = [f"{Path(frame.filename).name}:{frame.lineno} {frame.name}" for frame in frames]
    return Failure(
        trail=" < ".join([type(error).__name__, *reversed(lines)]),
        is_defect=not isinstance(error, InputError | OSError),
    )
