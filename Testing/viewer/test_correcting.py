"""Correcting outlines, undoing that, and the record of how they were made."""

import random
from dataclasses import replace

import numpy as np
import pytest
import slicer
import vtk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.case import Making, Series
from RadReceptorLogic.imaging.reading import read_lesions
from support.foci import AT_FOCUS, AT_LOBE, AT_MASS, AT_NOTHING, DUMBBELL, FOCUS, LOBE, MASS, dice, foci_case, sphere


def opened(viewer, **lesions):
    viewer.open(foci_case(**lesions))
    viewer.axial.node.JumpSliceByCentering(-32, -24, 16)
    viewer.step("Outline")
    return viewer.logic


def click(viewer, point):
    viewer.drag(viewer.pixel_of(point))


def state(viewer):
    lesions = viewer.logic.lesions
    return [
        (one.id, one.name, one.kind, one.making, dict(one.biopsy), viewer.voxels(one.id).tobytes())
        for one in map(lesions.lesion, lesions.ids())
    ]


def test_parts_are_added_and_cut_by_clicks_and_the_tool_stays_armed(viewer):
    logic = opened(viewer, mass=MASS)
    viewer.click("addPart")
    click(viewer, AT_NOTHING)
    assert "Nothing stands out" in viewer.text("message")
    click(viewer, AT_LOBE)
    click(viewer, AT_FOCUS)
    assert dice(viewer.voxels(), DUMBBELL | FOCUS) > 0.95
    assert viewer.find("addPart").isChecked()
    viewer.click("removePart")
    click(viewer, AT_LOBE)
    assert not viewer.voxels()[LOBE].any()
    assert viewer.voxels()[FOCUS].mean() > 0.8
    viewer.click("keepLargest")
    viewer.click("smooth")
    assert dice(viewer.voxels(), MASS) > 0.97
    assert logic.lesions.ids() == ["mass"]
    viewer.click("paint")
    assert not viewer.find("removePart").isChecked()


def test_a_click_in_a_hole_fills_it(viewer):
    logic = opened(viewer, mass=MASS & ~sphere(AT_MASS, 3))
    logic.correcting.add_part("mass", AT_MASS).result()
    assert np.array_equal(viewer.voxels(), MASS)


@pytest.mark.parametrize(("point", "truth"), [(AT_FOCUS, FOCUS), (AT_LOBE, LOBE)], ids=["apart", "on a neck"])
def test_a_click_on_another_focus_makes_a_lesion_that_takes_no_voxel_of_the_first(viewer, point, truth):
    logic = opened(viewer, mass=MASS)
    viewer.click("pickPoint")
    click(viewer, point)
    new = logic.lesions.ids()[1]
    assert dice(viewer.voxels(new), truth) > 0.8
    assert not viewer.find("pickPoint").isChecked()
    bright = viewer.pixels_of("#fff259")
    viewer.step("Images")
    assert 0 < 1.5 * bright < viewer.pixels_of("#fff259")  # Only the lesion at hand was bright.
    logic.outlining.tune(1.0).result()
    assert not viewer.voxels(new)[MASS].any()
    assert np.array_equal(viewer.voxels("mass"), MASS)


def test_a_box_is_also_set_by_two_clicks(viewer):
    opened(viewer)
    viewer.click("pickBox")
    for corner in (-7, 7):
        click(viewer, np.add(AT_FOCUS, (corner, corner, 0)))
    assert dice(viewer.voxels(), FOCUS) > 0.8
    assert "by a box, unedited" in viewer.find("lesion").itemText(0)


def test_a_click_in_another_patients_image_outlines_nothing(viewer):
    logic = opened(viewer)
    viewer.click("pickPoint")
    slicer.util.setSliceViewerLayers(background=slicer.util.addVolumeFromArray(MASS.astype(np.int16), name="Other"))
    click(viewer, AT_MASS)
    assert "not of this case" in viewer.text("message")
    assert logic.lesions.ids() == []


def test_entries_stay_with_the_larger_part_and_conflicting_ones_stop_a_merge(viewer):
    logic = opened(viewer, mass=DUMBBELL)
    logic.entries.set_biopsy("mass", ER=True)
    logic.lesions.review("mass", True, "AB")
    viewer.click("split")
    click(viewer, AT_MASS)
    new = logic.lesions.ids()[1]
    assert "stay with Mass" in viewer.text("message")
    assert dice(viewer.voxels("mass"), MASS) > 0.97
    assert [logic.entries.biopsy(one) for one in ("mass", new)] == [{"ER": True}, {}]
    assert not any(logic.lesions.lesion(one).accepted for one in ("mass", new))

    logic.entries.set_biopsy(new, ER=False, HER2=True)
    viewer.click("merge")
    click(viewer, AT_LOBE)
    assert "different entries for ER" in viewer.text("message")
    logic.entries.set_biopsy(new, ER=None)
    click(viewer, AT_LOBE)
    assert logic.lesions.ids() == ["mass"]
    assert np.array_equal(viewer.voxels(), DUMBBELL)
    assert logic.entries.biopsy("mass") == {"ER": True, "HER2": True}

    logic.entries.set_biopsy("mass", PR=False)
    viewer.click("undo")
    assert [logic.entries.biopsy(one) for one in ("mass", new)] == [{"ER": True, "PR": False}, {"HER2": True}]
    logic.lesions.set_kind(new, "node")
    with pytest.raises(InputError, match="one kind"):
        logic.correcting.merge("mass", new).result()


def test_a_sequences_own_outline_is_split_and_merged_too(viewer):
    case = foci_case(mass=DUMBBELL)
    viewer.open(replace(case, series={**case.series, "T2WI": Series((case.frame("DCE", 1),))}))
    logic = viewer.logic
    logic.outlining.carry("mass").result()
    new = logic.correcting.split("mass", AT_LOBE).result()
    own = logic.lesions.own_nodes()["T2WI"]
    assert np.array_equal(viewer.voxels(new, own), viewer.voxels(new))
    logic.correcting.merge("mass", new).result()
    assert np.array_equal(viewer.voxels("mass", own), DUMBBELL)
    for _ in range(3):
        logic.history.undo()
    assert not logic.lesions.lesion("mass").own_outlines


def test_undo_and_redo_go_through_every_kind_of_change_one_at_a_time(viewer):
    logic = opened(viewer, mass=DUMBBELL)
    logic.entries.set_biopsy("mass", ER=True)
    lesions = logic.lesions

    def stroke():
        viewer.click("paint")
        viewer.drag(viewer.pixel_of((-50, -30, 16)), viewer.pixel_of((-58, -30, 16)))

    def slide():
        viewer.find("sensitivity").setSliderDown(True)
        for position in (30, 15, 0):
            viewer.find("sensitivity").setValue(position)
            viewer.settle()
        viewer.find("sensitivity").setSliderDown(False)

    changes = [
        lambda: logic.outlining.outline(AT_FOCUS).result(),
        slide,
        stroke,
        lambda: lesions.rename("mass", "Index"),
        lambda: logic.correcting.keep_largest("mass").result(),
        lambda: logic.correcting.split("mass", AT_LOBE).result(),
        lambda: viewer.set_voxels(sphere(AT_MASS, 6), "mass"),
        lambda: lesions.set_kind(lesions.ids()[1], "node"),
        lambda: lesions.remove("mass"),
    ]
    states = [state(viewer)]
    for number, change in enumerate(changes):
        change()
        viewer.settle()
        assert state(viewer) != states[-1], number
        states.append(state(viewer))

    at, rolls = len(changes), random.Random(1)
    for step in [-1] * at + [1] * at + [rolls.choice((-1, -1, 1)) for _ in range(12)]:
        assert (viewer.find("undo").isEnabled(), viewer.find("redo").isEnabled()) == (at > 0, at < len(changes))
        if 0 <= at + step <= len(changes):
            viewer.click("undo" if step < 0 else "redo")
            at += step
            assert state(viewer) == states[at]
    lesions.add()
    assert not logic.history.can_redo


def test_undo_stays_within_one_reading_and_one_case(viewer):
    logic = opened(viewer, mass=DUMBBELL)
    first = logic.lesions.segmentation
    logic.correcting.remove_part("mass", AT_LOBE).result()
    logic.readings.start("B")
    with pytest.raises(InputError, match="nothing to undo"):
        logic.history.undo()
    logic.readings.finish()
    logic.lesions.choose(first)
    assert logic.history.can_undo
    viewer.open_ball()
    assert not logic.history.can_undo


def test_the_making_counts_any_modules_edits_and_outlasts_saving_drafts_and_moving(viewer, tmp_path):
    from RadReceptorLib.viewer import scene_files

    logic = opened(viewer)
    lesion_id = logic.outlining.outline(AT_FOCUS).result()
    assert logic.lesions.lesion(lesion_id).making == Making("click", 0)
    made = viewer.voxels() != 0
    viewer.set_voxels(made | MASS, lesion_id)
    edited = Making("click", round(1 - 2 * made.sum() / (2 * made.sum() + MASS.sum()), 4))
    assert logic.lesions.lesion(lesion_id).making == edited
    viewer.settle()

    logic.export.outlines(tmp_path / "mask.seg.nrrd").result()
    assert read_lesions(tmp_path / "mask.seg.nrrd")[0].making == edited
    viewer.open(foci_case())
    viewer.wait_until(lambda: logic.drafts.offered)
    logic.open.unsaved_work().result()
    scene_files.save_scene(tmp_path / "case.mrb")
    scene_files.open_scene(tmp_path / "case.mrb")
    viewer.settle()
    assert logic.lesions.lesion(lesion_id).making == edited
    viewer.set_voxels(made, lesion_id)
    viewer.settle()

    shift, transform = vtk.vtkTransform(), slicer.mrmlScene.AddNewNodeByClass("vtkMRMLTransformNode")
    shift.Translate(3, 4, 5)
    transform.SetMatrixTransformToParent(shift.GetMatrix())
    logic.lesions.segmentation.SetAndObserveTransformNodeID(transform.GetID())
    viewer.settle()
    assert logic.lesions.lesion(lesion_id).making == Making("click", 0)
    assert not logic.history.can_undo


def test_a_comparison_says_how_each_reading_was_made(viewer):
    logic = opened(viewer, mass=MASS)
    logic.readings.start("B")
    viewer.settle()
    viewer.set_voxels(MASS, "mass")
    logic.readings.finish()
    viewer.step("Check")
    viewer.click("compare")
    assert viewer.text("makings").splitlines() == ["Lesions: loaded, unedited", "B: by hand, unedited"]
    assert "near copies" in viewer.text("nearCopies")
    logic.checks.consensus().result()
    assert logic.lesions.lesion("mass").making == Making("consensus")


def test_a_serious_finding_withholds_predictions_until_the_outline_is_accepted(viewer):
    logic = opened(viewer, fat=sphere(AT_NOTHING, 6))

    def statuses():
        return {one["status"] for one in logic.predict().result()["lesions"][0]["predictions"]}

    viewer.wait_until(lambda: viewer.text("seriousFindings"))
    assert statuses() == {"withheld"}
    viewer.type("reviewer", "AB")
    viewer.click("accept")
    assert logic.result is None
    assert statuses() != {"withheld"}
    viewer.step("Check")
    assert "enhance" in viewer.text("seriousFindings")
    viewer.click("withdraw")
    assert logic.result is None
