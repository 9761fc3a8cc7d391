"""Letting the user click a point or draw a box in the views, with Slicer's own markup placement."""

from collections.abc import Callable
from typing import Any

import slicer

from RadReceptorLib.background.timers import single_shot_timer
from RadReceptorLib.scene.display.derived import DerivedNodes
from RadReceptorLib.scene.nodes.volumes import Node
from RadReceptorLib.signal import Signal

MARKUPS = {"point": "vtkMRMLMarkupsFiducialNode", "box": "vtkMRMLMarkupsROINode"}


class Picker:
    def __init__(self) -> None:
        self.changed = Signal()
        self.shape: str | None = None
        self._nodes = DerivedNodes()
        self._picked: Callable[[Node], None] | None = None
        self._observer: int | None = None
        self._ended = single_shot_timer(self._finish)  # the views are still using the markup when placing ends

    def start(self, shape: str, picked: Callable[[Node], None]) -> None:
        """Place a "point" or a "box", then call `picked` with its markup node, which is removed afterwards."""
        self.cancel()
        self.shape, self._picked = shape, picked
        node = self._nodes.get(MARKUPS[shape], "Lesion", listed=True)
        node.GetDisplayNode().SetPointLabelsVisibility(False)
        node.GetDisplayNode().SetPropertiesLabelVisibility(False)
        selection = slicer.app.applicationLogic().GetSelectionNode()
        selection.SetReferenceActivePlaceNodeClassName(node.GetClassName())
        selection.SetActivePlaceNodeID(node.GetID())
        interaction = _interaction()
        interaction.SwitchToSinglePlaceMode()
        self._observer = interaction.AddObserver(
            interaction.InteractionModeChangedEvent, lambda *_: self._ended.start()
        )
        self.changed.emit()

    def cancel(self) -> None:
        if self._observer is not None:
            _interaction().RemoveObserver(self._observer)
            _interaction().SwitchToViewTransformMode()
            self._observer, self.shape = None, None
            self._ended.stop()
            self._nodes.remove()
            self.changed.emit()

    def _finish(self) -> None:
        node = self._nodes.find("Lesion")
        if node is not None and node.GetNumberOfDefinedControlPoints() and self._picked is not None:
            self._picked(node)
        self.cancel()


def _interaction() -> Any:
    return slicer.app.applicationLogic().GetInteractionNode()
