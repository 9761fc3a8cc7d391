"""Which series of a study are its T2WI, DCE, DWI and ADC, and what is left to the user."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.reading import names as naming
from RadReceptorLogic.imaging.reading.dicom import kinds
from RadReceptorLogic.imaging.reading.dicom.dynamic import SAME_PLACE_MM, Run, dynamic_runs
from RadReceptorLogic.imaging.reading.dicom.found import FoundSeries, in_time_order
from RadReceptorLogic.imaging.reading.dicom.kinds import Side
from RadReceptorLogic.imaging.reading.dicom.planes import quietly
from RadReceptorLogic.imaging.reading.survey import Doubt
from RadReceptorLogic.imaging.sequences import SEQUENCES, SequenceName, by_rank


@dataclass
class Choice:
    """The series of each sequence that is certain."""

    series: dict[SequenceName, list[FoundSeries]] = field(default_factory=dict)
    doubts: list[Doubt] = field(default_factory=list)
    needs_side: bool = False
    """Each breast has its own series, so the lesion's side would settle a doubt."""


@quietly()
def choose_series(
    found: Sequence[FoundSeries],
    corrections: Mapping[SequenceName, Sequence[int]] | None = None,
    side: Side | None = None,
) -> Choice:
    """Choose each sequence's series, unless the user gave their numbers. No numbers leave a sequence out."""
    corrections, by_number = corrections or {}, {one.number: one for one in found}
    taken = [number for numbers in corrections.values() for number in numbers]
    if len(set(taken)) < len(taken) or not by_number.keys() >= set(taken):
        raise InputError(f"The study's series are numbered 1 to {len(found)}. Use each number once at most.")
    free = {one: kinds.looks_like(one) for one in found if one.number not in taken}
    chooser = _Chooser(side)
    for sequence in by_rank():
        if sequence in corrections:
            series = [by_number[number] for number in corrections[sequence]]
        else:
            series = chooser.guess(sequence, [one for one, kind in free.items() if kind == sequence])
        chooser.take(sequence, series)
    choice = chooser.choice
    choice.series = {sequence: choice.series[sequence] for sequence in SEQUENCES if sequence in choice.series}
    return choice


@dataclass
class _Chooser:
    """The choice so far. The leading sequence comes first, and the others follow its breast."""

    side: Side | None
    choice: Choice = field(default_factory=Choice)

    def take(self, sequence: SequenceName, series: list[FoundSeries]) -> None:
        if series:
            self.choice.series[sequence] = in_time_order(series) if sequence == "DCE" else series
        if bad := next((one for one in series if one.problem), None):
            question = f"DICOM series {bad.number} cannot be used as {sequence}. {bad.problem}"
            option = f"Or choose another with --series {sequence}=N, or none with --series {sequence}=."
            self.choice.doubts.append(Doubt(question, option))

    def guess(self, sequence: SequenceName, candidates: list[FoundSeries]) -> list[FoundSeries]:
        if sequence == "DCE":
            return self._dce(dynamic_runs(candidates))
        preference = {"T2WI": self._t2_preference, "DWI": _dwi_preference, "ADC": self._adc_preference}[sequence]
        candidates = self._of_one_breast(sequence, sorted(candidates, key=preference, reverse=True))
        return _with_other_b_values(candidates) if sequence == "DWI" else candidates[:1]

    def _dce(self, runs: list[Run]) -> list[FoundSeries]:
        by_first = {run.series[0]: run for run in runs if run.rank[:2] == runs[0].rank[:2]}
        runs = [
            by_first[first] for first in self._of_one_breast("DCE", list(by_first), lambda one: by_first[one].series)
        ]
        if not runs:
            return []
        best, *others = runs
        if best.flaw:
            option = f"Name the phases, as with --series DCE={_numbers(best.series)}, or none with --series DCE=."
            self.choice.doubts.append(Doubt(best.flaw, option))
        elif others and others[0].rank == best.rank and best.phases > 1:
            self._ask("DCE", "The study has two dynamic runs that serve equally well", best.series, others[0].series)
        else:
            return best.series
        return []

    def _of_one_breast(
        self,
        sequence: SequenceName,
        candidates: list[FoundSeries],
        whole: Callable[[FoundSeries], list[FoundSeries]] = lambda one: [one],
    ) -> list[FoundSeries]:
        """Keep the candidates of the breast in question, in their order. If that is not known, keep none and ask."""
        rival = next((one for one in candidates if kinds.side_of(one, candidates[0])), None)
        if rival is None:
            return candidates
        best = candidates[0]
        leading = [series[0] for series in self.choice.series.values()]
        fitting = [one for one in (best, rival) if not any(kinds.side_of(one, lead) for lead in leading)]
        if len(fitting) != 1:
            fitting = [best if kinds.side_of(best, rival) == self.side else rival] if self.side else []
        if fitting:
            return [one for one in candidates if not kinds.side_of(one, fitting[0])]
        self.choice.needs_side = True
        self._ask(sequence, f"Each breast has its own {sequence} series", whole(best), whole(rival))
        return []

    def _ask(self, sequence: SequenceName, fact: str, one: list[FoundSeries], other: list[FoundSeries]) -> None:
        sides = kinds.side_of(one[0], other[0]), kinds.side_of(other[0], one[0])
        first, second = (
            _numbers(series) + (f" ({side})" if side else "") for series, side in zip((one, other), sides, strict=True)
        )
        by_mask = "Give the lesion with --mask, or choose" if sides[0] else "Choose"
        option = f"{by_mask} with --series {sequence}={_numbers(one)} or --series {sequence}={_numbers(other)}."
        self.choice.doubts.append(Doubt(f"{fact}: {first} and {second}. Which should be used?", option))

    def _t2_preference(self, one: FoundSeries) -> tuple[int, ...]:
        is_parallel = any(one.plane_name == dce.plane_name for dce in self.choice.series.get("DCE", ()))
        is_before_contrast = not naming.is_post_contrast(one.description)
        original = not (kinds.is_copy(one) or naming.is_aside(one.description))
        is_there = all(_overlap(one, dce) for dce in self.choice.series.get("DCE", ()))
        is_suppressed = kinds.is_fat_suppressed(one)
        return not one.problem, is_there, original, is_suppressed, is_parallel, is_before_contrast, one.number

    def _adc_preference(self, one: FoundSeries) -> tuple[int, ...]:
        is_of_dwi = any(_same_slices(one, dwi) for dwi in self.choice.series.get("DWI", ()))
        return not one.problem, is_of_dwi, not naming.is_copy(one.description), one.number


def _dwi_preference(one: FoundSeries) -> tuple[int, ...]:
    levels, original = _b_levels(one), not (kinds.is_copy(one) or naming.is_aside(one.description))
    return not one.problem, bool(one.b_values), len(levels) > 1, original, len(levels), one.number


def _with_other_b_values(candidates: list[FoundSeries]) -> list[FoundSeries]:
    """Join to the best series those that were acquired alike at further b-values."""
    chosen = candidates[:1]
    for one in candidates[1:]:
        echoes_ms = [found.tags.number("EchoTime", "EffectiveEchoTime") or 0 for found in (one, chosen[0])]
        is_alike = _same_slices(one, chosen[0]) and kinds.is_copy(one) == kinds.is_copy(chosen[0])
        is_new = _b_levels(one) - set().union(*map(_b_levels, chosen))
        # A longer echo lowers the signal as diffusion does. So the echo times must agree.
        if is_new and is_alike and not one.problem and math.isclose(*echoes_ms, rel_tol=0.02):
            chosen.append(one)
    return sorted(chosen, key=lambda one: one.number)


def _b_levels(one: FoundSeries) -> set[float]:
    is_unweighted = one.stacks[0][0].b_value == 0 or naming.named_b_value(one.description) == 0
    return set(one.b_values or ([0.0] if is_unweighted else []))


def _overlap(one: FoundSeries, other: FoundSeries) -> bool:
    """Tell whether two series show the same level of the body, and not the breast and the liver."""
    (low, high), (other_low, other_high) = one.extent_mm[:, 2], other.extent_mm[:, 2]
    return bool(min(high, other_high) - max(low, other_low) > -SAME_PLACE_MM)


def _same_slices(one: FoundSeries, other: FoundSeries) -> bool:
    return one.size == other.size and np.allclose(one.extent_mm, other.extent_mm, atol=1)


def _numbers(series: Sequence[FoundSeries]) -> str:
    return ",".join(str(one.number) for one in series)
