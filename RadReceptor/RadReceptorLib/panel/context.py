"""What the panel's steps share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import qt

from RadReceptorLib.background.log import log_failure
from RadReceptorLib.background.queue import Job
from RadReceptorLib.panel import dialogs, theme, widgets
from RadReceptorLib.scene.console.logic import Logic
from RadReceptorLib.scene.display.picking import Picker
from RadReceptorLib.scene.nodes.volumes import Node
from RadReceptorLib.signal import Signal
from RadReceptorLogic.errors import InputError, OutputExists, describe
from RadReceptorLogic.imaging.sequences import SequenceName

T = TypeVar("T")


class Editor(Protocol):
    """The host's tools for correcting an outline by hand."""

    widget: qt.QWidget
    selected: Signal
    """The user has turned the tools to the segment with this ID."""

    def edit(self, segmentation: Node | None, segment_id: str | None, volume: Node | None) -> None:
        """Point the tools at a segment. With None, they let go of the views."""

    def slice_interactors(self) -> list[Any]:
        """List the VTK interactors of the slice views."""


@dataclass
class _AtHand:
    """The lesion of the current case that the panel is about."""

    lesion_id: str | None = None


class Context:
    """The logic, the lesion at hand, and the one line on which the panel talks to the user."""

    def __init__(self, logic: Logic, editor: Editor, save_scene: Callable[[], bool]) -> None:
        self.logic, self.editor, self._save_scene = logic, editor, save_scene
        self.picker = Picker()
        self.said = Signal()

    @property
    def lesion_id(self) -> str | None:
        ids, selected = self.logic.lesions.ids(), self.logic.state.of_case(_AtHand).lesion_id
        return selected if selected in ids else next(iter(ids), None)

    def require_lesion(self) -> str:
        self.logic.lesions.require()
        if self.lesion_id is None:
            raise InputError("There is no lesion yet. Outline one first.")
        return self.lesion_id

    def select(self, lesion_id: str, jump: bool = True) -> None:
        self.logic.state.of_case(_AtHand).lesion_id = lesion_id
        if jump:
            self.logic.lesions.jump_to(lesion_id)
        self.logic.state.changed.emit()

    def say(self, text: str, is_problem: bool = False) -> None:
        self.said.emit(text, is_problem)

    def fail(self, error: Exception) -> None:
        self.say(describe(error), is_problem=True)
        if not isinstance(error, OutputExists):  # That leads to a question.
            log_failure(error)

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

    def then(self, job: Job[T], action: Callable[[T], object]) -> None:
        """Call `action` with a job's value if it succeeds. Its failure reaches the panel anyway."""

        def finished() -> None:
            try:
                if job.error is None:
                    action(job.value)
            except Exception as error:
                self.fail(error)

        job.finished.connect(finished)

    def write(self, start: Callable[[bool], Job[T]], written: Callable[[T], object]) -> None:
        """Start a job that writes files. If that would replace one, ask, and start it again with True."""
        job = start(False)
        self.then(job, written)

        def ask() -> None:
            if dialogs.confirm(dialogs.REPLACE):
                self.then(start(True), written)

        def finished() -> None:
            if isinstance(job.error, OutputExists):
                self.say("")
                qt.QTimer.singleShot(0, self.guarded(ask))  # The queue must not wait for the dialog.

        job.finished.connect(finished)

    def may_close_case(self) -> bool:
        """Ask what is to become of unsaved work, if there is any, and tell whether to go on."""
        if (typing := qt.QApplication.focusWidget()) is not None:
            typing.clearFocus()  # This enters what is being typed.
        if not self.logic.drafts.has_unsaved_work:
            return True
        question = dialogs.Question(
            "This case has outlines or entries that are not saved.", "Discard", self._save_scene
        )
        if not dialogs.confirm(question):
            return False
        self.logic.drafts.discard_on_leaving()
        return True

    def open_folder(self, folder: str) -> None:
        """Open a study in place of the current case."""
        if self.may_open_next():
            self.logic.open.folder(folder)

    def open_files(self, paths: list[str]) -> None:
        """Add masks to the current case, or open images. Ask about images of sequences that it lacks."""

        def go_on(sequences: list[SequenceName | None]) -> None:
            present, answer = self.logic.images.sequences(), qt.QMessageBox.No
            if not sequences:
                answer = qt.QMessageBox.Yes
            elif present and not set(present).intersection(sequences):
                buttons = {qt.QMessageBox.Yes: "Add to this case", qt.QMessageBox.No: "Open as a new case"}
                answer = dialogs.ask("Are these images of the open case?", buttons, qt.QMessageBox.Cancel)
            if answer == qt.QMessageBox.Yes:
                self.logic.open.files(paths, add=True)
            elif answer == qt.QMessageBox.No and self.may_open_next():
                self.logic.open.files(paths)

        def looked(sequences: list[SequenceName | None]) -> None:
            qt.QTimer.singleShot(0, self.guarded(lambda: go_on(sequences)))

        self.then(self.logic.open.sequences_in(paths), looked)

    def may_open_next(self) -> bool:
        """Tell whether another case may be opened. The user's own nodes stay, so nothing is asked about them."""
        return not self.logic.case.is_opened or self.may_close_case()

    def button(self, name: str, text: str, action: Callable[[], object], tip: str = "") -> qt.QPushButton:
        button = widgets.named(qt.QPushButton(text), name, tip)
        button.clicked.connect(self.guarded(action))
        return button

    def check_box(self, name: str, text: str, toggled: Callable[[bool], object], tip: str = "") -> qt.QCheckBox:
        box = widgets.named(qt.QCheckBox(text.replace("&", "&&")), name, tip)
        box.clicked.connect(self.guarded(lambda: toggled(box.isChecked())))
        return box

    def choice(self, name: str, chosen: Callable[[Any], object], tip: str = "") -> widgets.Dropdown:
        choice: widgets.Dropdown = widgets.Dropdown(name, self.guarded(lambda: chosen(choice.value)), tip)
        return choice

    def line_edit(self, name: str, placeholder: str, entered: Callable[[str], object]) -> qt.QLineEdit:
        edit = widgets.named(qt.QLineEdit(), name)
        edit.setPlaceholderText(placeholder)
        theme.tint_placeholder(edit)
        commit = self.guarded(lambda: entered(edit.property("text").strip()))

        def finished() -> None:
            if edit.isModified():
                edit.setModified(False)
                commit()

        edit.editingFinished.connect(finished)
        return edit
