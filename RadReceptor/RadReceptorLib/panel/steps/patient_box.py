"""What the user knows about the lesion at hand: biopsy results, and the clinical form when a model needs it."""

from functools import partial
from typing import Any

import qt

from RadReceptorLib.panel import widgets
from RadReceptorLib.panel.context import Context
from RadReceptorLib.panel.widgets import form, section
from RadReceptorLib.scene.case.entries import BIOPSY_TARGETS
from RadReceptorLogic.features.clinical_form import FORM, FormField

RECEPTOR = (("Unknown", None), ("Positive", True), ("Negative", False))
PROLIFERATION = (("Unknown", None), ("High", True), ("Low", False))


class PatientBox:
    def __init__(self, context: Context) -> None:
        self._context, self._logic = context, context.logic
        self._biopsy = {
            target: context.choice(f"biopsy{target}", partial(self._set_biopsy, target)) for target in BIOPSY_TARGETS
        }
        self._biopsied, self._described = (context.choice(name, context.select) for name in ("biopsied", "described"))
        self._answers = widgets.Slot()
        self.biopsy = widgets.fold("biopsy", "Known biopsy results", self._biopsied, form(*self._biopsy.items()))
        self.clinical = section("Needed by a ticked model", self._described, self._answers)

    def refresh(self) -> None:
        logic, lesion_id = self._logic, self._context.lesion_id
        lesions = [(logic.lesions.name(one), one) for one in logic.lesions.ids()]
        for choice in (self._biopsied, self._described):
            choice.offer(lesions, lesion_id).widget.setVisible(len(lesions) > 1)
        self.biopsy.setVisible(not logic.readings.blinded)
        known = logic.entries.biopsy(lesion_id) if lesion_id and not logic.readings.blinded else {}
        for target, choice in self._biopsy.items():
            choice.offer(PROLIFERATION if target == "Ki67" else RECEPTOR, known.get(target))

        ticked = logic.models.ticked()
        chosen = [model for model in logic.models.offered() if model["name"] in ticked]
        needed = {name for model in chosen for name in model.get("form_fields", ())}
        answers = logic.entries.clinical(lesion_id) if lesion_id else {}
        sites = sorted({site for model in chosen if len(model.get("sites", ())) > 1 for site in model["sites"]})
        site = logic.images.fact("Site", None)
        self._answers.show((needed, answers, sites, site), lambda: self._form(needed, answers, sites, site))
        self.clinical.setVisible(bool(needed or sites))

    def _set_biopsy(self, target: str, result: bool | None) -> None:
        self._logic.entries.set_biopsy(self._context.require_lesion(), **{target: result})

    def _form(self, needed: set[str], answers: dict[str, float], sites: list[str], site: str | None) -> qt.QWidget:
        rows = [(field.label, self._input(field, answers.get(field.name))) for field in FORM if field.name in needed]
        if sites:
            choice = self._context.choice("site", partial(self._logic.images.set_fact, "Site"))
            rows.append(
                ("Site or scanner", choice.offer([("Not entered", None), *zip(sites, sites, strict=True)], site))
            )
        return form(*rows)

    def _input(self, field: FormField, answer: float | None) -> Any:
        if field.choices:
            choice = self._context.choice(field.name, partial(self._enter, field))
            return choice.offer([("Not entered", None), *field.choices.items()], answer)
        edit = self._context.line_edit(field.name, "Not entered", lambda text: self._enter(field, text or None))
        edit.setText("" if answer is None else f"{answer:g}")
        return edit

    def _enter(self, field: FormField, answer: str | float | None) -> None:
        self._logic.entries.set_clinical(self._context.require_lesion(), {field.name: answer})
