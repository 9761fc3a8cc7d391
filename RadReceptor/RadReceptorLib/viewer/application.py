"""The parts of Slicer's application that the scene code needs, built on slicer-core and PySide6."""

import colorsys
import os
import sys
import tempfile
from functools import cache
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import slicer
import vtk
from PySide6 import QtCore, QtGui, QtWidgets

MODULE_LOGICS = {
    "Colors": slicer.vtkSlicerColorLogic,
    "Markups": slicer.vtkSlicerMarkupsLogic,
    "Segmentations": slicer.vtkSlicerSegmentationsModuleLogic,
    "Sequences": slicer.vtkSlicerSequencesLogic,
    "Tables": slicer.vtkSlicerTablesLogic,
    "Transforms": slicer.vtkSlicerTransformLogic,
    "Volumes": slicer.vtkSlicerVolumesLogic,
}


@cache
def start() -> QtWidgets.QApplication:
    """Provide `qt`, `slicer.mrmlScene`, `slicer.modules` and `slicer.app` as desktop Slicer does, once."""
    qt = sys.modules["qt"] = ModuleType("qt")
    qt.__getattr__ = _qt_name  # type: ignore[method-assign]
    application = QtWidgets.QApplication.instance() or QtWidgets.QApplication(["RadReceptor"])
    if not os.environ.get("RADRECEPTOR_DEBUG"):  # MRML's own messages quote paths
        vtk.vtkLogger.SetStderrVerbosity(vtk.vtkLogger.VERBOSITY_OFF)
        vtk.vtkOutputWindow.GetInstance().SetDisplayModeToNever()

    scene = slicer.mrmlScene = slicer.vtkMRMLScene()
    slicer.vtkMRMLSliceNode.AddDefaultSliceOrientationPresets(scene)
    crosshair = slicer.vtkMRMLCrosshairNode()
    crosshair.SetCrosshairName("default")
    scene.AddNode(crosshair)

    home = tempfile.TemporaryDirectory(prefix="radreceptor-viewer-")
    logic = slicer.vtkSlicerApplicationLogic()
    logic.SetMRMLScene(scene)
    logic.SetSliceLogics(vtk.vtkCollection())
    logic.SetHomeDirectory(home.name)
    logic.SetTemporaryPath(home.name)
    logic.SetShareDirectory(".")
    _write_label_colours(Path(home.name, "ColorFiles"))
    slicer.app = SimpleNamespace(applicationLogic=lambda: logic, owned=(home, _file_access(logic)))
    slicer.modules = SimpleNamespace(**{name.lower(): _module(name, logic) for name in MODULE_LOGICS})
    logic.SetColorLogic(slicer.modules.colors.logic())
    return application  # type: ignore[return-value]


def _qt_name(name: str) -> Any:
    for module in (QtCore, QtGui, QtWidgets):
        if not name.startswith("_") and hasattr(module, name):
            return getattr(module, name)
    raise AttributeError(name)


def _module(name: str, application_logic: Any) -> SimpleNamespace:
    logic = MODULE_LOGICS[name]()
    logic.SetMRMLApplicationLogic(application_logic)
    logic.SetMRMLScene(slicer.mrmlScene)
    application_logic.SetModuleLogic(name, logic)
    return SimpleNamespace(logic=lambda: logic)


def _file_access(application_logic: Any) -> tuple[Any, Any]:
    """The cache manager, without which a scene bundle cannot be read."""
    remote, manager = slicer.vtkMRMLRemoteIOLogic(), slicer.vtkDataIOManagerLogic()
    remote.SetMRMLScene(slicer.mrmlScene)
    manager.SetMRMLApplicationLogic(application_logic)
    manager.SetAndObserveDataIOManager(remote.GetDataIOManager())
    application_logic.SetMRMLSceneDataIO(slicer.mrmlScene, remote, manager)
    return remote, manager


def _write_label_colours(folder: Path) -> None:
    """slicer-core ships no colour files, but gives new segments their colours from these two."""
    lines = ["0 background 0 0 0 0"]
    for label in range(1, 256):
        red, green, blue = (round(255 * part) for part in colorsys.hsv_to_rgb(label * 0.382 % 1, 0.6, 1))
        lines.append(f"{label} label_{label} {red} {green} {blue} 255")
    folder.mkdir()
    for name in ("GenericColors.txt", "GenericAnatomyColors.txt"):
        (folder / name).write_text("\n".join(lines) + "\n")
