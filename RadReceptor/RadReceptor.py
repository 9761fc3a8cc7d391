"""The RadReceptor module as desktop Slicer loads it."""

import importlib.util
import sys
from pathlib import Path
from typing import Any

import qt
import slicer
from slicer.ScriptedLoadableModule import (
    ScriptedLoadableModule,
    ScriptedLoadableModuleTest,
    ScriptedLoadableModuleWidget,
)

MANUAL = "https://example.org/SlicerRadReceptor/blob/main/docs"
HELP = f"""
<p>Shows on a breast MRI what stored radiomic models predict: ER, PR, HER2, triple-negative, Ki-67 and node status.
Each prediction stands beside its model's validation.</p>
<ol><li>Load a study, or press <b>Demo</b>, and check its sequences under <b>Images</b>.</li>
<li>Choose a segmentation, or press <b>Outline the lesion</b> and click in it.</li>
<li>Press <b>Predict</b>.</li></ol>
<p><b>Check</b> reviews outlines and compares readers. <b>Study</b> computes ICCs and trains models on a cohort.</p>
<p>See the manual's <a href="{MANUAL}/walkthrough.md">walkthrough</a> and
<a href="{MANUAL}/models.md">what the models can tell</a>.</p>
<p>For research only. Not a medical device.</p>
"""
ACKNOWLEDGEMENT = (
    "Features follow PyRadiomics. The shipped models were fitted and validated on public data of "
    "The Cancer Imaging Archive and TCGA; each model's card gives the credit."
)


def _import_logic_from_checkout() -> None:
    """In a checkout the package lies one folder up, beside others that must stay off Slicer's shared `sys.path`."""
    start = Path(__file__).resolve().parents[1] / "RadReceptorLogic" / "__init__.py"
    spec = importlib.util.spec_from_file_location("RadReceptorLogic", start)
    if "RadReceptorLogic" not in sys.modules and start.is_file() and spec and spec.loader:
        sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[spec.name])


_import_logic_from_checkout()


class RadReceptor(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        from RadReceptorLib.desktop.leftovers import drop_leftovers_on_loading
        from RadReceptorLib.desktop.sample_data import register_phantom
        from RadReceptorLogic.resources import resource

        ScriptedLoadableModule.__init__(self, parent)
        parent.title = "RadReceptor"
        parent.categories = ["Informatics"]
        parent.dependencies = ["Colors", "Markups", "Plots", "Segmentations", "Sequences", "Tables", "Volumes"]
        parent.contributors = ["RadReceptor maintainers"]
        parent.helpText = HELP
        parent.acknowledgementText = ACKNOWLEDGEMENT
        parent.icon = qt.QIcon(str(resource("Icons", "RadReceptor.png")))
        slicer.app.connect("startupCompleted()", register_phantom)
        drop_leftovers_on_loading()

    def setup(self) -> None:
        from RadReceptorLib.desktop.study_menu import register_study_menu

        register_study_menu()


class RadReceptorWidget(ScriptedLoadableModuleWidget):
    logic: Any = None
    panel: Any = None

    def setup(self) -> None:
        from RadReceptorLib.desktop.interpreter import slicer_interpreter
        from RadReceptorLib.desktop.room import Room, fit_into_module_panel
        from RadReceptorLib.desktop.saving import Saving
        from RadReceptorLib.desktop.segment_editor import SegmentEditor
        from RadReceptorLib.panel.panel import Panel
        from RadReceptorLib.scene.console.logic import Logic

        ScriptedLoadableModuleWidget.setup(self)
        self.logic = Logic(slicer_interpreter())
        self._saving, self._room = Saving(self.logic), Room()
        self.panel = Panel(self.logic, SegmentEditor(), self._saving.ask)
        self.panel.set_active(False)
        fit_into_module_panel(self.panel.widget)
        self.layout.addWidget(self.panel.widget)
        if self.parent.isEntered:  # Reload does not call `enter`.
            self.enter()

    def enter(self) -> None:
        self._room.take()
        self.panel.set_active(True)
        self.logic.warm_up()

    def exit(self) -> None:
        self._room.give_back()
        if self.panel is not None:  # Slicer cleans up before it leaves the module for the last time.
            self.panel.set_active(False)

    def cleanup(self) -> None:
        if self.panel is not None:
            self._room.give_back()
            self._saving.close()
            self.panel.close()
            self.logic.close()
            self.panel = None


class RadReceptorTest(ScriptedLoadableModuleTest):
    def runTest(self) -> None:
        self.test_predicting_on_the_phantom()

    def test_predicting_on_the_phantom(self) -> None:
        from RadReceptorLib.desktop.self_test import predict_on_the_phantom

        predict_on_the_phantom(self, slicer.util.getModuleLogic("RadReceptor"))
