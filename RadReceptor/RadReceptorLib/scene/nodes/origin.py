"""Where nodes came from, so that one patient's images and outlines never join another's."""

import uuid
from typing import NamedTuple

import slicer

from RadReceptorLib.scene.nodes.volumes import Node, image_nodes, read_attribute, shown_node, write_attribute


class Origin(NamedTuple):
    """One opening. A whole study stands alone, while files that are opened one by one may be of one patient."""

    id: str
    number: int
    is_whole_study: bool

    def title(self, name: str) -> str:
        return f"Case {self.number}: {name}" if self.number > 1 else name


def new_origin(is_whole_study: bool) -> Origin:
    numbers = [origin.number for origin in origins_of(image_nodes())]
    return Origin(uuid.uuid4().hex, max(numbers, default=0) + 1, is_whole_study)


def origin_of(node: Node) -> Origin | None:
    stored = read_attribute(node, "Origin")
    return Origin(*stored) if stored else None


def origins_of(nodes: list[Node]) -> set[Origin]:
    return set(filter(None, map(origin_of, nodes)))


def mark(node: Node, origin: Origin | None) -> Node:
    write_attribute(node, "Origin", origin)
    return node


def are_mixed(nodes: list[Node]) -> bool:
    """Whether nodes are of several studies that RadReceptor opened, or several patients of Slicer's DICOM database."""
    tree = slicer.mrmlScene.GetSubjectHierarchyNode()
    items = (tree.GetItemByDataNode(shown) for node in nodes if (shown := shown_node(node)))
    patients = {tree.GetItemAncestorAtLevel(item, "Patient") for item in items if item} - {0}
    return len(patients) > 1 or sum(origin.is_whole_study for origin in origins_of(nodes)) > 1
