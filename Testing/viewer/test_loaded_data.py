"""What the user loads, deletes and shows in the scene, and the doubts that it raises."""

from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
import slicer
import vtk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.case import Case, Lesion, Series
from RadReceptorLogic.imaging.identity import Identity
from RadReceptorLogic.imaging.reading.survey import Doubt, Survey
from support.ball import as_image, ball_voxels

GRID = np.diag([-1.0, -1.0, 2.0, 1.0])
CENTRE = [-16, -16, 16]
NAMES = ("dce_pre", "dce_post1", "dce_post2")


def phases(seed=0):
    random, inside = np.random.default_rng(seed), ball_voxels()
    return [(200 * (1 + rise * inside) + random.normal(0, 8, inside.shape)).astype(np.int16) for rise in (0, 1.5, 1)]


def case(**fields):
    series = Series(tuple(map(as_image, phases())), **fields)
    lesion = Lesion("1", "Ball", as_image(ball_voxels().astype(np.uint8)))
    return Case({"DCE": series}, (lesion,), identity=Identity("P-1", "2020-03-04", "Doe, Jane", "1.2.3"))


def load(path, voxels):
    path.parent.mkdir(exist_ok=True, parents=True)
    sitk.WriteImage(as_image(voxels), path)
    return slicer.modules.volumes.logic().AddArchetypeVolume(str(path), path.stem, 4)  # 4 reads this file alone.


def load_phases(folder, seed=0, prefix=""):
    return [load(folder / f"{prefix}{name}.nrrd", voxels) for name, voxels in zip(NAMES, phases(seed), strict=True)]


def add_sequence(name, arrays):
    from RadReceptorLib.scene.nodes import volumes

    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSequenceNode", name)
    for index, voxels in enumerate(arrays):
        frame = slicer.util.addVolumeFromArray(voxels, GRID)
        node.SetDataNodeAtValue(frame, str(index))
        volumes.remove_node(frame)
    slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSequenceBrowserNode").SetAndObserveMasterSequenceNodeID(node.GetID())
    return node


def visible_outlines():
    return [
        one.GetName() for one in slicer.util.getNodesByClass("vtkMRMLSegmentationNode") if one.GetDisplayVisibility()
    ]


@pytest.mark.parametrize(("folder", "prefixes"), [("b", ("", "")), ("a", ("p001_", "p002_"))])
def test_a_case_is_not_drawn_over_the_files_of_another(viewer, tmp_path, folder, prefixes):
    logic, first = viewer.logic, load_phases(tmp_path / "a", 0, prefixes[0])
    viewer.settle()
    logic.outlining.outline(CENTRE).result()
    viewer.click("next")
    result = logic.result
    assert visible_outlines() == ["Lesions", "RadReceptor prediction"]

    second = load_phases(tmp_path / folder, 1, prefixes[1])
    load(tmp_path / folder / f"{prefixes[1]}t2.nrrd", phases(2)[1])
    slicer.util.setSliceViewerLayers(background=second[1])
    viewer.settle()
    assert (logic.images.nodes(), visible_outlines()) == (first, [])
    with pytest.raises(InputError, match="not of this case"):
        logic.images.require_shown()
    viewer.click("showCase")
    assert visible_outlines() == ["Lesions", "RadReceptor prediction"]

    slicer.util.setSliceViewerLayers(background=second[0])
    viewer.settle()
    viewer.click("takeShown")
    assert (logic.images.assigned("DCE"), logic.lesions.ids(), logic.result) == (second, [], None)
    viewer.find("case").setCurrentIndex(0)
    viewer.settle()
    assert (logic.images.nodes(), logic.result) == (first, result)


def test_folders_named_by_sequence_are_one_case_and_a_mask_from_elsewhere_is_only_offered(viewer, tmp_path):
    load_phases(tmp_path / "a" / "DCE")
    load(tmp_path / "a" / "T2" / "t2.nrrd", phases()[1])
    (tmp_path / "b").mkdir()
    sitk.WriteImage(as_image(ball_voxels().astype(np.uint8)), tmp_path / "b" / "mask.nrrd")
    mask = slicer.modules.segmentations.logic().LoadSegmentationFromFile(str(tmp_path / "b" / "mask.nrrd"))
    viewer.settle()
    assert viewer.logic.images.sequences() == ["DCE", "T2WI"]
    assert (viewer.logic.lesions.segmentation, viewer.logic.lesions.candidates()) == (None, [mask])


def test_after_a_case_is_deleted_the_next_is_guessed_though_the_last_was_assigned_by_hand(viewer, tmp_path):
    from RadReceptorLib.scene.nodes import volumes

    first = load_phases(tmp_path / "a")
    viewer.logic.images.assign("DCE", first[:2])
    viewer.logic.outlining.outline(CENTRE).result()
    viewer.settle()
    for node in first:
        volumes.remove_node(node)
    second = load_phases(tmp_path / "b", 1)
    viewer.settle()
    assert (viewer.logic.images.nodes(), viewer.logic.lesions.ids(), visible_outlines()) == (second, [], [])


def test_a_sequence_opens_on_its_first_phase_after_contrast_and_show_lists_the_others(viewer):
    from RadReceptorLib.scene.nodes import volumes

    proxy = volumes.shown_node(add_sequence("dce", phases()))
    slicer.util.setSliceViewerLayers(background=proxy)
    viewer.settle()
    assert viewer.find("shown").property("currentText") == "DCE phase 1"
    assert np.array_equal(slicer.util.arrayFromVolume(viewer.logic.images.reference()), phases()[1])
    for title, voxels in zip(("DCE pre-contrast", "DCE phase 1", "DCE phase 2"), phases(), strict=True):
        viewer.choose("shown", title)
        assert np.array_equal(slicer.util.arrayFromVolume(proxy), voxels)


def test_directions_of_one_b_value_that_are_assigned_by_hand_are_merged(viewer):
    ones = np.ones((4, 4, 4))
    viewer.logic.images.assign("DWI", add_sequence("scan", [900 * ones, 400 * ones, 100 * ones]))
    viewer.logic.images.set_labels("DWI", [0, 800, 800])
    series = viewer.logic.images.series()["DWI"]
    assert series.b_values == (0, 800)
    assert [frame.voxels.mean() for frame in series.frames] == pytest.approx([900, 200])


def test_phases_assigned_by_hand_are_checked_against_their_voxels(viewer, tmp_path):
    from RadReceptorLib.viewer import scene_files

    logic, (pre, early, late) = viewer.logic, load_phases(tmp_path)
    viewer.settle()
    logic.outlining.outline(CENTRE).result()
    logic.images.assign("DCE", [early, pre, late])
    with pytest.raises(InputError, match=r"pre-contrast.*under Images"):
        logic.predict().result()
    viewer.settle()
    assert "pre-contrast" in viewer.text("doubts")
    viewer.choose("DCE0", "dce_pre")
    assert not viewer.is_shown("doubts")

    logic.images.assign("DCE", [early, late])
    viewer.settle()
    viewer.click("confirmImages")
    scene_files.save_scene(tmp_path / "case.mrb")
    scene_files.open_scene(tmp_path / "case.mrb")
    assert logic.predict().result()["lesions"]


def test_a_doubt_about_the_series_holds_until_it_is_settled_and_one_about_masks_does_not(viewer, tmp_path):
    from RadReceptorLib.viewer import scene_files

    doubts = (Doubt("Each breast has its own run.", "Use --series."), Doubt("There are 2 masks.", "", "mask"))
    viewer.open(Survey(case(), doubts=doubts))
    scene_files.save_scene(tmp_path / "case.mrb")
    scene_files.open_scene(tmp_path / "case.mrb")
    viewer.settle()
    assert viewer.text("doubts") == "Each breast has its own run."
    with pytest.raises(InputError, match="Each breast"):
        viewer.logic.predict().result()
    viewer.click("confirmImages")
    assert viewer.logic.predict().result()["lesions"]


def test_the_note_on_the_times_stays_until_others_are_entered(viewer):
    viewer.open(case(times_s=(0, 90, 400), times_note="Counted from the first phase after contrast."))
    assert viewer.logic.snapshots.case().series["DCE"].times_note == viewer.text("remarks") != ""
    viewer.type("DCELabels", "0 100 410")
    assert viewer.logic.snapshots.case().series["DCE"].times_note == viewer.text("remarks") == ""


def test_an_opened_case_lies_under_its_patient_and_study_which_go_with_it(viewer):
    from RadReceptorLib.scene.nodes import hierarchy

    tree = slicer.mrmlScene.GetSubjectHierarchyNode()
    viewer.open(case())
    names = list(map(tree.GetItemName, hierarchy.items_under(tree.GetSceneItemID())))
    assert names[:2] == ["P-1", "Breast MRI (2020-03-04)"]
    assert tree.GetItemParent(tree.GetItemByDataNode(viewer.logic.lesions.segmentation)) == tree.GetItemByUID(
        "DICOM", "1.2.3"
    )
    viewer.logic.case.close()
    assert hierarchy.items_under(tree.GetSceneItemID()) == []


def test_loaded_nodes_are_matched_by_their_voxels_and_place(viewer):
    from RadReceptorLib.scene.nodes import volumes
    from RadReceptorLib.scene.nodes.matching import nodes_holding

    pre, early, late = (slicer.util.addVolumeFromArray(voxels, GRID) for voxels in phases())
    wanted = [frame for node in (pre, early, late) for frame in volumes.frames(node)]
    later, swapped = add_sequence("later", phases()[1:]), add_sequence("swapped", phases()[::-1])
    scaled = slicer.util.addVolumeFromArray(phases()[0] * 2, GRID)

    def holding(frames, *nodes):
        return viewer.logic.jobs.submit("Matching", nodes_holding(frames, list(nodes))).result()

    assert holding(wanted, late, scaled, pre, early) == [pre, early, late]
    assert holding(wanted, swapped, later, pre) == [pre, later]
    assert holding(wanted, swapped, later, scaled) == []
    assert holding([replace(wanted[0], index_to_lps=wanted[0].index_to_lps * 1.01)], pre) == []


def test_a_segmentation_of_surfaces_is_measured_and_never_converted(viewer, tmp_path):
    logic, sphere = viewer.logic, vtk.vtkSphereSource(center=CENTRE, radius=6, theta_resolution=60, phi_resolution=60)
    load_phases(tmp_path)
    sphere.Update()
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode", "surfaces")
    node.SetSourceRepresentationToClosedSurface()
    lesion = node.AddSegmentFromClosedSurfaceRepresentation(sphere.GetOutput(), "Tumour")
    viewer.step("Outline")
    assert logic.predict().result()["lesions"][0]["volume_mm3"] == pytest.approx(4 / 3 * np.pi * 6**3, rel=0.08)
    with pytest.raises(InputError, match="surfaces"):
        logic.outlining.outline(CENTRE, lesion_id=lesion).result()
    assert not node.GetSegmentation().ContainsRepresentation("Binary labelmap")
