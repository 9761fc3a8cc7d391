"""The Outline step: from a click or a box to a corrected outline, for each reader."""

from collections.abc import Callable
from functools import partial
from typing import Any

import qt

from RadReceptorLib.background.queue import Job
from RadReceptorLib.panel import dialogs, widgets
from RadReceptorLib.panel.context import Context
from RadReceptorLib.panel.steps.outline_tools import OutlineTools
from RadReceptorLib.panel.steps.review_box import ReviewBox
from RadReceptorLib.panel.widgets import MUTED, column, label, row, section
from RadReceptorLib.scene.case.lesions import KIND_NAMES
from RadReceptorLib.scene.nodes import segments
from RadReceptorLogic.agreement.near_copies import making_text
from RadReceptorLogic.imaging.case import Lesion

SLIDER_STEPS = 100
BLIND_NEXT = "Every case or scene that you open starts an empty reading, before any other outline is shown"


class OutlineStep:
    title = "Outline"

    def __init__(self, context: Context) -> None:
        self._context, logic = context, context.logic
        self._logic = logic
        self._own = context.check_box(
            "own", "", lambda _: None, "Draw an outline that holds for this sequence in place of the main one"
        )
        self._tools = OutlineTools(context, lambda: self._own.isChecked())
        self._review = ReviewBox(context, brief=True)
        self._lesion = context.choice("lesion", context.select)
        self._kind = context.choice("kind", partial(self._change, logic.lesions.set_kind))
        self._kind.widget.setMaximumWidth(120)
        self._name = context.line_edit("lesionName", "Name", partial(self._change, logic.lesions.rename))
        self._slider = widgets.named(qt.QSlider(qt.Qt.Horizontal), "sensitivity")
        self._slider.setRange(0, SLIDER_STEPS)
        self._slider.setValue(SLIDER_STEPS // 2)
        self._slider.valueChanged.connect(context.guarded(self._tune))
        self._slider.sliderPressed.connect(lambda: self._begin_drag())
        self._drag = object()
        self._tuning: Job[str] | None = None
        self._undo = context.button("undo", "Undo", partial(self._step, logic.history.undo), "Ctrl+Z")
        self._redo = context.button("redo", "Redo", partial(self._step, logic.history.redo), "Ctrl+Y")
        self._undo.setShortcut(qt.QKeySequence("Ctrl+Z"))
        self._redo.setShortcut(qt.QKeySequence("Ctrl+Y"))
        self._register = widgets.named(qt.QCheckBox("Register rigidly"), "register")
        self._carried = label("", MUTED)
        self._reader = context.line_edit("reader", "Reader's name or initials", lambda name: logic.set(reader=name))
        self._reading = context.button("reading", "", self._toggle_reading)
        self._blind_next = context.check_box("blindNext", "Open the next cases blinded", self._blind_cases, BLIND_NEXT)
        self._readings = label("", MUTED)
        context.editor.selected.connect(partial(context.select, jump=False))

        tools, correcting = self._tools.buttons, logic.correcting
        self._whole = [
            context.button(
                "keepLargest", "Keep largest", partial(self._correct, correcting.keep_largest), "Drop fragments"
            ),
            context.button("smooth", "Smooth", partial(self._correct, correcting.smooth), "Round off, at equal volume"),
        ]
        self._sequences = section(
            "Other sequences",
            self._carried,
            row(context.button("carry", "Carry outline over", self._carry), self._register),
            self._own,
        )
        self.widget = column(
            row(tools["pickPoint"], tools["pickBox"]),
            row(label("Tighter", MUTED, wrap=False), self._slider, label("Wider", MUTED, wrap=False)),
            self._lesion,
            row(tools["addPart"], tools["removePart"], tools["split"], tools["merge"]),
            row(*self._whole, self._undo, self._redo),
            self._review.widget,
            context.editor.widget,
            section(
                "Lesion",
                row(self._name, self._kind),
                row(
                    context.button("addLesion", "Add empty", self._add, "To paint by hand"),
                    context.button("removeLesion", "Remove", self._remove),
                    context.button("saveOutlines", "Save…", self._save, "Save the outlines as a .seg.nrrd file"),
                ),
            ),
            self._sequences,
            section("Second reading", row(self._reader, self._reading), self._blind_next, self._readings),
            None,
            margin=4,
        )

    def refresh(self) -> None:
        logic, lesion_id = self._logic, self._context.lesion_id
        lesions = [logic.lesions.lesion(one) for one in logic.lesions.ids()]
        self._lesion.offer([(_described(one), one.id) for one in lesions] or [("No lesion yet", None)], lesion_id)
        lesion = next((one for one in lesions if one.id == lesion_id), None)
        self._kind.offer(((name, kind) for kind, name in KIND_NAMES.items()), lesion and lesion.kind)
        for widget in (self._lesion.widget, self._kind.widget, self._name, *self._whole):
            widget.setEnabled(lesion is not None)
        widgets.show_in(self._name, lesion.name if lesion else "")
        self._undo.setEnabled(logic.history.can_undo)
        self._redo.setEnabled(logic.history.can_redo)
        segments.emphasise(logic.lesions.segmentation, lesion_id)
        self._refresh_slider()
        self._tools.refresh()
        self._review.refresh()

        sequence, sequences = self._tools.sequence(), logic.images.sequences()
        can_own = lesion is not None and sequence != next(iter(sequences), None)
        self._own.setText(f"Draw for {sequence} alone" if can_own else "Draw for the shown sequence alone")
        self._own.setEnabled(can_own)
        own = ", ".join(lesion.own_outlines) if lesion else ""
        self._carried.setText(f"Own outline on {own}." if own else "The outline holds on all, by position.")
        self._sequences.setVisible(len(sequences) > 1)

        widgets.show_in(self._reader, logic.readings.next_reader or logic.settings.reader)
        self._reading.setText("Finish reading" if logic.readings.blinded else "Start blinded reading")
        self._blind_next.setChecked(bool(logic.readings.next_reader))
        titles = [logic.readings.title(node) for node in logic.readings.all()]
        widgets.show_text(self._readings, f"Readings: {'; '.join(titles)}" if len(titles) > 1 else "")

        is_editable = lesion is not None and segments.is_editable(logic.lesions.require())
        if lesion is None or sequence is None or not (is_editable and logic.images.is_shown):
            self._context.editor.edit(None, None, None)
        else:
            drawn_on = self._tools.own_sequence()
            target = logic.lesions.editable(lesion.id, drawn_on)
            self._context.editor.edit(target, lesion.id, logic.images.reference(drawn_on))

    def leave(self) -> None:
        self._context.picker.cancel()
        segments.emphasise(self._logic.lesions.segmentation, None)
        self._context.editor.edit(None, None, None)

    def pick_lesion(self) -> None:
        """Wait for a click in a lesion."""
        self._tools.arm("pickPoint")

    def _refresh_slider(self) -> None:
        sensitivity = self._logic.outlining.sensitivity
        self._slider.setEnabled(sensitivity is not None)
        is_moving = self._slider.isSliderDown() or (self._tuning is not None and not self._tuning.done)
        if sensitivity is not None and not is_moving:
            self._slider.blockSignals(True)
            self._slider.setValue(round(sensitivity * SLIDER_STEPS))
            self._slider.blockSignals(False)

    def _begin_drag(self) -> None:
        self._drag = object()

    def _tune(self) -> None:
        drag = self._drag if self._slider.isSliderDown() else None
        self._tuning = self._logic.outlining.tune(self._slider.property("value") / SLIDER_STEPS, drag)

    def _change(self, change: Callable[[str, Any], None], value: Any) -> None:
        change(self._context.require_lesion(), value)

    def _correct(self, correction: Callable[..., object]) -> None:
        correction(self._context.require_lesion(), own=self._tools.own_sequence())

    def _step(self, step: Callable[[], str | None]) -> None:
        if (changed := step()) is not None:
            self._context.select(changed, jump=False)

    def _add(self) -> None:
        self._context.select(self._logic.lesions.add())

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

    def _blind_cases(self, is_on: bool) -> None:
        self._logic.readings.blind_next_cases(self._reader.property("text") if is_on else None)


def _described(lesion: Lesion) -> str:
    if segments.is_empty(lesion.outline):
        return f"{lesion.name}, empty"
    return f"{lesion.name}, {segments.volume_ml(lesion.outline):.2f} mL ({making_text(lesion.making)})"
