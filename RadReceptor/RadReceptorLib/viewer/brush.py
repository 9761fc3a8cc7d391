"""Paint and erase with a sphere in the viewer's slice views, through Slicer's own segment editor logic."""

from typing import Any

import numpy as np
import slicer
import vtk
from PySide6 import QtCore, QtGui, QtWidgets

from RadReceptorLib.panel import widgets
from RadReceptorLib.scene.case.lesions import Lesions
from RadReceptorLib.scene.display.derived import DerivedNodes
from RadReceptorLib.scene.nodes import volumes
from RadReceptorLib.scene.nodes.volumes import Node
from RadReceptorLib.signal import Signal
from RadReceptorLib.viewer.views import SliceView

Event = QtCore.QEvent.Type
LEFT = QtCore.Qt.MouseButton.LeftButton
PAINT_COLOUR, ERASE_COLOUR = "#4cff6a", "#ff5c5c"


class Brush(QtCore.QObject):
    def __init__(self, views: list[SliceView], lesions: Lesions) -> None:
        super().__init__()
        self.selected = Signal()
        self._views, self._lesions, self._nodes = views, lesions, DerivedNodes()
        self._editor = slicer.vtkSlicerSegmentEditorLogic()
        self._editor.SetMRMLScene(slicer.mrmlScene)
        self._editor.SetMaximumNumberOfUndoStates(0)
        self._target: tuple[Node, str, Node] | None = None
        self._last_ras: np.ndarray | None = None
        self._gesture = object()
        self._paint, self._erase = self._tool("paint", "Paint"), self._tool("erase", "Erase")
        self._diameter = widgets.named(QtWidgets.QSpinBox(minimum=1, maximum=40, value=5, suffix=" mm"), "brushSize")
        widgets.set_tip(self._diameter, "The diameter of the brush, which is a sphere")
        self.widget = widgets.row(self._paint, self._erase, self._diameter)
        interaction = slicer.app.applicationLogic().GetInteractionNode()
        interaction.AddObserver(interaction.InteractionModeChangedEvent, self._yield_to_picking)
        self.widget.setEnabled(False)
        for view in views:
            view.installEventFilter(self)

    def edit(self, segmentation: Node | None, segment_id: str | None, volume: Node | None) -> None:
        self.widget.setEnabled(segmentation is not None)
        if segmentation is None or segment_id is None:
            self._choose(None)
            return
        settings = self._nodes.get("vtkMRMLSegmentEditorNode", "RadReceptor brush")
        if self._target != (segmentation, segment_id, volume) or settings != self._editor.GetSegmentEditorNode():
            settings.SetOverwriteMode(settings.OverwriteNone)
            self._editor.SetSegmentEditorNode(settings)
            self._editor.SetSegmentationNode(segmentation)
            self._editor.SetSourceVolumeNode(volume)
            self._editor.SetCurrentSegmentID(segment_id)
            self._target = (segmentation, segment_id, volume)

    def slice_interactors(self) -> list[Any]:
        return [view.interactor for view in self._views]

    def _yield_to_picking(self, interaction: Node, _: str) -> None:
        if interaction.GetCurrentInteractionMode() == interaction.Place:
            self._choose(None)

    def _tool(self, name: str, text: str) -> QtWidgets.QPushButton:
        button = widgets.named(QtWidgets.QPushButton(text), name)
        button.setCheckable(True)
        button.clicked.connect(lambda: self._choose(button if button.isChecked() else None))
        return button

    def _choose(self, tool: QtWidgets.QPushButton | None) -> None:
        if tool is not None:
            slicer.app.applicationLogic().GetInteractionNode().SwitchToViewTransformMode()
        self._show_sphere(None)
        for button in (self._paint, self._erase):
            button.setChecked(button is tool)
        for view in self._views:
            view.setCursor(QtCore.Qt.CursorShape.CrossCursor if tool else QtCore.Qt.CursorShape.ArrowCursor)

    def _show_sphere(self, centre: np.ndarray | None) -> None:
        colour = QtGui.QColor(PAINT_COLOUR if self._paint.isChecked() else ERASE_COLOUR)
        for view in self._views:
            if centre is not None or view.sphere is not None:
                view.sphere = None if centre is None else (centre, self._diameter.property("value") / 2, colour)
                view.update()

    def eventFilter(self, view: Any, event: Any) -> bool:
        if event.type() == Event.Leave:
            self._show_sphere(None)
        is_mouse = event.type() in (Event.MouseButtonPress, Event.MouseButtonDblClick, Event.MouseMove)
        if not is_mouse or not (self._paint.isChecked() or self._erase.isChecked()):
            return False
        at = view.ras_at(event.position())
        self._show_sphere(at)
        if not event.buttons() & LEFT:
            return False
        if event.type() != Event.MouseMove or self._last_ras is None:
            self._gesture, self._last_ras = object(), at
        with self._lesions.change(self._gesture):
            self._stroke(self._last_ras, at, slicer.util.arrayFromVTKMatrix(view.node.GetSliceToRAS())[:3, 2])
        self._last_ras = at
        return True

    def _stroke(self, start: np.ndarray, end: np.ndarray, normal: np.ndarray) -> None:
        """Stamp the voxels that lie within the brush's radius of a line, and those that the slice shows within it."""
        assert self._target is not None
        segmentation, segment_id, _ = self._target
        stamp = slicer.vtkOrientedImageData()
        self._editor.UpdateReferenceGeometryImage()
        stamp.ShallowCopy(self._editor.GetReferenceGeometryImage())
        matrix = slicer.util.vtkMatrixFromArray(np.eye(4))
        self._editor.ImageToWorldMatrix(stamp, segmentation, matrix)
        to_ras, radius_mm = slicer.util.arrayFromVTKMatrix(matrix), self._diameter.property("value") / 2

        ends = (np.linalg.inv(to_ras) @ np.array([[*start, 1], [*end, 1]]).T)[:3]
        reach = radius_mm / np.array(stamp.GetSpacing()) + 1
        low = np.maximum(np.floor(ends.min(axis=1) - reach), stamp.GetExtent()[::2]).astype(int)
        high = np.minimum(np.ceil(ends.max(axis=1) + reach), stamp.GetExtent()[1::2]).astype(int)
        if (high < low).any():
            return
        indices = np.moveaxis(np.indices((high - low + 1)[::-1])[::-1], 0, -1) + low
        offsets = indices @ to_ras[:3, :3].T + to_ras[:3, 3] - start
        depth, half_slice = offsets @ normal, np.abs(normal @ to_ras[:3, :3]).max() / 2
        flat, line = offsets - depth[..., None] * normal, end - start
        along = np.clip(flat @ line / max(line @ line, 1e-9), 0, 1)
        across = np.linalg.norm(flat - along[..., None] * line, axis=-1)
        is_shown = (-half_slice < depth) & (depth <= half_slice)
        inside = np.hypot(across, np.where(is_shown, 0, depth)) <= radius_mm

        stamp.SetExtent(*np.column_stack([low, high]).ravel().tolist())
        stamp.AllocateScalars(vtk.VTK_UNSIGNED_CHAR, 1)
        volumes.voxels_of(stamp)[:] = inside
        mode = self._editor.ModificationModeAdd if self._paint.isChecked() else self._editor.ModificationModeRemove
        self._editor.ModifySegmentByLabelmap(segmentation, segment_id, stamp, mode, False, False)
