"""The one case that is current: whose it is, closing it, and going to another that the scene holds."""

from collections import defaultdict

from RadReceptorLib.scene.case.images import Images
from RadReceptorLib.scene.nodes import hierarchy, volumes
from RadReceptorLib.scene.nodes.origin import belongs_with, group_key
from RadReceptorLib.scene.nodes.state import State
from RadReceptorLib.scene.nodes.volumes import Node, read_attribute, write_attribute
from RadReceptorLogic.imaging.identity import Identity
from RadReceptorLogic.imaging.reading.names import guess_sequence
from RadReceptorLogic.imaging.sequences import SEQUENCES


class CurrentCase:
    """Several cases share a scene only if the user loaded them, or if an earlier release saved them together."""

    def __init__(self, state: State, images: Images) -> None:
        self._state, self._images = state, images
        self.hides_patient = False
        """The panel names no patient, as for teaching. This holds for every case until the application ends."""

    @property
    def identity(self) -> Identity:
        """Return the case's `id`, `date` and `name`."""
        return self._images.identity

    def set_id(self, case_id: str) -> None:
        """Give the case the ID that its reports, tables and file names carry. An empty one takes that back."""
        self._images.set_fact("CaseID", case_id.strip() or None)

    @property
    def is_opened(self) -> bool:
        """Tell whether RadReceptor opened the case, and so would remove it on closing."""
        return bool(self._state.opened(self._images.origin.key))

    def in_scene(self) -> list[list[Node]]:
        """Group the scene's images by their case. Plain files count if a name among them tells a sequence."""
        assigned, groups = self._images.nodes(), defaultdict(list)
        own = set(map(group_key, assigned)) - {None}
        for node in volumes.image_nodes():
            key = group_key(node)
            groups["current" if node in assigned or key in own else key].append(node)
        return [
            nodes
            for key, nodes in groups.items()
            if isinstance(key, str) or (key and any(guess_sequence(node.GetName() or "") for node in nodes))
        ]

    def switch_to(self, images: list[Node]) -> None:
        """Make another case of the scene the current one. Its nodes are used as they last were, or else guessed."""
        self._leave()
        self._state.update(guess_outline=True)
        self._images.guess(among=images)
        places = {node: place for node in images if (place := read_attribute(node, "Assigned"))}
        if places or self._images.origin.key:
            self._state.update(guess_images=False)
        for sequence in SEQUENCES if places else ():
            own = [node for node in places if places[node][0] == sequence]
            self._state.set_nodes(sequence, sorted(own, key=places.__getitem__))
        for node in places:
            write_attribute(node, "Assigned", None)
        for node in volumes.nodes_of("vtkMRMLSegmentationNode"):
            if read_attribute(node, "Assigned") and belongs_with(node, images):
                write_attribute(node, "Assigned", None)
                node.SetDisplayVisibility(True)
                self._state.update(guess_outline=False)
                self._state.set_nodes("Segmentation", [node])
        if key := self._images.origin.key:
            self._state.store("opened", key)
            self._state.store("opened_by", None)

    def _leave(self) -> None:
        """Leave the case, and note on its nodes what the user had made of them."""
        for role in ["Segmentation"] if self._state.settings.guess_images else ["Segmentation", *SEQUENCES]:
            for index, node in enumerate(self._state.nodes(role)):
                write_attribute(node, "Assigned", [role, index])
        self._state.leave_case()

    def close(self) -> None:
        """Leave the case, and remove the nodes that RadReceptor made in opening it. The user's own nodes stay."""
        keys = {self._images.origin.key, self._state.value("opened") or ""}
        added = [node for node in self._images.nodes() if read_attribute(node, "Added")]
        self._state.leave_case()
        self._state.update(guess_images=False, guess_outline=False)
        for node in added:
            volumes.remove_node(node)
        for key in keys:
            for node in reversed(self._state.opened(key)):
                volumes.remove_node(node)
        hierarchy.remove_empty_items()
        for name in ("opened", "opened_by", "result", "comparison"):
            self._state.store(name, None)
