"""A DICOM series as its headers describe it: its frames, their times and their b-values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np

from RadReceptorLogic.imaging.reading import names as naming
from RadReceptorLogic.imaging.reading.dicom.planes import DAY_S, Layout, Plane, Tags, quietly, time_of_day_s
from RadReceptorLogic.imaging.reading.dicom.stack import axes_of, distinct_heights, slice_indices
from RadReceptorLogic.imaging.reading.study_files import Unpacked
from RadReceptorLogic.imaging.reading.survey import ListedSeries
from RadReceptorLogic.imaging.reading.volumes.frame_labels import PhaseTimes, centred_times, elapsed_s
from RadReceptorLogic.imaging.sequences import SequenceName

Frame = tuple[Plane, ...]
PLANE_NAMES = ("sagittal", "coronal", "axial")
ACQUIRED, TRIGGERED, CONTENT = range(3)
"""These are the places of a plane's clocks."""
SHORTEST_CONTENT_INTERVAL_S = 20
LATEST_CONTENT_S = 3600
GE_SCAN_DURATION_US, SIEMENS_SCAN_DURATION = 0x0019105A, 0x0051100A
FEWEST_QUICK_FRAMES = 5
SLAB_GAP = 5
"""Two equal stacks that lie more than this many slices apart are slabs, such as one for each breast."""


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
    archives: tuple[Unpacked, ...] = ()
    """The files of a zipped study last as long as these."""
    quick_starts_s: tuple[float, ...] = ()
    """These are the starts of the frames of the study's ultrafast runs."""

    @property
    def uid(self) -> str:
        return str(self.tags.get("SeriesInstanceUID", default=""))

    @property
    def frames(self) -> int:
        return len(self.stacks)

    @property
    def size(self) -> tuple[int, int, int]:
        return self.layout.columns, self.layout.rows, len(self.stacks[0])

    @cached_property
    def plane_name(self) -> str:
        return PLANE_NAMES[np.abs(axes_of(self.layout)[:, 2]).argmax()]

    @property
    def files(self) -> list[Path]:
        return list(dict.fromkeys(plane.path for stack in self.stacks for plane in stack))

    @cached_property
    def extent_mm(self) -> np.ndarray:
        """Return the lowest and the highest LPS coordinates that the voxels reach, as two rows."""
        along, down, across = axes_of(self.layout).T
        row_mm, column_mm = self.layout.pixel_spacing_mm
        corners_mm = [
            plane.position_mm + i * column_mm * along + j * row_mm * down + k * self.slice_spacing_mm * across
            for plane, k in ((self.stacks[0][0], -0.5), (self.stacks[0][-1], 0.5))
            for i in (-0.5, self.layout.columns - 0.5)
            for j in (-0.5, self.layout.rows - 0.5)
        ]
        return np.array([np.min(corners_mm, axis=0), np.max(corners_mm, axis=0)])

    @property
    def b_values(self) -> list[float] | None:
        """Return b-values only if a frame is diffusion-weighted. Some scanners leave the tag out at b = 0."""
        values = [stack[0].b_value or 0.0 for stack in self.stacks]
        if self.frames == 1 and self.stacks[0][0].b_value is None and naming.guess_sequence(self.description) == "DWI":
            values = [naming.named_b_value(self.description) or 0.0]
        return values if any(values) else None

    @property
    def times_s(self) -> list[float] | None:
        times = None if self.b_values else phase_times([self])
        return list(times.times_s) if times else None

    @property
    def scanner_number(self) -> float:
        return self.tags.number("SeriesNumber") or 0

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


def slabs(planes: list[Plane]) -> list[list[Plane]]:
    """Split a sagittal series that holds a slab for each breast."""
    normal = axes_of(planes[0].layout)[:, 2]
    heights_mm = np.array([plane.position_mm for plane in planes]) @ normal
    distinct_mm = distinct_heights(heights_mm)
    steps_mm, half = np.diff(distinct_mm), len(distinct_mm) // 2
    if np.abs(normal).argmax() or half < 3 or len(distinct_mm) % 2 or steps_mm[half - 1] <= SLAB_GAP * steps_mm[0]:
        return [planes]
    is_low = heights_mm < distinct_mm[half - 1 : half + 1].mean()
    return [[plane for plane, low in zip(planes, is_low, strict=True) if low == side] for side in (True, False)]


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
    elif tags.get("SamplesPerPixel", default=1) != 1 or tags.get("PhotometricInterpretation") == "PALETTE COLOR":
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
    description = tags.get("SeriesDescription", "ProtocolName", default="")
    description = "\\".join(map(str, description)) if isinstance(description, tuple) else str(description)
    return FoundSeries(0, description, tags, layout, planes[0].component, stacks, spacing_mm, problem)


def started_s(stack: Frame, clock: int) -> float | None:
    readings = [plane.clocks_s[clock] for plane in stack]
    return None if None in readings else min(filter(None, readings), default=0.0)


def in_time_order(series: Sequence[FoundSeries]) -> list[FoundSeries]:
    """Sort series by their recorded starts, if those tell them all apart."""
    for clock in (ACQUIRED, TRIGGERED):
        starts_s = {start: one for one in series if (start := started_s(one.stacks[0], clock)) is not None}
        if len(starts_s) == len(series):
            return [starts_s[start] for start in sorted(starts_s)]
    return list(series)


@quietly()
def phase_times(series: Sequence[FoundSeries]) -> PhaseTimes | None:
    """Count seconds from the injection to each phase's centre, by the first clock that tells the phases apart."""
    stacks = [stack for one in series for stack in one.stacks]
    for clock in (ACQUIRED, TRIGGERED, CONTENT):
        starts_s = [start for stack in stacks if (start := started_s(stack, clock)) is not None]
        elapsed = elapsed_s([(start - starts_s[0]) % DAY_S for start in starts_s])
        if len(starts_s) == len(stacks) and elapsed and not (clock == CONTENT and _are_writing_times(stacks, elapsed)):
            injection_s = _injection_s(series)
            since_start_s = None if injection_s is None else (injection_s - starts_s[0]) % DAY_S
            lead_in_s = None if clock == CONTENT else _lead_in_s(series[0], *starts_s[:2])
            return centred_times(elapsed, since_start_s, _phase_length_s(series[-1]), lead_in_s)
    return None


def _lead_in_s(found: FoundSeries, pre_s: float, post_s: float) -> float | None:
    """Find how long after the pre-contrast phase an ultrafast run began, if one precedes the next phase."""
    between_s = [start - pre_s for start in found.quick_starts_s if pre_s < start < post_s]
    return min(between_s) if len(between_s) >= FEWEST_QUICK_FRAMES else None


def _are_writing_times(stacks: Sequence[Frame], elapsed: Sequence[float]) -> bool:
    """Tell whether content times say when the files were written: quickly, one after another, or much later."""
    interval_s = min(late - early for early, late in pairwise(elapsed))
    spread_s = max(np.ptp([plane.clocks_s[CONTENT] or 0 for plane in stack]) for stack in stacks)
    acquired_s, content_s = started_s(stacks[0], ACQUIRED), started_s(stacks[0], CONTENT)
    lag_s = (content_s - acquired_s) % DAY_S if acquired_s and content_s else 0
    is_late = min(lag_s, DAY_S - lag_s) > LATEST_CONTENT_S
    return bool(interval_s < SHORTEST_CONTENT_INTERVAL_S or spread_s > 0.75 * interval_s or is_late)


def _injection_s(series: Sequence[FoundSeries]) -> float | None:
    """Find the injection's time of day, in a classic file's attribute or an enhanced file's profile."""
    for one in reversed(series):
        agents = one.tags.get("ContrastBolusAgentSequence", default=())
        profiles = [item for agent in agents for item in agent.get("ContrastAdministrationProfileSequence") or ()]
        for tags in (one.tags, *map(Tags, profiles)):
            if (time_s := time_of_day_s(str(tags.get("ContrastBolusStartTime")))) is not None:
                return time_s
    return None


def _phase_length_s(found: FoundSeries) -> float | None:
    """Read how long one phase takes. Philips states the length of the whole series."""
    tags = found.tags
    if tags.get("MRAcquisitionType") != "2D" and (frame_ms := tags.number("FrameAcquisitionDuration")):
        return frame_ms / 1000
    if length_s := tags.number("AcquisitionDuration"):
        return length_s / found.frames if tags.made_by("PHILIPS") else length_s
    if tags.made_by("GE") and (length_us := tags.private_number(GE_SCAN_DURATION_US)):
        return length_us / 1e6
    stated = re.search(r"TA (?:(\d+):)?(\d+(?:\.\d+)?)(?![\d.]*\*)", str(tags.get(SIEMENS_SCAN_DURATION)))
    return 60 * int(stated[1] or 0) + float(stated[2]) if stated and tags.made_by("SIEMENS") else None


def _frame_order(plane: Plane) -> tuple[float, ...]:
    acquired, triggered, content = (reading or 0 for reading in plane.clocks_s)
    temporal_position, later_counters = plane.order[:2], plane.order[2:]
    return plane.b_value or 0, *temporal_position, acquired, triggered, content, *later_counters


def _thickness_mm(tags: Tags) -> float:
    return abs(tags.number("SpacingBetweenSlices") or tags.number("SliceThickness") or 1.0)
