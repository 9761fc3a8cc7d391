"""What RadReceptor saves with the scene: JSON and node references on one singleton node, written at each change."""

import json
from dataclasses import asdict, dataclass, replace
from typing import Any, TypeVar, cast

import slicer

from RadReceptorLib.scene.nodes.volumes import Node
from RadReceptorLib.signal import Signal
from RadReceptorLogic.agreement.review import MINIMUM_VOXELS
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.sequences import SEQUENCES

SCENE_VERSION = 2
TAG = "RadReceptor"
HIDDEN = "HiddenOverOtherImages"
"""This is the role of the outlines that are hidden for as long as the views show images of another case."""
T = TypeVar("T")
NEWER = "This scene was saved by a newer RadReceptor. Update the extension, or close the scene."


@dataclass(frozen=True)
class SceneSettings:
    guess_images: bool = True
    guess_outline: bool = True
    models: list[str] | None = None
    """Shipped models' names and model files' paths; None stands for the default ones."""
    model_files: tuple[str, ...] = ()
    protocol: str = "breast-mri"
    """For the features that go to the table besides the models' own."""
    shown_model: str | None = None
    overlay: bool = True
    live: bool = False
    reader: str = ""
    blinded: bool = False
    minimum_voxels: int = MINIMUM_VOXELS
    study_folder: str = ""


class State:
    """The settings, the nodes of the current case, and what is remembered about it until it is left."""

    def __init__(self) -> None:
        self.changed = Signal()
        self.leaving = Signal()
        """The current case is about to be left. Its nodes are still there."""
        self._of_case: dict[type, object] = {}
        self._parsed: dict[str, tuple[str, Any]] = {}

    @property
    def node(self) -> Node:
        return slicer.mrmlScene.GetSingletonNode(TAG, "vtkMRMLScriptedModuleNode")

    @property
    def is_newer(self) -> bool:
        """Whether a later release wrote the scene. Its state is then neither read nor overwritten."""
        return self.node is not None and self._readable() is None

    def _readable(self) -> Node:
        node = self.node
        return node if node and int(node.GetParameter("version") or 0) <= SCENE_VERSION else None

    @property
    def settings(self) -> SceneSettings:
        return SceneSettings(**(self.value("settings") or {}))

    def update(self, **changes: Any) -> None:
        self.store("settings", asdict(replace(self.settings, **changes)))

    def value(self, name: str) -> Any:
        """A stored value, or None. It is shared between calls, so it must not be changed."""
        text = self._text(name)
        if name not in self._parsed or self._parsed[name][0] != text:
            self._parsed[name] = text, json.loads(text or "null")
        return self._parsed[name][1]

    def _text(self, name: str) -> str:
        return node.GetParameter(name) if (node := self._readable()) else ""

    def store(self, name: str, value: Any) -> None:
        text = "" if value is None else json.dumps(value)
        if text != self._text(name):
            self._writable().SetParameter(name, text)
            self.changed.emit()

    def nodes(self, role: str) -> list[Node]:
        node = self._readable()
        if node is None:
            return []
        found = (node.GetNthNodeReference(role, index) for index in range(node.GetNumberOfNodeReferences(role)))
        return [reference for reference in found if reference is not None]

    def set_nodes(self, role: str, nodes: list[Node]) -> None:
        if nodes != self.nodes(role):
            node = self._writable()
            node.RemoveNodeReferenceIDs(role)
            for reference in nodes:
                node.AddNodeReferenceID(role, reference.GetID())
            self.changed.emit()

    def opened(self, key: str) -> list[Node]:
        """List the nodes that RadReceptor made for a case that it opened. All others are the user's."""
        return self.nodes(f"Opened.{key}")

    def add_opened(self, key: str, node: Node) -> None:
        """Count a node as part of an opened case, so that it goes when that is closed."""
        if key:
            self._writable().AddNodeReferenceID(f"Opened.{key}", node.GetID())

    def of_case(self, kind: type[T]) -> T:
        """Return the current case's one object of a kind. It is made at first use, and goes with the case."""
        if kind not in self._of_case:
            self._of_case[kind] = kind()
        return cast(T, self._of_case[kind])

    def forget_case(self) -> None:
        """Drop all that is held in memory for the current case, as when the scene is closing."""
        self.leaving.emit()
        self._of_case = {}

    def leave_case(self) -> None:
        """Make no case the current one. Its nodes stay in the scene, with its outlines hidden."""
        self.forget_case()
        drawn = [node for node in self.nodes("Segmentation") if node.GetDisplayVisibility()]
        self.set_nodes(HIDDEN, list(dict.fromkeys(self.nodes(HIDDEN) + drawn)))
        for segmentation in drawn:
            segmentation.SetDisplayVisibility(False)
        for role in (*SEQUENCES, "Segmentation", "HiddenForBlinding"):
            self.set_nodes(role, [])
        self.update(blinded=False)

    def _writable(self) -> Node:
        if self.is_newer:
            raise InputError(NEWER)
        node = self.node
        if node is None:
            node = slicer.vtkMRMLScriptedModuleNode()
            node.SetSingletonTag(TAG)
            node.SetName(TAG)
            node.SetModuleName(TAG)
            node = slicer.mrmlScene.AddNode(node)
        node.SetParameter("version", str(SCENE_VERSION))
        return node
