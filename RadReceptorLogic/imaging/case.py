"""One patient's study as plain values. Images are 3D scalar SimpleITK images, in LPS, and are never changed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.identity import Identity
from RadReceptorLogic.imaging.sequences import SEQUENCES, SequenceName, by_rank

LesionKind = Literal["tumour", "node"]


@dataclass(frozen=True, eq=False)
class Series:
    """One sequence: DCE phases with pre-contrast first, DWI by rising b-value, or a single T2WI or ADC image."""

    frames: tuple[sitk.Image, ...]
    times_s: tuple[float, ...] | None = None
    b_values: tuple[float, ...] | None = None
    series_uids: tuple[str, ...] = ()
    """These name the DICOM series that each frame was read from. Plain files have none."""
    frame_of_reference: str = ""
    times_note: str = ""
    """This says how the times were counted, if a reader of the curve should know."""


@dataclass(frozen=True)
class Making:
    """How an outline came about."""

    method: Literal["click", "box", "hand", "loaded", "consensus"] = "loaded"
    edited_share: float = 0.0
    """This is 1 minus the Dice between the outline as the method gave it and as it is now."""
    stated_type: str = ""
    """A loaded DICOM object called the outline MANUAL, SEMIAUTOMATIC or AUTOMATIC."""
    stated_algorithm: str = ""
    """It gave this name to the program that made the outline."""


@dataclass(frozen=True, eq=False)
class Lesion:
    """A tumour or lymph node. An outline is a 0/1 uint8 image on any grid, best cropped to its voxels."""

    id: str
    name: str
    outline: sitk.Image
    kind: LesionKind = "tumour"
    own_outlines: Mapping[SequenceName, sitk.Image] = field(default_factory=dict)
    """These were drawn for one sequence, and take the place of `outline` there."""
    other_readings: tuple[sitk.Image, ...] = ()
    """Other readers, or the same reader at another time, outlined the lesion so."""
    clinical: Mapping[str, float] = field(default_factory=dict)
    biopsy: Mapping[str, bool] = field(default_factory=dict)
    """These two are as in `Case`, but hold for this lesion alone."""

    making: Making = field(default_factory=Making)
    accepted: bool = False
    """A reader has accepted the outline as it is, whatever the findings."""
    label: int | None = None
    layer: int | None = None
    """The mask that the lesion was read from holds it under this value, and in this layer if it has several."""

    def outline_on(self, sequence: SequenceName) -> sitk.Image:
        """Return the outline that holds on a sequence. ADC, being computed from DWI, shares its outline."""
        if sequence == "ADC" and "ADC" not in self.own_outlines:
            sequence = "DWI"
        return self.own_outlines.get(sequence, self.outline)


@dataclass(frozen=True, eq=False)
class Case:
    """One patient's examination: its images by sequence, its lesions, and whose they are. `open_case` makes one.

    A case is immutable; `dataclasses.replace` makes a changed copy.

    >>> case = open_case("case")
    >>> case.identity.id, case.series["DCE"].times_s, [lesion.name for lesion in case.lesions]
    """

    series: Mapping[SequenceName, Series]
    lesions: tuple[Lesion, ...] = ()
    clinical: Mapping[str, float] = field(default_factory=dict)
    """These are the answers to the clinical form, by variable name."""
    biopsy: Mapping[str, bool] = field(default_factory=dict)
    """These are a lone tumour's known results by target (ER, PR, HER2, Ki67). True is positive or high."""
    synthetic: bool = False
    identity: Identity = field(default_factory=Identity)

    def __repr__(self) -> str:
        frames = ", ".join(f"{name} x {len(series.frames)}" for name, series in self.series.items())
        return f"<Case {self.identity.id or 'without ID'}: {frames or 'no image'}; {len(self.lesions)} lesion(s)>"

    @property
    def lead(self) -> SequenceName:
        """Return the sequence that lesions are outlined and sized on."""
        if not self.series:
            raise InputError("The case has no image. Load at least one sequence.")
        return by_rank(self.series)[0]

    def frame(self, sequence: SequenceName, phase: int = 0) -> sitk.Image:
        """Return one image. Phase 0 of DCE is pre-contrast, and -1 is the last phase or the highest b-value."""
        if sequence not in SEQUENCES:
            raise InputError(f"There is no such sequence. Give one of {', '.join(SEQUENCES)}.")
        if sequence not in self.series:
            raise InputError(f"The case has no {sequence} image. Load one and assign it to {sequence}.")
        frames = self.series[sequence].frames
        if not -len(frames) <= phase < len(frames):
            raise InputError(
                f"{sequence} phase {phase} is needed, counting from 0, but the case has only {len(frames)}. "
                "Give all phases in order, the pre-contrast one first."
            )
        return frames[phase]
