"""Colour maps over the slice views, one at a time, each with a legend; and the plot of a lesion's curve."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import slicer

from RadReceptorLib.background.queue import Job, JobQueue, Steps, call
from RadReceptorLib.scene.case.readings import Readings
from RadReceptorLib.scene.case.snapshot import Snapshots
from RadReceptorLib.scene.display import views
from RadReceptorLib.scene.display.curve_chart import curve_chart
from RadReceptorLib.scene.display.derived import DerivedNodes, show_legend
from RadReceptorLib.scene.display.layout import BorrowedView, has_layouts
from RadReceptorLib.scene.nodes import volumes
from RadReceptorLib.scene.nodes.state import State
from RadReceptorLib.scene.nodes.volumes import Node
from RadReceptorLib.signal import Signal
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.sequences import SequenceName
from RadReceptorLogic.worker import tasks

if TYPE_CHECKING:
    from RadReceptorLogic.jobs.maps import PlottedCurve
    from RadReceptorLogic.reports.map_style import MapStyle


@dataclass
class _ShownMap:
    """The map over the views, what must hold for it to stay, and the layers that it took the place of."""

    kind: str | None = None
    caption: str = ""
    holds: Callable[[], bool] = lambda: True
    layers_before: list[tuple[Node, str | None, float]] = field(default_factory=list)


@dataclass
class _ShownCurve:
    """The plotted curve, with the lesion and the state of the case that it was measured on."""

    curve: "PlottedCurve | None" = None
    lesion_id: str = ""
    digest: str = ""


class Maps:
    """A map goes as soon as what it was made from changes."""

    def __init__(self, state: State, readings: Readings, snapshots: Snapshots, jobs: JobQueue) -> None:
        self.changed = Signal()
        self._readings, self._snapshots, self._jobs = readings, snapshots, jobs
        self._state, self._nodes = state, DerivedNodes()
        self._curve_nodes, self._curve_view = DerivedNodes(), BorrowedView()

    @property
    def _map(self) -> _ShownMap:
        return self._state.of_case(_ShownMap)

    @property
    def shown(self) -> str | None:
        """Return "subtraction", "enhancement", "ser", "influence", "texture" or None."""
        return self._map.kind

    @property
    def caption(self) -> str:
        """Say what the shown map means."""
        return self._map.caption

    def enhancement(self, kind: str) -> Job[Node]:
        """Show the DCE's "subtraction", percent "enhancement" or "ser" map."""
        return self._jobs.submit("Making the map", self._enhancement(kind), supersede=True)

    def _enhancement(self, kind: str) -> Steps[Node]:
        case, digest = yield from self._snapshots.take(lesions=False)
        made = yield from call(tasks.enhancement, case, kind)
        return (yield from self._show(kind, made, lambda: self._snapshots.digest(lesions=False) == digest))

    def influence(self, lesion_id: str, model: str) -> Job[Node]:
        """Show how a ticked texture model's output changes when each part of the lesion is left out."""
        return self._jobs.submit("Making the map", self._influence(lesion_id, model), supersede=True)

    def _influence(self, lesion_id: str, model: str) -> Steps[Node]:
        self._readings.require_unblinded()
        case, lesion, digest = yield from self._snapshots.take_lesion(lesion_id)
        made = yield from call(tasks.influence, case, lesion, model, self._state.settings.models, self._snapshots.site)
        return (yield from self._show("influence", made, partial(self._lesions_hold, digest)))

    def texture(self, lesion_id: str, sequence: SequenceName, feature: str, protocol: str = "breast-mri") -> Job[Node]:
        """Show a texture feature, such as "original_glcm_Contrast", voxel by voxel."""
        steps = self._texture(lesion_id, sequence, feature, protocol)
        return self._jobs.submit("Making the map", steps, supersede=True)

    def _texture(self, lesion_id: str, sequence: SequenceName, feature: str, protocol: str) -> Steps[Node]:
        self._readings.require_unblinded()
        case, lesion, digest = yield from self._snapshots.take_lesion(lesion_id)
        made = yield from call(tasks.texture, case, lesion, sequence, feature, protocol)
        return (yield from self._show("texture", made, partial(self._lesions_hold, digest)))

    def _lesions_hold(self, digest: str) -> bool:
        return not self._readings.blinded and self._snapshots.digest() == digest

    def curve(self, lesion_id: str) -> Job["PlottedCurve"]:
        """Measure the lesion's time-intensity curve, its BI-RADS type and functional tumour volume, and plot it."""
        return self._jobs.submit("Measuring the curve", self._curve(lesion_id))

    def _curve(self, lesion_id: str) -> Steps["PlottedCurve"]:
        case, lesion, digest = yield from self._snapshots.take_lesion(lesion_id)
        curve = yield from call(tasks.plotted_curve, case, lesion)
        self._snapshots.require_unchanged(digest)
        shown = self._state.of_case(_ShownCurve)
        shown.curve, shown.lesion_id, shown.digest = curve, lesion_id, digest
        chart = curve_chart(self._curve_nodes, lesion.name, curve)
        if has_layouts():
            self._curve_view.show_chart(chart)
        self.changed.emit()
        return curve

    def plotted(self, lesion_id: str | None = None) -> "PlottedCurve | None":
        """Return the curve that is plotted, or with a lesion, only if it is that lesion's."""
        shown = self._state.of_case(_ShownCurve)
        return shown.curve if lesion_id in (None, shown.lesion_id) else None

    def hide_curve(self) -> None:
        """Remove the plot, and give the views their former layout."""
        self._curve_view.give_back()
        self._curve_nodes.remove()
        if self.plotted() is not None:
            self._state.of_case(_ShownCurve).curve = None
            self.changed.emit()

    def _show(self, kind: str, made: "MapStyle", holds: Callable[[], bool]) -> Steps[Node]:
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
        self._map.layers_before = [(view, view.GetForegroundVolumeID(), view.GetForegroundOpacity()) for view in layers]
        slicer.util.setSliceViewerLayers(foreground=node, foregroundOpacity=made["opacity"])
        legend = show_legend(node, made["title"])
        legend.SetLabelFormat("%8.3g")  # VTK sizes the font to the widest label
        legend.SetNumberOfLabels(made["labels"])
        legend.SetSize(0.16, 0.45)
        legend.SetPosition(0.97, 0.15)
        self._map.kind, self._map.caption, self._map.holds = kind, made["caption"], holds
        self.changed.emit()
        return node

    def hide(self) -> None:
        """Remove the map, and give the views their former foreground."""
        if self.shown is None:
            return
        for view, foreground, opacity in self._map.layers_before:
            view.SetForegroundVolumeID(foreground)
            view.SetForegroundOpacity(opacity)
        self._map.kind, self._map.caption = None, ""
        self._nodes.remove()
        self.changed.emit()

    def drop_stale(self) -> None:
        """Remove a map or a curve that is no longer true of the scene."""
        if self.shown is not None and not self._map.holds():
            self.hide()
        if self.plotted() is not None and self._state.of_case(_ShownCurve).digest != self._snapshots.digest():
            self.hide_curve()
