"""The Outline step: from a click or a box to a corrected outline, for each reader."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import qt
import SimpleITK as sitk

from RadReceptorLib.panel import dialogs, widgets
from RadReceptorLib.panel.context import Context
from RadReceptorLib.panel.widgets import MUTED, column, form, label, row, section
from RadReceptorLib.scene.case.lesions import KIND_NAMES
from RadReceptorLib.scene.display import views
from RadReceptorLib.scene.nodes import segments
from RadReceptorLib.scene.nodes.volumes import Node
from RadReceptorLogic.imaging.sequences import SequenceName

PROMPTS = {"point": "Click inside {}.", "box": "Click two opposite corners of a box around {}."}
SLIDER_STEPS = 100


class OutlineStep:
    title = "Outline"

    def __init__(self, context: Context) -> None:
        self._context, logic = context, context.logic
        self._logic = logic
        self._lesion = context.choice("lesion", context.select)
        self._kind = context.choice("kind", partial(self._change, logic.lesions.set_kind))
        self._kind.offer((name, kind) for kind, name in KIND_NAMES.items())
        self._name = context.line_edit("lesionName", "Name", partial(self._change, logic.lesions.rename))
        self._own = context.check_box(
            "own", "", lambda _: None, "Draw an outline that holds for this sequence in place of the main one"
        )
        self._slider = widgets.named(qt.QSlider(qt.Qt.Horizontal), "sensitivity")
        self._slider.setRange(0, SLIDER_STEPS)
        self._slider.setValue(SLIDER_STEPS // 2)
        self._slider.valueChanged.connect(context.guarded(self._tune))
        self._register = widgets.named(qt.QCheckBox("Register rigidly"), "register")
        self._carried = label("", MUTED)
        self._reader = context.line_edit("reader", "Name or initials", lambda name: logic.set(reader=name))
        self._reading = context.button("reading", "", self._toggle_reading)
        self._readings = label("", MUTED)
        lesion_buttons = row(
            context.button("addLesion", "Add empty", lambda: context.select(logic.lesions.add()), "To paint by hand"),
            context.button("removeLesion", "Remove", self._remove),
            context.button("saveOutlines", "Save…", self._save, "Save the outlines as a .seg.nrrd file"),
        )
        self.widget = column(
            section(
                "Find the lesion",
                row(
                    context.button("pickPoint", "Click a lesion", partial(self.pick, "point")),
                    context.button("pickBox", "Draw a box", partial(self.pick, "box")),
                ),
                row(label("Tighter", MUTED, wrap=False), self._slider, label("Wider", MUTED, wrap=False)),
            ),
            section("Lesion", row(self._lesion), row(self._name, self._kind), lesion_buttons, context.editor.widget),
            section(
                "Other sequences",
                self._carried,
                row(context.button("carry", "Carry outline over", self._carry), self._register),
                self._own,
            ),
            section("Readers", row(form(("Reader", self._reader)), self._reading), self._readings),
            None,
            margin=6,
        )

    def refresh(self) -> None:
        logic, lesion_id = self._logic, self._context.lesion_id
        lesions = [logic.lesions.lesion(one) for one in logic.lesions.ids()]
        self._lesion.offer([(f"{one.name}, {_size(one.outline)}", one.id) for one in lesions], lesion_id)
        lesion = next((one for one in lesions if one.id == lesion_id), None)
        self._kind.offer(((name, kind) for kind, name in KIND_NAMES.items()), lesion and lesion.kind)
        self._kind.widget.setEnabled(lesion is not None)
        self._name.setEnabled(lesion is not None)
        widgets.show_in(self._name, lesion.name if lesion else "")
        self._slider.setEnabled(logic.outlining.sensitivity is not None)

        sequence = self._sequence()
        can_own = lesion is not None and sequence != next(iter(logic.images.sequences()), None)
        self._own.setText(f"Draw for {sequence} alone" if can_own else "Draw for the shown sequence alone")
        self._own.setEnabled(can_own)
        own = ", ".join(lesion.own_outlines) if lesion else ""
        self._carried.setText(f"Own outline on {own}." if own else "The outline holds on all, by position.")

        widgets.show_in(self._reader, logic.settings.reader)
        self._reading.setText("Finish reading" if logic.readings.blinded else "Start blinded reading")
        titles = [logic.readings.title(node) for node in logic.readings.all()]
        widgets.show_text(self._readings, f"Readings: {'; '.join(titles)}" if len(titles) > 1 else "")

        if lesion is None or sequence is None:
            self.leave()
        else:
            target = logic.lesions.editable(lesion.id, self._own_sequence())
            self._context.editor.edit(target, lesion.id, logic.images.reference(self._own_sequence()))

    def leave(self) -> None:
        self._context.editor.edit(None, None, None)

    def pick(self, shape: str) -> None:
        self._logic.outlining.prepare()
        if views.background() is None:
            self._logic.lesions.show(self._logic.images.sequences()[0])
        self._context.picker.start(shape, lambda node: self._context.guarded(partial(self._outline, node))())
        lesion_id = self._to_fill()
        if lesion_id is not None:
            self._context.select(lesion_id, jump=False)
        self._context.say(PROMPTS[shape].format(self._logic.lesions.name(lesion_id) if lesion_id else "the lesion"))

    def _to_fill(self) -> str | None:
        """The lesion that a new outline is for: the one at hand or the next empty one. None stands for a new one."""
        empty, at_hand = self._logic.lesions.empty_ids(), self._context.lesion_id
        return at_hand if at_hand in empty or self._own_sequence() else next(iter(empty), None)

    def _change(self, change: Callable[[str, Any], None], value: Any) -> None:
        """Undo restores names and kinds too, so their change is a step of its own, and never goes with a stroke."""
        self._context.editor.remember()
        change(self._context.require_lesion(), value)

    def _sequence(self) -> SequenceName | None:
        return self._logic.images.shown_sequence() or next(iter(self._logic.images.sequences()), None)

    def _own_sequence(self) -> SequenceName | None:
        """The sequence whose own outline is being drawn: the shown one, if it has one or is to get one."""
        sequence, lesion_id = self._sequence(), self._context.lesion_id
        if lesion_id is None or sequence is None or sequence == self._logic.images.sequences()[0]:
            return None
        own = self._logic.lesions.lesion(lesion_id).own_outlines
        if sequence == "ADC" and "ADC" not in own and self._logic.images.assigned("DWI"):
            sequence = "DWI"
        return sequence if sequence in own or self._own.isChecked() else None

    def _outline(self, markup: Node) -> None:
        if not self._logic.lesions.ids():  # so that Undo has a state to come back to
            self._logic.lesions.add()
            self._logic.refresh()
        own, lesion_id = self._own_sequence(), self._to_fill()
        self._context.editor.remember()
        is_box = markup.IsA("vtkMRMLMarkupsROINode")
        job = self._logic.outlining.outline(
            None if is_box else markup.GetNthControlPointPositionWorld(0),
            views.box_corners(markup) if is_box else None,
            sequence=own or self._sequence(),
            lesion_id=lesion_id,
            own=own is not None,
        )
        self._context.then(job, self._outlined)

    def _outlined(self, lesion_id: str) -> None:
        self._slider.blockSignals(True)
        self._slider.setValue(SLIDER_STEPS // 2)
        self._slider.blockSignals(False)
        self._context.select(lesion_id, jump=False)

    def _tune(self) -> None:
        self._logic.outlining.tune(self._slider.property("value") / SLIDER_STEPS)

    def _remove(self) -> None:
        lesion = self._logic.lesions.lesion(self._context.require_lesion())
        question = dialogs.Question(f"Remove {lesion.name} with its outlines and entries?", "Remove")
        if segments.is_empty(lesion.outline) or dialogs.confirm(question):
            self._logic.lesions.remove(lesion.id)

    def _save(self) -> None:
        self._context.require_lesion()
        if path := dialogs.file_to_save("Save the outlines", self._logic.case.identity.file_name("mask.seg.nrrd")):
            self._context.write(
                partial(self._logic.export.outlines, path), lambda _: self._context.say("Outlines saved.")
            )

    def _carry(self) -> None:
        job = self._logic.outlining.carry(self._context.require_lesion(), self._register.isChecked())
        self._context.then(job, lambda done: self._context.say(f"Carried to {', '.join(done)}. Show each to check it."))

    def _toggle_reading(self) -> None:
        if self._logic.readings.blinded:
            self._logic.readings.finish()
        else:
            self._logic.readings.start(self._reader.property("text"))
            if ids := self._logic.lesions.ids():
                self._context.select(ids[0], jump=False)


def _size(outline: sitk.Image) -> str:
    volume_ml = np.count_nonzero(sitk.GetArrayViewFromImage(outline)) * np.prod(outline.GetSpacing()) / 1000
    return f"{volume_ml:.2f} mL" if volume_ml else "empty"
