"""A result's features as a Slicer table: a row a feature, a column a lesion."""

import math

import numpy as np
import vtk
from vtk.util.numpy_support import numpy_to_vtk

from RadReceptorLib.scene.display.derived import DerivedNodes
from RadReceptorLib.scene.display.layout import BorrowedView, has_layouts
from RadReceptorLib.scene.nodes.volumes import Node
from RadReceptorLogic.models.prediction.result import CaseResult, LesionResult
from RadReceptorLogic.outputs import spreadsheet_cell

NAME = "RadReceptor features"


def feature_names(lesions: list[LesionResult]) -> list[str]:
    """List the features that any of the lesions has."""
    return list(dict.fromkeys(name for lesion in lesions for name in lesion["features"]))


class FeatureTable:
    def __init__(self) -> None:
        self._nodes, self._view = DerivedNodes(), BorrowedView()

    @property
    def node(self) -> Node | None:
        return self._nodes.find(NAME)

    @property
    def is_in_view(self) -> bool:
        return self._view.is_shown

    def open_view(self) -> None:
        """Show the table below the images, in desktop Slicer."""
        if self.node is not None and has_layouts():
            self._view.show_table(self.node)

    def close_view(self) -> None:
        self._view.give_back()

    def show(self, result: CaseResult | None) -> None:
        """Fill the table, or empty it. The node stays, so that a table view keeps showing it."""
        if result is None and self.node is None:
            return
        table, lesions = vtk.vtkTable(), result["lesions"] if result else []
        names = feature_names(lesions)
        first = vtk.vtkStringArray()
        first.SetName("Feature")
        for name in names:
            first.InsertNextValue(spreadsheet_cell(name))
        table.AddColumn(first)
        for number, lesion in enumerate(lesions, 1):
            values = (lesion["features"].get(name) for name in names)
            column = numpy_to_vtk(np.array([math.nan if value is None else value for value in values]), deep=True)
            column.SetName(f"{number}: {lesion['name']}")
            table.AddColumn(column)
        node = self._nodes.get("vtkMRMLTableNode", NAME, listed=True)
        node.SetAndObserveTable(table)
        node.SetUseColumnTitleAsColumnHeader(True)
        node.SetLocked(True)
