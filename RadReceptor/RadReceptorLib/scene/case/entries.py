"""Biopsy results and form answers. They belong to one lesion, in every reading of it."""

from collections.abc import Mapping
from dataclasses import replace

from RadReceptorLib.scene.case.images import Images
from RadReceptorLib.scene.case.lesions import Lesions, read_entries
from RadReceptorLib.scene.case.readings import Readings
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.features.clinical_form import FIELDS, parse_answers

BIOPSY_TARGETS = ("ER", "PR", "HER2", "Ki67")


class Entries:
    """What the user has entered about each lesion of the chosen segmentation."""

    def __init__(self, images: Images, lesions: Lesions, readings: Readings) -> None:
        self._images, self._lesions, self._readings = images, lesions, readings

    def biopsy(self, lesion_id: str) -> dict[str, bool]:
        """Return a lesion's known results, or none during a blinded reading."""
        return {} if self._readings.blinded else read_entries(self._lesions.require(), lesion_id)[0]

    def clinical(self, lesion_id: str) -> dict[str, float]:
        """Return a lesion's answers to the form, with those about the patient."""
        return self._images.fact("Patient", {}) | read_entries(self._lesions.require(), lesion_id)[1]

    def set_biopsy(self, lesion_id: str, **results: bool | None) -> None:
        """Enter a lesion's known results, such as `ER=True, HER2=False`; None stands for unknown."""
        if set(results) - set(BIOPSY_TARGETS) or not all(value in (True, False, None) for value in results.values()):
            raise InputError(f"Biopsy results are True, False or None, for {', '.join(BIOPSY_TARGETS)}.")
        self._readings.require_unblinded()
        lesion = self._lesions.stored(lesion_id)
        known = {name: bool(value) for name, value in {**lesion.biopsy, **results}.items() if value is not None}
        self._readings.share_entries(replace(lesion, biopsy=known))

    def set_clinical(self, lesion_id: str, answers: Mapping[str, str | float | None]) -> None:
        """Answer fields of the clinical form; None takes an answer back. The age holds for every lesion."""
        lesion, merged = self._lesions.stored(lesion_id), self.clinical(lesion_id) | dict(answers)
        parsed = parse_answers({name: value for name, value in merged.items() if value is not None})
        own = {name: value for name, value in parsed.items() if FIELDS[name].of_lesion}
        self._images.set_fact("Patient", {name: value for name, value in parsed.items() if name not in own})
        self._readings.share_entries(replace(lesion, clinical=own))
