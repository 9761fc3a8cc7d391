"""Where a feature's value comes from, in enough detail to measure it again in the same way."""

from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from RadReceptorLogic.imaging.sequences import SequenceName


class Source(BaseModel):
    """A group of features measured together. Its key prefixes their table columns: ``DCE1.original_glcm_Idn``."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: Literal["radiomics", "chicago", "clinical", "table"]
    """A "table" source holds columns of unknown origin, which cannot be measured on an image."""
    sequence: SequenceName | None = None
    phase: int = 0
    protocol: dict[str, Any] | None = None
    """This is the whole protocol and not its name, so that a stored model outlives changes to protocol files."""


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
