"""Which series of a study are its T2WI, DCE, DWI and ADC."""

from collections.abc import Mapping, Sequence

import numpy as np

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.reading import names as naming
from RadReceptorLogic.imaging.reading.dicom.found import FoundSeries, started_s
from RadReceptorLogic.imaging.sequences import SEQUENCES, SequenceName

Choice = dict[SequenceName, list[FoundSeries]]

NOT_MEASURED = frozenset(
    ["EADC", "FA", "PHASE", "P", "REAL", "R", "IMAGINARY", "I", "FAT", "F", "OPP_PHASE", "OP", "SUB"]
)
DERIVED_TYPES = frozenset(
    ["SUBTRACTION", "SER", "PE", "MIP", "PROJECTION", "LOCALIZER", "REFORMATTED", "MPR", "CALC_BVALUE"]
)
LONGEST_DCE_REPETITION_MS = 30
SHORTEST_T2_REPETITION_MS, SHORTEST_T2_ECHO_MS = 1500, 50


def guess_series(found: Sequence[FoundSeries]) -> Choice:
    """Take the dynamic run with the most phases. Of other series, prefer the fat-suppressed, parallel and latest."""
    candidates = {sequence: [one for one in found if _looks_like(one) == sequence] for sequence in SEQUENCES}
    dce = _dynamic_run(candidates["DCE"])

    def preference(one: FoundSeries) -> tuple[int, ...]:
        parallel = bool(dce) and one.plane_name == dce[0].plane_name
        return not one.problem, one.frames, _fat_suppressed(one), parallel, one.number

    choice = {sequence: [max(alike, key=preference)] for sequence, alike in candidates.items() if alike}
    return choice | {"DCE": dce}


def choose_series(
    found: Sequence[FoundSeries], corrections: Mapping[SequenceName, Sequence[int]] | None = None
) -> Choice:
    """Correct the guess with the user's series numbers for each sequence. No numbers leave a sequence out."""
    corrections, by_number = corrections or {}, {one.number: one for one in found}
    taken = [number for numbers in corrections.values() for number in numbers]
    if len(set(taken)) < len(taken) or not by_number.keys() >= set(taken):
        raise InputError(f"The study's series are numbered 1 to {len(found)}. Use each number once at most.")
    choice = {
        sequence: [by_number[number] for number in corrections[sequence]]
        if sequence in corrections
        else [one for one in found if one.guess == sequence and one.number not in taken]
        for sequence in SEQUENCES
    }
    return {sequence: series for sequence, series in choice.items() if series}


def acquisition_order(one: FoundSeries) -> tuple[float, ...]:
    return started_s(one.stacks[0], 0) or 0, int(one.tags.get("SeriesNumber", default=0))


def _looks_like(one: FoundSeries) -> SequenceName | None:
    types = one.tags.words("ImageType")
    if NOT_MEASURED & set(one.component) or DERIVED_TYPES & types or naming.is_derived(one.description):
        return None
    named = naming.guess_sequence(one.description)
    if "ADC" in one.component or named == "ADC":
        return "ADC" if one.frames == 1 else None
    if one.b_values or named == "DWI":
        return "DWI"
    repetition_ms = float(one.tags.get("RepetitionTime", default=np.nan))
    echo_ms = float(one.tags.get("EchoTime", "EffectiveEchoTime", default=np.nan))
    if named == "T2WI" or (repetition_ms >= SHORTEST_T2_REPETITION_MS and echo_ms >= SHORTEST_T2_ECHO_MS):
        return "T2WI" if one.frames == 1 and "EP" not in one.tags.words("ScanningSequence") else None
    if repetition_ms > LONGEST_DCE_REPETITION_MS:
        return None
    return "DCE" if named or repetition_ms > 0 or one.frames > 1 else None


def _dynamic_run(candidates: Sequence[FoundSeries]) -> list[FoundSeries]:
    """Find the series, acquired alike, that together hold the most phases and begin before the contrast."""
    runs: dict[tuple[object, ...], list[FoundSeries]] = {}
    for one in candidates:
        spacing = tuple(np.round(one.layout.pixel_spacing_mm, 2))
        alike = (one.size[:2], one.plane_name, spacing, one.component, one.tags.get("FlipAngle"), _saturates_fat(one))
        runs.setdefault(alike, []).append(one)
    usable = [_from_last_pre_contrast(run) for run in runs.values()]
    usable = [run for run in usable if not naming.is_post_contrast(run[0].description)]
    usable = [run for run in usable if _phases(run) > 1 or naming.guess_sequence(run[0].description)]
    return max(usable, key=lambda run: (_phases(run), _fat_suppressed(run[0])), default=[])


def _from_last_pre_contrast(run: list[FoundSeries]) -> list[FoundSeries]:
    """A run has one pre-contrast phase. Earlier scans with the same settings, as to check fat suppression, go."""
    named_pre = [index for index, one in enumerate(run) if naming.is_pre_contrast(one.description)]
    whole = [index for index, one in enumerate(run) if one.frames > 2 and not naming.is_post_contrast(one.description)]
    return run[max(named_pre or whole[:1], default=0) :]


def _phases(run: Sequence[FoundSeries]) -> int:
    return sum(one.frames for one in run)


def _saturates_fat(one: FoundSeries) -> bool:
    return bool(one.tags.words("ScanOptions") & {"FS", "SFS", "WE"})


def _fat_suppressed(one: FoundSeries) -> bool:
    return _saturates_fat(one) or bool({"W", "WATER"} & set(one.component)) or naming.is_fat_suppressed(one.description)
