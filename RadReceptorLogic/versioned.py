"""Reading what names its format and version. Slicer's process may import this file, so pydantic loads late."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from RadReceptorLogic.errors import InputError

if TYPE_CHECKING:
    from pydantic import BaseModel

MAX_BYTES = 20_000_000
Record = TypeVar("Record", bound="BaseModel")
Migrations = Mapping[int, Callable[[dict[str, Any]], dict[str, Any]]]
"""For each earlier version, the function that turns its fields into the next version's."""


def current_fields(
    content: object, name: str, version: int, role: str, remedy: str, migrations: Migrations | None = None
) -> dict[str, Any]:
    """Check that `content` is of the format `name`, and return its other fields as `version` has them.

    A version without a migration has the fields of the next one.
    """
    if not isinstance(content, dict) or content.get("format") != name:
        raise InputError(f"The format of {role} is not {name!r}. {remedy}")
    stored = content.get("version")
    if type(stored) is not int or stored < 1:
        raise InputError(f"There is no valid version in {role}. {remedy}")
    if stored > version:
        raise InputError(f"A newer version of RadReceptor wrote {role}. Update RadReceptor to use it.")
    fields = {key: value for key, value in content.items() if key not in ("format", "version")}
    for earlier, migrate in sorted((migrations or {}).items()):
        if earlier >= stored:
            try:
                fields = migrate(fields)
            except (ValueError, TypeError, LookupError, AttributeError):
                raise InputError(f"The content of {role} is damaged. {remedy}") from None
    return fields


def checked_record(kind: type[Record], fields: Mapping[str, Any], role: str, remedy: str) -> Record:
    """Make a record of `fields`, or name the first field that is wrong."""
    from pydantic import ValidationError

    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        first = error.errors(include_input=False, include_url=False)[0]
        field = ".".join(map(str, first["loc"]))[:100]
        where = f" at {field!r}" if field else ""
        problem = first["msg"].removeprefix("Value error, ")[:200]
        raise InputError(f"The content of {role} is wrong or damaged{where}: {problem}. {remedy}") from None


def read_versioned(
    path: Path, kind: type[Record], role: str, remedy: str, migrations: Migrations | None = None
) -> Record:
    """Read a small JSON file. The defaults of the fields `format` and `version` of `kind` are the current ones."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"The size of {role} is past the limit of {MAX_BYTES // 10**6} MB. {remedy}")
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError):
        raise InputError(f"The content of {role} is damaged. {remedy}") from None
    name, version = kind.model_fields["format"].default, kind.model_fields["version"].default
    return checked_record(kind, current_fields(content, name, version, role, remedy, migrations), role, remedy)
