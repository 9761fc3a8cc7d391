"""The clinical form, and which of a case's answers and biopsy results hold for each of its lesions.

Slicer's process imports this file.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.case import Case, Lesion


@dataclass(frozen=True)
class FormField:
    """One question of the form."""

    name: str
    label: str
    choices: Mapping[str, float] = field(default_factory=dict)
    """A number stands for each answer. A field without choices takes any number in its `range`."""
    range: tuple[float, float] = (0, 1)
    of_lesion: bool = True
    """The answer describes the tumour, and not the patient."""

    def parse(self, answer: str | float) -> float:
        """Return the number for an answer, which is a choice in any letter case or a number."""
        words = {choice.casefold(): value for choice, value in self.choices.items()}
        text = str(answer).strip().casefold()
        try:
            value = words[text] if text in words else float(text)
        except ValueError:
            value = float("nan")
        lowest, highest = self.range
        if value in words.values() or (not words and lowest <= value <= highest):
            return value
        allowed = f"one of {', '.join(words)}" if words else f"a number from {lowest:g} to {highest:g}"
        raise InputError(f"The answer for {self.name} is not valid. Give {allowed}.")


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
"""This gives every variable's label by its name."""

_BIOPSY_TARGETS = {"er": "ER", "pr": "PR", "her2": "HER2", "ki67": "Ki67"}
_BIOPSY_RESULTS = dict.fromkeys(("+", "pos", "positive", "high", "1", "true"), True)
_BIOPSY_RESULTS |= dict.fromkeys(("-", "neg", "negative", "low", "0", "false"), False)


def parse_answers(answers: Mapping[str, str | float]) -> dict[str, float]:
    """Check a filled form, and turn it into `Case.clinical`."""
    if not isinstance(answers, Mapping):
        raise InputError("The clinical form's answers are not a dict. Give them by field, such as age_years.")
    named = {str(name).strip().lower(): answer for name, answer in answers.items()}
    if named.keys() - FIELDS.keys():
        raise InputError(f"The clinical form has no such field. Its fields are {', '.join(FIELDS)}.")
    return {name: FIELDS[name].parse(answer) for name, answer in named.items()}


def parse_biopsy(results: Mapping[str, bool | str]) -> dict[str, bool]:
    """Check results such as ER=positive, and turn them into `Case.biopsy`."""
    try:
        return {
            _BIOPSY_TARGETS[target.lower().replace("-", "")]: _BIOPSY_RESULTS[str(result).lower()]
            for target, result in results.items()
        }
    except (KeyError, AttributeError):
        raise InputError("A biopsy result is not valid. Give ER, PR, HER2 or Ki67 as positive or negative.") from None


def answer_for(case: Case, lesion: Lesion, name: str) -> float:
    """Return the answer to one field that holds for a lesion, or raise the reason why none does."""
    asked = FIELDS[name]
    answers = {**case.clinical, **lesion.clinical}
    if name not in answers:
        raise InputError(
            f'"{asked.label}" is not answered. Fill in the clinical form: in the panel, '
            f"with --clinical {name}=..., or in a manifest's column {name}."
        )
    if asked.of_lesion and lesion.kind != "tumour":
        raise InputError(f'"{asked.label}" describes a tumour, and this lesion is a lymph node.')
    if asked.of_lesion and name not in lesion.clinical:
        _require_one_tumour(case, f"The answer for {name} describes")
    return asked.parse(answers[name])


def case_of(case: Case, lesion: Lesion) -> Case:
    """Narrow a case to one lesion and its entries. A lymph node shares the biopsy of a case's only tumour."""
    if case.biopsy or any(one.of_lesion and one.name in case.clinical for one in FORM):
        _require_one_tumour(case, "Biopsy results and the clinical form describe")
    tumours = [one for one in case.lesions if one.kind == "tumour"]
    primary = tumours[0].biopsy if lesion.kind == "node" and len(tumours) == 1 else {}
    return replace(
        case,
        lesions=(lesion,),
        clinical={**case.clinical, **lesion.clinical},
        biopsy={**case.biopsy, **primary, **lesion.biopsy},
    )


def _require_one_tumour(case: Case, subject: str) -> None:
    """Refuse what was entered for the whole case, if it is unclear which tumour it describes."""
    tumours = sum(lesion.kind == "tumour" for lesion in case.lesions)
    if tumours > 1:
        raise InputError(
            f"{subject} one tumour, but the case has {tumours}. Give a mask with that tumour alone, "
            "give each label its own row in a manifest, or fill in each tumour's form in the panel."
        )
