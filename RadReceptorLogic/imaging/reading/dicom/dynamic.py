"""Finding a study's dynamic runs: original images of one place and contrast, at successive times."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.dynamics.phase_check import last_unenhanced
from RadReceptorLogic.imaging.reading import names as naming
from RadReceptorLogic.imaging.reading.dicom import kinds
from RadReceptorLogic.imaging.reading.dicom.found import ACQUIRED, TRIGGERED, FoundSeries, Frame, started_s
from RadReceptorLogic.imaging.reading.dicom.loading import load_frame
from RadReceptorLogic.imaging.reading.dicom.planes import PHASE_COUNTERS, parsing
from RadReceptorLogic.imaging.reading.volumes.volume_file import MAX_FRAME_VOXELS, itk_silenced

SAME_PLACE_MM = 25
TIMING_TOLERANCE = 0.3
"""The repetition and echo times of one run's series may differ by this share."""
SLICES_LOOKED_AT = 10
MOST_STARTS_LOOKED_AT = 6
SHORTEST_FULL_RUN_S = 150
"""A shorter run of many phases is an ultrafast one, which shows no washout."""
LONGEST_QUICK_FRAME_S = 20


@dataclass(frozen=True, eq=False)
class Run:
    """The series of one dynamic run, in order."""

    series: list[FoundSeries]
    flaw: str = ""
    """This says why the run cannot be used without asking."""

    @property
    def phases(self) -> int:
        return _phases(self.series)

    @property
    def rank(self) -> tuple[int, ...]:
        """Return how well the run serves, for comparing it with others."""
        first = self.series[0]
        starts_s = [started_s(stack, TRIGGERED) or 0 for one in self.series for stack in one.stacks]
        is_ultrafast = self.phases > 5 and 0 < max(starts_s[1:]) - min(starts_s[1:]) < SHORTEST_FULL_RUN_S
        return (
            self.phases > 1,
            not kinds.is_copy(first),
            self.phases > 2,
            0 < (first.tags.number("RepetitionTime") or 0) <= kinds.LONGEST_DCE_REPETITION_MS,
            not is_ultrafast,
            self.phases,
            not self.flaw,
            kinds.is_fat_suppressed(first),
            kinds.is_water(first),
        )


def dynamic_runs(candidates: Sequence[FoundSeries]) -> list[Run]:
    """Sort series, in the order of their acquisition, into runs. The best run comes first."""
    groups: list[list[FoundSeries]] = []
    for one in candidates:
        group = next((group for group in groups if _are_alike(one, group[-1])), None)
        if group is None:
            groups.append([one])
        else:
            group.append(one)
    parts = [_without_strangers(part) for group in groups for part in _injections(_without_twins(group))]
    copied_phases = {one.frames for one in candidates if one.frames > 2 and kinds.is_copy(one)}
    runs = [_run(part, copied_phases) for part in parts]
    runs = [run for run in runs if run.phases > 1 or _is_lone_phase(run)]
    runs.sort(key=lambda run: run.rank, reverse=True)
    return [Run(run.series, run.flaw or _gap(run.series) or _interloper(run.series, candidates)) for run in runs]


def quick_starts_s(study: Sequence[FoundSeries]) -> tuple[float, ...]:
    """List the starts of the frames of ultrafast runs, whether those are filed as one series or as one a frame."""
    by_size: dict[object, set[float]] = {}
    for one in study:
        if kinds.looks_like(one) == "DCE" and not kinds.is_copy(one):
            starts_s = (started_s(stack, ACQUIRED) for stack in one.stacks)
            by_size.setdefault(one.size, set()).update(filter(None, starts_s))
    steps = (step for starts_s in by_size.values() for step in pairwise(sorted(starts_s)))
    return tuple(early for early, late in steps if 1 < late - early <= LONGEST_QUICK_FRAME_S)


def _gap(run: list[FoundSeries]) -> str:
    """Find a missing phase by the scanner's counters, where they count the run's phases from its start."""
    stacks = [stack for one in run for stack in one.stacks]
    for counter in range(PHASE_COUNTERS):
        counts = [{plane.order[counter] for plane in stack} for stack in stacks]
        numbers = [min(own) for own in counts]
        steps = np.diff(numbers)
        is_count = len(stacks) > 2 and all(len(own) == 1 for own in counts) and numbers[0] == 1 and steps.min() == 1
        if is_count and steps.max() > 1:
            return (
                f"The dynamic run that begins with DICOM series {run[0].number} lacks a phase: the scanner's count of "
                f"its phases skips {numbers[int((steps > 1).argmax())] + 1:g}."
            )
    return ""


def _interloper(run: list[FoundSeries], candidates: Sequence[FoundSeries]) -> str:
    """Find a scan of the same slices that lies between the first two phases and shows contrast. It may be a phase."""
    if len(run) < 2 or run[0].frames > 1:
        return ""
    pre_s, post_s = (started_s(one.stacks[0], ACQUIRED) for one in run[:2])
    for one in candidates:
        start_s = started_s(one.stacks[0], ACQUIRED)
        is_between = (
            pre_s and post_s and start_s and pre_s + LONGEST_QUICK_FRAME_S < start_s < post_s - LONGEST_QUICK_FRAME_S
        )
        is_like = one.size == run[0].size and one.frames == 1 and not (kinds.is_copy(one) or kinds.side_of(one, run[0]))
        if is_between and is_like and _start_by_voxels([run[0], one, run[-1]], 1) == 0:
            return (
                f"DICOM series {one.number} shows contrast before the run's first post-contrast series, "
                f"{run[1].number}, but has another name or other settings. It may be a phase of the run."
            )
    return ""


def _are_alike(one: FoundSeries, other: FoundSeries) -> bool:
    """Tell whether two series show one place with one contrast."""

    def settings(found: FoundSeries) -> tuple[object, ...]:
        making = kinds.is_copy(found), kinds.is_water(found), kinds.saturates_fat(found), found.component
        return found.size[:2], found.plane_name, *making

    def agree(keyword: str, tolerance: float) -> bool:
        ours, theirs = one.tags.number(keyword), other.tags.number(keyword)
        return ours == theirs if ours is None or theirs is None else math.isclose(ours, theirs, rel_tol=tolerance)

    return (
        settings(one) == settings(other)
        and math.isclose(one.size[2], other.size[2], rel_tol=0.25)
        and np.allclose(one.layout.pixel_spacing_mm, other.layout.pixel_spacing_mm, rtol=0.02)
        and np.abs(one.extent_mm - other.extent_mm).max() <= SAME_PLACE_MM
        and not kinds.side_of(one, other)
        and agree("FlipAngle", 0.02)
        and agree("RepetitionTime", TIMING_TOLERANCE)
        and agree("EchoTime", TIMING_TOLERANCE)
    )


def _without_twins(group: list[FoundSeries]) -> list[FoundSeries]:
    """Drop second reconstructions, which were acquired at the same moment as an earlier series.

    Some scanners give all phases the time of the first, so a twin's name must not tell another phase. Equal names
    make twins only if the first series has one too.
    """
    starts_s = [started_s(one.stacks[0], TRIGGERED) for one in group]
    if None in starts_s or (len(set(starts_s)) == 1 and group[0].frames == 1):
        return group
    kept: dict[tuple[object, ...], FoundSeries] = {}
    for index, (one, start_s) in enumerate(zip(group, starts_s, strict=True)):
        key = start_s, one.frames, naming.phase_number(one.description), naming.is_post_contrast(one.description)
        is_namesake = key in kept and kept[key].description == one.description
        if is_namesake and starts_s[0] != starts_s[1]:
            kept[*key, index] = one
        else:
            kept.setdefault(key, one)
    return list(kept.values())


def _injections(group: list[FoundSeries]) -> list[list[FoundSeries]]:
    """Split series where a run begins anew: at a pre-contrast name after contrast, or at a second whole run."""
    parts = [[group[0]]]
    for one in group[1:]:
        has_contrast = any(_is_named_post(other) for other in parts[-1])
        repeats = one.frames > 2 and not _is_named_post(one) and any(other.frames == one.frames for other in parts[-1])
        if repeats or (has_contrast and naming.is_pre_contrast(one.description)):
            parts.append([])
        parts[-1].append(one)
    return parts


def _without_strangers(group: list[FoundSeries]) -> list[FoundSeries]:
    """Drop scans of another protocol during and after the one with the most phases. One before may be pre-contrast."""

    def family(one: FoundSeries) -> list[FoundSeries]:
        return [other for other in group if naming.are_of_one_protocol(one.description, other.description)]

    core = max(map(family, reversed(group)), key=_phases)
    if _phases(core) < 3:
        return group
    return group[: group.index(core[0])] + core


def _run(group: list[FoundSeries], copied_phases: set[int]) -> Run:
    """Begin at the last series before contrast. Earlier ones checked the position or the fat suppression.

    The voxels tell best. Failing them, a processed copy in the study shows the number of phases. Names come last.
    """
    longest = max(range(len(group)), key=lambda index: group[index].frames)
    first_post = next((index for index, one in enumerate(group) if _is_named_post(one)), len(group))
    last_start = max(longest if group[longest].frames > 2 else min(first_post, len(group) - 2), 0)
    is_plain = first_post == 1 < len(group) and group[1].frames == 1
    if not is_plain and (last_start > 0 or first_post == 0) and _phases(group) > 1:
        if (seen := _start_by_voxels(group, last_start)) is not None:
            return Run(group[seen:], _flaw(group[seen:], begins_unenhanced=True))
        counted = [start for start in range(last_start + 1) if _phases(group[start:]) in copied_phases]
        if len(counted) == 1:
            return Run(group[counted[0] :], _flaw(group[counted[0] :], begins_unenhanced=False))
    start = _start_by_names(group, longest, first_post)
    if start is None:
        question = f"It is unclear whether DICOM series {group[longest - 1].number} is the pre-contrast phase"
        return Run(group[longest - 1 :], f"{question} of series {group[longest].number}, or a test before it.")
    return Run(group[start:], _flaw(group[start:], begins_unenhanced=False))


def _start_by_names(group: list[FoundSeries], longest: int, first_post: int) -> int | None:
    """Find the pre-contrast series by the names, or return None if they leave it open."""
    is_in_one_series = group[longest].frames > 2
    if first_post < len(group) and (first_post <= longest or not is_in_one_series):
        return max(first_post - (naming.phase_number(group[first_post].description) or 1), 0)
    if is_in_one_series:
        if longest == 0 or group[longest - 1].frames > 1 or naming.mentions_pre_contrast(group[longest].description):
            return longest
        return longest - 1 if naming.is_pre_contrast(group[longest - 1].description) else None
    named_pre = [index for index, one in enumerate(group[:-1]) if naming.is_pre_contrast(one.description)]
    alike = [one for one in group if naming.are_of_one_protocol(one.description, group[-1].description)]
    return max(named_pre, default=group.index(alike[0]) if len(alike) > 2 else 0)


def _start_by_voxels(group: list[FoundSeries], last_start: int) -> int | None:
    """Look at a few slices of each series that might be the start, and of the last phase."""
    starts = group[: min(last_start + 1, MOST_STARTS_LOOKED_AT)]
    if any(one.problem or math.prod(one.size) > MAX_FRAME_VOXELS for one in (*starts, group[-1])):
        return None
    gain = group[0].stacks[0][0].gain
    try:
        with parsing("DCE"), itk_silenced():
            frames = [_some_slices(one, one.stacks[0], gain) for one in starts]
            last = _some_slices(group[-1], group[-1].stacks[-1], gain)
    except InputError:  # Loading will say so, if the series is used.
        return None
    return last_unenhanced(frames, last)


def _some_slices(found: FoundSeries, stack: Frame, gain: float | None) -> sitk.Image:
    step = max(1, len(stack) // SLICES_LOOKED_AT)
    image = load_frame(stack[step // 2 :: step], found, gain)
    image.SetSpacing([*image.GetSpacing()[:2], step * found.slice_spacing_mm])
    return image


def _flaw(run: list[FoundSeries], begins_unenhanced: bool) -> str:
    first = run[0]
    numbers = [naming.phase_number(one.description) if one.frames == 1 else None for one in run]
    is_named_whole = first.frames > 2 and naming.is_dynamic(first.description)
    precedes_phase_1 = numbers[:2] == [None, 1]
    if _is_named_post(first) and not (begins_unenhanced or is_named_whole or precedes_phase_1):
        return f"The dynamic run that begins with DICOM series {first.number} has no pre-contrast phase."
    for index, (early, late) in enumerate(pairwise(numbers), 1):
        if late is not None and late > max(index, (early or 0) + 1):
            return f"The dynamic run lacks a phase before DICOM series {run[index].number}, going by the series' names."
    if kinds.is_copy(first):
        return f"The only dynamic run, from DICOM series {first.number}, is a processed copy and not the original."
    return ""


def _phases(series: Sequence[FoundSeries]) -> int:
    return sum(one.frames for one in series)


def _is_named_post(one: FoundSeries) -> bool:
    is_numbered = one.frames == 1 and bool(naming.phase_number(one.description))
    return naming.is_post_contrast(one.description) or (is_numbered and not naming.is_pre_contrast(one.description))


def _is_lone_phase(run: Run) -> bool:
    return not run.flaw and naming.guess_sequence(run.series[0].description) == "DCE"
