"""Bringing the nodes of a scene of version 1 to today's form.

Version 1 marked nodes with the opening that made them, and kept biopsy results and form answers on the images, by
lesion ID alone.
"""

from RadReceptorLib.scene.nodes import segments, volumes
from RadReceptorLib.scene.nodes.origin import Origin, bind, mark
from RadReceptorLib.scene.nodes.state import State
from RadReceptorLib.scene.nodes.volumes import Node, read_attribute, write_attribute
from RadReceptorLogic.imaging.sequences import by_rank


def migrate_scene(state: State) -> None:
    """Migrate whatever is of version 1. A scene that was imported into another may hold both versions."""
    if state.is_newer:
        return
    images, segmentations = volumes.image_nodes(), volumes.nodes_of("vtkMRMLSegmentationNode")
    assigned = [node for sequence in by_rank() for node in state.nodes(sequence)]
    chosen = state.nodes("Segmentation")
    openings = {
        node: stored for node in images + segmentations if isinstance(stored := read_attribute(node, "Origin"), list)
    }

    def opening_of(node: Node) -> str | None:
        return openings[node][0] if node in openings else None

    # Files that were opened one by one had an opening each. Those that were in use together are one case.
    in_use = [opening_of(node) for node in assigned + chosen if node in openings and not openings[node][2]]
    whole = [opening_of(node) for node in assigned if node in openings and openings[node][2]]
    current = next(filter(None, whole + in_use), None)
    if current:
        state.store("opened", current)
    for image in images:
        own = [node for node in segmentations if opening_of(node) == opening_of(image)]
        _move_entries(image, [*chosen, *reversed(own)] if image in assigned else own[::-1])
    for node, (opening, *_) in openings.items():
        key = current if current and opening in in_use else opening
        if node in images:
            mark(node, Origin(key))
        else:
            bind(node, Origin(key), [image for image in images if opening_of(image) == opening])
        _own(state, key, node)


def _own(state: State, key: str, node: Node) -> None:
    state.add_opened(key, node)
    for sequence in by_rank():
        if (own_outlines := node.GetNodeReference(f"RadReceptor.{sequence}")) is not None:
            state.add_opened(key, own_outlines)


def _move_entries(image: Node, segmentations: list[Node]) -> None:
    """Give each lesion's entries to the first segmentation with its ID, and to the other readings of that."""
    for attribute in ("Biopsy", "Clinical"):
        for lesion_id, values in read_attribute(image, attribute, {}).items():
            holders = [node for node in segmentations if lesion_id in segments.segment_ids(node)]
            group = read_attribute(holders[0], "Case") if holders else None
            for node in holders:
                if node is holders[0] or (group and read_attribute(node, "Case") == group):
                    write_attribute(node, attribute, read_attribute(node, attribute, {}) | {lesion_id: values})
        if image.GetAttribute(f"RadReceptor.{attribute}"):
            write_attribute(image, attribute, None)
