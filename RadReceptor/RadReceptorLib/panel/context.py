"""What the panel's steps share."""

import os
import sys
from collections.abc import Callable
from typing import Any, Protocol

import qt

from RadReceptorLib.background.queue import Job
from RadReceptorLib.panel import widgets
from RadReceptorLib.scene.console.logic import Logic
from RadReceptorLib.scene.display.picking import Picker
from RadReceptorLib.scene.nodes.volumes import Node
from RadReceptorLib.signal import Signal
from RadReceptorLogic.errors import InputError, describe


class Editor(Protocol):
    """The host's tools for correcting an outline by hand."""

    widget: qt.QWidget

    def edit(self, segmentation: Node | None, segment_id: str | None, volume: Node | None) -> None:
        """Point the tools at a segment. With None, they let go of the views."""

    def remember(self) -> None:
        """Let Undo come back to the segment as it is now."""


class Context:
    """The logic, the lesion at hand, and the one line on which the panel talks to the user."""

    def __init__(self, logic: Logic, editor: Editor) -> None:
        self.logic, self.editor = logic, editor
        self.picker = Picker()
        self.said = Signal()
        self._lesion_id: str | None = None

    @property
    def lesion_id(self) -> str | None:
        ids = self.logic.lesions.ids()
        return self._lesion_id if self._lesion_id in ids else next(iter(ids), None)

    def require_lesion(self) -> str:
        self.logic.lesions.require()
        if self.lesion_id is None:
            raise InputError("There is no lesion yet. Outline one first.")
        return self.lesion_id

    def select(self, lesion_id: str, jump: bool = True) -> None:
        self._lesion_id = lesion_id
        if jump:
            self.logic.lesions.jump_to(lesion_id)
        self.logic.state.changed.emit()

    def say(self, text: str, is_problem: bool = False) -> None:
        self.said.emit(text, is_problem)

    def fail(self, error: Exception) -> None:
        self.say(describe(error), is_problem=True)
        if not isinstance(error, InputError | OSError) and os.environ.get("RADRECEPTOR_DEBUG"):
            sys.excepthook(type(error), error, error.__traceback__)

    def guarded(self, action: Callable[[], object]) -> Callable[[], None]:
        """A slot that shows its failure in the panel, and then shows the state as it really is."""

        def slot() -> None:
            self.say("")
            try:
                action()
            except Exception as error:
                self.fail(error)
            self.logic.state.changed.emit()

        return slot

    def then(self, job: Job[Any], action: Callable[[Any], object]) -> None:
        """Call `action` with a job's value if it succeeds. Its failure reaches the panel anyway."""

        def finished() -> None:
            try:
                if job.error is None:
                    action(job.value)
            except Exception as error:
                self.fail(error)

        job.finished.connect(finished)

    def button(self, name: str, text: str, action: Callable[[], object], tip: str = "") -> qt.QPushButton:
        button = widgets.named(qt.QPushButton(text), name, tip)
        button.clicked.connect(self.guarded(action))
        return button

    def check_box(self, name: str, text: str, toggled: Callable[[bool], object], tip: str = "") -> qt.QCheckBox:
        box = widgets.named(qt.QCheckBox(text.replace("&", "&&")), name, tip)
        box.clicked.connect(self.guarded(lambda: toggled(box.isChecked())))
        return box

    def choice(self, name: str, chosen: Callable[[Any], object], tip: str = "") -> widgets.Choice:
        choice: widgets.Choice = widgets.Choice(name, self.guarded(lambda: chosen(choice.value)), tip)
        return choice

    def line_edit(self, name: str, placeholder: str, entered: Callable[[str], object]) -> qt.QLineEdit:
        edit = widgets.named(qt.QLineEdit(), name)
        edit.setPlaceholderText(placeholder)
        commit = self.guarded(lambda: entered(edit.property("text").strip()))

        def finished() -> None:
            if edit.isModified():
                edit.setModified(False)
                commit()

        edit.editingFinished.connect(finished)
        return edit
