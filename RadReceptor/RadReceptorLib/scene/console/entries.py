"""Biopsy results and form answers. They are kept by lesion ID on the images, and so hold for every reading."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from RadReceptorLib.scene.console.images import Images
from RadReceptorLib.scene.console.lesions import Lesions
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.features.clinical_form import FIELDS, parse_answers
from RadReceptorLogic.imaging.case import Lesion

BIOPSY_TARGETS = ("ER", "PR", "HER2", "Ki67")


class Entries:
    def __init__(self, images: Images, lesions: Lesions) -> None:
        self._images, self._lesions = images, lesions

    def biopsy(self, lesion_id: str) -> dict[str, bool]:
        return self._images.fact("Biopsy", {}).get(lesion_id, {})

    def clinical(self, lesion_id: str) -> dict[str, float]:
        return self._images.fact("Patient", {}) | self._images.fact("Clinical", {}).get(lesion_id, {})

    def attached(self, lesion: Lesion) -> Lesion:
        return replace(lesion, clinical=self.clinical(lesion.id), biopsy=self.biopsy(lesion.id))

    def set_biopsy(self, lesion_id: str, **results: bool | None) -> None:
        """Enter a lesion's known results, such as `ER=True, HER2=False`; None stands for unknown."""
        if set(results) - set(BIOPSY_TARGETS) or not all(value in (True, False, None) for value in results.values()):
            raise InputError(f"Biopsy results are True, False or None, for {', '.join(BIOPSY_TARGETS)}.")
        merged = self.biopsy(lesion_id) | results
        self._store("Biopsy", lesion_id, {name: bool(value) for name, value in merged.items() if value is not None})

    def set_clinical(self, lesion_id: str, answers: Mapping[str, str | float | None]) -> None:
        """Answer fields of the clinical form; None takes an answer back. The age holds for every lesion."""
        merged = self.clinical(lesion_id) | dict(answers)
        parsed = parse_answers({name: value for name, value in merged.items() if value is not None})
        own = {name: value for name, value in parsed.items() if FIELDS[name].of_lesion}
        self._store("Clinical", lesion_id, own)
        self._images.set_fact("Patient", {name: value for name, value in parsed.items() if name not in own})

    def _store(self, fact: str, lesion_id: str, values: dict[str, Any]) -> None:
        self._lesions.name(lesion_id)  # refuses an ID that no lesion has
        self._images.set_fact(fact, self._images.fact(fact, {}) | {lesion_id: values})
