"""Which loaded volume is which sequence, whose they are, and what else is known about the patient."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, cast

import slicer

from RadReceptorLib.scene.display import views
from RadReceptorLib.scene.nodes import database, fingerprint, frames, volumes
from RadReceptorLib.scene.nodes.origin import (
    Origin,
    are_mixed,
    are_of_one_case,
    are_of_two_cases,
    belongs_with,
    group_key,
    is_bound,
    origin_of,
    place_of,
    shared_origin,
)
from RadReceptorLib.scene.nodes.state import State
from RadReceptorLib.scene.nodes.volumes import DERIVED, Node, read_attribute, write_attribute
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.case import Series
from RadReceptorLogic.imaging.identity import Identity, id_of_plain_files
from RadReceptorLogic.imaging.reading.names import guess_sequence, is_mask, named_b_value, phase_order
from RadReceptorLogic.imaging.reading.volumes.frame_labels import multivolume_labels, multivolume_times
from RadReceptorLogic.imaging.sequences import SEQUENCES, SequenceName, by_rank
from RadReceptorLogic.imaging.series import make_series
from RadReceptorLogic.worker.wire import Volume, volume_of

Numbers = Sequence[float] | None
FACTS = ("Patient", "Site", "CaseID")
"""These hold the age and like answers, the site or scanner, and an ID that the user gave the case."""
MIXED = "The images belong to different patients or examinations. Assign one's, under Images."
NOT_SHOWN = (
    "The views show an image that is not of this case. Choose one of its own under Show, "
    "or assign the shown one under Images."
)


@dataclass(frozen=True)
class Picture:
    """One image that the views can show: a volume, or one frame of a Sequence or MultiVolume."""

    title: str
    sequence: SequenceName
    node: Node
    frame: int


@dataclass
class _Chosen:
    """The user has turned to the case of these nodes, of which none may be assigned yet."""

    nodes: list[Node] = field(default_factory=list)


@dataclass
class _Merged:
    """The DWI with one image for each b-value, and what it was made from."""

    series: Series | None = None
    version: object = None


class Images:
    """The assigned images are the current case. They are always those of one patient and one examination."""

    def __init__(self, state: State) -> None:
        self._state = state

    def assigned(self, sequence: SequenceName) -> list[Node]:
        """List the nodes of one sequence."""
        return self._state.nodes(sequence)

    def sequences(self) -> list[SequenceName]:
        """List the sequences that have an image, the leading one first."""
        return [sequence for sequence in by_rank() if self.assigned(sequence)]

    def nodes(self) -> list[Node]:
        """List every assigned node."""
        return [node for sequence in by_rank() for node in self.assigned(sequence)]

    def leading_nodes(self) -> list[Node]:
        """List the nodes of the leading sequence."""
        return next(filter(None, map(self.assigned, by_rank())), [])

    def leading_frames(self) -> list[Volume]:
        """List the images of the leading sequence."""
        return [frame for node in self.leading_nodes() for frame in volumes.frames(node)]

    @property
    def origin(self) -> Origin:
        """Return where the case came from. Its identity lacks the ID that `identity` adds for plain files."""
        return shared_origin(self.nodes())

    @property
    def identity(self) -> Identity:
        """Return whose the images are, with the ID that exports carry."""
        identity = self.origin.identity
        if given := self.fact("CaseID", None):
            return replace(
                identity, id=given, dicom_id=(identity.dicom_id or identity.id) if identity.examination else ""
            )
        if identity.id or not (leading := self.leading_frames()):
            return identity
        folder_name = "" if identity.examination else identity.name
        return replace(identity, id=id_of_plain_files(folder_name, fingerprint.volume_digest(leading[0])))

    def of_this_case(self, nodes: list[Node]) -> list[Node]:
        """Leave out the nodes that are known to be of another case."""
        assigned = [self.assigned(sequence)[0] for sequence in self.sequences()]
        return [node for node in nodes if not any(are_of_two_cases(node, image) for image in assigned)]

    def is_of_another_case(self, outlines: Node) -> bool:
        """Tell whether a segmentation or label map was used with another case, or came with another's images."""
        if not self.of_this_case([outlines]):
            return True
        if is_bound(outlines):
            return not belongs_with(outlines, self.nodes())
        place = place_of(outlines)
        if place is None or place in map(place_of, self.nodes()):
            return False
        return any(place_of(node) == place for node in volumes.image_nodes() if not is_mask(_name(node)))

    def assign(self, sequence: SequenceName, nodes: Node | Sequence[Node] | None) -> None:
        """Set a sequence's volumes: DCE phases with pre-contrast first, or one Sequence or MultiVolume node.

        Assigning the images of another case makes that case the current one, with no other sequence yet.
        """
        if sequence not in SEQUENCES:
            raise InputError(f"There is no sequence {sequence!r}. Choose from {', '.join(SEQUENCES)}.")
        if not isinstance(nodes, Sequence):
            nodes = [] if nodes is None else [nodes]
        by_shown = {shown: node for node in volumes.image_nodes() for shown in (node, volumes.shown_node(node))}
        nodes = [by_shown.get(node) for node in nodes]
        if None in nodes or len(set(nodes)) < len(nodes):
            raise InputError(f"{sequence} takes grey-scale volumes or sequences of them, each once. Choose others.")
        if are_mixed(nodes):
            raise InputError(MIXED)
        if are_mixed(nodes + self.nodes()):
            self._state.leave_case()
        self._state.update(guess_images=False)
        for other in SEQUENCES:
            self._state.set_nodes(other, [node for node in self.assigned(other) if node not in nodes])
        self._state.set_nodes(sequence, nodes)

    def candidates(self) -> list[Node]:
        """List the loaded images that came with the current case. With no case, those of the scene's only one."""
        nodes, assigned = self.of_this_case(volumes.image_nodes()), self.nodes()
        nodes = [node for node in nodes if node in assigned or volumes.shown_node(node)]  # Others are still loading.
        chosen = [node for node in self._state.of_case(_Chosen).nodes if node in nodes]
        telling = assigned or chosen
        if not telling and self._state.settings.guess_images:
            telling = [node for node in nodes if isinstance(group_key(node), str) or guess_sequence(_name(node))]
            if len(set(map(group_key, telling))) > 1:
                return []
        keys = set(map(group_key, telling))
        found = [node for node in nodes if node in assigned or group_key(node) in keys]
        return assigned if are_mixed(found) else found

    def guess(self, among: list[Node] | None = None) -> None:
        """Assign the loaded volumes by their names, now and whenever they change. What is in doubt stays open.

        A study from Slicer's DICOM database is assigned by its headers instead, once the worker has read them.
        """
        if among is not None:
            self._state.of_case(_Chosen).nodes = among
        if self._state.node or volumes.image_nodes():
            self._state.update(guess_images=True)
        nodes = self.candidates()
        origin = shared_origin(nodes)
        if origin.key:
            nodes = [node for node in nodes if origin_of(node).key or node in self.nodes()]
        elif database.holds(origin.identity.examination):
            return
        for sequence, kind in SEQUENCES.items():
            found = [node for node in nodes if guess_sequence(_name(node)) == sequence]
            found = [found[index] for index in phase_order(list(map(_name, found)))]
            if len(found) == 1 or (kind.frame_labels and _are_one_series(found)):
                self._state.set_nodes(sequence, found)
            elif not (found and self._state.nodes("Segmentation")):  # Outlined images stay when their like arrive.
                self._state.set_nodes(sequence, [])

    def series(self) -> dict[SequenceName, Series]:
        """Return the assigned images as plain values, with `Volume`s for frames."""
        if are_mixed(self.nodes()):
            raise InputError(MIXED)
        return {sequence: self._series(sequence, self.labels(sequence)) for sequence in self.sequences()}

    def dce(self) -> Series | None:
        """Return the DCE alone, if there is one."""
        return self._series("DCE", self.labels("DCE")) if self.assigned("DCE") else None

    def _series(self, sequence: SequenceName, labels: Numbers) -> Series:
        nodes = self.assigned(sequence)
        images = [frame for node in nodes for frame in volumes.frames(node)]
        if sequence == "DWI" and labels and len(set(labels)) < len(labels) == len(images):
            series = self._merged_directions(images, labels)
        else:
            series = make_series(cast(Any, images), sequence, times_s=labels, b_values=labels)
        uids = tuple(uid for node in nodes for uid in read_attribute(node, "SeriesUID", "").split())
        return replace(
            series,
            series_uids=uids if len(uids) == len(series.frames) else (),
            frame_of_reference=read_attribute(nodes[0], "FrameOfReference", "") if nodes else "",
            times_note=self.times_note if sequence == "DCE" else "",
        )

    def _merged_directions(self, images: list[Volume], b_values: Sequence[float]) -> Series:
        """Merge the directions of each b-value as opening a file does, once for each change of them."""
        merged, version = self._state.of_case(_Merged), ([image.key for image in images], list(b_values))
        if merged.series is None or merged.version != version:
            series = make_series([image.image() for image in images], "DWI", b_values=b_values)
            merged.series, merged.version = replace(series, frames=tuple(map(volume_of, series.frames))), version
        return merged.series

    def labels(self, sequence: SequenceName) -> list[float] | None:
        """Return the DCE phases' times in seconds, or the DWI b-values, if all are known."""
        known = [_labels(node, sequence) for node in self.assigned(sequence)]
        return [label for labels in known for label in labels] if known and all(known) else None

    @property
    def times_note(self) -> str:
        """Say how the DCE times were counted, unless they were entered by hand."""
        notes = set(map(_times_note, self.assigned("DCE")))
        return notes.pop() if len(notes) == 1 else ""

    def set_labels(self, sequence: SequenceName, labels: Numbers) -> None:
        """Set the times or b-values. They are kept on the volumes, so they never pass to another patient's."""
        self._series(sequence, labels)
        if sequence == "DWI" and labels != self.labels("DWI"):  # An ADC map from the former b-values is wrong now.
            scanned = [node for node in self.assigned("ADC") if not read_attribute(node, "Computed")]
            self._state.set_nodes("ADC", scanned)
        rest = [float(label) for label in labels or ()]
        is_changed = rest != (self.labels(sequence) or [])
        for node in self.assigned(sequence):
            if is_changed:
                write_attribute(node, "TimesNote", None)
            count = frames.count(node)
            write_attribute(node, f"{sequence}Labels", rest[:count] or None)
            del rest[:count]
        self._state.changed.emit()

    @property
    def synthetic(self) -> bool:
        """Tell whether all the images are a phantom's."""
        nodes = self.nodes()
        return bool(nodes) and all(read_attribute(node, "Synthetic") for node in nodes)

    def fact(self, name: str, default: Any) -> Any:
        """Return one of the `FACTS`. They are kept on the images, and so stay with that patient."""
        stored = (read_attribute(node, name) for node in self.nodes())
        return next((value for value in stored if value is not None), default)

    def set_fact(self, name: str, value: Any) -> None:
        """Store one of the `FACTS` on every image, since the assignment may be corrected later."""
        for node in self.require():
            write_attribute(node, name, value)
        self._state.changed.emit()

    def require(self) -> list[Node]:
        """List every assigned node, of which there must be one."""
        if not (nodes := self.nodes()):
            raise InputError("No image is assigned. Load the study, and assign its sequences under Images.")
        return nodes

    def pictures(self, sequence: SequenceName | None = None) -> list[Picture]:
        """List the images of one sequence or of all, with each frame of a Sequence or MultiVolume by itself."""
        if sequence is None:
            return [picture for name in self.sequences() for picture in self.pictures(name)]
        places = [(node, frame) for node in self.assigned(sequence) for frame in range(frames.count(node))]
        labels, pictures = self.labels(sequence), []
        for index, (node, frame) in enumerate(places):
            is_whole = frames.count(node) == 1
            title = _name(node) if is_whole else frames.title(sequence, index, len(places), labels)
            pictures.append(Picture(title, sequence, node, frame))
        return pictures

    def usual_picture(self, sequence: SequenceName | None = None) -> Picture:
        """Return the image to outline a sequence on: DCE's first phase after contrast, or else the last image."""
        self.require()
        sequence = sequence or self.sequences()[0]
        pictures = self.pictures(sequence)
        if not pictures:
            raise InputError(f"No image is assigned to {sequence}. Assign one under Images.")
        return pictures[min(SEQUENCES[sequence].usual_frame, len(pictures) - 1)]

    def reference(self, sequence: SequenceName | None = None) -> Node:
        """Return the scalar volume that holds a sequence's usual picture. A Sequence's follows its browser."""
        picture = self.usual_picture(sequence)
        return frames.scalar_volume(picture.node, picture.frame)

    def show(self, picture: Picture, fit: bool = False) -> None:
        """Put an image into the slice views. If they showed another case, its layers go, and they are fitted anew."""
        fit = fit or views.background() is None or not self.is_shown
        for view in views.composite_nodes():
            if view.GetForegroundOpacity() and self._is_foreign(view.GetForegroundVolumeID()):
                view.SetForegroundVolumeID(None)
            if (labels := _node(view.GetLabelVolumeID())) and self.is_of_another_case(labels):
                view.SetLabelVolumeID(None)
        views.show_volume(frames.turn_to(picture.node, picture.frame), fit)

    def shown_picture(self) -> Picture | None:
        """Return the assigned image that the slice views show."""
        shown = frames.source_of(views.background())
        own = (one for one in self.pictures() if volumes.shown_node(one.node) == shown)
        return next((one for one in own if one.frame == frames.selected(one.node)), None)

    def shown_sequence(self) -> SequenceName | None:
        """Return the sequence that the slice views show."""
        shown = frames.source_of(views.background())
        return next((name for name in by_rank() if shown in map(volumes.shown_node, self.assigned(name))), None)

    def foreign_shown(self) -> Node | None:
        """Return a volume in any slice view that is not known to be of this case. With no case, none is foreign."""
        layers = [view.GetBackgroundVolumeID() for view in views.composite_nodes()]
        layers += [view.GetForegroundVolumeID() for view in views.composite_nodes() if view.GetForegroundOpacity()]
        return _node(next(filter(self._is_foreign, dict.fromkeys(layers)), None))

    def _is_foreign(self, volume_id: str | None) -> bool:
        node, nodes = _node(volume_id), self.nodes()
        if node is None or not nodes or node.GetAttribute(DERIVED):
            return False
        return node not in map(volumes.shown_node, nodes) and not are_of_one_case(node, nodes[0])

    @property
    def is_shown(self) -> bool:
        """Tell whether the slice views show nothing but this case, so that it may be drawn on and clicked in."""
        return self.foreign_shown() is None

    def require_shown(self) -> None:
        """Refuse a click or a stroke in views that show other images than those it would be applied to."""
        self.require()
        if not self.is_shown:
            raise InputError(NOT_SHOWN)


def _node(node_id: str | None) -> Node | None:
    return slicer.mrmlScene.GetNodeByID(node_id) if node_id else None


def _name(node: Node) -> str:
    return node.GetName() or ""


def _times_note(node: Node) -> str:
    if read_attribute(node, "DCELabels"):
        return read_attribute(node, "TimesNote", "")
    times = multivolume_times({name: node.GetAttribute(name) for name in node.GetAttributeNames() or ()})
    return times.note if times else ""


def _labels(node: Node, sequence: SequenceName) -> list[float]:
    if entered := read_attribute(node, f"{sequence}Labels"):
        return entered
    attributes = {name: node.GetAttribute(name) for name in node.GetAttributeNames() or ()}
    if stated := multivolume_labels(attributes, sequence):
        return stated
    named = named_b_value(node.GetName() or "") if sequence == "DWI" and frames.count(node) == 1 else None
    return [] if named is None else [named]


def _are_one_series(nodes: list[Node]) -> bool:
    """Tell whether volumes share a grid and none is a second copy, which Slicer names like the first with a suffix."""
    if not all(node.GetClassName() == "vtkMRMLScalarVolumeNode" and node.GetImageData() for node in nodes):
        return False
    names = {node.GetName() for node in nodes}
    grids = {(node.GetImageData().GetDimensions(), *(round(x, 1) for x in node.GetOrigin())) for node in nodes}
    return len(grids) == 1 and len(names) == len(nodes) and sum(f"{name}_1" in names for name in names) < 2
