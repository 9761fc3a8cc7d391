"""Nothing of one case is drawn on, or measured in, the images of another."""

import numpy as np
import SimpleITK as sitk
import slicer

from RadReceptorLib.scene.nodes import hierarchy
from RadReceptorLogic.errors import InputError
from support.dicom_database import LESION, LESION_RAS, database_with, load, phases, series_of, write_study


def add_data(desktop, folder, seed):
    """Load plain files as Add Data does."""
    folder.mkdir()
    nodes = []
    for name, voxels in zip(("dce_pre", "dce_post1", "dce_post2"), phases(seed), strict=True):
        image = sitk.GetImageFromArray(voxels)
        image.SetSpacing((1, 1.5, 2))
        image.SetOrigin((10, 20, 30))
        sitk.WriteImage(image, folder / f"{name}.nrrd")
        nodes.append(slicer.util.loadVolume(str(folder / f"{name}.nrrd"), {"singleFile": True}))
    desktop.settle()
    return nodes


def predict(desktop):
    desktop.logic.outlining.outline(LESION_RAS).result()
    desktop.click("next")
    assert drawn()


def drawn():
    nodes = slicer.util.getNodesByClass("vtkMRMLSegmentationNode") + slicer.util.getNodesByClass("vtkMRMLMarkupsNode")
    return sorted(node.GetName() for node in nodes if node.GetDisplayVisibility())


def is_refused(action):
    try:
        action()
    except InputError:
        return True
    return False


def check_that_nothing_passed_on(desktop):
    logic = desktop.logic
    assert len(logic.images.assigned("DCE")) == 3
    assert (logic.lesions.segmentation, logic.result, drawn()) == (None, None, [])
    assert is_refused(logic.predict().result)


def check_that_the_first_stays_off_the_second(desktop, before):
    logic = desktop.logic
    first, lesions = logic.images.nodes(), logic.lesions.ids()
    assert (drawn(), desktop.is_shown("foreign")) == ([], True)
    assert is_refused(logic.images.require_shown)
    desktop.step("Outline")
    assert desktop.find("segmentEditor").segmentationNode() is None
    desktop.click("pickPoint")
    desktop.drag(desktop.pixel_of(LESION_RAS))
    assert "not of this case" in desktop.text("message")
    desktop.step("Predict")
    desktop.click("showCase")
    assert drawn() == before
    assert logic.lesions.ids() == lesions

    other = next(nodes for nodes in logic.case.in_scene() if first[0] not in nodes)
    slicer.app.layoutManager().sliceWidget("Green").mrmlSliceCompositeNode().SetBackgroundVolumeID(other[0].GetID())
    desktop.settle()
    assert drawn() == []
    desktop.click("takeShown")
    assert not set(first) & set(logic.images.nodes())
    check_that_nothing_passed_on(desktop)


def test_a_second_visit_that_replaces_the_first_gets_none_of_its_outlines(desktop, tmp_path):
    first, second = write_study(tmp_path / "s/1", "A"), write_study(tmp_path / "s/2", "A", "20200910", seed=1)
    with database_with(tmp_path / "s", tmp_path):
        load(desktop, series_of(first))
        predict(desktop)
        for node in slicer.util.getNodesByClass("vtkMRMLVolumeNode"):
            slicer.mrmlScene.RemoveNode(node)
        load(desktop, series_of(second))
        assert desktop.logic.case.identity.date == "2020-09-10"
        check_that_nothing_passed_on(desktop)


def test_a_patient_who_is_deleted_in_data_gives_way_to_the_next(desktop, tmp_path):
    first, second = write_study(tmp_path / "s/1", "A"), write_study(tmp_path / "s/2", "B", seed=1)
    with database_with(tmp_path / "s", tmp_path):
        load(desktop, series_of(first))
        predict(desktop)
        desktop.logic.images.assign("T2WI", None)
        tree = slicer.mrmlScene.GetSubjectHierarchyNode()
        tree.RemoveItem(tree.GetItemByUID("DICOM", "A"))
        load(desktop, series_of(second))
        assert desktop.logic.case.identity.id == "B"
        check_that_nothing_passed_on(desktop)


def test_a_patient_from_the_database_is_not_drawn_over_the_next(desktop, tmp_path):
    first, second = write_study(tmp_path / "s/1", "A"), write_study(tmp_path / "s/2", "B", seed=1)
    with database_with(tmp_path / "s", tmp_path):
        load(desktop, series_of(first))
        predict(desktop)
        before = drawn()
        load(desktop, series_of(second))
        check_that_the_first_stays_off_the_second(desktop, before)


def test_plain_files_are_not_drawn_over_the_next(desktop, tmp_path):
    add_data(desktop, tmp_path / "a", 0)
    predict(desktop)
    before = drawn()
    add_data(desktop, tmp_path / "b", 1)
    check_that_the_first_stays_off_the_second(desktop, before)


def test_plain_files_that_replace_others_get_none_of_their_outlines(desktop, tmp_path):
    nodes = add_data(desktop, tmp_path / "a", 0)
    predict(desktop)
    for node in nodes:
        slicer.mrmlScene.RemoveNode(node)
    add_data(desktop, tmp_path / "b", 1)
    check_that_nothing_passed_on(desktop)


def test_an_opened_case_has_its_own_branch_in_data_where_its_overlay_can_be_hidden(desktop, tmp_path):
    logic, tree = desktop.logic, slicer.mrmlScene.GetSubjectHierarchyNode()
    own = slicer.util.addVolumeFromArray(np.ones((2, 2, 2)), name="my atlas")
    write_study(tmp_path, "A")
    logic.open.folder(tmp_path).result()
    predict(desktop)
    logic.maps.enhancement("subtraction").result()
    desktop.settle()
    roots = [
        item
        for item in hierarchy.items_under(tree.GetSceneItemID())
        if tree.GetItemParent(item) == tree.GetSceneItemID()
    ]
    assert list(map(tree.GetItemName, roots)) == ["my atlas", "A"]
    logic.maps.hide()
    desktop.settle()

    slicer.util.selectModule("Data")
    eye = slicer.qSlicerSubjectHierarchyPluginHandler.instance().pluginByName("Segmentations").setDisplayVisibility
    overlay = tree.GetItemByName("RadReceptor prediction")
    eye(overlay, 0)
    desktop.settle()
    logic.predict().result()
    assert (drawn(), logic.settings.overlay) == (["Lesions"], False)
    eye(overlay, 1)
    desktop.settle()
    assert {"RadReceptor prediction", "RadReceptor legend"} <= set(drawn())
    study = tree.GetItemParent(overlay)
    slicer.qSlicerSubjectHierarchyPluginHandler.instance().pluginByName("Folder").setDisplayVisibility(study, 0)
    desktop.settle()
    assert drawn() == ["Lesions"]  # Slicer itself keeps this one out of the views.

    slicer.util.selectModule("RadReceptor")
    logic.case.close()
    assert list(map(tree.GetItemDataNode, hierarchy.items_under(tree.GetSceneItemID()))) == [own]


def save_patient(desktop, folder, patient_id):
    write_study(folder, patient_id)
    desktop.logic.open.folder(folder).result()
    predict(desktop)
    assert slicer.util.saveScene(str(folder / "scene.mrb"))
    return str(folder / "scene.mrb")


def test_a_scene_that_is_added_to_another_patients_is_not_drawn_under_that_outline(desktop, tmp_path):
    logic, scene = desktop.logic, save_patient(desktop, tmp_path / "a", "A")
    save_patient(desktop, tmp_path / "b", "B")
    second = logic.lesions.segmentation
    slicer.util.loadScene(scene)
    desktop.settle()
    first = logic.lesions.segmentation
    assert (logic.case.identity.id, first.GetDisplayVisibility(), second.GetDisplayVisibility()) == ("A", 1, 0)
    desktop.choose("case", "Doe, B")
    assert (first.GetDisplayVisibility(), second.GetDisplayVisibility()) == (0, 1)

    tree = slicer.mrmlScene.GetSubjectHierarchyNode()
    tree.RemoveItem(tree.GetItemByUID("DICOM", "B"))
    desktop.settle()
    assert (logic.lesions.segmentation, first.GetDisplayVisibility()) == (first, 1)


def test_a_studys_other_segmentations_are_drawn_over_that_study_alone(desktop, tmp_path):
    first, second = write_study(tmp_path / "s/1", "A"), write_study(tmp_path / "s/2", "B", seed=1)
    with database_with(tmp_path / "s", tmp_path):
        load(desktop, series_of(first))
        predict(desktop)
        desktop.click("dicom")
        load(desktop, series_of(first, "SEG"))
        before = drawn()
        load(desktop, series_of(second))
        assert drawn() == []
        desktop.click("takeShown")
        load(desktop, series_of(first, "SEG"))
        assert drawn() == []
        desktop.choose("case", "Doe, A")
        assert set(drawn()) == set(before)
    remove_segmentations()


def test_showing_a_case_takes_the_other_cases_layers_and_masks_out_of_the_views(desktop, tmp_path):
    add_data(desktop, tmp_path / "a", 0)
    predict(desktop)
    before = drawn()
    other, *_ = add_data(desktop, tmp_path / "b", 1)
    path = str(tmp_path / "b" / "mask.nrrd")
    sitk.WriteImage(sitk.GetImageFromArray(LESION.astype(np.uint8)), path)
    desktop.answerer.stop()  # Slicer may show its progress in a dialog.
    mask, labels = slicer.util.loadSegmentation(path), slicer.util.loadLabelVolume(path)
    slicer.util.setSliceViewerLayers(foreground=other, foregroundOpacity=0.5, label=labels)
    desktop.settle()
    assert drawn() == [mask.GetName()]
    desktop.click("showCase")
    view = slicer.app.layoutManager().sliceWidget("Red").mrmlSliceCompositeNode()
    assert (drawn(), view.GetForegroundVolumeID(), view.GetLabelVolumeID()) == (before, None, None)
    mask.SetDisplayVisibility(True)
    desktop.logic.refresh()
    assert mask.GetDisplayVisibility()
    remove_segmentations()


def test_a_deleted_patients_unsaved_work_is_offered_on_that_patient_alone(desktop, tmp_path):
    first, second = write_study(tmp_path / "s/1", "A"), write_study(tmp_path / "s/2", "B", seed=1)
    tree = slicer.mrmlScene.GetSubjectHierarchyNode()
    with database_with(tmp_path / "s", tmp_path):
        load(desktop, series_of(first))
        desktop.logic.outlining.outline(LESION_RAS).result()
        voxels = desktop.voxels()
        desktop.logic.drafts.write_now()
        tree.RemoveItem(tree.GetItemByUID("DICOM", "A"))
        desktop.wait_until(lambda: "of A were left" in desktop.text("unsavedWork"))
        load(desktop, series_of(second))
        assert not desktop.is_shown("unsavedWork")
        tree.RemoveItem(tree.GetItemByUID("DICOM", "B"))
        desktop.settle()
        load(desktop, series_of(first))
        desktop.wait_until(lambda: "of this case were left" in desktop.text("unsavedWork"))
        desktop.click("restoreWork")
        assert np.array_equal(desktop.voxels(), voxels)


def test_no_curve_table_or_new_prediction_stands_beside_another_cases_images(desktop, tmp_path):
    layouts = slicer.app.layoutManager()
    add_data(desktop, tmp_path / "a", 0)
    predict(desktop)
    before, usual = drawn(), layouts.layout
    other, *_ = add_data(desktop, tmp_path / "b", 1)
    for step, button in (("Predict", "showFeatures"), ("Check", "curve")):
        desktop.click("next")
        assert (drawn(), desktop.is_shown("foreign")) == (before, False)
        desktop.step(step)
        desktop.click(button)
        assert layouts.layout != usual
        slicer.util.setSliceViewerLayers(background=other)
        desktop.settle()
        assert layouts.layout == usual
        desktop.click(button)
        assert "not of this case" in desktop.text("message")


def remove_segmentations():
    """Slicer's own slice controllers log errors on closing a scene that has several."""
    for node in slicer.util.getNodesByClass("vtkMRMLSegmentationNode"):
        slicer.mrmlScene.RemoveNode(node)
