"""The times and b-values that files and Slicer's nodes state for their frames. Nothing here is guessed."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.reading.names import named_b_value
from RadReceptorLogic.imaging.reading.volume_file import B_VALUE_KEY, TIME_KEY, VolumeFile, volume_stem
from RadReceptorLogic.imaging.sequences import SequenceName
from RadReceptorLogic.imaging.series import MAX_TIME_S

SECONDS_IN = {"ms": 1e-3, "s": 1.0, "sec": 1.0, "min": 60.0}
LABEL_NAME, LABEL_UNIT = "MultiVolume.FrameIdentifyingDICOMTagName", "MultiVolume.FrameIdentifyingDICOMTagUnits"


def parse_numbers(text: str) -> list[float]:
    """Read numbers between spaces, commas or semicolons. If there is anything else, the list is empty."""
    try:
        return [float(number) for number in re.split(r"[\s,;]+", text) if number]
    except ValueError:
        return []


def multivolume_labels(attributes: Mapping[str, str], sequence: SequenceName) -> list[float] | None:
    """Read the DCE times or DWI b-values in the attributes of a Slicer Sequence or MultiVolume node."""
    return _labelled_b_values(attributes) if sequence == "DWI" else _labelled_times_s(attributes)


def _labelled_times_s(attributes: Mapping[str, str]) -> list[float] | None:
    """Read the times in the MultiVolume.* attributes of a node or file, counted from the first frame."""
    name = attributes.get(LABEL_NAME, "").lower()
    if "time" not in name or re.search("echo|repetition|inversion", name):
        return None
    labels = parse_numbers(attributes.get("MultiVolume.FrameLabels", ""))
    return elapsed_s(labels, attributes.get(LABEL_UNIT, ""))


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


def stated_times_s(files: Sequence[VolumeFile]) -> list[float] | None:
    if len(files) > 1:
        times_s = [time for file in files for time in parse_numbers(file.header.get(TIME_KEY, ""))]
    else:
        times_s = _labelled_times_s(files[0].header) or _sequence_times_s(files[0].header) or []
    return times_s if len(times_s) == sum(file.frame_count for file in files) else None


def stated_b_values(files: Sequence[VolumeFile]) -> list[float] | None:
    b_values = [b for file in files for b in _b_values_of(file)]
    return b_values if len(b_values) == sum(file.frame_count for file in files) else None


def numbers_in(path: Path, role: str) -> list[float]:
    numbers = parse_numbers(path.read_text(encoding="utf-8-sig", errors="replace"))
    if not numbers:
        raise InputError(f"There is more than numbers in {role}, or nothing. Save it as plain text, such as 0 90 180.")
    return numbers


def _sequence_times_s(header: Mapping[str, str]) -> list[float] | None:
    """Read the index values of a .seq.nrrd whose index is a time."""
    index = next((value for key, value in header.items() if re.fullmatch(r"axis \d index values", key)), "")
    unit = re.sub('[" ]', "", header.get("units", "")).replace("mm", "")
    return elapsed_s(parse_numbers(index), unit) if "time" in header.get("labels", "").lower() else None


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
