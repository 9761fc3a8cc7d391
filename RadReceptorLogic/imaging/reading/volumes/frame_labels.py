"""The times and b-values that files and Slicer's nodes state for their frames, and how times are counted."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.reading.names import named_b_value
from RadReceptorLogic.imaging.reading.volumes.volume_file import B_VALUE_KEY, TIME_KEY, VolumeFile, volume_stem
from RadReceptorLogic.imaging.sequences import SequenceName
from RadReceptorLogic.imaging.series import MAX_TIME_S, SHORTEST_RUN_S

SECONDS_IN = {"ms": 1e-3, "s": 1.0, "sec": 1.0, "min": 60.0}
LABEL_NAME, LABEL_UNIT = "MultiVolume.FrameIdentifyingDICOMTagName", "MultiVolume.FrameIdentifyingDICOMTagUnits"
SCANNER_CLOCKS = re.compile(r"(?:acquisition|trigger|content|series) ?(?:date)?time", re.IGNORECASE)
"""Labels with these names say when each phase started, and know nothing of the injection."""
NO_INJECTION_NOTE = (
    "The injection's time is not recorded, so times count from the start of the first post-contrast phase."
)
ODD_INJECTION_NOTE = (
    "The recorded injection does not lie between the first two phases, so times count from the start of the first "
    "post-contrast phase."
)
LEAD_IN_NOTE = (
    "The injection's time is not recorded, so times count from the start of the ultrafast run that precedes the first "
    "post-contrast phase."
)
LONGEST_PHASE_S = 480
"""A longer interval holds a pause, and tells nothing about a phase's length."""
NO_LENGTH_NOTE = "Each time is a phase's centre, with the shortest interval between phases taken as their length."


@dataclass(frozen=True)
class PhaseTimes:
    """Each DCE phase's seconds after the injection, with 0 for the pre-contrast phase."""

    times_s: tuple[float, ...]
    note: str = ""
    """This says what had to be assumed."""
    is_injection_recorded: bool = False


def centred_times(
    starts_s: Sequence[float],
    injection_s: float | None = None,
    length_s: float | None = None,
    lead_in_s: float | None = None,
) -> PhaseTimes | None:
    """Count from the injection to each phase's centre, given the phases' starts on one clock.

    A phase cannot be longer than the interval to the next. Times that end before contrast could arrive are none.
    `lead_in_s` is the start of an ultrafast run between the first two phases, during which the contrast was injected.
    """
    notes = []
    interval_s = min(late - early for early, late in pairwise(starts_s))
    is_length_known = length_s is not None and 1 <= length_s <= 1.1 * interval_s
    half_s = (min(length_s, interval_s) if length_s and is_length_known else interval_s) / 2
    if not is_length_known and interval_s > LONGEST_PHASE_S:
        return None
    if injection_s is not None and starts_s[0] < injection_s < starts_s[1] + half_s:
        zero_s = injection_s
    elif lead_in_s is not None:
        notes.append(LEAD_IN_NOTE)
        zero_s = lead_in_s
    else:
        notes.append(NO_INJECTION_NOTE if injection_s is None else ODD_INJECTION_NOTE)
        zero_s = starts_s[1]
    if not is_length_known:
        notes.append(NO_LENGTH_NOTE)
    times_s = (0.0, *(round(start + half_s - zero_s, 3) for start in starts_s[1:]))
    return (
        PhaseTimes(times_s, " ".join(notes), zero_s == injection_s)
        if SHORTEST_RUN_S < times_s[-1] <= MAX_TIME_S
        else None
    )


def parse_numbers(text: str) -> list[float]:
    """Read numbers between spaces, commas or semicolons. If there is anything else, the list is empty."""
    try:
        return [float(number) for number in re.split(r"[\s,;]+", text) if number]
    except ValueError:
        return []


def multivolume_labels(attributes: Mapping[str, str], sequence: SequenceName) -> list[float] | None:
    """Read the DCE times or DWI b-values in the attributes of a Slicer Sequence or MultiVolume node."""
    if sequence == "DWI":
        return _labelled_b_values(attributes)
    times = multivolume_times(attributes)
    return list(times.times_s) if times else None


def multivolume_times(attributes: Mapping[str, str]) -> PhaseTimes | None:
    """Read the times in the MultiVolume.* attributes of a node or file."""
    labels = parse_numbers(attributes.get("MultiVolume.FrameLabels", ""))
    return _labelled_times(attributes.get(LABEL_NAME, ""), labels, attributes.get(LABEL_UNIT, ""))


def _labelled_times(name: str, labels: Sequence[float], unit: str) -> PhaseTimes | None:
    if "time" not in name.lower() or re.search("echo|repetition|inversion", name.lower()):
        return None
    if not (elapsed := elapsed_s(labels, unit)):
        return None
    if SCANNER_CLOCKS.search(name):
        return centred_times(elapsed)
    return PhaseTimes(tuple(elapsed)) if elapsed[-1] > SHORTEST_RUN_S else None


def _labelled_b_values(attributes: Mapping[str, str]) -> list[float] | None:
    """Read the b-values in the MultiVolume.* attributes of a node or file, or in a diffusion NRRD's header."""
    if re.search("b.?value", attributes.get(LABEL_NAME, ""), re.IGNORECASE):
        return parse_numbers(attributes.get("MultiVolume.FrameLabels", "")) or None
    # A diffusion NRRD scales its one b-value by each gradient's squared length.
    gradients = [parse_numbers(attributes[key]) for key in sorted(attributes) if key.startswith("DWMRI_gradient_")]
    largest = parse_numbers(attributes.get("DWMRI_b-value", ""))
    if not (largest and gradients):
        return None
    return [round(largest[0] * sum(part**2 for part in gradient), 0) for gradient in gradients]


def elapsed_s(clock: Sequence[float], unit: str = "s") -> list[float] | None:
    """Count seconds from the first reading, if they can be DCE times. Steps of 1 are frame numbers."""
    if unit not in SECONDS_IN or len(clock) < 2:
        return None
    times_s = [round((reading - clock[0]) * SECONDS_IN[unit], 4) for reading in clock]
    return times_s if times_s[-1] <= MAX_TIME_S and all(b - a > 1 for a, b in pairwise(times_s)) else None


def stated_times(files: Sequence[VolumeFile]) -> PhaseTimes | None:
    """Read the time that the files state for each frame, in the files' order."""
    times: PhaseTimes | None
    if len(files) > 1:
        times = PhaseTimes(tuple(time for file in files for time in parse_numbers(file.header.get(TIME_KEY, ""))))
    else:
        times = multivolume_times(files[0].header) or _sequence_times(files[0].header)
    return times if times and len(times.times_s) == sum(file.frame_count for file in files) else None


def stated_b_values(files: Sequence[VolumeFile]) -> list[float] | None:
    b_values = [b for file in files for b in _b_values_of(file)]
    return b_values if len(b_values) == sum(file.frame_count for file in files) else None


def numbers_in(path: Path, role: str) -> list[float]:
    numbers = parse_numbers(path.read_text(encoding="utf-8-sig", errors="replace"))
    if not numbers:
        raise InputError(f"There is more than numbers in {role}, or nothing. Save it as plain text, such as 0 90 180.")
    return numbers


def _sequence_times(header: Mapping[str, str]) -> PhaseTimes | None:
    """Read the index values of a .seq.nrrd whose index is a time."""
    index = next((value for key, value in header.items() if re.fullmatch(r"axis \d index values", key)), "")
    unit = re.sub('[" ]', "", header.get("units", "")).replace("mm", "")
    return _labelled_times(header.get("labels", ""), parse_numbers(index), unit)


def b_values_file(volume: Path) -> Path:
    return volume.with_name(volume_stem(volume) + ".bval")


def _b_values_of(file: VolumeFile) -> list[float]:
    stem = volume_stem(file.path)
    if (sidecar := b_values_file(file.path)).is_file():
        return numbers_in(sidecar, "the .bval file")
    stated = parse_numbers(file.header.get(B_VALUE_KEY, "")) or _labelled_b_values(file.header)
    if not stated and (named := named_b_value(stem)) is not None:
        return [named]
    return stated or []
