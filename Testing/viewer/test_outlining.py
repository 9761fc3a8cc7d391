from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
import slicer
from PySide6 import QtGui

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.case import Case, Series
from RadReceptorLogic.imaging.geometry import place
from RadReceptorLogic.imaging.reading import read_lesions
from RadReceptorLogic.models.prediction.appearance import ORANGE
from support.ball import ball, ball_voxels

OUTLINE = "#fff259"
BALL_CENTRE = np.array([-16.0, -16.0, 16.0])


@pytest.fixture
def unsegmented(viewer, phantom):
    """The phantom without its outline, with the axial view on the lesion. Gives the true voxels and their centre."""
    from RadReceptorLib.scene.display import views

    viewer.open(replace(phantom, lesions=()))
    outline, image = phantom.lesions[0].outline, phantom.frame("DCE")
    views.jump_to(outline)
    truth, placed = np.zeros(image.GetSize()[::-1], bool), place(outline, image)
    truth[placed.box] = placed.inside
    return truth, views.points_ras(outline).mean(axis=0)


def dice(one, other):
    return 2 * np.logical_and(one, other).sum() / (np.count_nonzero(one) + np.count_nonzero(other))


def test_three_clicks_lead_from_an_unsegmented_study_to_a_prediction(viewer, unsegmented):
    truth, centre = unsegmented
    viewer.click("next")
    viewer.drag(viewer.pixel_of(centre))
    assert dice(viewer.voxels(), truth) > 0.85
    assert viewer.pixels_of(OUTLINE) > 100
    viewer.click("next")
    assert "AUC" in viewer.text("card0_0")
    assert not slicer.util.getNodes("Lesion")


def test_a_box_outlines_and_the_slider_tunes_until_the_outline_is_painted(viewer, unsegmented):
    truth, centre = unsegmented
    viewer.step("Outline")
    viewer.click("pickBox")
    viewer.drag(*(viewer.pixel_of(centre + np.array([corner, corner, 0])) for corner in (-18, 18)))
    assert dice(viewer.voxels(), truth) > 0.85

    sizes = []
    for position in (15, 50, 85):
        viewer.find("sensitivity").setValue(position)
        viewer.settle()
        sizes.append(viewer.voxels().sum())
    assert sizes[0] < sizes[1] < sizes[2]
    assert len(viewer.logic.lesions.ids()) == 1

    viewer.click("erase")
    viewer.drag(viewer.pixel_of(centre))
    assert not viewer.find("sensitivity").isEnabled()


def test_a_click_on_nothing_or_on_an_outlined_lesion_says_so_and_adds_no_lesion(viewer):
    viewer.open_ball()
    viewer.step("Outline")
    viewer.click("pickPoint")
    viewer.drag(viewer.pixel_of((-2, -2, 16)))
    assert viewer.logic.lesions.ids() == ["ball"]
    assert "No lesion stands out" in viewer.text("message")
    viewer.drag(viewer.pixel_of(BALL_CENTRE))  # The tool is still armed.
    assert "outlined already" in viewer.text("message")


def test_painting_erasing_and_undoing_change_one_lesion(viewer):
    viewer.open_ball()
    viewer.step("Outline")
    viewer.click("addLesion")
    added = viewer.logic.lesions.ids()[1]
    viewer.click("paint")
    viewer.drag(viewer.pixel_of(BALL_CENTRE), viewer.pixel_of((-26, -16, 16)))
    painted = viewer.voxels(added)
    assert list(np.flatnonzero(painted.any(axis=(1, 2)))) == [7, 8, 9]  # 2.5 mm reach into slices 2 mm apart
    assert painted[8].sum() == pytest.approx(5 * 10 + np.pi * 2.5**2, rel=0.1)
    assert painted[8, 16, 16:27].all()
    assert np.array_equal(viewer.voxels("ball"), ball_voxels())

    viewer.click("erase")
    viewer.drag(viewer.pixel_of(BALL_CENTRE))
    assert not viewer.voxels(added)[8, 16, 16]
    assert np.array_equal(viewer.voxels("ball"), ball_voxels())
    viewer.click("undo")
    assert np.array_equal(viewer.voxels(added), painted)

    viewer.answering("Cancel").click("removeLesion")
    assert len(viewer.logic.lesions.ids()) == 2
    viewer.answering("Remove").click("removeLesion")
    assert viewer.logic.lesions.ids() == ["ball"]


def test_a_tumour_model_is_withheld_for_a_lymph_node_and_the_kind_is_saved(viewer, tmp_path):
    viewer.open_ball()
    viewer.step("Outline")
    viewer.choose("kind", "Lymph node")
    viewer.answering(tmp_path / "mask.seg.nrrd").click("saveOutlines")
    assert [lesion.kind for lesion in read_lesions(tmp_path / "mask.seg.nrrd")] == ["node"]
    viewer.click("next")
    assert {one["status"] for one in viewer.logic.result["lesions"][0]["predictions"]} == {"withheld"}
    assert "node" in viewer.text("card0_0")


def test_an_outline_is_carried_to_other_sequences_and_corrected_there_alone(viewer, phantom):
    viewer.open(phantom)
    lesions = viewer.logic.lesions
    viewer.step("Outline")
    viewer.click("carry")
    lesion, main = lesions.lesion(lesions.ids()[0]), viewer.voxels()
    assert set(lesion.own_outlines) == {"T2WI", "DWI"}
    assert lesion.outline_on("ADC").GetSpacing() == pytest.approx(phantom.frame("DWI").GetSpacing())

    viewer.choose("shown", "Phantom T2WI")
    viewer.click("erase")
    viewer.drag(viewer.axial.rect().center())
    sizes = [sitk.GetArrayFromImage(one.own_outlines["T2WI"]).sum() for one in (lesion, lesions.lesion(lesion.id))]
    assert sizes[1] < sizes[0]
    assert np.array_equal(viewer.voxels(), main)


def test_a_sequence_gets_an_outline_of_its_own_from_a_click(viewer, phantom):
    viewer.open(phantom)
    viewer.step("Outline")
    viewer.choose("shown", "Phantom DWI b800")
    viewer.click("own")
    viewer.click("pickPoint")
    viewer.drag(viewer.axial.rect().center())
    viewer.click("own")
    (lesion,) = viewer.logic.snapshots.case().lesions
    assert list(lesion.own_outlines) == ["DWI"]


def test_review_lists_findings_and_an_edit_withdraws_acceptance(viewer):
    viewer.open_ball()
    viewer.step("Check")
    assert viewer.text("findings") == "No findings."
    viewer.click("accept")
    assert "name or initials" in viewer.text("message")
    viewer.type("reviewer", "R1")
    viewer.click("accept")
    assert "accepted by R1, 20" in viewer.text("verdict")
    assert "accepted by R1" in viewer.logic.predict().result()["lesions"][0]["review"]

    every_other_slice = ball_voxels()
    every_other_slice[1::2] = False
    viewer.set_voxels(every_other_slice)
    viewer.settle()
    assert "edited since" in viewer.text("verdict")
    assert "3 fragments" in viewer.text("findings")

    viewer.logic.lesions.add()
    viewer.click("nextLesion")
    assert "0 voxels" in viewer.text("findings")


def test_a_rejected_outline_shows_no_prediction(viewer):
    viewer.open_ball()
    viewer.click("next")
    viewer.logic.lesions.review("ball", False, "R1")
    viewer.settle()
    assert not viewer.is_shown("card0_0")
    assert not slicer.util.getNode("RadReceptor prediction").GetDisplayVisibility()


def test_a_second_reader_is_blinded_and_then_compared_and_merged(viewer):
    viewer.open_ball()
    viewer.click("next")
    logic, first = viewer.logic, viewer.logic.lesions.segmentation
    viewer.step("Outline")
    viewer.type("reader", "R2")
    viewer.click("reading")
    assert viewer.pixels_of(OUTLINE) == 0
    assert not slicer.util.getNode("RadReceptor prediction").GetDisplayVisibility()
    assert logic.result is None
    with pytest.raises(InputError, match="blinded"):
        logic.predict().result()

    shifted = np.roll(ball_voxels(), 2, axis=2)
    viewer.set_voxels(shifted)
    viewer.click("erase")
    viewer.drag(viewer.pixel_of((-12, -16, 16)))
    assert np.array_equal(viewer.voxels("ball", first), ball_voxels())
    viewer.click("undo")
    viewer.click("reading")
    assert viewer.pixels_of(OUTLINE) > 0

    viewer.step("Check")
    viewer.click("compare")
    assert viewer.find("pairs").item(0, 1).data(0) == pytest.approx(dice(shifted, ball_voxels()), abs=1e-3)
    red, _, blue = viewer.axial.pixels()[(at := viewer.pixel_of((-23, -17, 16))).y(), at.x()].astype(int)
    assert red > blue + 60  # only the second reader has this voxel
    viewer.click("consensus")
    assert np.array_equal(viewer.voxels(), shifted & ball_voxels())
    assert len(logic.readings.all()) == 2
    assert not viewer.is_shown("pairs")
    assert viewer.pixels_of(ORANGE) == 0


def test_a_repeat_reading_is_kept_apart_and_numbered(viewer):
    viewer.open_ball()
    readings = viewer.logic.readings
    readings.add(viewer.logic.lesions.segmentation, "R1")
    readings.start("r1")
    readings.finish()
    assert [readings.reader(node) for node in readings.all()] == [("R1", 1), ("r1", 2)]


def test_kinetics_show_maps_with_a_legend_and_the_curve(viewer, phantom):
    viewer.open(phantom)
    viewer.step("Check")
    pre, early = (sitk.GetArrayFromImage(phantom.frame("DCE", phase)).astype(float) for phase in (0, 2))
    viewer.choose("enhancementMap", "Subtraction")
    node = viewer.axial.logic.GetForegroundLayer().GetVolumeNode()
    assert np.array_equal(slicer.util.arrayFromVolume(node), early - pre)
    viewer.choose("enhancementMap", "SER")
    node = viewer.axial.logic.GetForegroundLayer().GetVolumeNode()
    assert slicer.vtkSlicerColorLogic.GetColorLegendDisplayNode(node).GetTitleText() == "SER"
    assert (np.ptp(viewer.axial.pixels(), axis=2) > 60).sum() > 1000
    viewer.click("curve")
    assert "(type I" in viewer.text("curveText")
    assert "Functional tumour volume" in viewer.text("curveText")
    viewer.choose("enhancementMap", "No map")
    assert viewer.axial.logic.GetForegroundLayer().GetVolumeNode() is None


def test_the_first_automatic_outline_can_be_undone(viewer, unsegmented):
    viewer.click("next")
    viewer.drag(viewer.pixel_of(unsegmented[1]))
    assert viewer.voxels().any()
    viewer.click("undo")
    assert viewer.logic.lesions.ids() == []


def test_a_default_name_follows_the_kind_and_undo_takes_back_one_change_at_a_time(viewer):
    viewer.open_ball()
    viewer.step("Outline")
    viewer.click("addLesion")
    lesions, added = viewer.logic.lesions, viewer.logic.lesions.ids()[1]
    viewer.choose("kind", "Lymph node")
    assert lesions.name(added) == "Lymph node 1"
    viewer.click("paint")
    viewer.drag(viewer.pixel_of((-5, -5, 16)))
    viewer.choose("kind", "Tumour")
    viewer.click("undo")
    assert lesions.kind(added) == "node"
    assert viewer.voxels(added).any()


def test_a_blinded_reader_is_led_through_the_lesions_by_name(viewer):
    viewer.open_ball()
    viewer.step("Outline")
    viewer.click("addLesion")
    viewer.choose("kind", "Lymph node")
    viewer.type("reader", "R2")
    viewer.click("reading")
    for prompt in ("Click inside Ball.", "Click inside Lymph node 1."):
        viewer.click("pickPoint")
        assert viewer.text("message") == prompt
        viewer.drag(viewer.pixel_of(BALL_CENTRE))
    assert "outlined already" in viewer.text("message")
    assert [viewer.voxels(one).any() for one in viewer.logic.lesions.ids()] == [True, False]


def test_a_reading_of_one_lesion_is_not_taken_for_another_that_has_its_id(viewer):
    viewer.open_ball()
    lesions, readings = viewer.logic.lesions, viewer.logic.readings
    other = lesions.add()
    viewer.set_voxels(ball_voxels(3, (8, 4, 4)), other)
    readings.add(lesions.create("Second", (replace(lesions.lesion(other), id="ball"),)), "R2")
    assert [len(readings.by_lesion()[one]) for one in ("ball", other)] == [1, 2]


def test_an_overlay_that_appears_while_a_click_is_awaited_does_not_take_it(viewer, unsegmented):
    truth, centre = unsegmented
    viewer.step("Outline")
    viewer.click("addLesion")
    viewer.click("paint")
    viewer.drag(viewer.pixel_of(centre + np.array([19, 19, 0])))
    viewer.click("pickPoint")
    viewer.logic.set(live=True)
    viewer.settle()
    viewer.drag(viewer.pixel_of(centre))
    assert dice(viewer.voxels(viewer.logic.lesions.ids()[1]), truth) > 0.85


@pytest.mark.parametrize("view", range(3))
def test_the_brush_paints_a_sphere_in_an_oblique_sagittal_image(viewer, view):
    image = ball()[0]
    turn = sitk.VersorTransform((1, 1, 0), 0.3).GetMatrix()
    image.SetDirection((np.reshape(turn, (3, 3)) @ [[0, 0, -1], [1, 0, 0], [0, -1, 0]]).ravel().tolist())
    viewer.open(Case({"DCE": Series((image,))}))
    viewer.step("Outline")
    viewer.click("addLesion")
    viewer.click("paint")
    shown = viewer.window.slices[view]
    viewer.find("brushSize").setValue(12)
    viewer.drag(shown.rect().center(), view=shown)
    viewer.find("brushSize").setValue(5)
    painted = np.argwhere(viewer.voxels())
    assert 2 * len(painted) == pytest.approx(4 / 3 * np.pi * 6**3, rel=0.1)
    viewer.pause(1)
    for other in viewer.window.slices:
        picture = other.grab().toImage().convertToFormat(QtGui.QImage.Format.Format_RGBX8888)
        pixels = np.frombuffer(picture.constBits(), np.uint8).reshape(-1, 4)[:, :3]
        assert (pixels == (0x4C, 0xFF, 0x6A)).all(axis=1).sum() > 50
    x, y, z = image.TransformContinuousIndexToPhysicalPoint(painted.mean(axis=0)[::-1].tolist())
    assert (-x, -y, z) == pytest.approx(shown.ras_at(shown.rect().center()), abs=1)
