"""Several readings of one case. Each is a segmentation of its own, so that painting never erases another's outline."""

import uuid
from dataclasses import replace

import slicer

from RadReceptorLib.scene.console.lesions import Lesions
from RadReceptorLib.scene.nodes import segments
from RadReceptorLib.scene.nodes.state import State
from RadReceptorLib.scene.nodes.volumes import Node, read_attribute, write_attribute
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.case import Lesion

READER_COLOURS = ((0.35, 0.9, 1.0), (1.0, 0.5, 0.9), (0.5, 1.0, 0.5), (1.0, 0.7, 0.4))


class Readings:
    def __init__(self, state: State, lesions: Lesions) -> None:
        self._state, self._lesions = state, lesions

    def all(self) -> list[Node]:
        """The readings of the case that the chosen segmentation belongs to, without any consensus."""
        chosen = self._lesions.segmentation
        group = self._group(chosen) if chosen else []
        return [node for node in group if not read_attribute(node, "Consensus")]

    def _group(self, member: Node) -> list[Node]:
        name = read_attribute(member, "Case")
        return (
            [node for node in self._lesions.candidates() if read_attribute(node, "Case") == name] if name else [member]
        )

    def reader(self, node: Node) -> tuple[str, int]:
        """Who made a reading, or "" if that is not known, and which of that reader's readings it is."""
        return read_attribute(node, "Reader", ""), read_attribute(node, "Repeat", 1)

    def title(self, node: Node) -> str:
        reader, repeat = self.reader(node)
        return (reader or node.GetName()) + (f", reading {repeat}" if repeat > 1 else "")

    def add(self, node: Node, reader: str) -> None:
        """Count a segmentation as a reading of this case, or say who made the chosen one."""
        reader = _named(reader)
        self.join(node)
        repeats = [
            repeat
            for name, repeat in (self.reader(other) for other in self.all() if other != node)
            if name.casefold() == reader.casefold()
        ]
        write_attribute(node, "Reader", reader)
        write_attribute(node, "Repeat", max(repeats, default=0) + 1)
        self._state.changed.emit()

    def join(self, node: Node) -> None:
        chosen = self._lesions.require()
        if not node.IsA("vtkMRMLSegmentationNode"):
            raise InputError("A reading must be a segmentation. Choose the label map under Images to convert it.")
        name = read_attribute(chosen, "Case") or uuid.uuid4().hex
        for member in (chosen, node):
            write_attribute(member, "Case", name)
        self._lesions.choose(chosen)

    @property
    def blinded(self) -> bool:
        return self._state.settings.blinded

    def require_unblinded(self) -> None:
        if self.blinded:
            raise InputError("A blinded reading is under way. Finish it under Outline first.")

    def start(self, reader: str) -> Node:
        """Begin an empty reading. Other outlines and all predictions stay hidden until `finish`."""
        reader = _named(reader)
        self.require_unblinded()
        node = self._lesions.create(f"Reading by {reader}")
        colour = READER_COLOURS[(len(self.all()) - 1) % len(READER_COLOURS)]
        for lesion_id in self._lesions.ids():
            node.GetSegmentation().AddEmptySegment(lesion_id, self._lesions.name(lesion_id), colour)
            segments.write_tag(node, lesion_id, "Kind", self._lesions.kind(lesion_id))
        if self._lesions.segmentation is None:
            self._lesions.choose(node)
        self.add(node, reader)
        others = [other for other in slicer.util.getNodesByClass("vtkMRMLSegmentationNode") if other != node]
        hidden = [other for other in others if other.GetDisplayVisibility() and other.GetSaveWithScene()]
        self._state.set_nodes("HiddenForBlinding", hidden)
        for other in hidden:
            other.SetDisplayVisibility(False)
        slicer.util.setSliceViewerLayers(label=None)
        self._state.update(blinded=True)
        self._lesions.choose(node)
        return node

    def finish(self) -> None:
        for node in self._state.nodes("HiddenForBlinding"):
            node.SetDisplayVisibility(True)
        self._state.set_nodes("HiddenForBlinding", [])
        self._state.update(blinded=False)

    def of_lesion(self, lesion_id: str) -> list[tuple[Node, Lesion]]:
        """Each reading that has outlined the lesion: by the segment that overlaps it most, or else has its ID."""
        chosen, lesion = self._lesions.require(), self._lesions.lesion(lesion_id)
        found = []
        for node in self.all():
            shared = {
                other: segments.shared_voxels(lesion.outline, segments.read_outline(node, other))
                for other in ([] if node == chosen else segments.segment_ids(node))
            }
            match = max(shared, key=shared.__getitem__) if any(shared.values()) else lesion_id
            if match not in segments.segment_ids(node) or segments.is_empty(segments.read_outline(node, match)):
                continue
            if node == chosen or shared[match] or not self._lies_on_a_lesion(node, match):
                found.append((node, self._lesions.lesion(match, node)))
        return found

    def _lies_on_a_lesion(self, reading: Node, segment_id: str) -> bool:
        """Separate files reuse IDs such as "Segment_1", so an ID does not pair a segment on another lesion."""
        outline = segments.read_outline(reading, segment_id)
        return any(segments.shared_voxels(self._lesions.lesion(one).outline, outline) for one in self._lesions.ids())

    def with_others(self, lesion_id: str) -> Lesion:
        """A lesion of the chosen segmentation, with its other readings."""
        others = [one.outline for node, one in self.of_lesion(lesion_id) if node != self._lesions.segmentation]
        return replace(self._lesions.lesion(lesion_id), other_readings=tuple(others))


def _named(reader: str) -> str:
    if not reader.strip():
        raise InputError("A reading needs the reader's name or initials. Enter them first.")
    return reader.strip()
