"""Slicer saves the subject hierarchy's items of derived nodes, though not the nodes.

On loading it drops such items, but for those of a segmentation, about whose segments it logs errors instead. So these
are made plain items as they arrive.
"""

from typing import Any

import slicer
import vtk

PREFIX = "RadReceptor "
ITEM_ADDED = slicer.vtkMRMLSubjectHierarchyNode.SubjectHierarchyItemAddedEvent
EARLY_PRIORITY = 100.0


def drop_leftovers_on_loading() -> None:
    """Watch from start-up on, because a scene may be loaded before the module is first opened."""
    watched: list[Any] = []

    def importing(scene: Any, event: str) -> None:
        if (tree := scene.GetSubjectHierarchyNode()) not in watched:
            watched[:] = [tree]
            tree.AddObserver(ITEM_ADDED, _make_plain, EARLY_PRIORITY)

    slicer.mrmlScene.AddObserver(slicer.mrmlScene.StartImportEvent, importing)


@vtk.calldata_type(vtk.VTK_LONG)
def _make_plain(tree: Any, event: str, item: int) -> None:
    is_segment = tree.HasItemAttribute(item, "segmentID")
    owner = tree.GetItemParent(item) if is_segment else item
    is_segmentation = is_segment or tree.HasItemAttribute(item, "VirtualBranch")
    if is_segmentation and tree.GetItemDataNode(owner) is None and tree.GetItemName(owner).startswith(PREFIX):
        for attribute in ("segmentID", "VirtualBranch", "Level"):
            tree.RemoveItemAttribute(item, attribute)
        tree.SetItemOwnerPluginName(item, "Default")
