"""The one case that is current: whose it is, closing it, and going to another that the scene holds."""

from RadReceptorLib.scene.case.images import Images
from RadReceptorLib.scene.nodes import volumes
from RadReceptorLib.scene.nodes.origin import are_of_two_cases, origin_of
from RadReceptorLib.scene.nodes.state import State
from RadReceptorLib.scene.nodes.volumes import Node
from RadReceptorLogic.imaging.identity import Identity


class CurrentCase:
    """Several cases share a scene only if the user loaded them, or if an earlier release saved them together."""

    def __init__(self, state: State, images: Images) -> None:
        self._state, self._images = state, images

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
        """Group the scene's images by the case that they are known to be of."""
        cases: list[list[Node]] = []
        for node in volumes.image_nodes():
            origin = origin_of(node)
            if origin.key or origin.identity.examination:
                home = next((nodes for nodes in cases if origin.is_same(origin_of(nodes[0]))), None)
                if home is None or are_of_two_cases(node, home[0]):
                    cases.append([node])
                else:
                    home.append(node)
        return cases

    def switch_to(self, images: list[Node]) -> None:
        """Make another case of the scene the current one, assigning its images by their names."""
        self._state.leave_case()
        self._state.update(guess_outline=True)
        self._images.guess(among=images)
        self._state.update(guess_images=False)
        if key := self._images.origin.key:
            self._state.store("opened", key)

    def close(self) -> None:
        """Leave the case, and remove the nodes that RadReceptor made in opening it. The user's own nodes stay."""
        keys = {self._images.origin.key, self._state.value("opened") or ""}
        self._state.leave_case()
        self._state.update(guess_images=False, guess_outline=False)
        for key in keys:
            for node in reversed(self._state.opened(key)):
                volumes.remove_node(node)
        for name in ("opened", "result", "comparison"):
            self._state.store(name, None)
