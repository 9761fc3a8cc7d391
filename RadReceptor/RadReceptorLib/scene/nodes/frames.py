"""Choosing which frame of a Sequence or MultiVolume the views and Slicer's tools see."""

from collections.abc import Sequence

import slicer
import vtk

from RadReceptorLib.scene.nodes.volumes import (
    DERIVED,
    SERIES_CLASSES,
    Node,
    read_attribute,
    shown_node,
    write_attribute,
)
from RadReceptorLogic.imaging.sequences import SequenceName

FRAME_OF = "RadReceptor.FrameOf"


def count(node: Node) -> int:
    """Count the 3D images in a node."""
    if node.IsA("vtkMRMLSequenceNode"):
        return node.GetNumberOfDataNodes()
    data = node.GetImageData()
    return data.GetNumberOfScalarComponents() if data and node.GetClassName() in SERIES_CLASSES else 1


def title(sequence: SequenceName, index: int, total: int, b_values: Sequence[float] | None) -> str:
    """Name one of a sequence's images."""
    if sequence == "DCE":
        return f"DCE phase {index}" if index or total == 1 else "DCE pre-contrast"
    if sequence == "DWI":
        return f"DWI b{b_values[index]:g}" if b_values and len(b_values) == total else f"DWI {index + 1}"
    return sequence


def selected(node: Node) -> int:
    """Return the frame that the views would show."""
    if node.IsA("vtkMRMLSequenceNode"):
        return _browser(node).GetSelectedItemNumber() if shown_node(node) else 0
    if node.GetClassName() not in SERIES_CLASSES or (display := node.GetDisplayNode()) is None:
        return 0
    return display.GetFrameComponent() if node.IsA("vtkMRMLMultiVolumeNode") else display.GetDiffusionComponent()


def turn_to(node: Node, frame: int) -> Node:
    """Select a frame, and return the volume that shows it."""
    if node.IsA("vtkMRMLSequenceNode"):
        browser = _browser(node)
        browser.SetSelectedItemNumber(frame)
        return browser.GetProxyNode(node)
    if node.GetClassName() in SERIES_CLASSES and (display := node.GetDisplayNode()) is not None:
        (display.SetFrameComponent if node.IsA("vtkMRMLMultiVolumeNode") else display.SetDiffusionComponent)(frame)
    return node


def scalar_volume(node: Node, frame: int) -> Node:
    """Return a scalar volume for a frame. The Segment Editor would read only the first frame of a MultiVolume."""
    if node.IsA("vtkMRMLSequenceNode"):
        return _browser(node).GetProxyNode(node)
    if count(node) == 1:
        return node
    volumes = slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")
    copy = next((one for one in volumes if one.GetNodeReference(FRAME_OF) == node), None) or _empty_copy(node)
    version = [frame, node.GetImageData().GetMTime()]
    if read_attribute(copy, "Frame") != version:
        extract = vtk.vtkImageExtractComponents()
        extract.SetInputData(node.GetImageData())
        extract.SetComponents(frame)
        extract.Update()
        copy.CopyOrientation(node)
        copy.SetAndObserveImageData(extract.GetOutput())
        write_attribute(copy, "Frame", version)
    if copy.GetTransformNodeID() != node.GetTransformNodeID():
        copy.SetAndObserveTransformNodeID(node.GetTransformNodeID())
    return copy


def source_of(node: Node | None) -> Node | None:
    """Return the MultiVolume that `scalar_volume` copied a node from, or else the node itself."""
    return node and (node.GetNodeReference(FRAME_OF) or node)


def _empty_copy(node: Node) -> Node:
    copy = slicer.vtkMRMLScalarVolumeNode()
    copy.SetName("RadReceptor frame")
    copy.SetAttribute(DERIVED, "true")
    copy.SetHideFromEditors(True)
    copy.SetSaveWithScene(False)
    slicer.mrmlScene.AddNode(copy)
    copy.SetNodeReferenceID(FRAME_OF, node.GetID())
    copy.CreateDefaultDisplayNodes()
    copy.GetDisplayNode().SetSaveWithScene(False)
    return copy


def _browser(node: Node) -> Node:
    """Return a Sequence's browser. One that was made in a script has none yet, and cannot be shown without."""
    browser = slicer.modules.sequences.logic().GetFirstBrowserNodeForSequenceNode(node)
    if browser is None:
        browser = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSequenceBrowserNode", f"{node.GetName()} browser")
        browser.SetAndObserveMasterSequenceNodeID(node.GetID())
    return browser
