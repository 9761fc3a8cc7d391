"""The tools that work by a click or a drag in the views."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import qt

from RadReceptorLib.background.queue import Job
from RadReceptorLib.panel.context import Context
from RadReceptorLib.scene.display import views
from RadReceptorLib.scene.display.picking import Points
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.sequences import SequenceName


@dataclass(frozen=True)
class _Tool:
    """A button. In the prompt, {} stands for the lesion's name."""

    text: str
    prompt: str
    tip: str
    shape: str = "point"


TOOLS = {
    "pickPoint": _Tool("Click a lesion", "Click inside {}.", "Outline a new lesion in 3D from one click"),
    "pickBox": _Tool("Drag a box", "Drag a box around {}.", "Outline a new lesion in 3D within a box", "box"),
    "addPart": _Tool("Add part", "Click each part that {} lacks.", "Add a lobe, focus, strand or hole"),
    "removePart": _Tool("Cut part", "Click each part to take away.", "Take a part away at its neck"),
    "split": _Tool("Split", "Click the part that is another lesion.", "Cut a lesion in two at a neck"),
    "merge": _Tool("Merge", "Click the lesion to merge into {}.", "Make two lesions one"),
}
FINDING = ("pickPoint", "pickBox")
REPEATING = ("addPart", "removePart")


class OutlineTools:
    """One tool is armed at a time. It stays so after a refused click, and after any click if it adds or cuts parts."""

    def __init__(self, context: Context, is_drawing_own: Callable[[], bool]) -> None:
        self._context, self._logic, self._is_drawing_own = context, context.logic, is_drawing_own
        self._armed = ""
        self._job: Job[Any] | None = None
        self.buttons: dict[str, qt.QPushButton] = {}
        for name, tool in TOOLS.items():
            self.buttons[name] = context.button(name, tool.text, partial(self._toggle, name), tool.tip)
            self.buttons[name].setCheckable(True)

    def refresh(self) -> None:
        ids = self._logic.lesions.ids()
        for name, button in self.buttons.items():
            button.setChecked(self._is_armed(name))
            button.setEnabled(name in FINDING or len(ids) > (1 if name == "merge" else 0) or self._is_armed(name))

    def arm(self, name: str) -> None:
        """Give the next click in the views to a tool."""
        context, lesions = self._context, self._logic.lesions
        self._logic.outlining.prepare()
        if views.background() is None:
            lesions.show(self._logic.images.sequences()[0])
        lesion_id = self._to_fill() if name in FINDING else context.require_lesion()
        if lesion_id is not None:
            context.select(lesion_id, jump=False)
        self._armed = name
        context.picker.start(
            TOOLS[name].shape,
            lambda points: context.guarded(partial(self._picked, name, points))(),
            context.editor.slice_interactors(),
        )
        context.say(TOOLS[name].prompt.format(lesions.name(lesion_id) if lesion_id else "the lesion"))

    def sequence(self) -> SequenceName | None:
        """Return the sequence that is worked on: the shown one."""
        return self._logic.images.shown_sequence() or next(iter(self._logic.images.sequences()), None)

    def own_sequence(self) -> SequenceName | None:
        """Return the sequence whose own outline is being drawn: the shown one, if it has one or is to get one."""
        sequence, lesion_id = self.sequence(), self._context.lesion_id
        if lesion_id is None or sequence is None or sequence == self._logic.images.sequences()[0]:
            return None
        own = self._logic.lesions.lesion(lesion_id).own_outlines
        if sequence == "ADC" and "ADC" not in own and self._logic.images.assigned("DWI"):
            sequence = "DWI"
        return sequence if sequence in own or self._is_drawing_own() else None

    def _is_armed(self, name: str) -> bool:
        return self._armed == name and self._context.picker.shape is not None

    def _toggle(self, name: str) -> None:
        if self._is_armed(name):
            self._context.picker.cancel()
        else:
            self.arm(name)

    def _to_fill(self) -> str | None:
        """Return the lesion that a new outline is for: the one at hand or the next empty one. None is a new one."""
        empty, at_hand = self._logic.lesions.empty_ids(), self._context.lesion_id
        return at_hand if at_hand in empty or self.own_sequence() else next(iter(empty), None)

    def _picked(self, name: str, points: Points) -> None:
        self._logic.images.require_shown()
        if name not in REPEATING and self._job is not None and not self._job.done:
            return  # This is the second half of a double click.
        self._job = self._outline(points) if name in FINDING else self._correct(name, points[0])
        if name not in REPEATING:
            self._context.then(self._job, lambda _: self._context.picker.cancel() if self._is_armed(name) else None)

    def _outline(self, points: Points) -> Job[str]:
        own = self.own_sequence()
        job = self._logic.outlining.outline(
            points[0] if len(points) == 1 else None,
            points if len(points) == 2 else None,
            sequence=own or self.sequence(),
            lesion_id=self._to_fill(),
            own=own is not None,
        )
        self._context.then(job, partial(self._context.select, jump=False))
        return job

    def _correct(self, name: str, point: list[float]) -> Job[Any]:
        context, correcting = self._context, self._logic.correcting
        at_hand, own = context.require_lesion(), self.own_sequence()
        if name == "addPart":
            return correcting.add_part(at_hand, point, self.sequence(), own)
        clicked = self._logic.lesions.at(point, own)
        if name == "merge":
            if clicked is None:
                raise InputError("There is no lesion at that point. Click inside the outline of the one to merge.")
            return correcting.merge(at_hand, clicked)
        lesion_id = clicked or at_hand
        context.select(lesion_id, jump=False)
        if name == "removePart":
            return correcting.remove_part(lesion_id, point, own)
        job = correcting.split(lesion_id, point)
        context.then(job, partial(self._tell_of_split, lesion_id))
        return job

    def _tell_of_split(self, larger_id: str, smaller_id: str) -> None:
        larger, smaller = map(self._logic.lesions.lesion, (larger_id, smaller_id))
        entries = f" Biopsy results and answers stay with {larger.name}." if larger.biopsy or larger.clinical else ""
        self._context.say(f"The smaller part is now {smaller.name}.{entries}")
