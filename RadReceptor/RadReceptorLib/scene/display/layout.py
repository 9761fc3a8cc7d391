"""Slicer's plot view and table view, which take a place in the layout for as long as they have something to show."""

from collections.abc import Callable

import slicer

from RadReceptorLib.scene.nodes.volumes import Node


def has_layouts() -> bool:
    """Tell whether there are plot and table views. The standalone viewer has none, nor has Slicer without a window."""
    return hasattr(slicer.app, "layoutManager") and slicer.app.layoutManager() is not None


class BorrowedView:
    """Gives the former layout back, unless the user has chosen another meanwhile."""

    def __init__(self) -> None:
        self._former: int | None = None
        self._borrowed: int | None = None

    @property
    def is_shown(self) -> bool:
        return self._borrowed is not None and slicer.app.layoutManager().layout == self._borrowed

    def show_chart(self, chart: Node) -> None:
        self._borrow(slicer.vtkSlicerPlotsLogic.GetLayoutWithPlot)
        slicer.app.applicationLogic().GetSelectionNode().SetActivePlotChartID(chart.GetID())
        slicer.app.applicationLogic().PropagatePlotChartSelection()

    def show_table(self, table: Node) -> None:
        self._borrow(slicer.vtkSlicerTablesLogic.GetLayoutWithTable)
        slicer.app.applicationLogic().GetSelectionNode().SetActiveTableID(table.GetID())
        slicer.app.applicationLogic().PropagateTableSelection()

    def give_back(self) -> None:
        if self.is_shown:
            slicer.app.layoutManager().setLayout(self._former)
        self._former = self._borrowed = None

    def _borrow(self, with_view: Callable[[int], int]) -> None:
        if not self.is_shown:
            self._former = slicer.app.layoutManager().layout
            self._borrowed = with_view(self._former)
            slicer.app.layoutManager().setLayout(self._borrowed)
