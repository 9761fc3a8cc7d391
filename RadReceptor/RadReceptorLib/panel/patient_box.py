"""What the user knows about the patient: biopsy results, and the clinical form when a model needs it."""

from functools import partial
from typing import Any

import qt

from RadReceptorLib.panel import widgets
from RadReceptorLib.panel.context import Context
from RadReceptorLib.panel.widgets import column, form, section
from RadReceptorLib.scene.images import BIOPSY_TARGETS
from RadReceptorLogic.features.clinical_form import FORM, Field

RECEPTOR = (("Unknown", None), ("Positive", True), ("Negative", False))
PROLIFERATION = (("Unknown", None), ("High", True), ("Low", False))


class PatientBox:
    def __init__(self, context: Context) -> None:
        self._context, self._images = context, context.logic.images
        self._biopsy = {
            target: context.choice(f"biopsy{target}", partial(self._set_biopsy, target)) for target in BIOPSY_TARGETS
        }
        self.biopsy = widgets.fold("biopsy", "Known biopsy results", form(*self._biopsy.items()))
        self.clinical = widgets.Slot()

    def refresh(self) -> None:
        known = self._images.fact("Biopsy", {})
        for target, choice in self._biopsy.items():
            choice.offer(PROLIFERATION if target == "Ki67" else RECEPTOR, known.get(target))
        models = self._context.logic.models
        ticked = models.ticked()
        chosen = [model for model in models.offered() if model["name"] in ticked]
        needed = {name for model in chosen for name in model.get("form_fields", ())}
        answers = self._images.fact("Clinical", {})
        sites = sorted({site for model in chosen if len(model.get("sites", ())) > 1 for site in model["sites"]})
        site = self._images.fact("Site", None)
        self.clinical.show((needed, answers, sites, site), lambda: self._form(needed, answers, sites, site))

    def _set_biopsy(self, target: str, result: bool | None) -> None:
        self._images.set_biopsy(**{target: result})

    def _form(self, needed: set[str], answers: dict[str, float], sites: list[str], site: str | None) -> qt.QWidget:
        rows = [(field.label, self._input(field, answers.get(field.name))) for field in FORM if field.name in needed]
        if sites:
            choice = self._context.choice("site", partial(self._images.set_fact, "Site"))
            rows.append(
                ("Site or scanner", choice.offer([("Not entered", None), *zip(sites, sites, strict=True)], site))
            )
        return section("Needed by a ticked model", form(*rows)) if rows else column()

    def _input(self, field: Field, answer: float | None) -> Any:
        if field.choices:
            choice = self._context.choice(field.name, lambda value: self._images.set_clinical({field.name: value}))
            return choice.offer([("Not entered", None), *field.choices.items()], answer)
        edit = self._context.line_edit(field.name, "Not entered", partial(self._enter, field))
        edit.setText("" if answer is None else f"{answer:g}")
        return edit

    def _enter(self, field: Field, text: str) -> None:
        self._images.set_clinical({field.name: text or None})
