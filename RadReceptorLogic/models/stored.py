"""The building blocks of a model file: immutable records that hold checked text and numpy arrays."""

from typing import Annotated, Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, FailFast, Field, PlainSerializer, PlainValidator, TypeAdapter

LARGEST_NUMBER = 1e100


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self.model_dump() == other.model_dump()

    def changed(self, **fields: Any) -> Self:
        """A copy with other values, checked like a new record."""
        return type(self)(**{name: getattr(self, name) for name in type(self).model_fields} | fields)


def require(condition: Any, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


def _array_of(number: type, dimensions: int) -> PlainValidator:
    nested: Any = Annotated[number, Field(strict=True, ge=-(2**62), le=2**62) if number is int else Field(strict=True)]
    for _ in range(dimensions):
        nested = Annotated[list[nested], FailFast()]
    lists = TypeAdapter(nested, config=ConfigDict(defer_build=True))

    def validate(value: Any) -> np.ndarray:
        array: np.ndarray = np.array(value if isinstance(value, np.ndarray) else lists.validate_python(value), number)
        require(array.ndim == dimensions and array.size, "it is empty or has the wrong shape")
        require((np.abs(array) < LARGEST_NUMBER).all(), "it holds a number that is missing or far too large")
        array.setflags(write=False)
        return array

    return PlainValidator(validate)


_as_lists = PlainSerializer(lambda array: array.tolist())
Vector = Annotated[np.ndarray, _array_of(float, 1), _as_lists]
Matrix = Annotated[np.ndarray, _array_of(float, 2), _as_lists]
Indices = Annotated[np.ndarray, _array_of(int, 1), _as_lists]

Number = Annotated[float, Field(gt=-LARGEST_NUMBER, lt=LARGEST_NUMBER)]
Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=0, le=10**9)]
Name = Annotated[str, Field(min_length=1, max_length=300)]
Text = Annotated[str, Field(max_length=5000)]
