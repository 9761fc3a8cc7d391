"""Using the panel by the names of its widgets, in either host: this keeps to what PythonQt and PySide6 share."""

import time
from pathlib import Path

import numpy as np
import qt
import SimpleITK as sitk
import slicer

from RadReceptorLogic.imaging.case import Case, Lesion, Series
from support.ball import ball

PATIENCE_S = 120


class PanelDriver:
    """A host's driver adds `panel`, `logic` and the mouse."""

    def __init__(self, window):
        self.window = window
        self.answers = []
        self.answerer = qt.QTimer()
        self.answerer.timeout.connect(lambda: self._answer())
        self.answerer.start(5)

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE_S
        while not condition():
            assert time.monotonic() < deadline, "the panel never came to the awaited state"
            self.pause(2)

    def pause(self, milliseconds):
        loop = qt.QEventLoop()
        qt.QTimer.singleShot(milliseconds, lambda: loop.quit())
        loop.exec()

    def settle(self):
        """Wait until no job is left, nor about to start."""
        for _ in range(3):
            self.wait_until(lambda: not self.logic.jobs.jobs and not self.logic.study_jobs.jobs)
            self.pause(1)

    def find(self, name):
        found = [one for one in self.window.findChildren(qt.QWidget, name) if one.isVisible()]
        assert len(found) == 1, f"{len(found)} visible widgets are named {name}"
        return found[0]

    def is_shown(self, name):
        return any(one.isVisible() for one in self.window.findChildren(qt.QWidget, name))

    def text(self, name):
        """All the text in a widget; none if it is hidden."""
        if not self.is_shown(name):
            return ""
        widget = self.find(name)
        labels = [widget, *widget.findChildren(qt.QLabel)]
        return "\n".join(text for one in labels if one.isVisible() and (text := one.property("text")))

    def step(self, title):
        self.panel.show_step(title)
        self.settle()

    def choose(self, name, text):
        box = self.find(name)
        index = box.findText(text, qt.Qt.MatchStartsWith)
        assert index >= 0, [box.itemText(n) for n in range(box.property("count"))]
        box.setCurrentIndex(index)
        self.settle()

    def answering(self, *answers):
        """Answer the next dialogs: a file dialog with a path, a question by its button, any by a function."""
        self.answers += answers
        return self

    def _answer(self):
        dialog = qt.QApplication.activeModalWidget()
        if isinstance(dialog, qt.QProgressDialog):  # Slicer shows one when loading is slow.
            return
        if dialog is not None and not self.answers:
            dialog.reject()
            raise AssertionError(
                f"nobody expected the dialog {dialog.property('text') or dialog.property('windowTitle')!r}"
            )
        if dialog is not None and callable(self.answers[0]):
            self.answers.pop(0)(dialog)
        elif isinstance(dialog, qt.QFileDialog):
            path = Path(self.answers.pop(0))
            if path.is_file():  # Text that is set, not typed, also selects a file of that name in the folder on show.
                dialog.setDirectory(str(path.parent))
            dialog.findChild(qt.QLineEdit, "fileNameEdit").setText(str(path))
            dialog.accept()
        elif isinstance(dialog, qt.QMessageBox):
            wanted = self.answers.pop(0)
            next(one for one in dialog.buttons() if one.property("text").replace("&", "") == wanted).click()

    def open(self, case):
        self.logic.open.case(case).result()
        self.settle()

    def open_ball(self):
        """The ball of 455 voxels, 910 mm3, centred on RAS (-16, -16, 16), as a two-phase DCE."""
        image, mask = ball()
        before = sitk.Cast(image * 0 + 100, image.GetPixelID())
        self.open(Case({"DCE": Series((before, image))}, (Lesion("ball", "Ball", mask),)))

    def voxels(self, lesion_id=None, node=None):
        """A lesion's voxels on the reference volume, by Slicer's own export."""
        node, lesion_id = node or self.logic.lesions.segmentation, lesion_id or self.logic.lesions.ids()[0]
        return slicer.util.arrayFromSegmentBinaryLabelmap(node, lesion_id, self.logic.images.reference()).copy()

    def set_voxels(self, voxels, lesion_id="ball"):
        node, volume = self.logic.lesions.segmentation, self.logic.images.reference()
        slicer.util.updateSegmentBinaryLabelmapFromArray(voxels.astype(np.uint8), node, lesion_id, volume)
