"""Nodes that only display something computed. They are rebuilt from the state, and so never saved or left stale."""

from collections.abc import Mapping, Sequence
from typing import Any

import slicer

from RadReceptorLib.scene.nodes.volumes import DERIVED, Node, remove_node

Colour = tuple[float, float, float]


class DerivedNodes:
    """A set of nodes by name, each made when first asked for."""

    def __init__(self) -> None:
        self._nodes: dict[str, Node] = {}

    def find(self, name: str) -> Node | None:
        node = self._nodes.get(name)
        return node if node is not None and slicer.mrmlScene.IsNodePresent(node) else None

    def get(self, class_name: str, name: str, listed: bool = False) -> Node:
        node = self.find(name)
        if node is None:
            node = self._nodes[name] = getattr(slicer, class_name)()
            node.SetName(name)
            node.SetAttribute(DERIVED, "true")
            # Slicer logs errors about a segmentation that is not listed.
            node.SetHideFromEditors(not (listed or node.IsA("vtkMRMLSegmentationNode")))
            node.SetSaveWithScene(False)
            _add_quietly(node)
            if node.IsA("vtkMRMLDisplayableNode"):
                node.CreateDefaultDisplayNodes()
                node.GetDisplayNode().SetSaveWithScene(False)
        return node

    def hide(self) -> None:
        for node in map(self.find, self._nodes):
            if node is not None and node.IsA("vtkMRMLDisplayableNode"):
                for index in range(node.GetNumberOfDisplayNodes()):
                    node.GetNthDisplayNode(index).SetVisibility(False)

    def remove(self) -> None:
        _remove([node for node in map(self.find, self._nodes) if node is not None])
        self._nodes.clear()

    def show_key(self, title: str, colours: Mapping[str, Colour], shown_in: Sequence[Node] = ()) -> None:
        """A legend of named colours, in the given views or else in all."""
        table = self.get("vtkMRMLColorTableNode", "RadReceptor colours")
        table.SetTypeToUser()
        table.SetNumberOfColors(len(colours))
        table.GetLookupTable().SetRange(0, len(colours) - 1)
        for index, (name, colour) in enumerate(reversed(list(colours.items()))):
            table.SetColor(index, name, *colour)
        holder = self.get("vtkMRMLMarkupsFiducialNode", "RadReceptor legend")
        display = holder.GetDisplayNode()
        display.SetAndObserveColorNodeID(table.GetID())
        display.SetScalarRangeFlag(display.UseColorNodeScalarRange)
        display.SetVisibility(True)
        legend = show_legend(holder, title)
        for view in shown_in:
            legend.AddViewNodeID(view.GetID())
        legend.SetUseColorNamesForLabels(True)
        legend.SetMaxNumberOfColors(len(colours))
        legend.SetNumberOfLabels(len(colours))
        legend.SetSize(0.06 + 0.012 * max(map(len, colours)), 0.08 + 0.08 * len(colours))
        legend.SetPosition(0.96, 0.08)
        legend.SetVisibility(len(colours) > 1)  # Slicer labels a single colour "(none)"


def remove_all() -> None:
    """Remove every derived node from the scene, whoever made it."""
    _remove([node for node in slicer.util.getNodesByClass("vtkMRMLNode") if node.GetAttribute(DERIVED)])


def _remove(nodes: list[Node]) -> None:
    for node in sorted(nodes, key=lambda node: node.IsA("vtkMRMLColorNode")):  # Colours must outlast their users.
        remove_node(node)


def _add_quietly(node: Node) -> None:
    """Slicer sends the next click to the newest markup, which would take it from the one that is being placed."""
    selection = slicer.app.applicationLogic().GetSelectionNode()
    class_name, node_id = selection.GetActivePlaceNodeClassName(), selection.GetActivePlaceNodeID()
    slicer.mrmlScene.AddNode(node)
    selection.SetActivePlaceNodeClassName(class_name)
    selection.SetActivePlaceNodeID(node_id)


def show_legend(node: Node, title: str) -> Any:
    logic = slicer.vtkSlicerColorLogic
    legend = logic.GetColorLegendDisplayNode(node) or logic.AddDefaultColorLegendDisplayNode(node)
    legend.SetSaveWithScene(False)
    legend.SetTitleText(as_label(title))
    for text in (legend.GetTitleTextProperty(), legend.GetLabelTextProperty()):
        text.SetFontSize(12)
        text.SetFontFamilyToArial()
    legend.SetVisibility(True)
    return legend


def as_label(text: str) -> str:
    """Text that VTK will not take for a formula or a table."""
    return text.replace("$", r"\$").replace("|", r"\|")
