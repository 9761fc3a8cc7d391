"""The Predict step: the models, their cards, what drives them, and export."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import qt

from RadReceptorLib.background.queue import Job
from RadReceptorLib.panel import dialogs, widgets
from RadReceptorLib.panel.context import Context
from RadReceptorLib.panel.steps.card import card
from RadReceptorLib.panel.steps.patient_box import PatientBox
from RadReceptorLib.panel.widgets import HEADING, MUTED, WARNING, column, fold, form, label, row
from RadReceptorLib.scene.display.feature_table import feature_names
from RadReceptorLib.scene.display.layout import has_layouts
from RadReceptorLogic.features.names import DEFAULT_FEATURES
from RadReceptorLogic.models.prediction.result import CaseResult, LesionResult
from RadReceptorLogic.resources import shipped

STALE = "The outline, the images, the entries or a model have changed, so the results no longer hold. Press Predict."
OTHER_MODELS = "These results are of the former choice of models and protocol. Press Predict."
PREVIEW = "Preview. Press Predict to check its stability and record it."


class PredictStep:
    title = "Predict"

    def __init__(self, context: Context) -> None:
        self._context, logic = context, context.logic
        self._logic = logic
        self._models, self._cards, self._patient = widgets.Slot(), widgets.Slot(), PatientBox(context)
        self._overlay = context.check_box("overlay", "Overlay", lambda on: logic.set(overlay=on))
        self._live = context.check_box("live", "Live preview", lambda on: logic.set(live=on), "Follow every edit")
        self._state, self._caption = widgets.named(label(), "resultState"), label("", MUTED)
        self._hide_map = context.button("hideMap", "Hide the map", logic.maps.hide)
        self._protocol = context.choice("protocol", lambda name: logic.set(protocol=name), "For the feature table")
        self._sequence = widgets.Dropdown("textureSequence")
        self._feature = widgets.Dropdown("textureFeature").offer(
            (f"{family.upper()} {name}", f"original_{family}_{name}")
            for family, names in DEFAULT_FEATURES.items()
            if not family.startswith("shape")
            for name in names
        )
        self._table_button = context.button("showFeatures", "Table", self._toggle_table, "Show or hide all features")
        self._table, self._is_table_open = widgets.Slot(), False
        self._exports = row(
            self._table_button,
            context.button("report", "Report…", self._report, "A one-page case report"),
            context.button("csv", "Features…", self._features, "All features, as CSV"),
            context.button("dicom", "DICOM…", self._dicom, "A DICOM SEG and a structured report"),
        )
        self.widget = column(
            row(self._overlay, self._live, None),
            self._patient.clinical,
            self._state,
            self._caption,
            self._hide_map,
            self._exports,
            self._table,
            self._cards,
            fold(
                "models", "Models", self._models, row(context.button("addModel", "Add a model file…", self._add), None)
            ),
            self._patient.biopsy,
            fold(
                "texture",
                "Features and texture maps",
                form(("Protocol", self._protocol)),
                row(self._sequence, self._feature, context.button("textureMap", "Show map", self._texture_map)),
            ),
            None,
            margin=6,
        )

    def refresh(self) -> None:
        logic, result = self._logic, self._logic.result
        if logic.interpreter.is_ready:
            logic.models.load_if_needed()
        self._models.show((logic.models.offered(), logic.models.ticked()), self._model_boxes)
        self._patient.refresh()
        self._overlay.setChecked(logic.settings.overlay)
        self._live.setChecked(logic.settings.live)
        protocols = sorted({*shipped("Protocols"), logic.settings.protocol})
        self._protocol.offer(((name, name) for name in protocols), logic.settings.protocol)
        self._sequence.offer((sequence, sequence) for sequence in logic.images.sequences())
        widgets.show_text(self._state, self._state_text(result))
        widgets.restyle(self._state, WARNING if logic.predictions.is_stale or result else MUTED)
        widgets.show_text(self._caption, logic.maps.caption)
        self._hide_map.setVisible(logic.maps.shown is not None)
        self._exports.setVisible(result is not None and not result["preview"])
        tabled = result if self._is_table_open and result and not result["preview"] else None
        self._table.show(tabled, lambda: _feature_table(tabled) if tabled else column())
        self._table.widget.setVisible(tabled is not None)
        shown = (logic.shown_model(), self._context.lesion_id)
        self._cards.show((result, shown), lambda: self._all_cards(result, *shown))

    def _state_text(self, result: CaseResult | None) -> str:
        if self._logic.readings.blinded:
            return "Predictions are hidden until the blinded reading is finished."
        if result is None:
            return STALE if self._logic.predictions.is_stale else "Press Predict to apply the ticked models."
        notes = list(result["problems"])
        if result["preview"]:
            notes.insert(0, PREVIEW)
        elif self._logic.predictions.was_asked_otherwise:
            notes.insert(0, OTHER_MODELS)
        return "\n".join(notes)

    def _model_boxes(self) -> qt.QWidget:
        boxes, ticked = [], self._logic.models.ticked()
        for index, model in enumerate(self._logic.models.offered()):
            text, tip = model["title"], model.get("problem") or model.get("card", "")
            box = self._context.check_box(f"model{index}", text, partial(self._tick, model["name"]), tip)
            box.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Fixed)
            box.setChecked(model["name"] in ticked)
            boxes.append(box)
        return column(*boxes, spacing=2)

    def _tick(self, name: str, on: bool) -> None:
        others = [other for other in self._logic.models.ticked() if other != name]
        self._logic.models.tick([*others, name] if on else others)

    def _add(self) -> None:
        if path := dialogs.file_to_open("Add a model", dialogs.MODELS):
            self._logic.models.add_file(path)

    def _all_cards(self, result: CaseResult | None, model: str | None, lesion_id: str | None) -> qt.QWidget:
        parts = []
        for number, lesion in enumerate(result["lesions"] if result else ()):
            parts += _lesion_heading(lesion)
            for index, prediction in enumerate(lesion["predictions"]):
                subject = (lesion["id"], prediction["model"])
                is_shown = subject == (lesion_id, model)
                actions = []
                if is_shown and prediction["uses_texture"] and prediction["status"] != "withheld":
                    influence = partial(self._logic.maps.influence, *subject)
                    actions.append(self._context.button("influence", "Show what drives it", influence))
                clicked = self._context.guarded(partial(self._show, *subject))
                parts.append(card(f"card{number}_{index}", prediction, is_shown, clicked, *actions))
        return column(*parts)

    def _show(self, lesion_id: str, model: str) -> None:
        self._logic.maps.hide()
        self._logic.checks.hide_disagreement()
        self._logic.state.update(shown_model=model)
        self._context.select(lesion_id)

    def _toggle_table(self) -> None:
        """Use Slicer's table view or, where there is none, a table in the panel."""
        table = self._logic.feature_table
        if not has_layouts():
            self._is_table_open = not self._is_table_open
        elif table.is_in_view:
            table.close_view()
        else:
            self._logic.images.require_shown()
            self._logic.maps.hide_curve()
            table.open_view()

    def _texture_map(self) -> None:
        self._logic.maps.texture(self._context.require_lesion(), self._sequence.value, self._feature.value)

    def _report(self) -> None:
        if path := dialogs.file_to_save("Save the report", self._logic.case.identity.file_name("report.html")):
            self._export(partial(self._logic.export.report, path, self._logic.shown_model()), "Report saved.")

    def _features(self) -> None:
        if path := dialogs.file_to_save("Save the features", self._logic.case.identity.file_name("features.csv")):
            self._export(partial(self._logic.export.features, path), "Features saved.")

    def _dicom(self) -> None:
        if self._logic.open.database.uid:
            self._export(lambda _: self._logic.export.to_database(), "Added to the study in the DICOM database.")
            return
        identity = self._logic.case.identity
        is_known = identity.examination and identity.folder and Path(identity.folder).is_dir()
        study = identity.folder if is_known else dialogs.folder("Where is the source DICOM study?")
        if study and (folder := dialogs.folder("Choose a folder for the DICOM files")):
            self._export(partial(self._logic.export.dicom, folder, study), "DICOM files saved.")

    def _export(self, start: Callable[[bool], Job[None]], done: str) -> None:
        self._context.write(start, lambda _: self._context.say(done))


def _feature_table(result: CaseResult) -> qt.QWidget:
    lesions = result["lesions"]
    rows = [(name, *(one["features"].get(name) for one in lesions)) for name in feature_names(lesions)]
    return widgets.table("featureTable", ["Feature", *(one["name"] for one in lesions)], rows)


def _lesion_heading(lesion: LesionResult) -> list[qt.QLabel]:
    sizes = []
    if lesion["volume_mm3"] is not None and lesion["diameter_mm"] is not None:
        sizes = [f"{lesion['volume_mm3'] / 1000:.1f} mL", f"{lesion['diameter_mm']:.0f} mm"]
    heading = [label(", ".join([lesion["name"], *sizes]), HEADING), label(lesion["review"], MUTED)]
    widgets.set_tip(heading[0], "\n".join([f"Measured by {' and '.join(lesion['engines'])}.", *lesion["notes"]]))
    heading += [label(finding["text"], WARNING) for finding in lesion["findings"]]
    if lesion["subtype"]:
        heading.append(label(lesion["subtype"]))
    return heading
