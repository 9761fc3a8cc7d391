"""Load the module as desktop Slicer does, with only what Slicer bundles importable, and run its self-test.

Usage: desktop_host.py MODULE_FOLDER [--install]

slicer-core has the real scene but no application, so the few classes of that are stood in for here. The worker runs
on this Python's own libraries or, with --install, on a private folder that the module installs.
"""

import importlib.util
import os
import sys
import types
import unittest
from pathlib import Path

BUNDLED = {"numpy", "scipy", "SimpleITK", "pydicom", "vtk", "vtkmodules", "slicer", "slicer_core", "qt"}
FOR_THE_STAND_IN = {"PySide6", "shiboken6", "shibokensupport"}
folder, installs = Path(sys.argv[1]), "--install" in sys.argv
sys.path[:] = [
    str(folder),
    *(path for path in sys.path[1:] if not Path(path, "RadReceptorLogic", "__init__.py").exists()),
]


class OnlyBundled:
    def find_spec(self, name, path=None, target=None):
        is_there = name in {*BUNDLED, *FOR_THE_STAND_IN, *sys.stdlib_module_names}
        if not (is_there or "." in name or name.startswith(("RadReceptor", "_sysconfig"))):
            raise ModuleNotFoundError(f"Slicer does not bundle {name}", name=name)


def load(name, file):
    spec = importlib.util.spec_from_file_location(name, file)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


sys.meta_path.insert(0, OnlyBundled())
os.environ.update(QT_QPA_PLATFORM="offscreen")
load("application", Path(__file__).parents[2] / "RadReceptor/RadReceptorLib/viewer/application.py").start()

import qt  # noqa: E402
import slicer  # noqa: E402

from RadReceptorLib.signal import Signal  # noqa: E402


class Widget:
    def __init__(self, parent):
        self.layout, self.parent = qt.QVBoxLayout(parent), types.SimpleNamespace(isEntered=False)

    def setup(self):
        pass


class Editor:
    """Slicer's Segment Editor exists only in the application, where Testing/desktop tests it."""

    def __init__(self):
        self.widget, self.selected = qt.QWidget(), Signal()

    def edit(self, segmentation, segment_id, volume):
        pass


base = sys.modules["slicer.ScriptedLoadableModule"] = types.ModuleType("slicer.ScriptedLoadableModule")
base.ScriptedLoadableModule = type("Module", (), {"__init__": lambda self, parent: None})
base.ScriptedLoadableModuleWidget, base.ScriptedLoadableModuleTest = Widget, unittest.TestCase
slicer.app.connect = lambda signal, slot: slot()
slicer.app.coreIOManager = lambda: types.SimpleNamespace(connect=lambda *_: None, disconnect=lambda *_: None)
slicer.util.mainWindow = lambda: None

module = load("RadReceptor", folder / "RadReceptor.py")
importlib.import_module("RadReceptorLib.desktop.segment_editor").SegmentEditor = Editor
description = types.SimpleNamespace()
module.RadReceptor(description)
assert not description.icon.isNull()
assert "research" in description.helpText
assert importlib.machinery.PathFinder.find_spec("Testing") is None
if not installs:
    from RadReceptorLib.desktop.interpreter import slicer_interpreter

    slicer_interpreter().packages.mkdir(parents=True)

window = qt.QWidget()
widget = module.RadReceptorWidget(window)
widget.setup()
widget.enter()
window.show()
slicer.util.getModuleLogic = lambda name: widget.logic
outcome = unittest.TextTestRunner().run(unittest.defaultTestLoader.loadTestsFromModule(module))
for step in ("Images", "Outline", "Check", "Predict", "Study"):
    widget.panel.show_step(step)
widget.exit()
widget.cleanup()
print(sys.modules["RadReceptorLogic"].__file__)
sys.exit(not (outcome.wasSuccessful() and outcome.testsRun == 1))
