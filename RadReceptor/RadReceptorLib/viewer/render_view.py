"""A widget that shows what VTK draws offscreen, and hands the mouse to Slicer's own interactor styles."""

from functools import cache
from typing import Any

import numpy as np
import slicer
import vtk
from PySide6 import QtCore, QtGui, QtWidgets
from vtk.util.numpy_support import vtk_to_numpy

from RadReceptorLib.background.timers import single_shot_timer

Qt = QtCore.Qt
BUTTONS = {
    Qt.MouseButton.LeftButton: "Left",
    Qt.MouseButton.MiddleButton: "Middle",
    Qt.MouseButton.RightButton: "Right",
}
FIRST_TURN_MS, NEXT_TURN_MS = 120, 10


class Turns:
    """Draws waiting views one at a time, so that the window answers in between."""

    def __init__(self) -> None:
        self._waiting: list[RenderView] = []
        self._timer = single_shot_timer(self._draw_next)

    def add(self, view: "RenderView") -> None:
        if not self._waiting:
            self._timer.start(FIRST_TURN_MS)
        if view not in self._waiting:
            self._waiting.append(view)

    def _draw_next(self) -> None:
        view = self._waiting.pop(0)
        if view.isVisible():
            view.pixels()
        if self._waiting:
            self._timer.start(NEXT_TURN_MS)


_turns = cache(Turns)


class RenderView(QtWidgets.QWidget):
    double_clicked = QtCore.Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setMouseTracking(True)
        self.setMinimumSize(160, 120)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.renderer = vtk.vtkRenderer()
        self.render_window = vtk.vtkRenderWindow()
        self.render_window.SetOffScreenRendering(True)
        self.render_window.SetMultiSamples(0)
        self.render_window.AddRenderer(self.renderer)
        self.interactor = vtk.vtkGenericRenderWindowInteractor()
        self.interactor.SetRenderWindow(self.render_window)
        self.interactor.SetInteractorStyle(vtk.vtkInteractorStyleUser())
        self._frame = np.zeros((1, 1, 3), np.uint8)
        self._is_current = False

    def manage(self, node: Any, factory: Any, managers: tuple[str, ...], style: Any) -> None:
        """Attach the displayable managers that draw the scene's nodes in the view of `node`."""
        factory.SetMRMLApplicationLogic(slicer.app.applicationLogic())
        for name in managers:
            if not factory.IsDisplayableManagerRegistered(name):
                factory.RegisterDisplayableManager(name)
        self.node, self._style = node, style
        self.managers = slicer.vtkMRMLDisplayableManagerGroup()
        self.managers.Initialize(factory, self.renderer)
        self.managers.SetMRMLDisplayableNode(node)
        self.managers.AddObserver(vtk.vtkCommand.UpdateEvent, self.invalidate)
        style.SetDisplayableManagers(self.managers)
        style.SetInteractor(self.interactor)
        # Managers put off their work while a scene loads, and take it up only when their node changes.
        slicer.mrmlScene.AddObserver(slicer.mrmlScene.EndBatchProcessEvent, lambda *_: node.Modified(), -10.0)

    def invalidate(self, *_: Any) -> None:
        """The view under the mouse is drawn again at once, and the others in turn, so that no stroke waits for them."""
        self._is_current = False
        if self.underMouse():
            self.update()
        _turns().add(self)

    def before_render(self) -> None:
        """Bring the view's own actors up to date."""

    def annotate(self, painter: QtGui.QPainter) -> None:
        """Draw over the rendered image."""

    def pixels(self) -> np.ndarray:
        """The view as rows x columns x RGB, top row first."""
        if not self._is_current:
            self.before_render()
            self.render_window.Render()
            width, height = self.render_window.GetSize()
            data = vtk.vtkUnsignedCharArray()
            self.render_window.GetPixelData(0, 0, width - 1, height - 1, 0, data, 0)
            self._frame = vtk_to_numpy(data).reshape(height, width, 3)[::-1].copy()
            self._is_current = True
            self.update()
        return self._frame

    def paintEvent(self, event: QtGui.QPaintEvent) -> None:
        is_resized = self._frame.shape[:2] != (self.height(), self.width())
        rgb = self.pixels() if self.underMouse() or is_resized else self._frame
        image = QtGui.QImage(rgb.data, rgb.shape[1], rgb.shape[0], rgb.strides[0], QtGui.QImage.Format.Format_RGB888)
        with QtGui.QPainter(self) as painter:
            painter.drawImage(self.rect(), image)
            painter.setPen(QtGui.QColor(225, 225, 225))
            self.annotate(painter)

    def resizeEvent(self, event: QtGui.QResizeEvent) -> None:
        self.interactor.UpdateSize(self.width(), self.height())
        self.invalidate()

    def forward(self, event: QtGui.QSinglePointEvent, name: str) -> None:
        at, keys = event.position().toPoint(), event.modifiers()
        control, shift = (
            bool(keys & key) for key in (Qt.KeyboardModifier.ControlModifier, Qt.KeyboardModifier.ShiftModifier)
        )
        self.interactor.SetEventInformationFlipY(at.x(), at.y(), control, shift)
        self.interactor.InvokeEvent(name)

    def mousePressEvent(self, event: QtGui.QMouseEvent) -> None:
        self.forward(event, "MouseMoveEvent")
        self.forward(event, f"{BUTTONS.get(event.button(), 'Middle')}ButtonPressEvent")

    def mouseReleaseEvent(self, event: QtGui.QMouseEvent) -> None:
        self.forward(event, f"{BUTTONS.get(event.button(), 'Middle')}ButtonReleaseEvent")

    def mouseMoveEvent(self, event: QtGui.QMouseEvent) -> None:
        self.forward(event, "MouseMoveEvent")

    def mouseDoubleClickEvent(self, event: QtGui.QMouseEvent) -> None:
        self.double_clicked.emit()

    def wheelEvent(self, event: QtGui.QWheelEvent) -> None:
        if turn := event.angleDelta().y():
            self.forward(event, "MouseWheelForwardEvent" if turn > 0 else "MouseWheelBackwardEvent")
