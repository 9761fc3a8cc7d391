"""File dialogs. Qt's static helpers return different types under PythonQt and PySide6, so they are not used."""

from typing import Any

import qt

IMAGES = "Images (*.nii *.nii.gz *.nrrd *.nhdr *.mha *.mhd *.dcm);;All files (*)"
TABLES = "Tables (*.csv *.tsv *.txt *.gz *.xlsx);;All files (*)"
MODELS = "Models (*.json)"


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
    dialog.setDefaultSuffix(suffix)
    dialog.selectFile(suggested)
    return next(iter(_run(dialog)), "")


def confirm(question: str) -> bool:
    box = qt.QMessageBox()
    box.setWindowTitle("RadReceptor")
    box.setTextFormat(qt.Qt.PlainText)
    box.setText(question)
    box.setStandardButtons(qt.QMessageBox.Yes | qt.QMessageBox.Cancel)
    box.setDefaultButton(qt.QMessageBox.Cancel)
    return bool(box.exec() == qt.QMessageBox.Yes)


def _dialog(title: str, mode: Any, kinds: str) -> qt.QFileDialog:
    dialog = qt.QFileDialog()
    dialog.setWindowTitle(title)
    dialog.setFileMode(mode)
    if kinds:
        dialog.setNameFilters(kinds.split(";;"))
    return dialog


def _run(dialog: qt.QFileDialog) -> list[str]:
    return list(dialog.selectedFiles()) if dialog.exec() else []
