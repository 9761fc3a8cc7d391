"""What one DICOM series is, by its headers and with its name as a hint."""

from typing import Literal

from RadReceptorLogic.imaging.reading import names as naming
from RadReceptorLogic.imaging.reading.dicom.found import FoundSeries
from RadReceptorLogic.imaging.sequences import SequenceName

Side = Literal["left", "right"]

NOT_MEASURED = frozenset((
    "EADC", "FA", "PHASE", "P", "REAL", "R", "IMAGINARY", "I", "FAT", "F", "OPP_PHASE", "OUT_PHASE", "OP", "SUB",
    "FIELD_MAP",
))  # fmt: skip
DERIVED_TYPES = frozenset((
    "SUBTRACTION", "SUBTRACTED", "SER", "PE", "MIP", "PROJECTION", "LOCALIZER", "REFORMATTED", "MPR", "CALC_BVALUE",
    "EXP", "POSDISP", "SCREEN",
))  # fmt: skip
LONGEST_DCE_REPETITION_MS = 50
SHORTEST_T2_REPETITION_MS, SHORTEST_T2_ECHO_MS = 1000, 45


def looks_like(one: FoundSeries) -> SequenceName | None:
    """Say which sequence a series could be, or be a part of."""
    tags, name = one.tags, one.description
    if NOT_MEASURED & set(one.component) or DERIVED_TYPES & tags.words("ImageType"):
        return None
    if tags.get("Modality", default="MR") != "MR" or naming.is_derived(name) or naming.is_fat_or_opposed(name):
        return None
    named = naming.guess_sequence(name)
    is_echo_planar = "EP" in tags.words("ScanningSequence") or tags.get("EchoPlanarPulseSequence") == "YES"
    if "ADC" in one.component or (named == "ADC" and (one.frames == 1 or not one.b_values)):
        return "ADC" if one.frames == 1 else None
    repetition_ms, echo_ms = tags.number("RepetitionTime"), tags.number("EchoTime", "EffectiveEchoTime")
    is_quick = repetition_ms is not None and 0 < repetition_ms < SHORTEST_T2_REPETITION_MS
    if one.b_values or (named == "DWI" and not is_quick) or (is_echo_planar and one.stacks[0][0].b_value == 0):
        return None if naming.is_computed(name) else "DWI"
    if not is_quick and (named == "T2WI" or (repetition_ms and (echo_ms or 0) >= SHORTEST_T2_ECHO_MS)):
        return "T2WI" if one.frames == 1 and not is_echo_planar else None
    if naming.is_aside(name):
        return None
    if repetition_ms:
        is_slow_run = is_quick and named == "DCE" and one.frames > 2 and not is_echo_planar
        return "DCE" if (repetition_ms <= LONGEST_DCE_REPETITION_MS and named != "T2WI") or is_slow_run else None
    return "DCE" if named or one.frames > 1 else None


def is_copy(one: FoundSeries) -> bool:
    """Tell a series that was computed from another one. Dixon's water images count as originals."""
    types = one.tags.words("ImageType")
    is_secondary = {"DERIVED", "SECONDARY"} <= types and not is_water(one)
    return is_secondary or "MOCO" in types or naming.is_copy(one.description)


def is_water(one: FoundSeries) -> bool:
    return bool({"W", "WATER"} & set(one.component)) or naming.is_water(one.description)


def is_fat_suppressed(one: FoundSeries) -> bool:
    if naming.keeps_fat(one.description):
        return False
    is_inverted = 100 <= (one.tags.number("InversionTime") or 0) <= 300
    return saturates_fat(one) or is_water(one) or is_inverted or naming.is_fat_suppressed(one.description)


def saturates_fat(one: FoundSeries) -> bool:
    return bool(one.tags.words("ScanOptions") & {"FS", "SFS", "WE"}) and not naming.keeps_fat(one.description)


def side_of(one: FoundSeries, other: FoundSeries) -> Side | None:
    """Say which breast a series shows, if the other series shows the other breast."""
    (low, high), (other_low, other_high) = one.extent_mm[:, 0], other.extent_mm[:, 0]
    if min(high, other_high) - max(low, other_low) < min(high - low, other_high - other_low) / 2:
        return "left" if low + high > other_low + other_high else "right"
    named, other_named = naming.named_side(one.description), naming.named_side(other.description)
    return named if named and other_named and named != other_named else None
