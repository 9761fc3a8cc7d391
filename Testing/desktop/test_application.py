"""What Slicer's users expect of a module: Reload, the log, dialogs, saving, Help, Sample Data and Install."""

import os
import select
import socket
from contextlib import suppress
from pathlib import Path
from unittest import mock

import ctk
import numpy as np
import qt
import slicer

from RadReceptorLib.background.worker import Interpreter
from RadReceptorLib.panel import dialogs

ROOT = Path(__file__).parents[2]


def test_the_module_loads_without_an_error():
    """The driver hears only what is logged during a test."""
    logged = Path(slicer.app.errorLogModel().filePath).read_text(encoding="utf-8", errors="replace")
    at_start = logged.partition('Switch to module:  "RadReceptor"')[0]
    assert at_start != logged
    assert not [line for line in at_start.splitlines() if line.startswith(("[ERROR]", "[CRITICAL]"))]


def test_the_self_test_passes(desktop):
    slicer.selfTests["RadReceptor"]()
    assert desktop.logic.predictions.is_stale


def test_sample_data_opens_the_phantom_in_the_module(desktop):
    import SampleData

    slicer.util.selectModule("Data")
    source = SampleData.SampleDataLogic().sourceForSampleName("Synthetic breast MRI")
    source.customDownloader(source)
    desktop.settle()
    assert "Synthetic" in desktop.text("banner")


def test_cards_appear_after_reload(desktop):
    desktop.open_ball()
    desktop.click("next")
    home = desktop.logic.drafts.home
    slicer.util.reloadScriptedModule("RadReceptor")
    desktop.logic.drafts.home = home
    desktop.step("Predict")
    assert "AUC" in desktop.text("card0_0")
    desktop.click("next")
    assert "AUC" in desktop.text("card0_0")
    assert len(slicer.util.getNodes("RadReceptor prediction*", useLists=True)["RadReceptor prediction"]) == 1


def test_help_links_to_pages_of_the_manual():
    links = [part.partition('"')[0] for part in slicer.modules.radreceptor.helpText.split('href="')[1:]]
    assert links
    assert all((ROOT / link.partition("/blob/main/")[2]).is_file() for link in links)


def test_failures_reach_the_log_without_the_patient(desktop, tmp_path):
    def defect():
        raise KeyError("Doe^Jane")

    desktop.panel.context.guarded(defect)()
    (logged,) = desktop.take_errors()
    assert "KeyError < test_application.py" in logged
    assert "Doe" not in logged + desktop.text("message")

    (folder := tmp_path / "Doe Jane").mkdir()
    desktop.answering(folder).click("openFolder")
    assert desktop.text("message")
    assert not desktop.take_errors()
    logged = "".join(desktop.take_errors(ctk.ctkErrorLogLevel.Warning))
    assert "InputError < " in logged
    assert "server.py" in logged
    assert "Doe" not in logged


def test_an_exception_in_a_slot_is_noticed(desktop):
    qt.QTimer.singleShot(0, lambda: 1 / 0)
    assert "ZeroDivisionError" in "".join(desktop.take_errors())


def test_dialogs_belong_to_the_window_and_remember_their_folder(desktop, tmp_path):
    (tmp_path / "a.csv").touch()
    desktop.answering(tmp_path / "a.csv")
    assert Path(dialogs.file_to_open("A table", dialogs.TABLES)) == tmp_path / "a.csv"
    desktop.answering(ROOT / "docs")
    dialogs.folder("Another")
    desktop.answerer.stop()
    seen = []

    def look():
        dialog = qt.QApplication.activeModalWidget()
        seen.append((dialog.parent(), dialog.inherits("QFileDialog") and Path(dialog.directory().absolutePath())))
        dialog.reject()

    for show in (lambda: dialogs.file_to_open("A table", dialogs.TABLES), lambda: dialogs.confirm(dialogs.REPLACE)):
        qt.QTimer.singleShot(0, look)
        assert not show()
    assert seen == [(desktop.window, tmp_path), (desktop.window, False)]


def edit(desktop):
    desktop.set_voxels(np.roll(desktop.voxels(), 1, axis=2))
    desktop.settle()
    desktop.logic.drafts.write_now()
    assert desktop.logic.drafts.has_unsaved_work
    assert any(desktop.logic.drafts.home.glob("*/draft.json"))


def test_work_that_slicer_saves_counts_as_saved(desktop, tmp_path):
    drafts = desktop.logic.drafts
    desktop.open_ball()
    edit(desktop)
    assert slicer.util.saveScene(str(tmp_path / "case.mrb"))
    assert not drafts.has_unsaved_work
    assert not any(drafts.home.glob("*/draft.json"))

    edit(desktop)
    assert slicer.util.saveScene(str(tmp_path / "case.mrml"))
    assert drafts.has_unsaved_work, "the scene's file does not hold the outline"
    assert slicer.util.saveNode(desktop.logic.lesions.segmentation, str(tmp_path / "outline.seg.nrrd"))
    assert slicer.util.saveScene(str(tmp_path / "case.mrml"))
    assert not drafts.has_unsaved_work


def test_the_closing_question_saves_through_slicers_dialog(desktop, tmp_path):
    def save(dialog):
        dialog.findChild(ctk.ctkDirectoryButton, "DirectoryButton").directory = str(tmp_path)
        dialog.accept()

    desktop.open_ball()
    edit(desktop)
    desktop.answering("Save…", lambda dialog: dialog.reject()).click("openPhantom")
    assert not desktop.logic.images.synthetic
    desktop.answering("Save…", save).click("openPhantom")
    assert desktop.logic.images.synthetic
    assert any(tmp_path.glob("*.mr[bm]*"))
    assert not any(desktop.logic.drafts.home.glob("*/draft.json"))


def test_a_saved_scene_brings_its_cards_and_overlay_back(desktop, tmp_path):
    desktop.open_ball()
    desktop.click("next")
    slicer.util.selectModule("Data")
    slicer.util.selectModule("RadReceptor")
    card = desktop.text("card0_0")
    assert slicer.util.saveScene(str(tmp_path / "case.mrb"))
    slicer.mrmlScene.Clear(0)
    slicer.util.loadScene(str(tmp_path / "case.mrb"))
    desktop.step("Predict")
    assert desktop.text("card0_0") == card
    assert slicer.util.getNode("RadReceptor prediction").GetDisplayVisibility()
    tree, items = slicer.mrmlScene.GetSubjectHierarchyNode(), []
    tree.GetItemChildren(tree.GetSceneItemID(), items, True)
    ours = sorted(name for name in map(tree.GetItemName, items) if name.startswith("RadReceptor "))
    assert ours == ["RadReceptor features", "RadReceptor prediction"]


def test_install_says_its_size_runs_once_and_cancel_ends_pip(desktop, tmp_path):
    """pip is kept waiting by an index of the test's own, which never answers. Its connection ends when pip does."""
    logic = desktop.logic
    installed, logic.interpreter = logic.interpreter, Interpreter(logic.interpreter.program, tmp_path / "packages")
    with socket.create_server(("127.0.0.1", 0)) as index:
        address = f"http://127.0.0.1:{index.getsockname()[1]}/"
        variables = {"PIP_INDEX_URL": address, "PIP_DEFAULT_TIMEOUT": "300", "no_proxy": "127.0.0.1"}
        try:
            with mock.patch.dict(os.environ, variables):
                logic.refresh()
                assert "1.1 GB" in desktop.text("banner")
                desktop.click("next", wait=False)
                assert not desktop.find("next").isEnabled()
                assert logic.study_jobs.jobs == (logic.install_libraries(),)
                desktop.wait_until(lambda: select.select([index], [], [], 0)[0])
            with index.accept()[0] as connection:
                connection.settimeout(20)
                assert connection.recv(65536).startswith(b"GET")
                desktop.click("cancel")
                with suppress(ConnectionResetError):
                    assert connection.recv(65536) == b""
            assert not any(tmp_path.iterdir())
            assert desktop.find("next").isEnabled()
        finally:
            logic.interpreter = installed
