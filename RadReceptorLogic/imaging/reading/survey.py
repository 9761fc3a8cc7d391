"""What opening found: the case, the other candidates, and what is in doubt. Slicer's process imports this file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, TypedDict

import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.case import Case, Lesion
from RadReceptorLogic.imaging.sequences import SequenceName


class ListedSeries(TypedDict):
    """One series of a DICOM study, as it is shown to a user who checks the choice."""

    number: int
    uid: str
    """This is DICOM's series instance UID. The parts of one series, such as its water and fat images, share it."""
    description: str
    sequence: SequenceName | None
    """The series is used as this sequence."""
    frames: int
    size: list[int]
    plane_name: str
    times_s: list[float] | None
    b_values: list[float] | None
    problem: str | None


@dataclass(frozen=True)
class Doubt:
    """Something that must be settled before measuring."""

    question: str
    """This says what is in doubt in words for any user, and names no option."""
    option: str
    """This sentence names the command-line option that settles it."""
    topic: Literal["images", "series", "phases", "mask"] = "series"
    """The doubt is about which files are which image, the choice of DICOM series, the DCE voxels, or the mask."""

    def __str__(self) -> str:
        return f"{self.question} {self.option}".strip()


@dataclass(frozen=True)
class SeriesListing:
    """What a DICOM study holds, and how it would be used. A sequence's series stand in the order of its frames."""

    series: tuple[ListedSeries, ...]
    dce_times_s: tuple[float, ...] | None
    segmentations: int
    times_note: str = ""
    """This says how the times were counted, as in `Series`."""
    doubts: tuple[Doubt, ...] = ()


@dataclass(frozen=True)
class Survey:
    """A case as far as it is certain. The panel offers the choices that remain, and the other interfaces stop."""

    case: Case
    masks: Mapping[str, tuple[Lesion, ...]] = field(default_factory=dict)
    """These masks, by name, might hold the lesions but were not chosen."""
    unnamed: Mapping[str, sitk.Image] = field(default_factory=dict)
    """The names of these images do not tell their sequence."""
    series: tuple[ListedSeries, ...] = ()
    doubts: tuple[Doubt, ...] = ()
    notes: tuple[str, ...] = ()
    """Each tells of something that was passed over, such as a segmentation that cannot be read."""

    def certain_case(self) -> Case:
        """Return the case, or raise an InputError for the first doubt."""
        if self.doubts:
            raise InputError(str(self.doubts[0]))
        return self.case
