"""The lesion's enhancement: maps over the views, and its time-intensity curve."""

from typing import TYPE_CHECKING, Any

from RadReceptorLib.panel import widgets
from RadReceptorLib.panel.context import Context
from RadReceptorLib.panel.widgets import MUTED, column, label, row, section
from RadReceptorLib.scene.display.layout import has_layouts

if TYPE_CHECKING:
    from RadReceptorLogic.jobs.maps import PlottedCurve

MAPS = {"No map": None, "Subtraction": "subtraction", "Percent enhancement": "enhancement", "SER (washout)": "ser"}


class KineticsBox:
    def __init__(self, context: Context) -> None:
        self._context, self._logic = context, context.logic
        self._map = context.choice("enhancementMap", self._show_map).offer(MAPS.items())
        self._caption = label("", MUTED)
        self._plot = widgets.Slot()
        self._toggle = context.button("curve", "", self._toggle_curve)
        controls = row(self._map, self._toggle)
        self.widget = section("Kinetics", controls, self._caption, self._plot)

    def refresh(self) -> None:
        maps = self._logic.maps
        self.widget.setVisible(bool(self._logic.images.assigned("DCE")))
        if not self._logic.jobs.jobs:
            self._map.offer(MAPS.items(), maps.shown)
        widgets.show_text(self._caption, maps.caption if maps.shown in MAPS.values() else "")
        curve = maps.plotted(self._context.lesion_id)
        self._toggle.setText("Hide the curve" if curve else "Plot the curve")
        self._plot.show(curve, lambda: _curve_widget(curve) if curve else column())

    def _show_map(self, kind: str | None) -> None:
        self._logic.maps.hide()
        if kind is not None:
            self._logic.images.require_shown()
            self._logic.checks.hide_disagreement()
            self._logic.maps.enhancement(kind)

    def _toggle_curve(self) -> None:
        lesion_id = self._context.require_lesion()
        if self._logic.maps.plotted(lesion_id):
            self._logic.maps.hide_curve()
        else:
            self._logic.images.require_shown()
            self._context.then(self._logic.maps.curve(lesion_id), lambda _: widgets.reveal(self.widget))


def _curve_widget(curve: "PlottedCurve") -> Any:
    """Give the curve's words, and its picture too where there is no plot view."""
    ftv = [f"Functional tumour volume: {curve['ftv']['volume_ml']:.1f} mL."] if curve["ftv"] else []
    text = " ".join([f"{curve['text']}.", *ftv, *curve["notes"]])
    words = widgets.named(label(text), "curveText")
    return column(words) if has_layouts() else column(widgets.picture("curvePlot", curve["png"]), words)
