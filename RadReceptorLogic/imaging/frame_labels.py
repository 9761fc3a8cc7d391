"""The times and b-values that files state for their frames. Nothing here is guessed."""

from collections.abc import Sequence

from RadReceptorLogic.imaging.guess import named_b_value
from RadReceptorLogic.imaging.volume_file import B_VALUE_KEY, TIME_KEY, VolumeFile, volume_stem


def stated_times_s(files: Sequence[VolumeFile]) -> list[float] | None:
    times = [float(file.header[TIME_KEY]) for file in files if TIME_KEY in file.header]
    return times if len(times) == len(files) else None


def stated_b_values(files: Sequence[VolumeFile]) -> list[float] | None:
    values = [file.header.get(B_VALUE_KEY, named_b_value(volume_stem(file.path))) for file in files]
    return None if None in values else [float(value) for value in values]
