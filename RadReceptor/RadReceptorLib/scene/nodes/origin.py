"""Which case a node is of, so that one patient's images and outlines never join another's."""

import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path

import slicer

from RadReceptorLib.scene.nodes.volumes import Node, read_attribute, shown_node, write_attribute
from RadReceptorLogic.imaging.identity import Identity
from RadReceptorLogic.imaging.reading.names import is_mask, is_post_contrast, is_pre_contrast, named_sequence

DRAWN_ON = "RadReceptor.DrawnOn"


@dataclass(frozen=True)
class Origin:
    """What is known about where a node came from."""

    key: str = ""
    """This stands for a case that RadReceptor opened. It is empty for what the user loaded in Slicer."""
    identity: Identity = field(default_factory=Identity)

    def is_same(self, other: "Origin") -> bool:
        """Tell whether both are known to be of one case."""
        is_shared = any(own and own == theirs for own, theirs in self._beside(other))
        return is_shared and not self.identity.is_other_patient(other.identity)

    def is_other(self, other: "Origin") -> bool:
        """Tell whether they are known to be of two cases. Plain files that the user loaded are neither."""
        return not self.is_same(other) and any(own and theirs for own, theirs in self._beside(other))

    def _beside(self, other: "Origin") -> list[tuple[str, str]]:
        return [(self.key, other.key), (self.identity.examination, other.identity.examination)]


def origin_of(node: Node) -> Origin:
    """Read a node's origin from RadReceptor's mark, or else from its DICOM study in Slicer, or else from its file."""
    stored = read_attribute(node, "Origin")
    if isinstance(stored, dict):
        return Origin(stored["key"], Identity(**stored["identity"]))
    return Origin(identity=_dicom_identity(node) or _file_identity(node))


def mark(node: Node, origin: Origin) -> None:
    """Write a node's origin onto it, so that it is saved with the scene."""
    write_attribute(node, "Origin", asdict(origin))


def shared_origin(nodes: Iterable[Node]) -> Origin:
    """Return the most telling origin among the nodes of one case."""
    origins = list(map(origin_of, nodes))
    return max(origins, key=lambda one: (bool(one.key), bool(one.identity.examination)), default=Origin())


def are_of_two_cases(one: Node, other: Node) -> bool:
    """Tell whether two nodes are known to be of different examinations, or lie under different patients."""
    patients = {ancestor(node, "Patient") for node in (one, other)} - {0}
    return len(patients) > 1 or origin_of(one).is_other(origin_of(other))


def are_of_one_case(one: Node, other: Node) -> bool:
    """Tell whether two nodes are known to be of one examination, or lie under one study."""
    study = ancestor(one, "Study")
    is_same = origin_of(one).is_same(origin_of(other)) or (study != 0 and study == ancestor(other, "Study"))
    return is_same and not are_of_two_cases(one, other)


def are_mixed(nodes: list[Node]) -> bool:
    """Tell whether any two of the nodes are of different cases."""
    telling = {(origin_of(node), ancestor(node, "Patient")): node for node in nodes}.values()
    return any(are_of_two_cases(one, other) for one in telling for other in telling)


def place_of(node: Node) -> tuple[str, str] | None:
    """Tell where a plain file was loaded from: its case's folder, and a case's code that its name begins with.

    Files from two places are never guessed to be one case, though the user may assign them so.
    """
    if node.IsA("vtkMRMLSegmentationNode") and (drawn_on := node.GetNodeReference("referenceImageGeometryRef")):
        node = drawn_on
    origin = origin_of(node)
    if origin.key or origin.identity.examination or not origin.identity.folder:
        return None
    folder, code = Path(origin.identity.folder), re.match(r"[A-Za-z]+[-_ ]?\d\d+", node.GetName() or "")
    is_code = code and not (named_sequence(code[0]) or is_mask(code[0]))
    return str(folder.parent if _holds_one_part(folder.name) else folder), code[0] if code and is_code else ""


def _holds_one_part(folder_name: str) -> bool:
    """Tell a folder for one sequence or for the masks. One named pre or post may be a visit."""
    is_visit = is_pre_contrast(folder_name) or is_post_contrast(folder_name)
    is_named = named_sequence(folder_name) or is_mask(folder_name) or folder_name.lower() in ("anat", "perf", "images")
    return bool(is_named) and not is_visit


def group_key(node: Node) -> object:
    """Return a value that the images of one case share, as far as that can be told. None tells nothing."""
    origin = origin_of(node)
    if origin.identity.examination:
        return origin.identity.examination, origin.identity.dicom_id or origin.identity.id
    return origin.key or place_of(node) or ancestor(node, "Study") or None


def bind(segmentation: Node, origin: Origin, images: list[Node]) -> None:
    """Record the case that a segmentation is used with, and the images by which a case of plain files is known."""
    mark(segmentation, origin)
    segmentation.RemoveNodeReferenceIDs(DRAWN_ON)
    for image in images:
        segmentation.AddNodeReferenceID(DRAWN_ON, image.GetID())


def is_bound(segmentation: Node) -> bool:
    """Tell whether a segmentation has been used with some case."""
    return read_attribute(segmentation, "Origin") is not None


def belongs_with(segmentation: Node, images: list[Node]) -> bool:
    """Tell whether a segmentation was made for the case of these images."""
    count = segmentation.GetNumberOfNodeReferences(DRAWN_ON)
    if any(segmentation.GetNthNodeReference(DRAWN_ON, index) in images for index in range(count)):
        return True
    return origin_of(segmentation).is_same(shared_origin(images))


def ancestor(node: Node, level: str) -> int:
    """Return the subject hierarchy's "Patient" or "Study" item that a node lies under, or 0."""
    tree, shown = slicer.mrmlScene.GetSubjectHierarchyNode(), shown_node(node)
    item = tree.GetItemByDataNode(shown) if shown else 0
    return tree.GetItemAncestorAtLevel(item, level) if item else 0


def _dicom_identity(node: Node) -> Identity | None:
    tree, study, patient = (
        slicer.mrmlScene.GetSubjectHierarchyNode(),
        ancestor(node, "Study"),
        ancestor(node, "Patient"),
    )
    if not study or not patient or not tree.GetItemUID(study, "DICOM"):
        return None
    return Identity(
        id=tree.GetItemAttribute(patient, "DICOM.PatientID"),
        date=re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", tree.GetItemAttribute(study, "DICOM.StudyDate")),
        name=tree.GetItemAttribute(patient, "DICOM.PatientName").strip("^").replace("^", ", ", 1).replace("^", " "),
        examination=tree.GetItemUID(study, "DICOM"),
    )


def _file_identity(node: Node) -> Identity:
    """A scene bundle is unpacked into a folder that is removed at once, and that says nothing about the case."""
    storage = node.GetStorageNode()
    file = Path(storage.GetFileName() or "") if storage else Path()
    return Identity(name=file.parent.name, folder=str(file.parent)) if file.is_file() else Identity()
