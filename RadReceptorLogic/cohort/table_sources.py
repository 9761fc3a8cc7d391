"""The file beside a feature table that says how its columns were measured."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from RadReceptorLogic.features.conditions import Conditions
from RadReceptorLogic.features.source import Source, sources_of_version_1
from RadReceptorLogic.files import PathLike
from RadReceptorLogic.outputs import Outputs
from RadReceptorLogic.versioned import read_versioned


class TableSources(BaseModel):
    """How a table was measured. Sources and conditions go by their columns' prefix."""

    format: Literal["radreceptor-table-sources"] = "radreceptor-table-sources"
    version: int = 2
    synthetic: bool = False
    sources: dict[str, Source]
    conditions: dict[str, Conditions] = {}


def sources_path(table: PathLike) -> Path:
    """Return features.sources.json for features.csv, features.csv.gz or features.xlsx."""
    return Path(table).with_name(Path(Path(table).name.removesuffix(".gz")).stem + ".sources.json")


def write_sources(
    outputs: Outputs,
    table: PathLike,
    sources: Mapping[str, Source],
    synthetic: bool = False,
    conditions: Mapping[str, Conditions] | None = None,
) -> None:
    """Record each column prefix's source and usual conditions, and whether any case was a phantom."""
    record = TableSources(synthetic=synthetic, sources=dict(sources), conditions=dict(conditions or {}))
    outputs.json(sources_path(table), record.model_dump(mode="json"))


def read_sources(table: PathLike) -> TableSources:
    """Read the record beside a table. That of a foreign table is empty."""
    if not sources_path(table).is_file():
        return TableSources(sources={})
    role, remedy = "the table's sources file", "Run the batch again."
    return read_versioned(sources_path(table), TableSources, role, remedy, {1: _from_version_1})


def _from_version_1(fields: dict[str, Any]) -> dict[str, Any]:
    return fields | {"sources": sources_of_version_1(fields["sources"])}
