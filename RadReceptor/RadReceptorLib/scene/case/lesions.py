"""The lesions of the chosen segmentation: their outlines, kinds and review."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime

import SimpleITK as sitk

from RadReceptorLib.scene.case.blinding import Blinding
from RadReceptorLib.scene.case.images import Images, Picture
from RadReceptorLib.scene.display import views
from RadReceptorLib.scene.nodes import making, segments, volumes
from RadReceptorLib.scene.nodes.fingerprint import outline_digest
from RadReceptorLib.scene.nodes.origin import belongs_with, bind, is_bound, mark, origin_of
from RadReceptorLib.scene.nodes.state import State
from RadReceptorLib.scene.nodes.volumes import Node, read_attribute, write_attribute
from RadReceptorLib.signal import Signal
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.case import Lesion, LesionKind, Making
from RadReceptorLogic.imaging.reading.masks import lesion_kind, lesions_in
from RadReceptorLogic.imaging.reading.names import is_mask
from RadReceptorLogic.imaging.sequences import SEQUENCES, SequenceName

KIND_NAMES: dict[LesionKind, str] = {"tumour": "Tumour", "node": "Lymph node"}
NOT_REVIEWED = "Not reviewed"


class Lesions:
    """The chosen segmentation is always one that was made for the current case, or that the user gave to it."""

    def __init__(self, state: State, images: Images) -> None:
        self._state, self._images = state, images
        self.blinding = Blinding(state, images)
        self.changing, self.changed = Signal(), Signal()
        """These come before and after each `change`; the second with its gesture."""
        self._is_changing = False

    @contextmanager
    def change(self, gesture: object = None) -> Iterator[None]:
        """Make all that a block does one step to undo. So are successive blocks with the same `gesture` object."""
        if self._is_changing:
            yield
            return
        self.changing.emit()
        try:
            with self.unrecorded():
                yield
        finally:
            self.changed.emit(gesture)

    @contextmanager
    def unrecorded(self) -> Iterator[None]:
        """Let the changes in a block make no steps of their own."""
        was_changing, self._is_changing = self._is_changing, True
        try:
            yield
        finally:
            self._is_changing = was_changing

    @property
    def segmentation(self) -> Node | None:
        """Return the chosen segmentation. It stops being chosen when the images are replaced by others."""
        return next(filter(self._fits, self._state.nodes("Segmentation")), None)

    def _fits(self, node: Node) -> bool:
        images = self._images.nodes()
        return not images or (belongs_with(node, images) if is_bound(node) else bool(self._images.of_this_case([node])))

    def candidates(self) -> list[Node]:
        """List what `choose` takes: segmentations, label maps and volumes named like a mask, but no other case's."""
        found = [node for node in volumes.nodes_of("vtkMRMLSegmentationNode") if not read_attribute(node, "Sequence")]
        masks = [node for node in volumes.nodes_of("vtkMRMLScalarVolumeNode") if is_mask(node.GetName() or "")]
        return self._images.of_this_case(found + volumes.nodes_of("vtkMRMLLabelMapVolumeNode") + masks)

    def choose(self, node: Node | None) -> None:
        """Work on this segmentation. A label map is copied into a new one, with a lesion for each label."""
        if self._state.settings.blinded and self.segmentation not in (node, None):
            self.blinding.require_off()
        if node is not None:
            self.admit(node)
            if not node.IsA("vtkMRMLSegmentationNode"):
                found = lesions_in([frame.image() for frame in volumes.frames(node)], {})
                node = self.create(f"{node.GetName()} outline", found, node)
        self._state.update(guess_outline=False)
        self._state.set_nodes("Segmentation", [node] if node else [])

    def admit(self, node: Node) -> None:
        """Make a segmentation one of the current case, unless it is known to be another's."""
        if not self._images.of_this_case([node]):
            raise InputError("That segmentation was made on another case. Choose this case's, or open that case.")
        images = self._images.leading_nodes()
        if not images or not node.IsA("vtkMRMLSegmentationNode"):
            return
        if not is_bound(node) or not belongs_with(node, self._images.nodes()):
            folder = origin_of(node).identity.folder
            has_entries = any(read_attribute(node, name) for name in ("Biopsy", "Clinical"))
            if has_entries and not (folder and folder == self._images.origin.identity.folder):
                raise InputError(
                    "That segmentation holds biopsy results or answers that were entered on other images. "
                    "Go back to those images, or load its file again."
                )
            for image in images:  # A saved scene does not remember the folder that the user loaded them from.
                mark(image, origin_of(image))
            bind(node, self._images.origin, images)

    def switch_to(self, node: Node | None) -> None:
        """Choose a segmentation, and show it in place of the former."""
        former = list(filter(None, [self.segmentation, *self.own_nodes().values()]))
        self.choose(node)
        for one in former:
            one.SetDisplayVisibility(False)
        if self.segmentation is not None:
            self.segmentation.SetDisplayVisibility(not self.blinding.is_due)

    def follow_images(self) -> None:
        """Keep the choice true of the assigned images. Until the user chooses, a single segmentation is taken."""
        for node in self._state.nodes("Segmentation"):
            if not self._fits(node):
                node.SetDisplayVisibility(False)
                self._state.set_nodes("Segmentation", [])
        if self._state.settings.guess_outline:
            found = list(filter(self._fits, self.candidates()))
            is_clear = len(found) == 1 and found[0].IsA("vtkMRMLSegmentationNode")
            self._state.set_nodes("Segmentation", found if is_clear else [])
        if (chosen := self.segmentation) is not None and not is_bound(chosen):
            self.admit(chosen)

    def create(self, name: str, lesions: Sequence[Lesion] = (), reference: Node | None = None) -> Node:
        """Make a segmentation of these lesions for the current case, without choosing it."""
        drawn = next((lesion.outline for lesion in lesions if not segments.is_empty(lesion.outline)), None)
        reference = reference or self._images.reference()
        node = self._new_node(name, reference, drawn)
        for lesion in lesions:
            node.GetSegmentation().AddEmptySegment(lesion.id, lesion.name, segments.OUTLINE_COLOUR)
            segments.write_tag(node, lesion.id, "Kind", lesion.kind)
            segments.write_outline(node, lesion.id, lesion.outline)
            making.write_making(node, lesion.id, lesion.making, segments.read_outline(node, lesion.id))
            write_entries(node, lesion.id, lesion.biopsy, lesion.clinical)
            for sequence, outline in lesion.own_outlines.items():
                segments.write_outline(self.editable(lesion.id, sequence, node), lesion.id, outline)
        return node

    def _new_node(self, name: str, reference: Node, grid_of: sitk.Image | None = None) -> Node:
        node = segments.new_segmentation(name, reference, grid_of)
        node.SetDisplayVisibility(not self.blinding.is_due and not self.blinding.is_on)
        origin = self._images.origin if self._images.nodes() else origin_of(reference)
        if origin.key:
            bind(node, origin, [reference])
            self._state.add_opened(origin.key, node)
        self.admit(node)
        return node

    def require(self) -> Node:
        """Return the chosen segmentation, of which there must be one."""
        if (chosen := self.segmentation) is not None:
            return chosen
        if self.candidates():
            raise InputError("No segmentation is chosen for these images. Choose one under Images, or outline anew.")
        raise InputError("There is no lesion yet. Outline one, or load a segmentation.")

    def ids(self) -> list[str]:
        return segments.segment_ids(self.segmentation)

    def name(self, lesion_id: str) -> str:
        return segments.segment(self.require(), lesion_id).GetName() or ""

    def kind(self, lesion_id: str) -> LesionKind:
        return lesion_kind(self.name(lesion_id), segments.read_tag(self.require(), lesion_id, "Kind"))

    def rename(self, lesion_id: str, name: str) -> None:
        if not name.strip():
            raise InputError("A lesion needs a name. Enter one.")
        with self.change():
            segments.segment(self.require(), lesion_id).SetName(name.strip())

    def set_kind(self, lesion_id: str, kind: LesionKind) -> None:
        """Set the kind. A name such as "Tumour 2" follows it."""
        former = self.kind(lesion_id)
        with self.change():
            if _checked(kind) != former and re.fullmatch(rf"{KIND_NAMES[former]} \d+", self.name(lesion_id)):
                self.rename(lesion_id, self._free_name(kind))
            segments.write_tag(self.require(), lesion_id, "Kind", kind)
        self._state.changed.emit()

    def add(self, kind: LesionKind = "tumour") -> str:
        """Add a lesion with no voxels yet, and return its ID. Without a segmentation, one is made."""
        kind = _checked(kind)
        self.begin()
        with self.change():
            segmentation = self.require().GetSegmentation()
            lesion_id = segmentation.AddEmptySegment("", self._free_name(kind), segments.OUTLINE_COLOUR)
            self.set_kind(lesion_id, kind)
        return lesion_id

    def begin(self) -> None:
        """Make sure of a segmentation to add lesions to: a waiting reader's reading, or else a new one."""
        if not self._is_changing:
            self.changing.emit()
        if self.segmentation is None:
            self.choose(self.create("Lesions"))

    def _free_name(self, kind: LesionKind) -> str:
        numbers = itertools.count(1 + sum(self.kind(other) == kind for other in self.ids()))
        taken = set(map(self.name, self.ids()))
        return next(name for number in numbers if (name := f"{KIND_NAMES[kind]} {number}") not in taken)

    def empty_ids(self) -> list[str]:
        return [one for one in self.ids() if segments.is_empty(segments.read_outline(self.require(), one))]

    def remove(self, lesion_id: str) -> None:
        """Remove a lesion with its outlines and entries, so that none passes to a later lesion with its ID."""
        with self.change():
            write_entries(self.require(), lesion_id, {}, {})
            for node in [*self.own_nodes().values(), self.require()]:
                if lesion_id in segments.segment_ids(node):
                    node.GetSegmentation().RemoveSegment(lesion_id)

    def own_nodes(self, reading: Node | None = None) -> dict[SequenceName, Node]:
        """The segmentations that hold outlines for one sequence. Each has that sequence's grid."""
        reading = reading or self.segmentation
        found = {sequence: reading and reading.GetNodeReference(f"RadReceptor.{sequence}") for sequence in SEQUENCES}
        return {sequence: node for sequence, node in found.items() if node}

    def editable(self, lesion_id: str, sequence: SequenceName | None = None, reading: Node | None = None) -> Node:
        """The segmentation with the lesion's main outline, or with its outline for a sequence, made if need be."""
        reading = reading or self.require()
        name = segments.segment(reading, lesion_id).GetName()
        if sequence is None:
            return reading
        node = self.own_nodes(reading).get(sequence)
        if node is None:
            reference = self._images.reference(sequence if self._images.assigned(sequence) else None)
            node = self._new_node(f"{reading.GetName()} on {sequence}", reference)
            node.GetDisplayNode().SetVisibility(sequence == self._images.shown_sequence() and not self.blinding.is_due)
            write_attribute(node, "Sequence", sequence)
            reading.SetNodeReferenceID(f"RadReceptor.{sequence}", node.GetID())
        if lesion_id not in segments.segment_ids(node):
            node.GetSegmentation().AddEmptySegment(lesion_id, name, (0.4, 1.0, 0.9))
            self._state.changed.emit()
        return node

    def set_outline(
        self, lesion_id: str, outline: sitk.Image, sequence: SequenceName | None = None, made: Making | None = None
    ) -> None:
        """Replace an outline. That is an edit, unless `made` says how a new main outline came about."""
        with self.change():
            node = self.editable(lesion_id, sequence)
            segments.write_outline(node, lesion_id, outline)
            if made is not None and sequence is None:
                making.write_making(node, lesion_id, made, segments.read_outline(node, lesion_id))

    def at(self, point_ras: Sequence[float], sequence: SequenceName | None = None) -> str | None:
        """Return the ID of the lesion that a point lies in, by the main outlines or by those on a sequence."""
        for lesion in map(self.lesion, self.ids()):
            outline = lesion.outline_on(sequence) if sequence else lesion.outline
            index = outline.TransformPhysicalPointToIndex(volumes.flip_point(point_ras))
            if all(0 <= at < size for at, size in zip(index, outline.GetSize(), strict=True)) and outline[index]:
                return lesion.id
        return None

    def others(self, lesion_id: str | None, sequence: SequenceName | None = None) -> list[sitk.Image]:
        """List the outlines of all lesions but one."""
        others = [self.lesion(other) for other in self.ids() if other != lesion_id]
        return [other.outline_on(sequence) if sequence else other.outline for other in others]

    def lesion(self, lesion_id: str, reading: Node | None = None) -> Lesion:
        """Return a lesion as plain values. During a blinded reading it has no biopsy results."""
        lesion = self.stored(lesion_id, reading)
        return replace(lesion, biopsy={}) if lesion.biopsy and self.blinding.is_on else lesion

    def stored(self, lesion_id: str, reading: Node | None = None) -> Lesion:
        """Return a lesion whole, to be saved or copied."""
        reading = reading or self.require()
        own = {
            sequence: outline
            for sequence, node in self.own_nodes(reading).items()
            if lesion_id in segments.segment_ids(node)
            and not segments.is_empty(outline := segments.read_outline(node, lesion_id))
        }
        name = segments.segment(reading, lesion_id).GetName() or ""
        kind = lesion_kind(name, segments.read_tag(reading, lesion_id, "Kind"))
        biopsy, clinical = read_entries(reading, lesion_id)
        outline = segments.read_outline(reading, lesion_id)
        lesion = Lesion(lesion_id, name, outline, kind, own, clinical=clinical, biopsy=biopsy)
        verdict = read_attribute(reading, "Reviews", {}).get(lesion_id)
        is_accepted = bool(verdict and verdict["accepted"] and verdict["outline"] == _digest(lesion))
        return replace(lesion, making=making.read_making(reading, lesion_id, outline), accepted=is_accepted)

    def jump_to(self, lesion_id: str, zoom: bool = False) -> None:
        """Centre the views on a lesion, unless that would show a waiting reader where it is."""
        if not self.blinding.is_due:
            views.jump_to(self.lesion(lesion_id).outline, zoom)

    def show(self, sequence: SequenceName, picture: Picture | None = None, fit: bool = False) -> None:
        """Show a sequence, or one of `images.pictures()`, with the outlines that were drawn for it."""
        self._images.show(picture or self._images.usual_picture(sequence), fit)
        own = {} if self.blinding.is_due else self.own_nodes()
        for drawn_on, segmentation in own.items():
            segmentation.SetDisplayVisibility(
                drawn_on == ("DWI" if sequence == "ADC" and "ADC" not in own else sequence)
            )
        self._state.changed.emit()

    def review(self, lesion_id: str, accepted: bool, reader: str) -> None:
        """Accept or reject the outline as it is now. Any edit withdraws the verdict."""
        if not reader.strip():
            raise InputError("A review needs the reader's name or initials. Enter them first.")
        lesion = self.lesion(lesion_id)
        if accepted and segments.is_empty(lesion.outline):
            raise InputError("The outline has 0 voxels, so it cannot be accepted. Draw it first.")
        time = datetime.now().astimezone().isoformat(timespec="seconds")
        verdict = {"accepted": accepted, "reader": reader.strip(), "time": time, "outline": _digest(lesion)}
        write_attribute(self.require(), "Reviews", read_attribute(self.require(), "Reviews", {}) | {lesion_id: verdict})
        self._state.changed.emit()

    def withdraw_review(self, lesion_id: str) -> None:
        """Take back the acceptance or rejection of an outline."""
        reviews = read_attribute(self.require(), "Reviews", {})
        write_attribute(
            self.require(), "Reviews", {key: one for key, one in reviews.items() if key != lesion_id} or None
        )
        self._state.changed.emit()

    def verdict(self, lesion_id: str) -> tuple[bool | None, str]:
        """Whether the outline is accepted, None if it is not reviewed as it stands, and that in words."""
        verdict = read_attribute(self.require(), "Reviews", {}).get(lesion_id)
        if verdict is None:
            return None, NOT_REVIEWED
        if verdict["outline"] != _digest(self.lesion(lesion_id)):
            return None, "Outline edited since its review"
        word, time = "accepted" if verdict["accepted"] else "rejected", datetime.fromisoformat(verdict["time"])
        return verdict["accepted"], f"Outline {word} by {verdict['reader']}, {time:%Y-%m-%d %H:%M}"


def read_entries(reading: Node, lesion_id: str) -> tuple[dict[str, bool], dict[str, float]]:
    """Return a lesion's biopsy results and its answers to the clinical form."""
    biopsy, clinical = (read_attribute(reading, name, {}).get(lesion_id, {}) for name in ("Biopsy", "Clinical"))
    return biopsy, clinical


def write_entries(reading: Node, lesion_id: str, biopsy: Mapping[str, bool], clinical: Mapping[str, float]) -> None:
    """Keep a lesion's entries on its segmentation, where undoing a stroke does not touch them."""
    for name, values in (("Biopsy", biopsy), ("Clinical", clinical)):
        stored = read_attribute(reading, name, {}) | {lesion_id: dict(values)}
        write_attribute(reading, name, {key: entered for key, entered in stored.items() if entered} or None)


def _checked(kind: LesionKind) -> LesionKind:
    if kind not in KIND_NAMES:
        raise InputError(f"There is no lesion kind {kind!r}. Choose {' or '.join(KIND_NAMES)}.")
    return kind


def _digest(lesion: Lesion) -> str:
    return outline_digest(lesion.outline, *lesion.own_outlines.values())
