"""Keeping other readers' outlines out of a blinded reader's sight, from before they could be drawn."""

from dataclasses import dataclass

import slicer

from RadReceptorLib.scene.case.images import Images
from RadReceptorLib.scene.nodes import volumes
from RadReceptorLib.scene.nodes.state import State
from RadReceptorLib.scene.nodes.volumes import Node
from RadReceptorLogic.errors import InputError

HIDDEN = "HiddenForBlinding"


@dataclass
class _Turn:
    """Whether the current case is past the point at which a waiting reader is given it."""

    is_taken: bool = False


class Blinding:
    """A case is blinded during a reading, and from the moment that it comes into the scene if a reader waits for it."""

    def __init__(self, state: State, images: Images) -> None:
        self._state, self._images = state, images
        self.next_reader = ""
        """Every case that is opened is read blinded by this reader. No scene stores it, so it outlasts them."""

    @property
    def is_due(self) -> bool:
        """Tell whether the current or coming case waits for its blinded reading to begin."""
        return bool(self.next_reader) and not self._state.of_case(_Turn).is_taken and not self._state.settings.blinded

    @property
    def is_on(self) -> bool:
        """Tell whether there is a case that is blinded."""
        return self._state.settings.blinded or (self.is_due and bool(self._images.nodes()))

    def require_off(self) -> None:
        """Refuse what would show a blinded reader too much."""
        if self.is_on:
            raise InputError("A blinded reading is under way. Finish it under Outline first.")

    def pass_turn(self) -> None:
        """Give the current case to no waiting reader any more."""
        self._state.of_case(_Turn).is_taken = True

    def renew_turn(self) -> None:
        """Take whatever case is current next for a new one, as when a scene is added to this one."""
        self._state.of_case(_Turn).is_taken = False

    def conceal_new(self, node: Node) -> None:
        """Hide an outline as it is added to the scene, by whichever module."""
        if node.IsA("vtkMRMLSegmentationDisplayNode") and (self.next_reader or self.is_on):
            node.SetVisibility(False)

    def conceal(self, own: list[Node]) -> None:
        """Hide every segmentation but the reader's own, and all label maps."""
        others = [node for node in volumes.nodes_of("vtkMRMLSegmentationNode") if node not in own]
        shown = [node for node in others if node.GetDisplayVisibility()]
        self._state.set_nodes(HIDDEN, list(dict.fromkeys(self._state.nodes(HIDDEN) + shown)))
        for node in shown:
            node.SetDisplayVisibility(False)
        slicer.util.setSliceViewerLayers(label=None)

    def reveal(self, readings: list[Node]) -> None:
        """End the blinding, and show these readings and all that it hid."""
        self.pass_turn()
        for node in self._state.nodes(HIDDEN) + readings:
            node.SetDisplayVisibility(True)
        self._state.set_nodes(HIDDEN, [])
        self._state.update(blinded=False)
