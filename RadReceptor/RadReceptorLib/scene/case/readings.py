"""Several readings of one case. Each is a segmentation of its own, so that painting never erases another's outline."""

import uuid

import SimpleITK as sitk

from RadReceptorLib.scene.case.images import Images
from RadReceptorLib.scene.case.lesions import Lesions, write_entries
from RadReceptorLib.scene.nodes import segments
from RadReceptorLib.scene.nodes.state import State
from RadReceptorLib.scene.nodes.volumes import Node, read_attribute, write_attribute
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.case import Lesion
from RadReceptorLogic.imaging.geometry import pair_outlines

READER_COLOURS = ((0.35, 0.9, 1.0), (1.0, 0.5, 0.9), (0.5, 1.0, 0.5), (1.0, 0.7, 0.4))


class Readings:
    def __init__(self, state: State, images: Images, lesions: Lesions) -> None:
        self._state, self._images, self._lesions, self._blinding = state, images, lesions, lesions.blinding
        lesions.changing.connect(self.start_if_due)
        self._is_starting = False

    def all(self) -> list[Node]:
        """List the readings of the case that the chosen segmentation belongs to, without any consensus."""
        return [node for node in self.group() if not read_attribute(node, "Consensus")]

    def group(self) -> list[Node]:
        """List the chosen segmentation with the other readings of its lesions, and their consensus."""
        chosen = self._lesions.segmentation
        if chosen is None:
            return []
        name = read_attribute(chosen, "Case")
        return (
            [node for node in self._lesions.candidates() if read_attribute(node, "Case") == name] if name else [chosen]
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
        if self._state.settings.blinded and node == self._lesions.segmentation:
            self._rename(node, reader)
        write_attribute(node, "Reader", reader)
        write_attribute(node, "Repeat", max(repeats, default=0) + 1)
        self._state.changed.emit()

    def correct_reader(self, reader: str) -> None:
        """Give the blinded reading under way, its reviews and the readings to come another reader's name."""
        if self._state.settings.blinded and (node := self._lesions.segmentation) is not None:
            self.add(node, reader)
        elif self._blinding.next_reader:
            self._blinding.next_reader = _named(reader)

    def _rename(self, node: Node, reader: str) -> None:
        former = self.reader(node)[0]
        reviews = read_attribute(node, "Reviews", {})
        renamed = {key: one | {"reader": reader} for key, one in reviews.items() if one["reader"] == former}
        write_attribute(node, "Reviews", reviews | renamed or None)
        for one in [node, *self._lesions.own_nodes(node).values()]:
            one.SetName(one.GetName().replace(f"Reading by {former}", f"Reading by {reader}", 1))
        self._state.update(reader=reader)
        if self._blinding.next_reader:
            self._blinding.next_reader = reader

    def join(self, node: Node) -> None:
        """Make a segmentation one of the group. Its lesions take on the entries of those that they pair with."""
        chosen = self._lesions.require()
        if not node.IsA("vtkMRMLSegmentationNode"):
            raise InputError("A reading must be a segmentation. Choose the label map under Images to convert it.")
        self._lesions.admit(node)
        name = read_attribute(chosen, "Case") or uuid.uuid4().hex
        for member in (chosen, node):
            write_attribute(member, "Case", name)
        self._lesions.choose(chosen)
        for lesion in map(self._lesions.stored, self._lesions.ids()):
            if lesion.biopsy or lesion.clinical:
                self.share_entries(lesion)

    def share_entries(self, lesion: Lesion) -> None:
        """Store a lesion's entries in every reading of it, including those that have not outlined it yet."""
        for node in self.group():
            match = self._pairs(node).get(lesion.id)
            if match is None and lesion.id in segments.segment_ids(node) and lesion.id not in _drawn(node):
                match = lesion.id
            if match is not None:
                write_entries(node, match, lesion.biopsy, lesion.clinical)
        self._state.changed.emit()

    @property
    def blinded(self) -> bool:
        """Tell whether other outlines, predictions and biopsy results are hidden."""
        return self._blinding.is_on

    def require_unblinded(self) -> None:
        """Refuse what would show a blinded reader too much."""
        self._blinding.require_off()

    @property
    def next_reader(self) -> str:
        """Return the reader that cases are opened for, or "" if they are opened as they are."""
        return self._blinding.next_reader

    def blind_next_cases(self, reader: str | None) -> None:
        """Start a blinded reading of each case opened from now on, before any of it is shown. None ends that."""
        if self._blinding.is_due and self._images.nodes():
            self.start_if_due()
        self._blinding.next_reader = "" if reader is None else _named(reader)
        if self._images.nodes():
            self._blinding.pass_turn()
        self._state.changed.emit()

    def start_if_due(self) -> None:
        """Give a waiting reader the current case."""
        # While a scene loads, Slicer's progress dialog runs the event loop, which may come here again meanwhile.
        if self._blinding.is_due and self._images.nodes() and not self._is_starting:
            self._is_starting = True
            try:
                self._begin(self._blinding.next_reader)
            finally:
                self._is_starting = False

    def start(self, reader: str) -> Node:
        """Begin an empty reading. Other outlines, predictions and biopsy results stay hidden until `finish`."""
        reader = _named(reader)
        self.require_unblinded()
        return self._begin(reader)

    def _begin(self, reader: str) -> Node:
        node = self._lesions.create(f"Reading by {reader}")
        self._blinding.pass_turn()
        colour = READER_COLOURS[(len(self.all()) - 1) % len(READER_COLOURS)]
        for lesion_id in self._lesions.ids():
            node.GetSegmentation().AddEmptySegment(lesion_id, self._lesions.name(lesion_id), colour)
            segments.write_tag(node, lesion_id, "Kind", self._lesions.kind(lesion_id))
        if self._lesions.segmentation is None:
            self._lesions.choose(node)
        elif self._lesions.ids():  # The views may still rest on a lesion, or have been saved there.
            self._images.show(self._images.shown_picture() or self._images.usual_picture(), fit=True)
        self.add(node, reader)
        self._lesions.choose(node)
        node.SetDisplayVisibility(True)
        self._state.update(blinded=True, reader=reader)
        self.keep_blinded()
        return node

    def show_own(self) -> None:
        """Show a blinded reader their reading again, after a scene has brought it."""
        if self._state.settings.blinded and (chosen := self._lesions.segmentation) is not None:
            self._blinding.pass_turn()
            chosen.SetDisplayVisibility(True)

    def keep_blinded(self) -> None:
        """Hide what other modules have shown since the blinding began."""
        if self._blinding.is_due:
            self._blinding.conceal([])
        elif self.blinded:
            chosen = self._lesions.segmentation
            self._blinding.conceal([chosen, *self._lesions.own_nodes().values()])

    def finish(self) -> None:
        """End a blinded reading, and show the other readings beside it."""
        self._blinding.reveal(self.all() if self.blinded else [])

    def by_lesion(self) -> dict[str, list[tuple[Node, Lesion]]]:
        """For each lesion of the chosen segmentation, list the readings that have outlined it."""
        found: dict[str, list[tuple[Node, Lesion]]] = {lesion_id: [] for lesion_id in self._lesions.ids()}
        for node in self.all():
            for lesion_id, match in self._pairs(node).items():
                found[lesion_id].append((node, self._lesions.lesion(match, node)))
        return found

    def _pairs(self, reading: Node) -> dict[str, str]:
        """Give the ID that each of the chosen segmentation's lesions has in a reading that has outlined it."""
        chosen = self._lesions.require()
        if reading == chosen:
            return {lesion_id: lesion_id for lesion_id in _drawn(chosen)}
        ours = {lesion_id: segments.read_outline(chosen, lesion_id) for lesion_id in segments.segment_ids(chosen)}
        return pair_outlines(ours, _drawn(reading))


def _drawn(reading: Node) -> dict[str, sitk.Image]:
    outlines = {segment_id: segments.read_outline(reading, segment_id) for segment_id in segments.segment_ids(reading)}
    return {segment_id: outline for segment_id, outline in outlines.items() if not segments.is_empty(outline)}


def _named(reader: str) -> str:
    if not reader.strip():
        raise InputError("A reading needs the reader's name or initials. Enter them first.")
    return reader.strip()
