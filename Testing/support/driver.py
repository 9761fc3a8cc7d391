"""Using the viewer as a person does: by the names of its widgets, with the mouse, and by looking at the views."""

import numpy as np
import slicer
from PySide6 import QtCore, QtGui, QtWidgets
from PySide6.QtTest import QTest

from support.panel_driver import PanelDriver

Qt = QtCore.Qt


class Driver(PanelDriver):
    def __init__(self, window):
        super().__init__(window)
        self.panel, self.logic, self.axial = window.panel, window.logic, window.slices[0]

    def click(self, name, wait=True):
        widget = self.find(name)
        assert widget.isEnabled()
        QTest.mouseClick(widget, Qt.LeftButton, pos=QtCore.QPoint(8, widget.height() // 2))
        if wait:
            self.settle()

    def type(self, name, text):
        edit = self.find(name)
        edit.selectAll()
        edit.insert(str(text))
        QTest.keyClick(edit, Qt.Key_Return)
        self.settle()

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
