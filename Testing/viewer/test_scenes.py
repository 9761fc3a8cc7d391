from pathlib import Path

import pytest
import slicer

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.models.prediction.appearance import COLOURS, category
from RadReceptorLogic.worker.wire import FOLDER_PREFIX
from support.ball import ball_voxels

SAMPLE = Path(__file__).parents[1] / "formats" / "scene-1.mrb"


@pytest.fixture
def files(viewer):
    from RadReceptorLib.viewer import scene_files

    return scene_files


def test_state_and_results_survive_saving_and_go_with_closing(viewer, phantom, files, tmp_path):
    viewer.open(phantom)
    logic, lesion_id = viewer.logic, viewer.logic.lesions.ids()[0]
    first = viewer.voxels()
    logic.readings.add(logic.lesions.segmentation, 'Müller; "A"')
    logic.readings.start("B")
    viewer.set_voxels(first, lesion_id)
    logic.readings.finish()
    logic.outlining.carry(lesion_id).result()
    logic.entries.set_biopsy(lesion_id, ER=True)
    logic.lesions.review(lesion_id, True, "B")
    pairs = logic.checks.compare(lesion_id).result()
    viewer.click("next")
    before = logic.result, logic.settings, logic.images.labels("DCE")
    files.save_scene(tmp_path / "case.mrb")

    slicer.mrmlScene.Clear(0)
    viewer.settle()
    assert logic.result is None
    assert not viewer.is_shown("card0_0")
    assert not slicer.util.getNodes("RadReceptor *")

    files.open_scene(tmp_path / "case.mrb")
    viewer.settle()
    assert (logic.result, logic.settings, logic.images.labels("DCE")) == before
    assert logic.checks.comparison(lesion_id) == pairs
    assert [logic.readings.title(node) for node in logic.readings.all()] == ['Müller; "A"', "B"]
    assert "AUC" in viewer.text("card0_0")
    assert viewer.pixels_of(COLOURS[category(logic.result["lesions"][0]["predictions"][0])]) > 100


@pytest.mark.parametrize("version", [1, 2])
def test_a_scene_of_every_version_opens_whole(viewer, files, version):
    files.open_scene(SAMPLE.with_name(f"scene-{version}.mrb"))
    viewer.settle()
    (lesion,) = viewer.logic.result["lesions"]
    assert lesion["volume_mm3"] == pytest.approx(910)
    assert len(lesion["predictions"]) == 5
    assert "accepted by R1" in lesion["review"]
    assert viewer.logic.images.labels("DCE") == [0, 90]
    assert viewer.logic.entries.biopsy("ball") == {"PR": True}
    assert viewer.logic.entries.clinical("ball") == {"age_years": 50, "invasion": 0}
    assert [viewer.logic.readings.title(node) for node in viewer.logic.readings.all()] == ["R1", "R2"]
    assert viewer.logic.checks.comparison("ball")[0]["dice"] == pytest.approx(2 * 277 / (277 + 455))


def test_an_edit_made_while_the_module_was_not_running_is_noticed(viewer, files):
    from RadReceptorLib.scene.console.logic import Logic

    files.open_scene(SAMPLE)
    for radius, holds in ((6, True), (7, False)):
        viewer.set_voxels(ball_voxels(radius))
        late = Logic()
        assert (late.result is not None) == holds
        late.close()


def test_a_scene_from_a_newer_release_is_neither_read_nor_overwritten(viewer, files):
    files.open_scene(SAMPLE)
    node = viewer.logic.state.node
    node.SetParameter("version", "99")
    stored = node.GetParameter("settings")
    viewer.step("Predict")
    assert "newer RadReceptor" in viewer.text("banner")
    with pytest.raises(InputError, match="newer"):
        viewer.logic.set(live=True)
    assert node.GetParameter("settings") == stored
    assert viewer.logic.result is None


def test_a_blinded_reading_stays_blinded_in_a_reopened_scene(viewer, files, tmp_path):
    viewer.open_ball()
    first = viewer.logic.lesions.segmentation.GetName()
    viewer.logic.readings.start("B")
    files.save_scene(tmp_path / "case.mrb")
    files.open_scene(tmp_path / "case.mrb")
    assert viewer.logic.readings.blinded
    assert not slicer.util.getNode(first).GetDisplayVisibility()
    viewer.logic.readings.finish()
    assert slicer.util.getNode(first).GetDisplayVisibility()


def test_nothing_entered_for_one_patient_passes_to_the_next(viewer, phantom):
    viewer.open_ball()
    viewer.step("Predict")
    viewer.click("biopsy")
    viewer.choose("biopsyER", "Positive")
    viewer.click("biopsy")
    viewer.logic.entries.set_clinical(viewer.logic.lesions.ids()[0], {"age_years": 50})
    assert viewer.logic.predict().result()
    assert viewer.logic.snapshots.case().lesions[0].biopsy == {"ER": True}
    viewer.open(phantom)
    lesion = viewer.logic.snapshots.case().lesions[0]
    assert (lesion.biopsy, lesion.clinical, viewer.logic.result) == ({}, {}, None)
    assert not viewer.logic.predictions.is_stale


def test_unsaved_outlines_are_discarded_only_after_asking(viewer, tmp_path):
    from PySide6 import QtGui

    actions = {action.text().replace("&", ""): action for action in viewer.window.findChildren(QtGui.QAction)}
    viewer.open_ball()
    viewer.set_voxels(ball_voxels(4))
    viewer.answering("Cancel")
    actions["Close case"].trigger()
    assert viewer.logic.lesions.ids() == ["ball"]

    (tmp_path / "cut.mrb").write_bytes(SAMPLE.read_bytes()[:2000])
    viewer.answering(tmp_path / "cut.mrb", "Discard")
    actions["Open scene…"].trigger()
    assert "cut short" in viewer.text("message")
    viewer.answering(tmp_path / "case.mrb")
    actions["Save scene…"].trigger()
    actions["Close case"].trigger()
    assert viewer.logic.lesions.ids() == []


def test_a_bundle_is_unpacked_where_a_later_start_would_clear_it(viewer, files):
    files.open_scene(SAMPLE)
    unpacked = Path(slicer.mrmlScene.GetCacheManager().GetRemoteCacheDirectory())
    assert unpacked.name.startswith(FOLDER_PREFIX)
    assert not unpacked.exists()
