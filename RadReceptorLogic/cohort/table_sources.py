"""The file beside a feature table that says how its columns were measured."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from RadReceptorLogic.features.source import Source
from RadReceptorLogic.files import PathLike
from RadReceptorLogic.outputs import Outputs
from RadReceptorLogic.versioned import read_versioned


class _TableSources(BaseModel):
    format: Literal["radreceptor-table-sources"] = "radreceptor-table-sources"
    version: int = 1
    synthetic: bool = False
    sources: dict[str, Source]


def sources_path(table: PathLike) -> Path:
    """Return features.sources.json for features.csv, features.csv.gz or features.xlsx."""
    return Path(table).with_name(Path(Path(table).name.removesuffix(".gz")).stem + ".sources.json")


def write_sources(outputs: Outputs, table: PathLike, sources: Mapping[str, Source], synthetic: bool = False) -> None:
    """Record each column prefix's source, and whether any case was a phantom."""
    outputs.json(sources_path(table), _TableSources(synthetic=synthetic, sources=dict(sources)).model_dump(mode="json"))


def read_sources(table: PathLike) -> tuple[dict[str, Source], bool]:
    """Return the sources by their columns' prefix, none for a foreign table, and whether any case was a phantom."""
    if not sources_path(table).is_file():
        return {}, False
    stored = read_versioned(sources_path(table), _TableSources, "the table's sources file", "Run the batch again.")
    return stored.sources, stored.synthetic
