"""An agreement study on disk: study.json, and one file in readings/ for each reading of a lesion.

Several readers can add to a shared folder at once.
"""

import hashlib
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
import SimpleITK as sitk
from pydantic import BaseModel, Field, FiniteFloat, NonNegativeInt, PositiveInt, model_validator

from RadReceptorLogic.agreement.near_copies import STAND_INS, Likeness, copied_cases, likeness_of
from RadReceptorLogic.agreement.overlap import MAX_SHARED_VOXELS
from RadReceptorLogic.agreement.pairing import Paired, pair_readings
from RadReceptorLogic.errors import InputError, OutputExists
from RadReceptorLogic.features.protocol import load_protocol
from RadReceptorLogic.files import PathLike
from RadReceptorLogic.imaging.case import LesionKind, Making
from RadReceptorLogic.imaging.geometry import image_at, place
from RadReceptorLogic.outputs import writing
from RadReceptorLogic.scratch import locked
from RadReceptorLogic.tables.reading import folded
from RadReceptorLogic.versioned import read_versioned


class _StudyFile(BaseModel):
    format: Literal["radreceptor-agreement-study"] = "radreceptor-agreement-study"
    version: int = 1
    protocol: dict[str, Any]


class StoredOutline(BaseModel):
    """An outline's bounding box, with its geometry as SimpleITK states it."""

    size: tuple[PositiveInt, PositiveInt, PositiveInt]
    spacing_mm: Annotated[list[Annotated[FiniteFloat, Field(gt=0)]], Field(min_length=3, max_length=3)]
    origin_lps_mm: Annotated[list[FiniteFloat], Field(min_length=3, max_length=3)]
    direction: Annotated[list[FiniteFloat], Field(min_length=9, max_length=9)]
    runs: list[NonNegativeInt]
    """These count the voxels outside and inside in turn, with the first axis running fastest."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not sum(self.runs) == math.prod(self.size) <= MAX_SHARED_VOXELS:
            raise ValueError("its runs do not fill its box")
        if abs(np.linalg.det(np.reshape(self.direction, (3, 3)))) < 0.1:
            raise ValueError("its axes are not independent")
        return self

    @classmethod
    def of(cls, outline: sitk.Image) -> Self:
        """Store an outline that has voxels."""
        placed = place(outline, outline)
        box = image_at(placed.inside, outline, placed.start)
        changes = np.flatnonzero(np.diff(placed.inside.ravel(), prepend=False))
        return cls(
            size=box.GetSize(),
            spacing_mm=box.GetSpacing(),
            origin_lps_mm=box.GetOrigin(),
            direction=box.GetDirection(),
            runs=np.diff([0, *changes, placed.inside.size]).tolist(),
        )

    def image(self) -> sitk.Image:
        """Return the outline as a 0/1 image."""
        voxels = np.repeat((np.arange(len(self.runs)) % 2).astype(np.uint8), self.runs)
        image = sitk.GetImageFromArray(voxels.reshape(self.size[::-1]), isVector=False)
        image.SetSpacing(self.spacing_mm)
        image.SetOrigin(self.origin_lps_mm)
        image.SetDirection(self.direction)
        return image


class Reading(BaseModel):
    """One lesion's features, as one reader outlined it at one time."""

    format: Literal["radreceptor-reading"] = "radreceptor-reading"
    version: int = 2
    case: str
    lesion: str
    kind: LesionKind
    reader: str
    repeat: int
    image_means: dict[str, FiniteFloat]
    """By the mean of each measured image, another patient under the same case ID is noticed."""
    values: dict[str, FiniteFloat | None]
    making: Making | None
    outline: StoredOutline | None
    perturbed: dict[str, Annotated[list[FiniteFloat | None], Field(min_length=STAND_INS, max_length=STAND_INS)]]
    """These are the features on perturbed outlines. Version 1 recorded neither them, the making nor the outline."""

    @property
    def subject(self) -> tuple[str, str]:
        """Return what was read. Readings of the same subject are paired."""
        return folded(self.case), folded(self.lesion)


_READING_MIGRATIONS = {1: lambda fields: fields | {"making": None, "outline": None, "perturbed": {}}}


@dataclass(frozen=True, eq=False)
class PairedReadings:
    """The values of one comparison, and the readings behind each of its cases."""

    paired: Paired
    readings: list[list[Reading]]

    def likenesses(self) -> list[Likeness]:
        """Compare each case's outlines or, where one is not recorded, its values."""
        found = []
        for readings, copied in zip(self.readings, copied_cases(self.paired.ratings).tolist(), strict=True):
            outlines = [reading.outline.image() for reading in readings if reading.outline]
            found.append(likeness_of(outlines) if len(outlines) == len(readings) else Likeness(None, copied))
        return found

    def with_stand_ins(self, features: Sequence[str], near_copies: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return ratings in which perturbed outlines stand in for near copies, and which cases have none to do so."""
        ratings = self.paired.ratings_of(features)[[0] + [1] * STAND_INS]
        unchecked = near_copies.copy()
        for case in np.flatnonzero(near_copies):
            if drawn := next((reading for reading in self.readings[case] if reading.perturbed), None):
                gap = [None] * STAND_INS
                columns = [[drawn.values.get(name), *drawn.perturbed.get(name, gap)] for name in features]
                ratings[:, case], unchecked[case] = np.array(columns, float).T, False
        return ratings, unchecked


class AgreementStudy:
    """A study's folder, which need not exist before the first reading."""

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder)

    def protocol(self) -> dict[str, Any] | None:
        """Return what every reading is measured with, or None before the first."""
        path = self.folder / "study.json"
        if not path.is_file():
            return None
        return read_versioned(path, _StudyFile, "the study's study.json", "Restore it from a copy.").protocol

    def readings(self, case: str | None = None) -> list[Reading]:
        """Read all readings, or those of one case."""
        paths = sorted((self.folder / "readings").glob(f"{_digest(case) if case else '[!.]*'}-*.json"))
        remedy = "Delete it and add that reading again."
        return [
            read_versioned(path, Reading, f"the study's readings/{path.name}", remedy, _READING_MIGRATIONS)
            for path in paths
        ]

    def check_protocol(self, protocol: dict[str, Any]) -> None:
        """Refuse any protocol but that of the readings so far."""
        stored = self.protocol()
        if stored is not None and load_protocol(stored).as_dict() != protocol:
            raise InputError("The study's readings were measured with another protocol. Use that, or a new folder.")

    def add(self, reading: Reading, protocol: dict[str, Any], replace: bool = False) -> None:
        """Store a reading. Readers take turns, so that each is checked against all readings before it."""
        with locked(self.folder / ".adding"):
            self.check_protocol(protocol)
            self._add(reading, protocol, replace)

    def _add(self, reading: Reading, protocol: dict[str, Any], replace: bool) -> None:
        path = self._path(reading.case, reading.lesion, reading.reader, reading.repeat)
        for other in self.readings(reading.case):
            if self._path(other.case, other.lesion, other.reader, other.repeat) != path:
                _check_same_images(reading.image_means, other.image_means)
            elif other.values != reading.values and not replace:
                raise OutputExists(
                    "The study already has another outline for this case, lesion, reader and repeat. "
                    "Raise the repeat number or rename the lesion, or choose to replace the earlier reading."
                )
        with writing(replace=True) as outputs:
            outputs.json(path, reading.model_dump())
            if self.protocol() is None:
                outputs.json(self.folder / "study.json", _StudyFile(protocol=protocol).model_dump())

    def remove(self, case: str, lesion: str, reader: str, repeat: int) -> None:
        """Delete one reading."""
        if not (path := self._path(case, lesion, reader, repeat)).is_file():
            raise InputError("The study has no such reading. Check the case, lesion, reader and repeat.")
        path.unlink()

    def _path(self, case: str, lesion: str, reader: str, repeat: int) -> Path:
        """Name the file by digests, because IDs and names may identify a patient or be no valid file name."""
        return self.folder / "readings" / f"{_digest(case)}-{_digest(lesion, reader, repeat)}.json"


def between_readers(readings: Iterable[Reading]) -> PairedReadings:
    """Pair each reader's first reading of each lesion, for inter-observer agreement."""
    by_reader: dict[str, dict[tuple[str, str], Reading]] = {}
    for reading in sorted(readings, key=lambda one: one.repeat):
        by_reader.setdefault(folded(reading.reader), {}).setdefault(reading.subject, reading)
    if not (readers := _best_covered(by_reader)):
        raise InputError("No lesion has been read by two readers. Add a second reader's outlines under the same IDs.")
    names = ", ".join(next(iter(by_reader[reader].values())).reader for reader in readers)
    return _paired(by_reader, readers, f"Readers: {names}.")


def within_reader(readings: Iterable[Reading], reader: str | None = None) -> PairedReadings:
    """Pair the repeats of one reader, by default the one who repeated the most."""
    by_reader: dict[str, dict[int, dict[tuple[str, str], Reading]]] = {}
    for reading in readings:
        if reader is None or folded(reader) == folded(reading.reader):
            by_reader.setdefault(folded(reading.reader), {}).setdefault(reading.repeat, {})[reading.subject] = reading
    candidates = [by_reader[name] for name in sorted(by_reader)]
    by_repeat = max(candidates, key=lambda one: _coverage(one, _best_covered(one)), default={})
    if not (repeats := _best_covered(by_repeat)):
        who = "That reader has not" if reader else "No reader has"
        raise InputError(f"{who} read a lesion twice. Add repeat readings under the same IDs.")
    name = next(iter(by_repeat[repeats[0]].values())).reader
    return _paired(by_repeat, repeats, f"Reader: {name}, repeats {', '.join(map(str, repeats))}.")


_Rounds = Mapping[Any, Mapping[tuple[str, str], Reading]]
"""For each reader, or each repeat, this holds the reading of each lesion."""


def _best_covered(rounds: _Rounds) -> tuple[Any, ...]:
    """Choose the rounds with the most paired readings, so that a third reader's one case voids no others."""
    subjects = set().union(*rounds.values())
    groups = sorted({tuple(name for name in sorted(rounds) if subject in rounds[name]) for subject in subjects})
    return max((group for group in groups if len(group) > 1), key=lambda group: _coverage(rounds, group), default=())


def _coverage(rounds: _Rounds, group: Sequence[Any]) -> int:
    return len(group) * len(set.intersection(*(set(rounds[name]) for name in group))) if group else 0


def _paired(rounds: _Rounds, chosen: Sequence[Any], note: str) -> PairedReadings:
    features = list(
        dict.fromkeys(name for one in chosen for reading in rounds[one].values() for name in reading.values)
    )
    rows = [
        {subject: np.array(list(map(reading.values.get, features)), float) for subject, reading in rounds[one].items()}
        for one in chosen
    ]
    unused = sum(len(rounds[name]) for name in rounds if name not in chosen)
    notes = [note]
    if unused:
        notes.append(f"Left out, since their reader or repeat covers too few cases: {unused} of the readings.")
    paired = pair_readings(rows, features, notes)
    return PairedReadings(paired, [[rounds[one][subject] for one in chosen] for subject in paired.cases])


def _check_same_images(means: Mapping[str, float], others: Mapping[str, float]) -> None:
    if not all(math.isclose(mean, others.get(key, mean), rel_tol=1e-4) for key, mean in means.items()):
        raise InputError("The study has other images under this case ID. Check the ID and the assigned sequences.")


def _digest(*parts: object) -> str:
    return hashlib.sha256("\n".join(map(folded, parts)).encode()).hexdigest()[:16]
