"""The entry "Open in RadReceptor" in a study's context menu in Data."""

import sys
from typing import Any

import qt
import slicer

from RadReceptorLib.scene.nodes import hierarchy, volumes
from RadReceptorLib.scene.nodes.volumes import Node

NAME = "RadReceptor"


def register_study_menu() -> None:
    """Add the entry, unless it is there from before a Reload."""
    if not any(plugin.name == NAME for plugin in _handler().allPlugins()):
        # Slicer looks for a class that is named after the file, in a module that is too.
        module = f"{NAME}SubjectHierarchyPlugin"
        sys.modules[module] = sys.modules[__name__]
        slicer.qSlicerSubjectHierarchyScriptedPlugin(None).setPythonSource(f"{module}.py")


class RadReceptorSubjectHierarchyPlugin:
    """Slicer makes one of these, and calls its methods by their names."""

    def __init__(self, plugin: Any) -> None:
        plugin.name = NAME
        self._plugin = plugin
        self._action = qt.QAction("Open in RadReceptor", plugin)
        self._action.setObjectName("openInRadReceptor")
        self._action.triggered.connect(lambda: _open(_handler().currentItem()))
        _handler().registerPlugin(plugin)

    def itemContextMenuActions(self) -> list[qt.QAction]:
        return [self._action]

    def showContextMenuActionsForItem(self, item: int) -> None:
        is_study = bool(item) and _handler().subjectHierarchyNode().IsItemLevel(item, "Study")
        self._action.setVisible(is_study and bool(_images_under(item)))


def _open(study: int) -> None:
    slicer.util.selectModule(NAME)
    widget = slicer.util.getModuleWidget(NAME)
    widget.panel.show_step("Images")
    widget.panel.context.guarded(lambda: widget.logic.open.loaded(_images_under(study)))()


def _images_under(study: int) -> list[Node]:
    tree = _handler().subjectHierarchyNode()
    listed = list(map(tree.GetItemDataNode, hierarchy.items_under(study)))
    return [node for node in volumes.image_nodes() if (shown := volumes.shown_node(node)) and shown in listed]


def _handler() -> Any:
    return slicer.qSlicerSubjectHierarchyPluginHandler.instance()
