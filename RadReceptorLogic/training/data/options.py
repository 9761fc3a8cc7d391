"""The options for reading a table of features, and the record of how `batch` measured it."""

import difflib
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import get_args

import pandas as pd

from RadReceptorLogic.cohort.table_sources import read_sources, sources_path
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.features.conditions import Conditions
from RadReceptorLogic.features.source import Source
from RadReceptorLogic.files import PathLike
from RadReceptorLogic.imaging.case import LesionKind
from RadReceptorLogic.imaging.sequences import SEQUENCES, SequenceName
from RadReceptorLogic.tables.labels import LabelOptions
from RadReceptorLogic.tables.text import TableLike

NO_SOURCES = (
    "The DataFrame has columns from batch, but not batch's record of how they were measured, of their ICCs and of "
    "whether the cases are phantoms. Give sources=, the folder that batch wrote."
)


class TableOptions(LabelOptions, total=False):
    """How to read a table to train on. `train` explains each option."""

    sources: PathLike | None
    features: Sequence[str]
    exclude: Sequence[str]
    clinical: Sequence[str]
    volume: str | None
    site: str | None
    icc: TableLike | None
    kind: LesionKind | None
    sequence: SequenceName | None
    phase: int | None
    protocol: PathLike | None


class SiteOptions(LabelOptions, total=False):
    """How to read a table to judge a model on. `validate` explains each option."""

    sources: PathLike | None
    cohort: str
    site: str | None
    columns: Mapping[str, str] | None


@dataclass(frozen=True)
class BatchRecord:
    """What `batch` wrote beside its table. It is empty for a table from elsewhere."""

    sources: dict[str, Source]
    synthetic: bool = False
    folder: Path | None = None
    notes: tuple[str, ...] = ()
    conditions: dict[str, Conditions] = field(default_factory=dict)


def check_options(options: Mapping[str, object], kind: type) -> None:
    """Refuse an option that the TypedDict `kind` lacks, and a choice that does not exist."""
    known = sorted(getattr(kind, "__optional_keys__", ()))
    for name in options:
        if name not in known:
            near = difflib.get_close_matches(name, [*known, "labels", "recipe", "seed", "jobs", "replace"], 1)
            advice = f"Did you mean {near[0]!r}?" if near else f"The table's options are {', '.join(known)}."
            raise InputError(f"There is no option {name!r}. {advice}")
    for name, choices in (("kind", get_args(LesionKind)), ("sequence", tuple(SEQUENCES))):
        if options.get(name) not in (None, *choices):
            raise InputError(f"There is no such {name}. Give one of {', '.join(choices)}.")


def batch_record(table: TableLike, sources: PathLike | None) -> BatchRecord:
    """The record beside the table's file, or the one that `sources` names: batch's folder, table or sources file."""
    if sources is not None:
        path = Path(sources)
        path = path / "features.csv" if path.is_dir() else path.with_name(path.name.replace(".sources.json", ".csv"))
        if not sources_path(path).is_file():
            raise InputError("There is no features.sources.json at `sources`. Give the folder that batch wrote.")
    elif isinstance(table, pd.DataFrame):
        if not any("." in str(name) and str(name).startswith((*SEQUENCES, "chicago.")) for name in table):
            return BatchRecord({})
        warnings.warn(NO_SOURCES, stacklevel=4)
        return BatchRecord({}, notes=(NO_SOURCES,))
    else:
        path = Path(table)
    stored = read_sources(path)
    folder = path.parent if stored.sources else None
    return BatchRecord(stored.sources, stored.synthetic, folder, conditions=stored.conditions)
