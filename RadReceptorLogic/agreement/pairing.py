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
    """The values that an ICC is computed from, and what was left out."""

    ratings: np.ndarray
    """These are indexed [reading, case, feature], for the cases that are in every reading."""
    features: Sequence[str]
    cases: Sequence[Any]
    read_once: int
    read_partly: int
    """This many cases are in more than one reading, but not in all."""
    notes: tuple[str, ...] = ()

    def ratings_of(self, features: Sequence[str]) -> np.ndarray:
        """Return the ratings of the named features, with NaN for one that these readings lack."""
        position = {feature: index for index, feature in enumerate(self.features)}
        padded = np.pad(self.ratings, [(0, 0), (0, 0), (0, 1)], constant_values=np.nan)
        return padded[..., [position.get(feature, -1) for feature in features]]


def kind_to_compare(kinds: Iterable[str], asked: LesionKind | None) -> tuple[LesionKind, list[str]]:
    """Choose tumours, unless there are only nodes, and note it. Pooled, their difference would flatter any ICC."""
    present = set(kinds)
    kind: LesionKind = asked or ("node" if present == {"node"} else "tumour")
    return kind, [f"Only {kind}s are compared."] if {"tumour", "node"} <= present else []


def pair_readings(
    readings: Sequence[Mapping[Any, np.ndarray]], features: Sequence[str], notes: Sequence[str] = ()
) -> Paired:
    """Pair readings, each of which gives a row of feature values for each ID."""
    counts: Counter[Hashable] = Counter(key for reading in readings for key in reading)
    cases = [key for key, count in counts.items() if count == len(readings)]
    read_once = sum(count == 1 for count in counts.values())
    if len(cases) < MINIMUM_CASES:
        raise InputError(
            f"An ICC needs at least {MINIMUM_CASES} cases that are in every reading; there are {len(cases)}, and "
            f"{read_once} with one reading. Add cases, and check that all readings write their IDs alike."
        )
    ratings = np.array([[reading[key] for key in cases] for reading in readings])
    return Paired(ratings, features, cases, read_once, len(counts) - len(cases) - read_once, tuple(notes))
