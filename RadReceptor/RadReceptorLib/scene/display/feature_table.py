"""A result's features as a Slicer table: a row a feature, a column a lesion."""

import math

import numpy as np
import vtk
from vtk.util.numpy_support import numpy_to_vtk

from RadReceptorLib.scene.display.derived import DerivedNodes
from RadReceptorLib.scene.nodes.volumes import Node
from RadReceptorLogic.models.prediction.result import CaseResult
from RadReceptorLogic.outputs import spreadsheet_cell

NAME = "RadReceptor features"


class FeatureTable:
    def __init__(self) -> None:
        self._nodes = DerivedNodes()

    @property
    def node(self) -> Node | None:
        return self._nodes.find(NAME)

    def show(self, result: CaseResult | None) -> None:
        """Fill the table, or empty it. The node stays, so that a table view keeps showing it."""
        if result is None and self.node is None:
            return
        table, lesions = vtk.vtkTable(), result["lesions"] if result else []
        names = list(dict.fromkeys(name for lesion in lesions for name in lesion["features"]))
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
        node.SetLocked(True)
