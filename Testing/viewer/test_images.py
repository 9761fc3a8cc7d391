import tarfile

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
import slicer
import vtk
from PySide6 import QtCore

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.case import Case, Lesion, Series
from RadReceptorLogic.imaging.geometry import place
from support.ball import as_image, ball, ball_voxels

GRID = np.diag([1.0, 1.0, 2.0, 1.0])


def add_volume(name, value=1.0):
    return slicer.util.addVolumeFromArray(value * sitk.GetArrayFromImage(ball()[0]), GRID, name)


def add_segmentation(name, volume, *segment_names):
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode", name)
    node.CreateDefaultDisplayNodes()
    for index, segment_name in enumerate(segment_names or ["Tumor"]):
        node.GetSegmentation().AddEmptySegment(f"s{index}", segment_name)
        voxels = ball_voxels(6 - index).astype(np.uint8)
        slicer.util.updateSegmentBinaryLabelmapFromArray(voxels, node, f"s{index}", volume)
    return node


def names(nodes):
    return [node.GetName() for node in nodes]


def moved_by(*offset_mm):
    transform = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    matrix = np.eye(4)
    matrix[:3, 3] = offset_mm
    slicer.util.updateTransformMatrixFromArray(transform, matrix)
    return transform


def test_loaded_volumes_are_guessed_and_can_be_corrected(viewer):
    for name in ("dce_post2", "dce_pre", "dce_post1", "t2 tirm", "5: ADC [mm2/s*]", "dce_sub", "scan"):
        add_volume(name)
    viewer.settle()
    images = viewer.logic.images
    assert names(images.assigned("DCE")) == ["dce_pre", "dce_post1", "dce_post2"]
    assert names(images.assigned("ADC")) == ["5: ADC [mm2/s*]"]

    viewer.choose("DCE1", "dce_post2")
    viewer.choose("T2WI0", "scan")
    viewer.type("DCELabels", "0, 90, 400")
    add_volume("t2 again")
    viewer.settle()
    assert names(images.assigned("DCE")) == ["dce_pre", "dce_post2", "dce_post1"]
    assert names(images.assigned("T2WI")) == ["scan"]
    assert images.series()["DCE"].times_s == (0, 90, 400)
    viewer.type("DCELabels", "0 90")
    assert "one for each phase" in viewer.text("message")


def test_two_patients_volumes_are_never_guessed_into_one_case(viewer):
    for name in ("dce_pre", "dce_post", "t2", "dce_pre_1", "dce_post_1", "t2_1"):
        add_volume(name)
    viewer.settle()
    assert viewer.logic.images.sequences() == []


def test_among_several_segmentations_none_is_picked_silently(viewer):
    volume = add_volume("dce")
    first = add_segmentation("first", volume)
    viewer.settle()
    assert viewer.logic.lesions.segmentation == first
    add_segmentation("second", volume, "Tumor", "Tumor")
    viewer.settle()
    viewer.click("next")
    assert "No segmentation is chosen" in viewer.text("message")

    viewer.choose("segmentation", "second")
    viewer.click("next")
    volumes = [lesion["volume_mm3"] for lesion in viewer.logic.result["lesions"]]
    assert volumes == pytest.approx([910, 2 * ball_voxels(5).sum()])


def test_a_mask_loaded_as_a_volume_becomes_a_lesion_for_each_label(viewer):
    add_volume("dce")
    labels = 2 * ball_voxels(4, (8, 8, 8)) + 5 * ball_voxels(5, (8, 22, 22))
    slicer.util.addVolumeFromArray(labels.astype(np.int16), GRID, "mask")
    viewer.settle()
    viewer.choose("segmentation", "mask")
    assert np.array_equal(viewer.voxels("5"), labels == 5)
    assert viewer.logic.lesions.ids() == ["2", "5"]


def test_a_mask_on_a_finer_grid_keeps_its_voxels_through_saving(viewer, tmp_path):
    from RadReceptorLib.viewer import scene_files

    fine = as_image(ball_voxels(), spacing=(0.5, 0.5, 1.0), origin=(8.1, 8.1, 8.1))
    viewer.open(Case({"DCE": Series((ball()[0],))}, (Lesion("1", "Fine", fine),)))
    scene_files.save_scene(tmp_path / "case.mrb")
    scene_files.open_scene(tmp_path / "case.mrb")
    outline = viewer.logic.lesions.lesion("1").outline
    assert outline.GetSpacing() == pytest.approx((0.5, 0.5, 1.0))
    assert sitk.GetArrayFromImage(outline).sum() == 455


@pytest.mark.parametrize("moved", ["image", "mask", "both"])
def test_what_is_measured_is_what_the_views_show_under_a_transform(viewer, moved):
    volume = add_volume("t2")
    segmentation, shift = add_segmentation("lesion", volume), moved_by(4, 0, 0)
    for node in {"image": [volume], "mask": [segmentation], "both": [volume, segmentation]}[moved]:
        node.SetAndObserveTransformNodeID(shift.GetID())
    viewer.settle()
    voxels = slicer.util.arrayFromVolume(volume)
    inside = np.roll(ball_voxels(), {"image": -4, "mask": 4, "both": 0}[moved], axis=2)
    case = viewer.logic.snapshots.case()
    placed = place(case.lesions[0].outline, case.frame("T2WI").image())
    assert voxels[placed.box][placed.inside].mean() == pytest.approx(voxels[inside].mean())
    assert np.array_equal(inside, viewer.voxels())


def test_a_warping_transform_is_applied_to_copies(viewer):
    volume = add_volume("t2")
    segmentation = add_segmentation("lesion", volume)
    corners = np.array([(x, y, z) for x in (0, 31) for y in (0, 31) for z in (0, 30)], float)
    source, target = vtk.vtkPoints(), vtk.vtkPoints()
    for corner in corners:
        source.InsertNextPoint(corner)
        target.InsertNextPoint(corner * [1.5, 1, 1])
    spline = vtk.vtkThinPlateSplineTransform()
    spline.SetBasisToR()
    spline.SetSourceLandmarks(source)
    spline.SetTargetLandmarks(target)
    warp = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLTransformNode")
    warp.SetAndObserveTransformToParent(spline)
    for node in (volume, segmentation):
        node.SetAndObserveTransformNodeID(warp.GetID())
    assert viewer.logic.predict().result()["lesions"][0]["volume_mm3"] == pytest.approx(1.5 * 910, rel=0.08)
    assert slicer.util.arrayFromVolume(volume).shape == (16, 32, 32)
    assert volume.GetParentTransformNode() == warp


def test_a_sequences_phases_are_used_whichever_frame_is_on_screen(viewer):
    series = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSequenceNode", "DCE series")
    for phase in range(3):
        frame = add_volume("frame", 1.0 + phase)
        series.SetDataNodeAtValue(frame, str(phase))
        slicer.mrmlScene.RemoveNode(frame)
    series.SetAttribute("MultiVolume.FrameLabels", "0,90000,180000")
    series.SetAttribute("MultiVolume.FrameIdentifyingDICOMTagName", "TriggerTime")
    series.SetAttribute("MultiVolume.FrameIdentifyingDICOMTagUnits", "ms")
    browser = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSequenceBrowserNode")
    browser.SetAndObserveMasterSequenceNodeID(series.GetID())
    add_segmentation("lesion", browser.GetProxyNode(series))
    viewer.settle()
    assert viewer.logic.images.assigned("DCE") == [series]

    result = viewer.logic.predict().result()
    browser.SetSelectedItemNumber(2)
    viewer.settle()
    assert viewer.logic.result == result
    curve = viewer.logic.maps.curve("s0").result()
    assert curve["times_s"] == [0, 45, 135], "the centres of phases that start at the trigger times"
    assert curve["enhancement_percent"] == pytest.approx([0, 100, 200])


def test_a_colour_image_and_a_missing_one_are_refused_with_the_remedy(viewer):
    viewer.click("next")
    assert "No image is assigned" in viewer.text("message")
    colour = slicer.util.addVolumeFromArray(np.zeros((4, 8, 8, 3), np.uint8), GRID, "t2", "vtkMRMLVectorVolumeNode")
    with pytest.raises(InputError, match="grey-scale"):
        viewer.logic.images.assign("T2WI", colour)


def test_an_unreadable_file_is_named_by_its_role_and_changes_nothing(viewer, tmp_path):
    viewer.open_ball()
    broken = tmp_path / "Doe_Jane" / "t2.nii.gz"
    broken.parent.mkdir()
    broken.write_bytes(b"not an image")
    viewer.answering(broken, "Open as a new case").click("openFiles")
    assert "T2WI" in viewer.text("message")
    assert "Doe" not in viewer.text("message")
    assert viewer.logic.lesions.ids() == ["ball"]


def test_a_folder_with_several_masks_opens_them_all_and_chooses_none(viewer, data):
    viewer.answering(data / "images" / "duke-153").click("openFolder")
    assert len(viewer.logic.images.assigned("DCE")) == 5
    assert sorted(names(viewer.logic.lesions.candidates())) == ["mask_box", "mask_threshold_derived"]
    assert viewer.logic.lesions.segmentation is None


def test_from_a_dicom_folder_to_a_prediction_and_back_to_dicom(viewer, data, tmp_path):
    real = data / "images" / "ucsf-br-06"
    with tarfile.open(real / "dicom.tar.xz") as archive:
        archive.extractall(tmp_path / "study", filter="data")
    viewer.answering(tmp_path / "study").click("openFolder")
    assert [one["sequence"] for one in viewer.logic.open.series].count("DCE") == 1
    assert viewer.logic.images.labels("DCE") == pytest.approx([0, 177, 531], abs=2)
    assert viewer.logic.lesions.segmentation is None
    viewer.answering(real / "mask_ftv_largest.nii.gz").click("openFiles")

    number = next(one["number"] for one in viewer.logic.open.series if one["sequence"])
    viewer.choose(f"series{number}", "DWI")
    viewer.click("reload")
    assert viewer.logic.images.sequences() == ["DWI"]
    viewer.choose(f"series{number}", "DCE")
    viewer.click("reload")
    assert len(slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")) == 3

    viewer.click("next")
    (tmp_path / "out").mkdir()
    viewer.answering(tmp_path / "out").click("dicom")
    assert pydicom.dcmread(tmp_path / "out" / "segmentation.dcm").pixel_array.sum() == viewer.voxels().sum()


def test_the_views_scroll_zoom_and_window(viewer):
    viewer.open_ball()
    view, display = viewer.axial, viewer.logic.images.reference().GetDisplayNode()
    offset, field, window = view.logic.GetSliceOffset(), view.node.GetFieldOfView()[0], display.GetWindow()
    start = QtCore.QPoint(40, 60)
    viewer.scroll()
    viewer.drag(start, start + QtCore.QPoint(0, 40), QtCore.Qt.RightButton)
    viewer.drag(viewer.pixel_of((-16, -16, 16)), viewer.pixel_of((-30, -16, 16)))
    assert abs(view.logic.GetSliceOffset() - offset) == pytest.approx(2)
    assert view.node.GetFieldOfView()[0] != field
    assert display.GetWindow() > window


def test_the_panel_fits_a_laptop_screen(viewer, phantom):
    viewer.open(phantom)
    viewer.click("next")
    for step in ("Images", "Outline", "Check", "Predict", "Study"):
        viewer.step(step)
        area = viewer.find("steps").currentWidget()
        assert area.widget().width() <= area.viewport().width(), step
        needed = viewer.window.panel.widget.minimumSizeHint()
        assert (needed.width() <= 420, needed.height() <= 620) == (True, True), step
