"""Which loaded volume is which sequence, and what else is known about the patient."""

from collections.abc import Sequence
from typing import Any, cast

from RadReceptorLib.scene.display import views
from RadReceptorLib.scene.nodes import volumes
from RadReceptorLib.scene.nodes.origin import are_mixed, origin_of, origins_of
from RadReceptorLib.scene.nodes.state import State
from RadReceptorLib.scene.nodes.volumes import Node, read_attribute, write_attribute
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.case import Series
from RadReceptorLogic.imaging.reading.frame_labels import multivolume_labels
from RadReceptorLogic.imaging.reading.names import guess_sequence, named_b_value, phase_order
from RadReceptorLogic.imaging.sequences import SEQUENCES, SequenceName
from RadReceptorLogic.imaging.series import make_series

Numbers = Sequence[float] | None
LEAD_ORDER: tuple[SequenceName, ...] = ("DCE", "T2WI", "DWI", "ADC")


class Images:
    def __init__(self, state: State) -> None:
        self._state = state

    def assigned(self, sequence: SequenceName) -> list[Node]:
        return self._state.nodes(sequence)

    def sequences(self) -> list[SequenceName]:
        """The sequences that have an image, the one best suited to outlining first."""
        return [sequence for sequence in LEAD_ORDER if self.assigned(sequence)]

    def nodes(self) -> list[Node]:
        return [node for sequence in self.sequences() for node in self.assigned(sequence)]

    def of_this_case(self, nodes: list[Node]) -> list[Node]:
        """Without the nodes that were opened with, or drawn on, other images than the assigned ones."""
        assigned = self.nodes()
        origins = {None, *origins_of(assigned)}
        return [node for node in nodes if not assigned or origin_of(node) in origins]

    def assign(self, sequence: SequenceName, nodes: Node | Sequence[Node] | None) -> None:
        """Set a sequence's volumes: DCE phases with pre-contrast first, or one Sequence or MultiVolume node."""
        nodes = list(nodes) if isinstance(nodes, Sequence) else [nodes] if nodes else []
        if sequence not in SEQUENCES:
            raise InputError(f"There is no sequence {sequence!r}. Choose from {', '.join(SEQUENCES)}.")
        known = volumes.image_nodes()
        nodes = [next((one for one in known if node in (one, volumes.shown_node(one))), None) for node in nodes]
        if None in nodes or len(set(nodes)) < len(nodes):
            raise InputError(f"{sequence} takes grey-scale volumes or sequences of them, each once. Choose others.")
        self._state.update(guess_images=False)
        for other in SEQUENCES:
            self._state.set_nodes(other, [node for node in self.assigned(other) if node not in nodes])
        self._state.set_nodes(sequence, nodes)

    def guess(self) -> None:
        """Assign the loaded volumes by their names, now and whenever they change. What is in doubt stays open."""
        nodes = self.of_this_case(volumes.image_nodes())
        if are_mixed(nodes):
            nodes = []
        if nodes or self._state.node:
            self._state.update(guess_images=True)
        for sequence in SEQUENCES:
            found = [node for node in nodes if guess_sequence(node.GetName() or "") == sequence]
            found = [found[index] for index in phase_order([node.GetName() for node in found])]
            is_clear = len(found) == 1 or (sequence in ("DCE", "DWI") and _are_one_series(found))
            self._state.set_nodes(sequence, found if is_clear else [])

    def series(self) -> dict[SequenceName, Series]:
        """The assigned images as plain values, with `Volume`s for frames."""
        if are_mixed(self.nodes()):
            raise InputError("The assigned images belong to different patients or studies. Assign one's, under Images.")
        return {sequence: self._series(sequence, self.labels(sequence)) for sequence in self.sequences()}

    def _series(self, sequence: SequenceName, labels: Numbers) -> Series:
        frames = [frame for node in self.assigned(sequence) for frame in volumes.frames(node)]
        return make_series(cast(Any, frames), sequence, times_s=labels, b_values=labels)

    def labels(self, sequence: SequenceName) -> list[float] | None:
        """The DCE phases' times in seconds, or the DWI b-values, if all are known."""
        known = [_labels(node, sequence) for node in self.assigned(sequence)]
        return [label for labels in known for label in labels] if known and all(known) else None

    def set_labels(self, sequence: SequenceName, labels: Numbers) -> None:
        """Set the times or b-values. They are kept on the volumes, so they never pass to another patient's."""
        self._series(sequence, labels)
        if sequence == "DWI" and labels != self.labels("DWI"):  # an ADC map from the former b-values is wrong now
            self._state.set_nodes(
                "ADC", [node for node in self.assigned("ADC") if not read_attribute(node, "Computed")]
            )
        rest = [float(label) for label in labels or ()]
        for node in self.assigned(sequence):
            count = len(volumes.frames(node))
            write_attribute(node, f"{sequence}Labels", rest[:count] or None)
            del rest[:count]
        self._state.changed.emit()

    @property
    def synthetic(self) -> bool:
        nodes = self.nodes()
        return bool(nodes) and all(read_attribute(node, "Synthetic") for node in nodes)

    def fact(self, name: str, default: Any) -> Any:
        """Something entered about the patient. It is kept on the images, and so stays with that patient."""
        return read_attribute(self.nodes()[0], name, default) if self.sequences() else default

    def set_fact(self, name: str, value: Any) -> None:
        self.require()
        for node in self.assigned(self.sequences()[0]):  # every phase, since their order may be corrected later
            write_attribute(node, name, value)
        self._state.changed.emit()

    def require(self) -> list[Node]:
        if not self.sequences():
            raise InputError("No image is assigned. Load the study, and assign its sequences under Images.")
        return self.nodes()

    def reference(self, sequence: SequenceName | None = None) -> Node:
        """The volume to outline a sequence on: the first post-contrast phase of DCE, the last image of the others."""
        self.require()
        sequence = sequence or self.sequences()[0]
        nodes = self.assigned(sequence)
        if not nodes:
            raise InputError(f"No image is assigned to {sequence}. Assign one under Images.")
        return volumes.shown_node(nodes[min(1, len(nodes) - 1) if sequence == "DCE" else -1])

    def shown_sequence(self) -> SequenceName | None:
        """The sequence that the slice views show."""
        shown = views.background()
        return next((s for s in self.sequences() if shown in map(volumes.shown_node, self.assigned(s))), None)


def _labels(node: Node, sequence: SequenceName) -> list[float]:
    if entered := read_attribute(node, f"{sequence}Labels"):
        return entered
    attributes = {name: node.GetAttribute(name) for name in node.GetAttributeNames() or ()}
    stated = multivolume_labels(attributes, sequence)
    named = named_b_value(node.GetName() or "") if sequence == "DWI" and len(volumes.frames(node)) == 1 else None
    return stated or ([] if named is None else [named])


def _are_one_series(nodes: list[Node]) -> bool:
    """Whether volumes share a grid and none is a second copy, which Slicer names like the first with a suffix."""
    if not all(node.GetClassName() == "vtkMRMLScalarVolumeNode" and node.GetImageData() for node in nodes):
        return False
    names = {node.GetName() for node in nodes}
    grids = {(node.GetImageData().GetDimensions(), *(round(x, 1) for x in node.GetOrigin())) for node in nodes}
    return len(grids) == 1 and len(names) == len(nodes) and sum(f"{name}_1" in names for name in names) < 2
