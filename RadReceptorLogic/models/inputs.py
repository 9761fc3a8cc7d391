"""A model's inputs: where each comes from, the scale it is judged on, and how it was spread in training."""

import hashlib
import re
from collections.abc import Collection, Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.models.stored import Name, Number, Stored

TABLE = "table"
"""The source key of columns of unknown origin, which carry no prefix."""

_SIZE = re.compile(r"_shape(2D)?_\w*(Volume|Surface|SurfaceArea|Perimeter|Diameter\w*|AxisLength)$|(^|\.|\()S[1-5]\)?$")


class Spread(Stored):
    """A feature in the training cases, on its input's scale."""

    mean: Number
    sd: Annotated[Number, Field(ge=0)]
    median: Number
    binary: bool = False


class Input(Stored):
    source: Name
    name: Name
    log: bool = False
    """The scale is the natural logarithm, as suits a size."""
    training: Spread | None = None

    @property
    def column(self) -> str:
        return self.name if self.source == TABLE else f"{self.source}.{self.name}"


def is_size(column: str) -> bool:
    """Whether a PyRadiomics or Chicago feature is a length, an area or a volume."""
    return bool(_SIZE.search(column))


def logged(matrix: np.ndarray, log: Sequence[bool]) -> np.ndarray:
    """A copy with the natural logarithm of the marked columns. What is not finite, or has no logarithm, is NaN."""
    scaled, marked = np.array(matrix, float, ndmin=2), np.array(log, bool)
    with np.errstate(divide="ignore", invalid="ignore"):
        scaled[:, marked] = np.log(scaled[:, marked])
    return np.where(np.isfinite(scaled), scaled, np.nan)


def describe_inputs(
    columns: Sequence[str], matrix: np.ndarray, source_keys: Collection[str], log: Sequence[bool] | None = None
) -> list[Input]:
    """Inputs from the raw training matrix, which may have gaps. By default, sizes go on the log scale."""
    if log is None:
        log = [is_size(column) and not (values <= 0).any() for column, values in zip(columns, matrix.T, strict=True)]
    inputs = []
    for column, on_log, values in zip(columns, log, logged(matrix, log).T, strict=True):
        known = values[~np.isnan(values)]
        if len(known) < 2:
            raise InputError(f"'{column}' has fewer than two usable values. Fill the column, or leave it out.")
        key, _, name = column.partition(".")
        source, name = (key, name) if name and key != TABLE and key in source_keys else (TABLE, column)
        spread = Spread(mean=known.mean(), sd=known.std(ddof=1), median=np.median(known), binary=len(set(known)) == 2)
        inputs.append(Input(source=source, name=name, log=bool(on_log), training=spread))
    return inputs


def fingerprints(matrix: np.ndarray) -> list[str]:
    """A short hash of each row of raw inputs, by which a case is known again without its name."""
    rows = (",".join(f"{value:.6g}" for value in row) for row in matrix.tolist())
    return [hashlib.sha256(row.encode()).hexdigest()[:12] for row in rows]
