"""Failures in the application's log, without anything about a patient."""

import logging
import os
import sys

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.worker.failure import failure_of

LOGGER = logging.getLogger("RadReceptor")
LOGGER.addHandler(logging.NullHandler())  # Without a host's log, the message in the panel is enough.


def log_failure(error: Exception) -> None:
    """Log a refusal as a warning, and a defect as an error."""
    failure = failure_of(error)
    LOGGER.log(logging.ERROR if failure["is_defect"] else logging.WARNING, "RadReceptor: %s", failure["trail"])
    if not isinstance(error, InputError | OSError) and os.environ.get("RADRECEPTOR_DEBUG"):
        sys.excepthook(type(error), error, error.__traceback__)
