"""Letting the user click points or drag a box in the views, with Slicer's own markup placement."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import slicer
import vtk

from RadReceptorLib.background.timers import single_shot_timer
from RadReceptorLib.scene.display.derived import DerivedNodes
from RadReceptorLib.scene.nodes.volumes import Node
from RadReceptorLib.signal import Signal

MARKUPS = {"point": "vtkMRMLMarkupsFiducialNode", "box": "vtkMRMLMarkupsROINode"}
PRESS, RELEASE = vtk.vtkCommand.LeftButtonPressEvent, vtk.vtkCommand.LeftButtonReleaseEvent
BEFORE_SLICER = 10.0
"""Observers of this priority hear of the mouse before the markups do."""
SHORTEST_DRAG_PIXELS = 4

Points = list[list[float]]


class Picker:
    """It stays armed after each pick, until it is cancelled, or the user turns to another tool or right-clicks."""

    def __init__(self) -> None:
        self.changed = Signal()
        self.shape: str | None = None
        self._nodes = DerivedNodes()
        self._picked: Callable[[Points], None] | None = None
        self._interactors: Sequence[Any] = ()
        self._observers: list[tuple[Any, int]] = []
        self._pressed_at: tuple[int, int] | None = None
        self._ended = single_shot_timer(self._finish)  # the views are still using the markup when placing ends

    def start(self, shape: str, picked: Callable[[Points], None], interactors: Sequence[Any] = ()) -> None:
        """Call `picked` with each "point", or the corners of each "box", in RAS. A box is dragged in `interactors`."""
        self._disarm()
        self.shape, self._picked, self._interactors = shape, picked, interactors
        self._arm(shape)
        self.changed.emit()

    def cancel(self) -> None:
        """Give the mouse back to the views."""
        if self.shape is not None:
            self._disarm()
            self.shape = None
            self.changed.emit()

    def _arm(self, shape: str) -> None:
        node = self._nodes.get(MARKUPS[shape], "Lesion", listed=True)
        display = node.GetDisplayNode()
        display.SetPointLabelsVisibility(False)
        display.SetPropertiesLabelVisibility(False)
        display.SetFillVisibility(False)
        display.SetGlyphScale(1.2)
        selection = slicer.app.applicationLogic().GetSelectionNode()
        selection.SetReferenceActivePlaceNodeClassName(node.GetClassName())
        selection.SetActivePlaceNodeID(node.GetID())
        interaction = _interaction()
        interaction.SwitchToSinglePlaceMode()
        ended = interaction.AddObserver(interaction.InteractionModeChangedEvent, lambda *_: self._ended.start())
        self._observers = [(interaction, ended)]
        for interactor in self._interactors if shape == "box" else ():
            self._follow_drags(interactor, node)

    def _follow_drags(self, interactor: Any, box: Node) -> None:
        """Slicer places a corner at each release. So the press counts as one, and a release on the spot as none."""

        def pressed(*_: object) -> None:
            self._pressed_at = None
            if not box.GetNumberOfDefinedControlPoints():
                interactor.InvokeEvent(RELEASE)
                self._pressed_at = interactor.GetEventPosition()

        def released(*_: object) -> None:
            start, self._pressed_at = self._pressed_at, None
            if start and np.abs(np.subtract(interactor.GetEventPosition(), start)).max() < SHORTEST_DRAG_PIXELS:
                interactor.GetCommand(release).AbortFlagOn()

        release = interactor.AddObserver(RELEASE, released, BEFORE_SLICER)
        self._observers += [(interactor, release), (interactor, interactor.AddObserver(PRESS, pressed, BEFORE_SLICER))]

    def _disarm(self) -> None:
        for observed, observer in self._observers:
            observed.RemoveObserver(observer)
        interaction = _interaction()
        if self._observers and interaction.GetCurrentInteractionMode() == interaction.Place:
            interaction.SwitchToViewTransformMode()
        self._observers = []
        self._ended.stop()
        self._nodes.remove()

    def _finish(self) -> None:
        node, shape = self._nodes.find("Lesion"), self.shape
        points = _placed(node) if node is not None else []
        if not points or shape is None or self._picked is None:
            self.cancel()
            return
        self._disarm()
        self._arm(shape)
        self._picked(points)


def _placed(markup: Node) -> Points:
    if not markup.GetNumberOfDefinedControlPoints():
        return []
    if not markup.IsA(MARKUPS["box"]):
        return [list(markup.GetNthControlPointPositionWorld(0))]
    bounds = np.zeros(6)
    markup.GetRASBounds(bounds)
    middle, size = (bounds[::2] + bounds[1::2]) / 2, bounds[1::2] - bounds[::2]
    if np.median(size) <= 0:
        return []
    size = np.maximum(size, np.median(size))  # A box in an oblique slice would be all but flat.
    return [(middle - size / 2).tolist(), (middle + size / 2).tolist()]


def _interaction() -> Any:
    return slicer.app.applicationLogic().GetInteractionNode()
