"""A DICOM series as its headers describe it: its frames, their times and their b-values."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from RadReceptorLogic.imaging.reading.dicom.planes import Layout, Plane, Tags, clock_s
from RadReceptorLogic.imaging.reading.dicom.stack import axes_of, distinct_heights, slice_indices
from RadReceptorLogic.imaging.reading.frame_labels import elapsed_s
from RadReceptorLogic.imaging.reading.survey import ListedSeries
from RadReceptorLogic.imaging.sequences import SequenceName

Frame = tuple[Plane, ...]
PLANE_NAMES = ("sagittal", "coronal", "axial")
DAY_S = 86_400


@dataclass(frozen=True, eq=False)
class FoundSeries:
    number: int
    """This is its place in the study's list, from 1. Scanners' own numbers can repeat."""
    description: str
    tags: Tags
    """This is the header of one of its files."""
    layout: Layout
    component: tuple[str, ...]
    stacks: tuple[Frame, ...]
    """These are the planes of each frame, in order."""
    slice_spacing_mm: float
    problem: str | None = None
    """This says why it cannot be loaded, with the remedy."""
    guess: SequenceName | None = None
    """This is set only on the series that would be used."""

    @property
    def uid(self) -> str:
        return str(self.tags.get("SeriesInstanceUID", default=""))

    @property
    def frames(self) -> int:
        return len(self.stacks)

    @property
    def size(self) -> tuple[int, int, int]:
        return self.layout.columns, self.layout.rows, len(self.stacks[0])

    @property
    def plane_name(self) -> str:
        return PLANE_NAMES[np.abs(axes_of(self.layout)[:, 2]).argmax()]

    @property
    def files(self) -> list[Path]:
        return list(dict.fromkeys(plane.path for stack in self.stacks for plane in stack))

    @property
    def b_values(self) -> list[float] | None:
        """Return b-values only if a frame is diffusion-weighted. Some scanners leave the tag out at b = 0."""
        values = [stack[0].b_value or 0.0 for stack in self.stacks]
        return values if any(values) else None

    @property
    def times_s(self) -> list[float] | None:
        return None if self.b_values else phase_times_s([self])

    def listed(self, sequence: SequenceName | None) -> ListedSeries:
        """Describe the series to a user who checks its use as `sequence`."""
        return ListedSeries(
            number=self.number,
            uid=self.uid,
            description=self.description,
            sequence=sequence,
            frames=self.frames,
            size=list(self.size),
            plane_name=self.plane_name,
            times_s=self.times_s,
            b_values=self.b_values,
            problem=self.problem,
        )


def found_series(planes: Sequence[Plane], tags: Tags) -> FoundSeries:
    """Sort planes into frames: those that share a position belong to successive frames."""
    layout = planes[0].layout
    positions_mm = np.array([plane.position_mm for plane in planes])
    heights_mm = distinct_heights(positions_mm @ axes_of(layout)[:, 2])
    spacing_mm = float(np.ptp(heights_mm) / (len(heights_mm) - 1)) if len(heights_mm) > 1 else _thickness_mm(tags)
    indices = slice_indices(layout, positions_mm, spacing_mm)
    problem = None
    stacks: tuple[Frame, ...] = (tuple(planes),)
    if indices is None or len(set(np.bincount(indices))) > 1:
        problem = "Slices are missing, unevenly spaced or tilted. Export the whole series again."
    elif "MOSAIC" in tags.words("ImageType"):
        problem = "It is stored as mosaics. Export it as single slices, or convert it to NIfTI."
    elif tags.get("SamplesPerPixel") != 1 or tags.get("PhotometricInterpretation") == "PALETTE COLOR":
        problem = "It is a colour image. Use the scanner's grey-value images."
    else:
        by_slice: list[list[Plane]] = [[] for _ in heights_mm]
        for index, plane in zip(indices, planes, strict=True):
            by_slice[index].append(plane)
        stacks = tuple(zip(*(sorted(repeats, key=_frame_order) for repeats in by_slice), strict=True))
        if len({_frame_order(plane) for plane in by_slice[0]}) < len(stacks):
            problem = (
                "Nothing in its files puts its frames in order. Export it again with its times, or as one file a phase."
            )
    description = str(tags.get("SeriesDescription", "ProtocolName", default=""))
    return FoundSeries(0, description, tags, layout, planes[0].component, stacks, spacing_mm, problem)


def started_s(stack: Frame, clock: int) -> float | None:
    readings = [plane.clocks_s[clock] for plane in stack]
    return None if None in readings else min(filter(None, readings), default=0.0)


def phase_times_s(series: Sequence[FoundSeries]) -> list[float] | None:
    """Count seconds after the injection, if its time is recorded, or else after the start of the first phase."""
    stacks = [stack for one in series for stack in one.stacks]
    for clock in range(len(stacks[0][0].clocks_s)):
        starts_s = [start for stack in stacks if (start := started_s(stack, clock)) is not None]
        if len(starts_s) == len(stacks) and (times_s := elapsed_s(starts_s)):
            injection = clock_s(None, series[-1].tags.get("ContrastBolusStartTime"))
            delay_s = 0 if injection is None else (injection - starts_s[0]) % DAY_S
            return [0.0, *(time - delay_s for time in times_s[1:])] if delay_s < times_s[1] else times_s
    return None


def _frame_order(plane: Plane) -> tuple[float, ...]:
    acquired, triggered, content = (reading or 0 for reading in plane.clocks_s)
    temporal_position, later_counters = plane.order[:2], plane.order[2:]
    return plane.b_value or 0, *temporal_position, acquired, triggered, content, *later_counters


def _thickness_mm(tags: Tags) -> float:
    return abs(float(tags.get("SpacingBetweenSlices", "SliceThickness", default=1))) or 1.0
