"""Using the viewer as a person does: by the names of its widgets, with the mouse, and by looking at the views."""

import time

import numpy as np
import SimpleITK as sitk
import slicer
from PySide6 import QtCore, QtGui, QtWidgets
from PySide6.QtTest import QTest

from RadReceptorLogic.imaging.case import Case, Lesion, Series
from support.ball import ball

Qt = QtCore.Qt
PATIENCE_S = 120


class Driver:
    def __init__(self, window):
        self.window, self.logic, self.axial = window, window.logic, window.slices[0]
        self.answers = []
        self.answerer = QtCore.QTimer(interval=5)
        self.answerer.timeout.connect(self._answer)
        self.answerer.start()

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE_S
        while not condition():
            assert time.monotonic() < deadline, "the viewer never came to the awaited state"
            self.pause(2)

    def pause(self, milliseconds):
        loop = QtCore.QEventLoop()
        QtCore.QTimer.singleShot(milliseconds, loop.quit)
        loop.exec()

    def settle(self):
        """Wait until no job is left, nor about to start."""
        for _ in range(3):
            self.wait_until(lambda: not self.logic.jobs.jobs and not self.logic.study_jobs.jobs)
            self.pause(1)

    def find(self, name):
        found = [one for one in self.window.findChildren(QtWidgets.QWidget, name) if one.isVisible()]
        assert len(found) == 1, f"{len(found)} visible widgets are named {name}"
        return found[0]

    def is_shown(self, name):
        return any(one.isVisible() for one in self.window.findChildren(QtWidgets.QWidget, name))

    def text(self, name):
        """All the text in a widget; none if it is hidden."""
        if not self.is_shown(name):
            return ""
        widget = self.find(name)
        labels = [widget, *widget.findChildren(QtWidgets.QLabel)]
        return "\n".join(text for one in labels if one.isVisible() and (text := one.property("text")))

    def step(self, title):
        self.window.panel.show_step(title)
        self.settle()

    def click(self, name, wait=True):
        widget = self.find(name)
        assert widget.isEnabled()
        QTest.mouseClick(widget, Qt.LeftButton, pos=QtCore.QPoint(8, widget.height() // 2))
        if wait:
            self.settle()

    def choose(self, name, text):
        box = self.find(name)
        index = box.findText(text, Qt.MatchStartsWith)
        assert index >= 0, [box.itemText(n) for n in range(box.count())]
        box.setCurrentIndex(index)
        self.settle()

    def type(self, name, text):
        edit = self.find(name)
        edit.selectAll()
        edit.insert(str(text))
        QTest.keyClick(edit, Qt.Key_Return)
        self.settle()

    def answering(self, *answers):
        """Answer the next dialogs as they open: a file dialog with a path, a question by its button's text."""
        self.answers += answers
        return self

    def _answer(self):
        dialog = QtWidgets.QApplication.activeModalWidget()
        if dialog is not None and not self.answers:
            dialog.reject()
            raise AssertionError(f"nobody expected the dialog {dialog.property('text') or dialog.windowTitle()!r}")
        if isinstance(dialog, QtWidgets.QFileDialog):
            dialog.findChild(QtWidgets.QLineEdit, "fileNameEdit").setText(str(self.answers.pop(0)))
            dialog.accept()
        elif isinstance(dialog, QtWidgets.QMessageBox):
            wanted = self.answers.pop(0)
            next(one for one in dialog.buttons() if one.property("text").replace("&", "") == wanted).click()

    def pixel_of(self, point_ras, view=None):
        view = view or self.axial
        x, y, _, _ = np.linalg.inv(slicer.util.arrayFromVTKMatrix(view.node.GetXYToRAS())) @ [*point_ras, 1]
        return QtCore.QPoint(round(x), view.height() - 1 - round(y))

    def drag(self, start, end=None, button=Qt.LeftButton, wait=True, view=None):
        """Press at one pixel of a view and release at another, or at the same."""
        view = view or self.axial
        QTest.mouseMove(view, start)
        QTest.mousePress(view, button, pos=start)
        for share in (0.5, 1.0) if end else ():
            QTest.mouseMove(view, start + (end - start) * share)
        QTest.mouseRelease(view, button, pos=end or start)
        if wait:
            self.settle()

    def scroll(self):
        at, turn = QtCore.QPointF(50, 50), QtCore.QPoint(0, 120)
        event = QtGui.QWheelEvent(at, at, QtCore.QPoint(), turn, Qt.NoButton, Qt.NoModifier, Qt.NoScrollPhase, False)
        QtWidgets.QApplication.sendEvent(self.axial, event)

    def pixels_of(self, colour, view=None):
        """How many pixels left of the legend have a colour, given as #rrggbb."""
        pixels = (view or self.axial).pixels().astype(int)
        near = np.abs(pixels - list(bytes.fromhex(colour[1:]))).max(axis=2) < 12
        return int(near[:, : pixels.shape[1] * 4 // 5].sum())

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
