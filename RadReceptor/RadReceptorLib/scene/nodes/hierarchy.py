"""Filing what RadReceptor makes under its patient and study in Slicer's subject hierarchy."""

from typing import Any

import slicer

from RadReceptorLib.scene.nodes.volumes import DERIVED, Node, shown_node
from RadReceptorLogic.imaging.identity import Identity

OWN_ITEM = "RadReceptor.Made"


def file_under(node: Node, case_node: Node | None) -> None:
    """Put one of RadReceptor's nodes beside an image of its case. A node that is hidden from editors has no item."""
    beside = case_node and shown_node(case_node)
    if beside and not node.GetHideFromEditors() and (item := _tree().GetItemByDataNode(beside)):
        file_in(node, _tree().GetItemAncestorAtLevel(item, "Study") or _tree().GetItemParent(item))


def file_derived(case_node: Node | None) -> None:
    """File the overlay, the maps, and whatever else displays something of the current case."""
    for node in slicer.util.getNodesByClass("vtkMRMLStorableNode"):
        if node.GetAttribute(DERIVED) and _tree().GetItemByDataNode(node):
            file_under(node, case_node)


def file_in(node: Node, parent: int) -> None:
    """Put one of RadReceptor's nodes under an item."""
    tree = _tree()
    if not (item := tree.GetItemByDataNode(node)):
        tree.CreateItem(parent, node)
    elif tree.GetItemParent(item) != parent:
        tree.SetItemParent(item, parent)


def is_hidden(case_node: Node | None) -> bool:
    """Tell whether the eye of an image's study or patient is closed in Data."""
    shown = case_node and shown_node(case_node)
    return bool(shown) and not slicer.vtkMRMLFolderDisplayNode.GetHierarchyVisibility(shown)


def study_item(identity: Identity) -> int:
    """Find or make the items of an opened case. They carry DICOM's UIDs, so that Slicer's own loading joins them."""
    tree = _tree()
    if identity.examination and (study := tree.GetItemByUID("DICOM", identity.examination)):
        return study
    patient_id = (identity.dicom_id or identity.id) if identity.examination else ""
    patient = tree.GetItemByUID("DICOM", patient_id) if patient_id else 0
    if not patient:
        patient = tree.CreateSubjectItem(tree.GetSceneItemID(), identity.id or "Patient")
        tree.SetItemAttribute(patient, OWN_ITEM, "true")
        if patient_id:
            tree.SetItemUID(patient, "DICOM", patient_id)
            tree.SetItemAttribute(patient, "DICOM.PatientID", patient_id)
            tree.SetItemAttribute(patient, "DICOM.PatientName", identity.name.replace(", ", "^", 1))
    study = tree.CreateStudyItem(patient, f"Breast MRI ({identity.date})" if identity.date else "Breast MRI")
    tree.SetItemAttribute(study, OWN_ITEM, "true")
    if identity.examination:
        tree.SetItemUID(study, "DICOM", identity.examination)
        tree.SetItemAttribute(study, "DICOM.StudyInstanceUID", identity.examination)
        tree.SetItemAttribute(study, "DICOM.StudyDate", identity.date.replace("-", ""))
    return study


def remove_empty_items() -> None:
    """Remove the patients and studies that RadReceptor made, unless something still lies under them."""
    tree = _tree()
    for item in reversed(items_under(tree.GetSceneItemID())):
        if tree.GetItemAttribute(item, OWN_ITEM) and not tree.GetNumberOfItemChildren(item):
            tree.RemoveItem(item)


def items_under(parent: int) -> list[int]:
    """List a branch's items, each parent before its children."""
    items: list[int] = []
    _tree().GetItemChildren(parent, items, True)
    return items


def _tree() -> Any:
    return slicer.mrmlScene.GetSubjectHierarchyNode()
