"""Colour maps over the slice views, one at a time, each with a legend."""

from collections.abc import Callable
from typing import Any

import numpy as np
import slicer

from RadReceptorLib.background.queue import Job, JobQueue, Request, Steps
from RadReceptorLib.scene.console.readings import Readings
from RadReceptorLib.scene.console.snapshot import Snapshots
from RadReceptorLib.scene.display import views
from RadReceptorLib.scene.display.derived import DerivedNodes, show_legend
from RadReceptorLib.scene.nodes import volumes
from RadReceptorLib.scene.nodes.state import State
from RadReceptorLib.scene.nodes.volumes import Node
from RadReceptorLib.signal import Signal
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.sequences import SequenceName


class Maps:
    def __init__(self, state: State, readings: Readings, snapshots: Snapshots, jobs: JobQueue) -> None:
        self.changed = Signal()
        self.shown: str | None = None
        """"subtraction", "enhancement", "ser", "influence", "texture" or None."""
        self.caption = ""
        self._readings, self._snapshots, self._jobs = readings, snapshots, jobs
        self._state, self._nodes = state, DerivedNodes()
        self._holds: Callable[[], bool] = lambda: True
        self._layers_before: list[tuple[Node, str | None, float]] = []

    def enhancement(self, kind: str) -> Job[Node]:
        """Show the DCE's "subtraction", percent "enhancement" or "ser" map."""
        return self._jobs.submit("Making the map", self._enhancement(kind), supersede=True)

    def _enhancement(self, kind: str) -> Steps[Node]:
        case, digest = yield from self._snapshots.take(lesions=False)
        made = yield Request("maps.enhancement", case=case, kind=kind)
        return (yield from self._show(kind, made, lambda: self._snapshots.digest(lesions=False) == digest))

    def influence(self, lesion_id: str, model: str) -> Job[Node]:
        """Show how a ticked texture model's output changes when each part of the lesion is left out."""
        steps = self._on_lesion(
            "influence", lesion_id, model=model, among=self._state.settings.models, site=self._snapshots.site
        )
        return self._jobs.submit("Making the map", steps, supersede=True)

    def texture(self, lesion_id: str, sequence: SequenceName, feature: str, protocol: str = "breast-mri") -> Job[Node]:
        """Show a texture feature, such as "original_glcm_Contrast", voxel by voxel."""
        steps = self._on_lesion("texture", lesion_id, sequence=sequence, feature=feature, protocol=protocol)
        return self._jobs.submit("Making the map", steps, supersede=True)

    def _on_lesion(self, kind: str, lesion_id: str, **arguments: Any) -> Steps[Node]:
        self._readings.require_unblinded()
        case, digest = yield from self._snapshots.take()
        made = yield Request(f"maps.{kind}", case=case, lesion=self._snapshots.lesion(lesion_id), **arguments)
        return (
            yield from self._show(kind, made, lambda: not self._readings.blinded and self._snapshots.digest() == digest)
        )

    def curve(self, lesion_id: str) -> Job[dict[str, Any]]:
        """The lesion's time-intensity curve with its BI-RADS type and functional tumour volume, and a plot of it."""
        return self._jobs.submit("Measuring the curve", self._curve(lesion_id))

    def _curve(self, lesion_id: str) -> Steps[dict[str, Any]]:
        case, digest = yield from self._snapshots.take()
        curve = yield Request("maps.curve", case=case, lesion=self._snapshots.lesion(lesion_id))
        self._snapshots.require_unchanged(digest)
        return curve

    def _show(self, kind: str, made: dict[str, Any], holds: Callable[[], bool]) -> Steps[Node]:
        data = yield from volumes.image_data(made["image"])
        if not holds():
            raise InputError("The outline or the images changed meanwhile, so the map was dropped. Try again.")
        self.hide()
        (low, high), node = made["range"], self._nodes.get("vtkMRMLScalarVolumeNode", "RadReceptor map", listed=True)
        volumes.fill(node, data, made["image"].index_to_lps, (low, high))
        table = self._nodes.get("vtkMRMLColorTableNode", "RadReceptor map colours")
        table.SetTypeToUser()
        table.SetNumberOfColors(len(made["colours"]))
        table.GetLookupTable().SetRange(0, 255)
        with slicer.util.NodeModify(table):
            for index, colour in enumerate(made["colours"]):
                table.SetColor(index, str(index), *colour)
        display = node.GetDisplayNode()
        display.SetAndObserveColorNodeID(table.GetID())
        display.SetThreshold(made["shown_from"], float(np.finfo(np.float32).max))
        display.ApplyThresholdOn()
        display.InterpolateOff()
        layers = views.composite_nodes()
        self._layers_before = [(view, view.GetForegroundVolumeID(), view.GetForegroundOpacity()) for view in layers]
        slicer.util.setSliceViewerLayers(foreground=node, foregroundOpacity=made["opacity"])
        legend = show_legend(node, made["title"])
        legend.SetLabelFormat("%8.3g")  # VTK sizes the font to the widest label
        legend.SetNumberOfLabels(made["labels"])
        legend.SetSize(0.16, 0.45)
        legend.SetPosition(0.97, 0.15)
        self.shown, self.caption, self._holds = kind, made["caption"], holds
        self.changed.emit()
        return node

    def hide(self) -> None:
        if self.shown is None:
            return
        for view, foreground, opacity in self._layers_before:
            view.SetForegroundVolumeID(foreground)
            view.SetForegroundOpacity(opacity)
        self.shown, self.caption = None, ""
        self._nodes.remove()
        self.changed.emit()

    def drop_stale(self) -> None:
        if self.shown is not None and not self._holds():
            self.hide()
