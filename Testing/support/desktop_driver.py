"""Using RadReceptor in desktop Slicer as a person does. This runs in Slicer's own Python."""

import ctk
import numpy as np
import qt
import slicer

from support.looks import pixels
from support.panel_driver import PanelDriver

SMALL_SCREEN = (1366, 700)
ENTRY_ADDED = "entryAdded(ctkErrorLogLevel::LogLevel)"

SELF_HEALED = "vtkSubjectHierarchyItem::DataNodeCache inconsistency found"
"""Slicer logs this when a new node gets a deleted one's address. It then mends its cache, and finds the right item."""


class DesktopDriver(PanelDriver):
    def __init__(self, home):
        super().__init__(slicer.util.mainWindow())
        self._home = home
        self._log = slicer.app.errorLogModel()
        self._log.setProperty("logEntryGrouping", False)
        self._entries = []
        self._log.connect(ENTRY_ADDED, self._logged)

    @property
    def logic(self):
        return slicer.modules.RadReceptorWidget.logic

    @property
    def panel(self):
        return slicer.modules.RadReceptorWidget.panel

    def begin(self):
        """Show the module in a small window, with the libraries installed and drafts kept away from the user's own."""
        self.resize(*SMALL_SCREEN)
        slicer.app.layoutManager().setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)
        slicer.util.getModuleWidget("RadReceptor").logic.drafts.home = self._home / "drafts"
        slicer.util.selectModule("RadReceptor")
        if not self.logic.interpreter.is_ready:
            self.logic.install_libraries().result()
        self.settle()

    def end(self):
        try:
            self.logic.study_jobs.cancel_all()
            slicer.mrmlScene.Clear(0)
            self.panel.context.say("")
            self.step("Images")
        finally:
            self.answerer.stop()
            self._log.disconnect(ENTRY_ADDED, self._logged)
        assert not self.answers, "a dialog that was expected never opened"

    def _logged(self, level):
        self._entries.append((level, self._log.logEntryDescription(self._log.logEntryCount() - 1)))

    def take_errors(self, level=ctk.ctkErrorLogLevel.Error):
        """Return and forget what was logged from this level up, exceptions in slots too. Errors left fail the test."""
        self.pause(20)
        taken = [text for found, text in self._entries if found >= level and text.strip() not in ("", SELF_HEALED)]
        self._entries = [entry for entry in self._entries if entry[0] < level]
        return taken

    def resize(self, width, height):
        self.window.showNormal()
        self.window.resize(width, height)
        self.pause(50)

    def click(self, name, wait=True):
        """Click a widget, given by its name or itself."""
        widget = self.find(name) if isinstance(name, str) else name
        assert widget.isEnabled()
        at = qt.QPoint(8, widget.height // 2)
        self._mouse(widget, qt.QEvent.MouseButtonPress, at, qt.Qt.LeftButton, qt.Qt.LeftButton)
        self._mouse(widget, qt.QEvent.MouseButtonRelease, at, qt.Qt.LeftButton, qt.Qt.NoButton)
        if wait:
            self.settle()

    def type(self, name, text):
        edit = self.find(name)
        edit.selectAll()
        edit.insert(str(text))
        slicer.app.sendEvent(edit, qt.QKeyEvent(qt.QEvent.KeyPress, qt.Qt.Key_Return, qt.Qt.NoModifier))
        self.settle()

    def view(self, name="Red"):
        return slicer.app.layoutManager().sliceWidget(name).sliceView()

    def pixel_of(self, point_ras, view="Red"):
        """The place of a point in a slice view, in Qt's coordinates."""
        widget = self.view(view)
        to_ras = slicer.util.arrayFromVTKMatrix(widget.mrmlSliceNode().GetXYToRAS())
        x, y, _, _ = np.linalg.inv(to_ras) @ [*point_ras, 1] / widget.devicePixelRatioF()
        return qt.QPoint(round(x), widget.height - 1 - round(y))

    def drag(self, start, end=None, button=qt.Qt.LeftButton, wait=True, view="Red", modifiers=qt.Qt.NoModifier):
        """Press at one pixel of a slice view and release at another, or at the same."""
        widget, none = self.view(view).VTKWidget(), qt.Qt.NoButton
        self._mouse(widget, qt.QEvent.MouseMove, start, none, none, modifiers)
        self._mouse(widget, qt.QEvent.MouseButtonPress, start, button, button, modifiers)
        if end is not None:
            for x, y in np.linspace((start.x(), start.y()), (end.x(), end.y()), 6)[1:]:
                self._mouse(widget, qt.QEvent.MouseMove, qt.QPoint(round(x), round(y)), none, button, modifiers)
        self._mouse(widget, qt.QEvent.MouseButtonRelease, start if end is None else end, button, none, modifiers)
        if wait:
            self.settle()

    def _mouse(self, widget, kind, at, button, held, modifiers=qt.Qt.NoModifier):
        slicer.app.sendEvent(widget, qt.QMouseEvent(kind, qt.QPointF(at), button, held, modifiers))

    def pixels_of(self, colour, view="Red"):
        """How many pixels left of the legend have a colour, given as #rrggbb. The view may be "3D"."""
        widget = slicer.app.layoutManager().threeDWidget(0).threeDView() if view == "3D" else self.view(view)
        widget.forceRender()
        drawn = pixels(ctk.ctkWidgetsUtils.grabWidget(widget))
        near = np.abs(drawn - list(bytes.fromhex(colour[1:]))).max(axis=2) < 12
        return int(near[:, : drawn.shape[1] * 4 // 5].sum())

    def screenshot(self, path):
        self.pause(300)
        slicer.util.forceRenderAllViews()
        assert self.window.grab().save(str(path))
