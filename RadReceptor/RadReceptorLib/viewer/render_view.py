"""A widget that shows what VTK draws offscreen, and hands the mouse to Slicer's own interactor styles."""

import itertools
from typing import Any

import numpy as np
import slicer
import vtk
from PySide6 import QtCore, QtGui, QtWidgets
from vtk.util.numpy_support import vtk_to_numpy

Qt = QtCore.Qt
BUTTONS = {
    Qt.MouseButton.LeftButton: "Left",
    Qt.MouseButton.MiddleButton: "Middle",
    Qt.MouseButton.RightButton: "Right",
}
_delays_ms = itertools.cycle((120, 160, 200, 240))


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
        self._frame: np.ndarray | None = None
        self._later = QtCore.QTimer(self, singleShot=True, interval=next(_delays_ms))
        self._later.timeout.connect(self.update)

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
        self._frame = None
        if self.underMouse():
            self.update()
        elif not self._later.isActive():
            self._later.start()

    def before_render(self) -> None:
        """Bring the view's own actors up to date."""

    def annotate(self, painter: QtGui.QPainter) -> None:
        """Draw over the rendered image."""

    def pixels(self) -> np.ndarray:
        """The view as rows x columns x RGB, top row first."""
        if self._frame is None:
            self.before_render()
            self.render_window.Render()
            width, height = self.render_window.GetSize()
            data = vtk.vtkUnsignedCharArray()
            self.render_window.GetPixelData(0, 0, width - 1, height - 1, 0, data, 0)
            self._frame = vtk_to_numpy(data).reshape(height, width, 3)[::-1].copy()
        return self._frame

    def paintEvent(self, event: QtGui.QPaintEvent) -> None:
        rgb = self.pixels()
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
