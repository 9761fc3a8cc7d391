"""A lesion's time-intensity curve as Slicer's plot nodes."""

import textwrap
from typing import TYPE_CHECKING

import numpy as np
import slicer

from RadReceptorLib.scene.display.derived import DerivedNodes, as_label
from RadReceptorLib.scene.nodes.volumes import Node

if TYPE_CHECKING:
    from RadReceptorLogic.imaging.dynamics.time_curve import TimeCurve

NAME = "RadReceptor curve"
COLOUR = (0.0, 0.45, 0.7)
FONT_SIZE, NOTE_WIDTH = 12, 60


def curve_chart(nodes: DerivedNodes, lesion_name: str, curve: "TimeCurve") -> Node:
    """Make the chart. The curve's notes stand under its axis, so that it is never seen without them."""
    percent = curve["enhancement_percent"]
    times = curve["times_s"] or list(range(len(percent)))
    columns = ["Time, s" if curve["times_s"] else "Phase", "Enhancement, %", "Signal"]
    table = nodes.get("vtkMRMLTableNode", f"{NAME} values", listed=True)
    slicer.util.updateTableFromArray(table, np.column_stack([times, percent, curve["signal"]]), columns)
    table.SetUseColumnTitleAsColumnHeader(True)
    table.SetLocked(True)

    series = nodes.get("vtkMRMLPlotSeriesNode", "Mean enhancement")
    series.SetAndObserveTableNodeID(table.GetID())
    series.SetPlotType(series.PlotTypeScatter)
    series.SetXColumnName(columns[0])
    series.SetYColumnName(columns[1])
    series.SetMarkerStyle(series.MarkerStyleCircle)
    series.SetColor(*COLOUR)

    chart = nodes.get("vtkMRMLPlotChartNode", NAME, listed=True)
    chart.SetAndObservePlotSeriesNodeID(series.GetID())
    chart.SetTitle(as_label(textwrap.fill(f"{lesion_name}: {curve['text']}", NOTE_WIDTH)))
    chart.SetXAxisTitle(as_label("\n".join([columns[0], *textwrap.wrap(" ".join(curve["notes"]), NOTE_WIDTH)])))
    chart.SetYAxisTitle(columns[1])
    chart.SetTitleFontSize(FONT_SIZE + 1)
    chart.SetAxisTitleFontSize(FONT_SIZE)
    chart.SetAxisLabelFontSize(FONT_SIZE)
    chart.SetLegendVisibility(False)
    chart.SetEnablePointMoveAlongX(False)
    chart.SetEnablePointMoveAlongY(False)
    return chart
