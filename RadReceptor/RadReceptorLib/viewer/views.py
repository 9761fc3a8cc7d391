"""Slicer's slice and 3D views, as Qt widgets."""

import numpy as np
import slicer
import vtk
from PySide6 import QtCore, QtGui

from RadReceptorLib.viewer.render_view import RenderView

Align = QtCore.Qt.AlignmentFlag
SLICE_MANAGERS = (
    "vtkMRMLCrosshairDisplayableManager",
    "vtkMRMLSegmentationsDisplayableManager2D",
    "vtkMRMLMarkupsDisplayableManager",
    "vtkMRMLColorLegendDisplayableManager",
    "vtkMRMLScalarBarDisplayableManager",  # drags window and level
    "vtkMRMLRulerDisplayableManager",
)
THREE_D_MANAGERS = (
    "vtkMRMLCameraDisplayableManager",
    "vtkMRMLSegmentationsDisplayableManager3D",
    "vtkMRMLMarkupsDisplayableManager",
    "vtkMRMLColorLegendDisplayableManager",
)


class SliceView(RenderView):
    def __init__(self, name: str, orientation: str) -> None:
        super().__init__()
        application = slicer.app.applicationLogic()
        self.sphere: tuple[np.ndarray, float, QtGui.QColor] | None = None
        """The view draws its section of the sphere with this centre in RAS, radius in mm and colour."""
        self.logic = slicer.vtkMRMLSliceLogic()
        self.logic.SetMRMLApplicationLogic(application)
        self.logic.SetMRMLScene(slicer.mrmlScene)
        node = self.logic.AddSliceNode(name)
        node.SetDefaultOrientation(orientation)
        node.SetOrientation(orientation)
        application.GetSliceLogics().AddItem(self.logic)
        self.logic.AddObserver(vtk.vtkCommand.ModifiedEvent, self.invalidate)

        self._image = vtk.vtkActor2D(mapper=vtk.vtkImageMapper(color_window=255, color_level=127.5))
        self._image.GetProperty().SetDisplayLocationToBackground()
        self.renderer.AddViewProp(self._image)
        self.renderer.GetActiveCamera().ParallelProjectionOn()
        style = slicer.vtkMRMLSliceViewInteractorStyle()
        style.SetSliceLogic(self.logic)
        self.manage(node, slicer.vtkMRMLSliceViewDisplayableManagerFactory.GetInstance(), SLICE_MANAGERS, style)

    def ras_at(self, position: QtCore.QPointF) -> np.ndarray:
        return np.array(
            self.node.GetXYToRAS().MultiplyPoint((position.x(), self.height() - 1 - position.y(), 0, 1))[:3]
        )

    def resizeEvent(self, event: QtGui.QResizeEvent) -> None:
        super().resizeEvent(event)
        self.logic.ResizeSliceNode(self.width(), self.height())

    def mousePressEvent(self, event: QtGui.QMouseEvent) -> None:
        interaction = slicer.app.applicationLogic().GetInteractionNode()
        if interaction.GetCurrentInteractionMode() == interaction.ViewTransform:
            interaction.SetCurrentInteractionMode(interaction.AdjustWindowLevel)
        super().mousePressEvent(event)

    def before_render(self) -> None:
        port = self.logic.GetImageDataConnection()
        self._image.GetMapper().SetInputConnection(port)
        self._image.SetVisibility(port is not None)

    def annotate(self, painter: QtGui.QPainter) -> None:
        volume, area = self.logic.GetBackgroundLayer().GetVolumeNode(), self.rect().adjusted(6, 4, -6, -4)
        if volume is None:
            return
        display, axes = volume.GetDisplayNode(), slicer.util.arrayFromVTKMatrix(self.node.GetSliceToRAS())
        painter.drawText(area, Align.AlignLeft | Align.AlignTop, volume.GetName())
        painter.drawText(area, Align.AlignHCenter | Align.AlignTop, _side(axes[:3, 1]))
        painter.drawText(area, Align.AlignLeft | Align.AlignVCenter, _side(-axes[:3, 0]))
        offset = f"{self.logic.GetSliceOffset():.1f} mm"
        painter.drawText(area, Align.AlignLeft | Align.AlignBottom, offset)
        if display is not None:
            window = f"W {display.GetWindow():.4g}  L {display.GetLevel():.4g}"
            painter.drawText(area, Align.AlignRight | Align.AlignBottom, window)
        if self.sphere is not None:
            self._draw_sphere(painter, *self.sphere)

    def _draw_sphere(self, painter: QtGui.QPainter, centre: np.ndarray, radius_mm: float, colour: QtGui.QColor) -> None:
        to_ras = slicer.util.arrayFromVTKMatrix(self.node.GetXYToRAS())
        x, y, depth, _ = np.linalg.inv(to_ras) @ [*centre, 1]
        pixel_mm, _, slice_mm = np.linalg.norm(to_ras[:3, :3], axis=0)
        if abs(depth * slice_mm) < radius_mm:
            radius = np.sqrt(radius_mm**2 - (depth * slice_mm) ** 2) / pixel_mm
            painter.setRenderHint(QtGui.QPainter.RenderHint.Antialiasing)
            painter.setPen(QtGui.QPen(colour, 2))
            painter.drawEllipse(QtCore.QPointF(x, self.height() - 1 - y), radius, radius)


def _side(direction_ras: np.ndarray) -> str:
    axis = int(np.abs(direction_ras).argmax())
    return ("RAS" if direction_ras[axis] > 0 else "LPI")[axis]


class ThreeDView(RenderView):
    def __init__(self) -> None:
        super().__init__()
        self.logic = slicer.vtkMRMLViewLogic()
        self.logic.SetMRMLApplicationLogic(slicer.app.applicationLogic())
        self.logic.SetMRMLScene(slicer.mrmlScene)
        factory = slicer.vtkMRMLThreeDViewDisplayableManagerFactory.GetInstance()
        self.manage(self.logic.AddViewNode("1"), factory, THREE_D_MANAGERS, slicer.vtkMRMLThreeDViewInteractorStyle())
        self.renderer.SetBackground(0.08, 0.09, 0.11)

    def before_render(self) -> None:
        self.renderer.ResetCameraClippingRange()

    def annotate(self, painter: QtGui.QPainter) -> None:
        painter.drawText(self.rect().adjusted(6, 4, -6, -4), Align.AlignLeft | Align.AlignTop, "3D")
