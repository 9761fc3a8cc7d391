"""Paint, erase and undo in the viewer's slice views, through Slicer's own segment editor logic."""

from typing import Any

import numpy as np
import slicer
import vtk
from PySide6 import QtCore, QtWidgets

from RadReceptorLib.panel import widgets
from RadReceptorLib.scene.display.derived import DerivedNodes
from RadReceptorLib.scene.nodes import volumes
from RadReceptorLib.scene.nodes.volumes import Node
from RadReceptorLib.viewer.views import SliceView

Event = QtCore.QEvent.Type
LEFT = QtCore.Qt.MouseButton.LeftButton
UNDO_STATES = 20


class Brush(QtCore.QObject):
    def __init__(self, views: list[SliceView]) -> None:
        super().__init__()
        self._views, self._nodes = views, DerivedNodes()
        self._editor = slicer.vtkSlicerSegmentEditorLogic()
        self._editor.SetMRMLScene(slicer.mrmlScene)
        self._editor.SetMaximumNumberOfUndoStates(UNDO_STATES)
        self._target: tuple[Node, str, Node] | None = None
        self._last_ras: np.ndarray | None = None
        self._paint, self._erase = self._tool("paint", "Paint"), self._tool("erase", "Erase")
        self._diameter = widgets.named(QtWidgets.QSpinBox(minimum=1, maximum=40, value=5, suffix=" mm"), "brushSize")
        undo = widgets.named(QtWidgets.QPushButton("Undo"), "undo")
        undo.setShortcut("Ctrl+Z")
        undo.clicked.connect(lambda: self._editor.Undo())
        self.widget = widgets.row(self._paint, self._erase, self._diameter, undo)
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

    def remember(self) -> None:
        if self.widget.isEnabled():
            self._editor.SaveStateForUndo()

    def _tool(self, name: str, text: str) -> QtWidgets.QPushButton:
        button = widgets.named(QtWidgets.QPushButton(text), name)
        button.setCheckable(True)
        button.clicked.connect(lambda: self._choose(button if button.isChecked() else None))
        return button

    def _choose(self, tool: QtWidgets.QPushButton | None) -> None:
        for button in (self._paint, self._erase):
            button.setChecked(button is tool)
        for view in self._views:
            view.setCursor(QtCore.Qt.CursorShape.CrossCursor if tool else QtCore.Qt.CursorShape.ArrowCursor)

    def eventFilter(self, view: Any, event: Any) -> bool:
        if event.type() not in (Event.MouseButtonPress, Event.MouseButtonDblClick, Event.MouseMove):
            return False
        interaction = slicer.app.applicationLogic().GetInteractionNode()
        is_on = self._paint.isChecked() or self._erase.isChecked()
        if not is_on or not event.buttons() & LEFT or interaction.GetCurrentInteractionMode() == interaction.Place:
            return False
        at = view.ras_at(event.position())
        if event.type() != Event.MouseMove or self._last_ras is None:
            self._editor.SaveStateForUndo()
            self._last_ras = at
        self._stroke(self._last_ras, at, slicer.util.arrayFromVTKMatrix(view.node.GetSliceToRAS())[:3, 2])
        self._last_ras = at
        return True

    def _stroke(self, start: np.ndarray, end: np.ndarray, normal: np.ndarray) -> None:
        """Stamp the voxels of one slice that lie within the brush's radius of a line."""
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
        inside = (
            (np.linalg.norm(flat - along[..., None] * line, axis=-1) <= radius_mm)
            & (-half_slice < depth)
            & (depth <= half_slice)
        )

        stamp.SetExtent(*np.column_stack([low, high]).ravel().tolist())
        stamp.AllocateScalars(vtk.VTK_UNSIGNED_CHAR, 1)
        volumes.voxels_of(stamp)[:] = inside
        mode = self._editor.ModificationModeAdd if self._paint.isChecked() else self._editor.ModificationModeRemove
        self._editor.ModifySegmentByLabelmap(segmentation, segment_id, stamp, mode, False, False)
