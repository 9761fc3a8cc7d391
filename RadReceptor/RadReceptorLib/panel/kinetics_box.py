"""The lesion's enhancement: maps over the views, and its time-intensity curve."""

from functools import partial
from typing import TYPE_CHECKING, Any

from RadReceptorLib.panel import widgets
from RadReceptorLib.panel.context import Context
from RadReceptorLib.panel.widgets import MUTED, column, label, row, section

if TYPE_CHECKING:
    from RadReceptorLogic.jobs.maps import PlottedCurve

MAPS = {"No map": None, "Subtraction": "subtraction", "Percent enhancement": "enhancement", "SER (washout)": "ser"}


class KineticsBox:
    def __init__(self, context: Context) -> None:
        self._context, self._logic = context, context.logic
        self._map = context.choice("enhancementMap", self._show_map).offer(MAPS.items())
        self._caption = label("", MUTED)
        self._plot = widgets.Slot()
        self._curve: tuple[Any, PlottedCurve] | None = None
        controls = row(self._map, context.button("curve", "Plot the curve", self._measure))
        self.widget = section("Kinetics", controls, self._caption, self._plot)

    def refresh(self) -> None:
        maps = self._logic.maps
        self.widget.setVisible(bool(self._logic.images.assigned("DCE")))
        if not self._logic.jobs.jobs:
            self._map.offer(MAPS.items(), maps.shown)
        widgets.show_text(self._caption, maps.caption if maps.shown in MAPS.values() else "")
        curve = self._curve[1] if self._curve and self._curve[0] == self._subject() else None
        self._plot.show(curve, lambda: _curve_widget(curve) if curve else column())

    def _subject(self) -> tuple[str | None, str | None]:
        return self._context.lesion_id, self._logic.snapshots.digest()

    def _show_map(self, kind: str | None) -> None:
        self._logic.maps.hide()
        if kind is not None:
            self._logic.checks.hide_disagreement()
            self._logic.maps.enhancement(kind)

    def _measure(self) -> None:
        job = self._logic.maps.curve(self._context.require_lesion())
        self._context.then(job, partial(self._measured, self._subject()))

    def _measured(self, subject: Any, curve: "PlottedCurve") -> None:
        self._curve = subject, curve
        self.refresh()


def _curve_widget(curve: "PlottedCurve") -> Any:
    ftv = [f"Functional tumour volume: {curve['ftv']['volume_ml']:.1f} mL."] if curve["ftv"] else []
    text = " ".join([f"{curve['text']}.", *ftv, *curve["notes"]])
    return column(widgets.picture("curvePlot", curve["png"]), widgets.named(label(text), "curveText"))
