"""Failures in the application's log. A log gets sent around, so it is told where the code failed, and no more."""

import logging
import os
import sys
import traceback
from pathlib import Path

from RadReceptorLogic.errors import InputError

LOGGER = logging.getLogger("RadReceptor")
LOGGER.addHandler(logging.NullHandler())  # Without a host's log, the message in the panel is enough.


def log_failure(error: Exception) -> None:
    """Log a refusal as a warning and a defect as an error, without the message, which can quote a name or an ID."""
    is_defect = not isinstance(error, InputError | OSError)
    frames = traceback.extract_tb(error.__traceback__)
    trail = " > ".join(f"{Path(frame.filename).name}:{frame.lineno} {frame.name}" for frame in frames)
    LOGGER.log(logging.ERROR if is_defect else logging.WARNING, "RadReceptor: %s at %s", type(error).__name__, trail)
    if is_defect and os.environ.get("RADRECEPTOR_DEBUG"):
        sys.excepthook(type(error), error, error.__traceback__)
