"""The routine clinical variables of the Ki-67 signature: measured on the images, or answered on the form."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.features.clinical_form import CLINICAL_VARIABLES, FIELDS, answer_for
from RadReceptorLogic.features.engines.diameter import longest_diameter_mm
from RadReceptorLogic.features.source import Measurement
from RadReceptorLogic.imaging.adc import adc_unit_factor, with_adc
from RadReceptorLogic.imaging.case import Case, Lesion
from RadReceptorLogic.imaging.dynamics import time_curve
from RadReceptorLogic.imaging.dynamics.lesion_phases import NO_TIMES, LesionPhases, covered_placement

FIRST_MINUTE_S = 60
OF_CURVE = {"first_minute_enhancement_percent", "maximum_enhancement_percent", "time_to_peak_s", "curve_type"}


def measure_clinical(
    case: Case,
    lesion: Lesion,
    names: Iterable[str] | None = None,
    aligned: bool = True,
    drawn: sitk.Image | None = None,
) -> Measurement:
    """Measure the named variables, or all of them. `aligned` and `drawn` are as for `LesionPhases.of`."""
    values, missing, variables = {}, {}, _Variables(case, lesion, aligned, drawn)
    for name in CLINICAL_VARIABLES if names is None else names:
        try:
            values[name] = float(variables.value(name))
        except InputError as error:
            missing[name] = str(error)
    return Measurement(values, missing, engine="clinical", notes=tuple(variables.notes))


class _Variables:
    """Each measured variable is the method of its name."""

    def __init__(self, case: Case, lesion: Lesion, aligned: bool, drawn: sitk.Image | None) -> None:
        self._case, self._lesion, self._aligned, self._drawn = case, lesion, aligned, drawn
        self.notes: list[str] = []

    def value(self, name: str) -> float:
        if name not in CLINICAL_VARIABLES:
            raise InputError(f"This is not a known clinical variable. Use one of {', '.join(CLINICAL_VARIABLES)}.")
        return answer_for(self._case, self._lesion, name) if name in FIELDS else getattr(self, name)()

    def diameter_mm(self) -> float:
        phases = LesionPhases.of(self._case, self._lesion)
        return longest_diameter_mm(phases.placed.inside, phases.spacing_mm)

    def adc_mean(self) -> float:
        case = with_adc(self._case)
        image, b_values = case.frame("ADC"), case.series["ADC"].b_values
        placed = covered_placement(self._lesion.outline_on("ADC"), image, "ADC")
        values = sitk.GetArrayViewFromImage(image)[placed.box][placed.inside].astype(float)
        factor, unit_note = adc_unit_factor(values)
        self.notes.append(
            f"ADC is computed from b = {', '.join(f'{b:g}' for b in b_values)}." if b_values else unit_note
        )
        finite = values[np.isfinite(values)]
        negative = np.count_nonzero(finite < 0)
        if negative or finite.size < values.size:
            self.notes.append(
                f"Of {values.size} ADC voxels, {values.size - finite.size} have no value and are left out; "
                f"{negative} are negative and are kept."
            )
        return factor * finite.mean()

    def first_minute_enhancement_percent(self) -> float:
        phase = time_curve.nearest_phase(self._times_s, FIRST_MINUTE_S)
        if self._times_s[phase] > time_curve.LATEST_INITIAL_PHASE_S:
            raise InputError(time_curve.NO_EARLY_PHASE)
        return self._curve["enhancement_percent"][phase]

    def maximum_enhancement_percent(self) -> float:
        return max(self._curve["enhancement_percent"][1:])

    def time_to_peak_s(self) -> float:
        return self._times_s[1 + int(np.argmax(self._curve["signal"][1:]))]

    def curve_type(self) -> float:
        if (kind := self._curve["curve_type"]) is None:
            raise InputError(self._curve["notes"][-1])
        return 1 + list(time_curve.CURVE_TYPES).index(kind)

    @cached_property
    def _curve(self) -> time_curve.TimeCurve:
        phases = LesionPhases.of(self._case, self._lesion, self._aligned, self._drawn)
        if problem := phases.motion.problem or phases.order_problem():
            raise InputError(problem)
        self.notes += [*phases.notes(), *filter(None, [phases.series.times_note])]
        return time_curve.time_curve(phases.curves.mean(axis=0), phases.series.times_s)

    @property
    def _times_s(self) -> list[float]:
        if (times_s := self._curve["times_s"]) is None:
            raise InputError(NO_TIMES)
        return times_s
