"""File dialogs. Qt's static helpers return different types under PythonQt and PySide6, so they are not used."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import qt

IMAGES = "Images (*.nii *.nii.gz *.nrrd *.nhdr *.mha *.mhd *.dcm);;All files (*)"
TABLES = "Tables (*.csv *.tsv *.txt *.gz *.xlsx);;All files (*)"
MODELS = "Models (*.json)"
_folders: dict[str, str] = {}
"""Where each dialog, by its title, was last used. A folder can bear a patient's name, so this is not stored."""


def files_to_open(title: str, kinds: str) -> list[str]:
    return _run(_dialog(title, qt.QFileDialog.ExistingFiles, kinds))


def file_to_open(title: str, kinds: str) -> str:
    return next(iter(_run(_dialog(title, qt.QFileDialog.ExistingFile, kinds))), "")


def folder(title: str) -> str:
    return next(iter(_run(_dialog(title, qt.QFileDialog.Directory, ""))), "")


def file_to_save(title: str, suggested: str) -> str:
    suffix = suggested.partition(".")[2]
    dialog = _dialog(title, qt.QFileDialog.AnyFile, f"*.{suffix}")
    dialog.setAcceptMode(qt.QFileDialog.AcceptSave)
    dialog.setOption(qt.QFileDialog.DontConfirmOverwrite)  # Writing asks, and knows of the files beside this one too.
    dialog.setDefaultSuffix(suffix)
    dialog.selectFile(suggested)
    return next(iter(_run(dialog)), "")


@dataclass(frozen=True)
class Question:
    """Something to confirm, with the word for going ahead."""

    text: str
    yes: str
    save: Callable[[], bool] | None = None
    """With this there is a Save button too, which goes ahead if this returns True."""


REPLACE = Question("That would replace a file that exists already. Replace it?", "Replace")


def confirm(question: Question) -> bool:
    """Ask, and tell whether to go ahead."""
    buttons = {qt.QMessageBox.Yes: question.yes} | ({qt.QMessageBox.Save: "Save…"} if question.save else {})
    answer = ask(question.text, buttons, qt.QMessageBox.Save if question.save else qt.QMessageBox.Cancel)
    if question.save and answer == qt.QMessageBox.Save:
        return question.save()
    return bool(answer == qt.QMessageBox.Yes)


def ask(text: str, buttons: Mapping[Any, str], default: Any) -> Any:
    """Show these standard buttons under these texts, and Cancel. Return the one that was pressed."""
    box = qt.QMessageBox(_window())
    box.setWindowTitle("RadReceptor")
    box.setTextFormat(qt.Qt.PlainText)
    box.setText(text)
    for button, caption in buttons.items():
        box.addButton(button).setText(caption)
    box.addButton(qt.QMessageBox.Cancel)
    box.setDefaultButton(default)
    answer = box.exec()
    box.deleteLater()
    return answer


def _window() -> qt.QWidget | None:
    """Return the host's window, over which a dialog opens, also while another program is in front."""
    windows = (widget for widget in qt.QApplication.topLevelWidgets() if widget.inherits("QMainWindow"))
    return next((window for window in windows if window.isVisible()), None)


def _dialog(title: str, mode: Any, kinds: str) -> qt.QFileDialog:
    dialog = qt.QFileDialog(_window())
    dialog.setWindowTitle(title)
    dialog.setFileMode(mode)
    if title in _folders:
        dialog.setDirectory(_folders[title])
    if kinds:
        dialog.setNameFilters(kinds.split(";;"))
    return dialog


def _run(dialog: qt.QFileDialog) -> list[str]:
    paths = list(dialog.selectedFiles()) if dialog.exec() else []
    if paths:
        _folders[dialog.property("windowTitle")] = str(Path(paths[0]).parent)
    dialog.deleteLater()
    return paths
