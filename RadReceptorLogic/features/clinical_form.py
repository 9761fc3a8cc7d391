"""The clinical variables that no image gives. Slicer's process imports this file: standard library only."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from RadReceptorLogic.errors import InputError


@dataclass(frozen=True)
class FormField:
    name: str
    label: str
    choices: Mapping[str, float] = field(default_factory=dict)
    """The number that stands for each answer; empty for a field that takes a number."""
    range: tuple[float, float] = (0, 1)
    """Of a field without choices."""
    of_lesion: bool = True
    """Whether it describes the tumour rather than the patient."""

    def parse(self, answer: str | float) -> float:
        """The number for an answer, given as a choice in any letter case or as a number."""
        words = {choice.casefold(): value for choice, value in self.choices.items()}
        try:
            value = words.get(text := str(answer).strip().casefold())
            value = float(text) if value is None else value
        except ValueError:
            value = float("nan")
        if value in words.values() if words else self.range[0] <= value <= self.range[1]:
            return float(value)
        allowed = ", ".join(words) or "a number from {:g} to {:g}".format(*self.range)
        raise InputError(f"The answer for {self.name} is not valid. Give {'one of ' * bool(words)}{allowed}.")


_YES_NO = {"No": 0.0, "Yes": 1.0}
FORM = (
    FormField("age_years", "Age, years", range=(10, 120), of_lesion=False),
    FormField("lobulated_shape", "Lobulated shape", _YES_NO),
    FormField("spiculated_margin", "Spiculated margin", _YES_NO),
    FormField("invasion", "Invades skin, nipple, muscle or chest wall", _YES_NO),
    FormField("t2_signal", "T2 signal", {"Hypointense": 0.0, "Isointense": 1.0, "Hyperintense": 2.0, "Mixed": 3.0}),
)
FIELDS = {one.name: one for one in FORM}

MEASURED = {
    "diameter_mm": "Maximum diameter, mm",
    "adc_mean": "Mean ADC, 1e-6 mm2/s",
    "first_minute_enhancement_percent": "First-minute enhancement, %",
    "maximum_enhancement_percent": "Maximum enhancement, %",
    "time_to_peak_s": "Time to peak, s",
    "curve_type": "Curve type (1 persistent, 2 plateau, 3 washout)",
}
CLINICAL_VARIABLES = MEASURED | {one.name: one.label for one in FORM}
"""Every variable's label, by name."""


def parse_answers(answers: Mapping[str, str | float]) -> dict[str, float]:
    """Check a filled form, and turn it into `Case.clinical`."""
    named = {name.strip().lower(): answer for name, answer in answers.items()}
    if named.keys() - FIELDS.keys():
        raise InputError(f"The clinical form has no such field. Its fields are {', '.join(FIELDS)}.")
    return {name: FIELDS[name].parse(answer) for name, answer in named.items()}
