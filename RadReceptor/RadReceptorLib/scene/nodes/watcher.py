"""Hearing of every change to the scene that concerns RadReceptor."""

from collections.abc import Callable
from typing import Any

import slicer
import vtk

from RadReceptorLib.scene.nodes import segments
from RadReceptorLib.scene.nodes.volumes import DERIVED, Node
from RadReceptorLib.signal import Signal

MODIFIED = vtk.vtkCommand.ModifiedEvent
MOVED = slicer.vtkMRMLTransformableNode.TransformModifiedEvent
BEFORE_SLICER = 100.0
"""An observer of this priority is called before those of Slicer's own modules."""
CONTENT_EVENTS = {
    "vtkMRMLVolumeNode": (slicer.vtkMRMLVolumeNode.ImageDataModifiedEvent, MOVED),
    "vtkMRMLSegmentationNode": (
        slicer.vtkSegmentation.SourceRepresentationModified,
        slicer.vtkSegmentation.SegmentAdded,
        slicer.vtkSegmentation.SegmentRemoved,
        MOVED,
    ),
}
SWITCH_CLASSES = ("vtkMRMLSliceCompositeNode", "vtkMRMLFolderDisplayNode")
"""These say which volume a view shows, and whether a study is hidden in Data."""
LISTED_CLASSES = (
    "vtkMRMLVolumeNode",
    "vtkMRMLSegmentationNode",
    "vtkMRMLSequenceNode",
    "vtkMRMLSliceNode",
    *SWITCH_CLASSES,
)


class Watcher:
    def __init__(self) -> None:
        self.edited = Signal()
        """Voxels or positions changed, so anything computed from them is in doubt at once."""
        self.changed = Signal()
        """Something else changed: a name, a display, or the list of nodes."""
        self.added = Signal()
        """This node has just come into the scene, and has not been drawn yet."""
        self.closing = Signal()
        self.importing = Signal()
        self.imported = Signal()
        self.slice_moved = Signal()
        self._watched: dict[Node, list[int]] = {}
        scene = slicer.mrmlScene
        self._scene_observers = [
            scene.AddObserver(scene.NodeAddedEvent, _with_node(self.added.emit)),
            scene.AddObserver(scene.NodeAddedEvent, _with_node(self._listed)),
            scene.AddObserver(scene.NodeAboutToBeRemovedEvent, _with_node(self._unwatch), BEFORE_SLICER),
            scene.AddObserver(scene.NodeRemovedEvent, _with_node(self._listed)),
            scene.AddObserver(scene.StartCloseEvent, lambda *_: self.closing.emit()),
            scene.AddObserver(scene.StartImportEvent, lambda *_: self.importing.emit()),
            scene.AddObserver(scene.EndImportEvent, lambda *_: self.imported.emit()),
            scene.AddObserver(scene.EndBatchProcessEvent, lambda *_: self.changed.emit()),
        ]

    def _listed(self, node: Node) -> None:
        if any(map(node.IsA, LISTED_CLASSES)) and not node.GetAttribute(DERIVED):
            self.changed.emit()

    def watch(self, nodes: list[Node]) -> None:
        """Observe these nodes and what the slice views show, or with no nodes nothing."""
        if nodes:
            displays = [node.GetDisplayNode() for node in nodes if node.IsA("vtkMRMLMultiVolumeNode")]
            switches = [node for name in SWITCH_CLASSES for node in slicer.util.getNodesByClass(name)]
            nodes = [*nodes, *filter(None, displays), *switches]
        for node in set(self._watched) - set(nodes):
            self._unwatch(node)
        for node in set(nodes) - set(self._watched):
            segments.forget_outlines()
            if node.IsA("vtkMRMLSliceNode"):
                self._watched[node] = [node.AddObserver(MODIFIED, lambda view, _: self.slice_moved.emit(view))]
                continue
            content = next((events for name, events in CONTENT_EVENTS.items() if node.IsA(name)), ())
            others = (MODIFIED, slicer.vtkSegmentation.SegmentModified)
            self._watched[node] = [node.AddObserver(event, self._edited) for event in content]
            self._watched[node] += [node.AddObserver(event, lambda *_: self.changed.emit()) for event in others]

    def _unwatch(self, node: Node) -> None:
        """Stop hearing of a node. Its removal is no edit, which would be answered while Data removes its branch."""
        for observer in self._watched.pop(node, ()):
            node.RemoveObserver(observer)

    def _edited(self, *_: Any) -> None:
        segments.forget_outlines()
        self.edited.emit()

    def close(self) -> None:
        self.watch([])
        for observer in self._scene_observers:
            slicer.mrmlScene.RemoveObserver(observer)


def _with_node(listener: Callable[[Node], None]) -> Callable[..., None]:
    @vtk.calldata_type(vtk.VTK_OBJECT)
    def observer(caller: Any, event: str, node: Node) -> None:
        listener(node)

    return observer
