"""Each lesion coloured and labelled by one model's prediction, on nodes of its own."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import SimpleITK as sitk
import slicer
import vtk

from RadReceptorLib.background.timers import single_shot_timer
from RadReceptorLib.scene.display import views
from RadReceptorLib.scene.display.derived import Colour, DerivedNodes, as_label
from RadReceptorLib.scene.nodes import segments
from RadReceptorLib.scene.nodes.volumes import Node, read_attribute, write_attribute
from RadReceptorLib.signal import Signal
from RadReceptorLogic.models.prediction.appearance import category, key_for, overlay_text
from RadReceptorLogic.models.prediction.result import Prediction

NAME = "RadReceptor prediction"
SURFACE_DELAY_MS = 400
LABEL_GAP_MM, LABEL_WIDTH = 2.0, 20
SWITCHES = {
    "filling": slicer.vtkMRMLSegmentationDisplayNode.SetVisibility2DFill,
    "surface": slicer.vtkMRMLSegmentationDisplayNode.SetVisibility3D,
}


@dataclass(frozen=True, eq=False)
class Shown:
    name: str
    outline: sitk.Image
    prediction: Prediction


class Overlay:
    def __init__(self) -> None:
        self.toggled = Signal()
        """The user has shown or hidden the overlay's node, as in the Data module."""
        self._is_shown = False
        self._display: Node | None = None
        self._covered: Node | None = None
        self._nodes = DerivedNodes()
        self._labels: list[tuple[str, np.ndarray, float]] = []
        self._surface_timer = single_shot_timer(self._add_surfaces, SURFACE_DELAY_MS)

    @property
    def is_deleted(self) -> bool:
        """Tell whether the user has deleted the node that is being shown."""
        return self._is_shown and self._nodes.find(NAME) is None

    def show(self, lesions: list[Shown], preview: bool, outlines: Node | None) -> None:
        """Draw the lesions. They take the place of their `outlines`, whose own colours would show through."""
        colours = {name: _rgb(code) for name, code in key_for([one.prediction for one in lesions]).items()}
        node = self._nodes.get("vtkMRMLSegmentationNode", NAME)
        node.RemoveClosedSurfaceRepresentation()
        node.GetSegmentation().RemoveAllSegments()
        for lesion in lesions:
            segments.add_display_segment(node, lesion.name, lesion.outline, colours[category(lesion.prediction)])
        display = node.GetDisplayNode()
        display.SetOpacity2DFill(0.35)
        display.SetSliceIntersectionThickness(2)
        self._is_shown = True
        display.SetVisibility(True)
        if display is not self._display:
            self._display = display
            display.AddObserver(vtk.vtkCommand.ModifiedEvent, self._display_changed)
        self._cover(outlines)
        self._nodes.show_key(lesions[0].prediction["target"], colours, views.slice_nodes())

        named = len(lesions) > 1
        self._labels = [
            (
                as_label(overlay_text(lesion.prediction, lesion.name if named else "", preview, LABEL_WIDTH)),
                views.points_ras(lesion.outline),
                max(lesion.outline.GetSpacing()) / 2,
            )
            for lesion in lesions
        ]
        for view in views.slice_nodes():
            self.follow(view)
        self._label_3d()
        self._surface_timer.start()

    def hide(self) -> None:
        """Hide all, and empty the node, so that showing it by hand cannot bring back a stale prediction."""
        self._labels, self._is_shown = [], False
        self._surface_timer.stop()
        self._nodes.hide()
        self._cover(None)
        if node := self._nodes.find(NAME):
            node.GetSegmentation().RemoveAllSegments()

    def _display_changed(self, display: Node, event: str) -> None:
        if bool(display.GetVisibility()) != self._is_shown:
            self._is_shown = not self._is_shown
            self.toggled.emit(self._is_shown)

    def _cover(self, outlines: Node | None) -> None:
        """Switch off these outlines' filling and surfaces, and switch on those that were switched off before.

        Which they are is noted on the display, so that a scene that is saved meanwhile gets them back too.
        """
        display = outlines.GetDisplayNode() if outlines and outlines.IsA("vtkMRMLSegmentationNode") else None
        for former in filter(None, (self._covered, display)):
            for part in read_attribute(former, "Covered", []):
                SWITCHES[part](former, True)
                write_attribute(former, "Covered", None)
        self._covered = display
        if outlines is None or display is None:
            return
        has_surface = outlines.GetSegmentation().ContainsRepresentation("Closed surface")
        is_drawn = {"filling": display.GetVisibility2DFill(), "surface": has_surface and display.GetVisibility3D()}
        if parts := [part for part in SWITCHES if is_drawn[part]]:
            write_attribute(display, "Covered", parts)
        for part in parts:
            SWITCHES[part](display, False)

    def follow(self, view: Node) -> None:
        """Put each label above the lesion's section in a slice view. Slicer shows one only on its point's slice."""
        if not self._labels:
            return
        to_ras = slicer.util.arrayFromVTKMatrix(view.GetSliceToRAS())
        placed = []
        for text, points, reach_mm in self._labels:
            across, up, depth = ((points - to_ras[:3, 3]) @ to_ras[:3, :3]).T
            if (cut := np.abs(depth) <= reach_mm).any():
                above = [across[cut].min(), up[cut].max() + LABEL_GAP_MM, 0, 1]
                placed.append((text, (to_ras @ above)[:3]))
        self._place(f"RadReceptor labels {view.GetID()}", [view], placed)

    def _label_3d(self) -> None:
        if three_d := views.three_d_nodes():
            tops = [(text, [*points.mean(axis=0)[:2], points[:, 2].max() + 3]) for text, points, _ in self._labels]
            self._place("RadReceptor labels 3D", three_d, tops)

    def _place(self, name: str, shown_in: list[Node], labels: list[tuple[str, Any]]) -> None:
        node = self._nodes.get("vtkMRMLMarkupsFiducialNode", name)
        display = node.GetDisplayNode()
        with slicer.util.NodeModify(node), slicer.util.NodeModify(display):
            node.SetLocked(True)
            node.RemoveAllControlPoints()
            for text, point in labels:
                node.AddControlPoint([float(x) for x in point], text)
            for view in shown_in:
                display.AddViewNodeID(view.GetID())
            display.SetSelectedColor(1, 1, 1)
            display.SetGlyphScale(0.8)
            display.SetTextScale(2.8)
            display.SetOccludedVisibility(True)
            display.SetOccludedOpacity(1.0)
            display.GetTextProperty().SetBackgroundColor(0, 0, 0)
            display.GetTextProperty().SetBackgroundOpacity(0.55)
            display.GetTextProperty().SetBold(False)
            display.SetVisibility(True)

    def _add_surfaces(self) -> None:
        """Surfaces are slow to make, so they wait until the outline rests."""
        node = self._nodes.find(NAME)
        if node is not None and views.three_d_nodes():
            node.GetSegmentation().SetConversionParameter("Smoothing factor", "0.3")
            node.CreateClosedSurfaceRepresentation()


def _rgb(code: str) -> Colour:
    red, green, blue = (part / 255 for part in bytes.fromhex(code[1:]))
    return red, green, blue
