"""What opening found: the case, the other candidates, and what is in doubt. Slicer's process imports this file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypedDict

import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.case import Case, Lesion
from RadReceptorLogic.imaging.sequences import SequenceName


class ListedSeries(TypedDict):
    """One series of a DICOM study, as it is shown to a user who checks the choice."""

    number: int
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
class Survey:
    """A case as far as it is certain. The panel offers the choices that remain, and the other interfaces stop."""

    case: Case
    masks: Mapping[str, tuple[Lesion, ...]] = field(default_factory=dict)
    """These masks, by name, might hold the lesions but were not chosen."""
    unnamed: Mapping[str, sitk.Image] = field(default_factory=dict)
    """The names of these images do not tell their sequence."""
    series: tuple[ListedSeries, ...] = ()
    doubts: tuple[str, ...] = ()
    """Each is a question that must be settled before measuring, and names the option that settles it."""
    notes: tuple[str, ...] = ()
    """Each tells of something that was passed over, such as a segmentation that cannot be read."""

    def certain_case(self) -> Case:
        """Return the case, or raise an InputError for the first doubt."""
        if self.doubts:
            raise InputError(self.doubts[0])
        return self.case
