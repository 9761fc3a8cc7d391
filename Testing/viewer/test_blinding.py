"""A second reader sees nothing of the first one's work."""

import numpy as np
import pytest
import slicer

from RadReceptorLogic.errors import InputError
from support.foci import AT_FOCUS, FOCUS, MASS, foci_case

FIRST_READER = "#fff259"


@pytest.fixture
def armed(viewer):
    yield viewer
    viewer.logic.readings.blind_next_cases(None)


def arm(viewer):
    viewer.step("Outline")
    viewer.type("reader", "R2")
    viewer.click("blindNext")


def is_on_the_lesion(viewer):
    return any(abs(abs(view.logic.GetSliceOffset()) - 38) < 4 for view in viewer.window.slices)


def shown_outlines():
    nodes = slicer.util.getNodesByClass("vtkMRMLSegmentationNode")
    return [node.GetName() for node in nodes if node.GetDisplayNode() and node.GetDisplayVisibility()]


@pytest.mark.parametrize("source", ["study", "scene"])
def test_a_case_opened_for_a_waiting_reader_never_shows_its_outline(armed, tmp_path, monkeypatch, source):
    from RadReceptorLib.viewer import scene_files
    from RadReceptorLib.viewer.render_view import RenderView

    logic = armed.logic
    if source == "scene":
        armed.open(foci_case(focus=FOCUS))
        assert is_on_the_lesion(armed)
        scene_files.save_scene(tmp_path / "first.mrb")
        logic.drafts.mark_saved()
    arm(armed)
    assert not logic.readings.blinded

    frames, draw = [], RenderView.pixels

    def watched(view):
        frames.append(shown_outlines() + ["on the lesion"] * is_on_the_lesion(armed))
        return draw(view)

    if source == "scene":
        scene_files.open_scene(tmp_path / "first.mrb")
        monkeypatch.setattr(RenderView, "pixels", watched)
    else:
        monkeypatch.setattr(RenderView, "pixels", watched)
        logic.open.case(foci_case(focus=FOCUS)).result()
    assert armed.pixels_of(FIRST_READER) == 0
    armed.settle()
    armed.window.screenshot()
    assert {name.partition("_")[0] for frame in frames for name in frame} == {"Reading by R2"}
    assert logic.lesions.empty_ids() == ["focus"]
    assert not logic.drafts.has_unsaved_work

    logic.outlining.outline(AT_FOCUS, lesion_id="focus").result()
    logic.readings.finish()
    armed.settle()
    assert not logic.readings.blinded
    assert len(shown_outlines()) == len(logic.readings.by_lesion()["focus"]) == 2
    armed.open(foci_case(mass=MASS))
    assert logic.readings.blinded


def test_a_waiting_reader_gets_a_case_without_outlines_and_sees_none_that_is_loaded_later(armed):
    arm(armed)
    armed.open(foci_case())
    assert armed.logic.readings.blinded
    armed.logic.outlining.outline(AT_FOCUS).result()
    late = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    late.CreateDefaultDisplayNodes()
    assert not late.GetDisplayVisibility()
    assert armed.logic.readings.reader(armed.logic.lesions.segmentation) == ("R2", 1)
    with pytest.raises(InputError, match="blinded"):
        armed.logic.lesions.choose(late)


def test_an_interrupted_blinded_reading_is_restored_in_place_of_the_new_one(armed):
    arm(armed)
    armed.open(foci_case(focus=FOCUS))
    logic = armed.logic
    logic.outlining.outline(AT_FOCUS, lesion_id="focus").result()
    drawn = armed.voxels()
    logic.case.close()
    armed.open(foci_case(focus=FOCUS))
    armed.wait_until(lambda: logic.drafts.offered)
    armed.click("restoreWork")
    assert logic.readings.blinded
    assert np.array_equal(armed.voxels(), drawn)
    assert len(logic.readings.all()) == 2
    assert len(shown_outlines()) == 1


def test_biopsy_results_are_hidden_and_kept(viewer):
    viewer.open(foci_case(mass=MASS))
    logic = viewer.logic
    logic.entries.set_biopsy("mass", ER=True)
    logic.readings.start("R2")
    assert logic.entries.biopsy("mass") == logic.lesions.lesion("mass").biopsy == {}
    assert logic.snapshots.case().lesions[0].biopsy == {}
    with pytest.raises(InputError, match="blinded"):
        logic.entries.set_biopsy("mass", ER=False)
    logic.entries.set_clinical("mass", {"spiculated_margin": "yes"})
    logic.readings.finish()
    assert logic.entries.biopsy("mass") == {"ER": True}


def test_a_corrected_name_applies_to_the_reading_under_way(viewer):
    viewer.open(foci_case(mass=MASS))
    readings = viewer.logic.readings
    readings.add(viewer.logic.lesions.segmentation, "AB")
    viewer.step("Outline")
    viewer.type("reader", "AB")
    viewer.click("reading")
    viewer.type("reader", "CD")
    viewer.click("reading")
    viewer.type("reader", "EF")
    assert [readings.reader(node) for node in readings.all()] == [("AB", 1), ("CD", 1)]
    assert readings.all()[1].GetName().startswith("Reading by CD")
