"""Pairing readings by the ID of what was read."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from RadReceptorLogic.agreement.icc import MINIMUM_CASES
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.case import LesionKind


@dataclass(frozen=True, eq=False)
class Paired:
    ratings: np.ndarray
    """Indexed [reading, case, feature], for the cases that are in every reading."""
    features: Sequence[str]
    read_once: int
    read_partly: int
    """Cases in more than one reading, but not in all."""
    notes: tuple[str, ...] = ()

    def ratings_of(self, features: Sequence[str]) -> np.ndarray:
        """The ratings of the named features; NaN for one that these readings lack."""
        position = {feature: index for index, feature in enumerate(self.features)}
        padded = np.pad(self.ratings, [(0, 0), (0, 0), (0, 1)], constant_values=np.nan)
        return padded[..., [position.get(feature, -1) for feature in features]]


def kind_to_compare(kinds: Iterable[str], asked: LesionKind | None) -> tuple[LesionKind, list[str]]:
    """Tumours, unless there are only nodes, and a note. Pooled, the difference between them would flatter any ICC."""
    present = set(kinds)
    kind: LesionKind = asked or ("node" if present == {"node"} else "tumour")
    return kind, [f"Only {kind}s are compared."] if {"tumour", "node"} <= present else []


def pair_readings(
    readings: Sequence[Mapping[Any, np.ndarray]], features: Sequence[str], notes: Sequence[str] = ()
) -> Paired:
    """Each reading gives its row of feature values for each ID."""
    counts: Counter[Hashable] = Counter(key for reading in readings for key in reading)
    cases = [key for key, count in counts.items() if count == len(readings)]
    read_once = sum(count == 1 for count in counts.values())
    if len(cases) < MINIMUM_CASES:
        raise InputError(
            f"An ICC needs at least {MINIMUM_CASES} cases that are in every reading; there are {len(cases)}, and "
            f"{read_once} with one reading. Add cases, and check that all readings write their IDs alike."
        )
    ratings = np.array([[reading[key] for key in cases] for reading in readings])
    return Paired(ratings, features, read_once, len(counts) - len(cases) - read_once, tuple(notes))
