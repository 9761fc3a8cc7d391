"""Reading the small JSON files of a study, each of which names its format and version."""

import json
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from RadReceptorLogic.errors import InputError

MAX_BYTES = 20_000_000
Record = TypeVar("Record", bound=BaseModel)


def read_versioned(path: Path, kind: type[Record], role: str, remedy: str) -> Record:
    """`kind` has the fields `format` and `version`, whose defaults are what this version writes."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"The size of {role} is past the limit of {MAX_BYTES // 10**6} MB. {remedy}")
    try:
        content = json.loads(path.read_bytes())
        if content["version"] <= kind.model_fields["version"].default:
            return kind.model_validate(content)
    except (ValueError, TypeError, KeyError, RecursionError):
        raise InputError(f"The content of {role} is damaged. {remedy}") from None
    raise InputError(f"A newer version of RadReceptor wrote {role}. Update RadReceptor to use it.")
