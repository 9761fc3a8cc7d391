"""Where a feature's value comes from, in enough detail to measure it again in the same way."""

from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, SerializerFunctionWrapHandler, model_serializer, model_validator

from RadReceptorLogic.imaging.sequences import SequenceName

COMPARING_PHASES = ("chicago", "clinical")


class Source(BaseModel):
    """A group of features measured together. Its key prefixes their table columns: ``DCE1.original_glcm_Idn``."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: Literal["radiomics", "chicago", "clinical", "table"]
    """A "table" source holds columns of unknown origin, which cannot be measured on an image."""
    sequence: SequenceName | None = None
    phase: int = 0
    protocol: dict[str, Any] | None = None
    """This is the whole protocol and not its name, so that a stored model outlives changes to protocol files."""
    aligned: bool | None = None
    """The kinds that compare DCE phases align them first, unless this is False. Other kinds have no such setting."""

    @model_validator(mode="before")
    @classmethod
    def _settle_alignment(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        if fields.get("kind") not in COMPARING_PHASES:
            return fields | {"aligned": None}
        return fields | {"aligned": True} if fields.get("aligned") is None else fields

    @model_serializer(mode="wrap")
    def _without_idle_setting(self, serialise: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {name: value for name, value in serialise(self).items() if name != "aligned" or value is not None}


def sources_of_version_1(stored: dict[str, Any]) -> dict[str, Any]:
    """Write into the stored sources of a model or table of version 1 that phases were taken as acquired."""
    return {key: one | {"aligned": False} if one["kind"] in COMPARING_PHASES else one for key, one in stored.items()}


@dataclass(frozen=True)
class Measurement:
    """The features of one source in one outline. Each requested name is in `values` or in `missing`."""

    values: dict[str, float]
    missing: dict[str, str] = field(default_factory=dict)
    """This gives the reason and remedy for each feature that has no value."""
    degenerate: dict[str, str] = field(default_factory=dict)
    """This gives the reason for each value that no model may use, such as one grey level or one slice."""
    engine: str = ""
    notes: tuple[str, ...] = ()
