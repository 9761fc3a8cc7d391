"""A study from Slicer's DICOM database is the same case as its folder."""

import numpy as np
import pydicom
import qt
import slicer

from RadReceptorLib.scene.nodes import hierarchy
from support.dicom_database import LESION_RAS, database_with, load, phases, series_of, write_study
from support.dicom_study import DYNAMIC, STUDY_UID, real_study, write_series


def described(logic):
    """All that is measured on, but for the voxels' type."""
    return {
        name: (
            [float(np.nansum(frame.voxels, dtype=float)) for frame in one.frames],
            (one.times_s, one.b_values, one.series_uids, one.frame_of_reference, one.times_note),
        )
        for name, one in logic.images.series().items()
    }


def as_opened(desktop, folder):
    desktop.logic.open.folder(folder).result()
    expected = described(desktop.logic)
    slicer.mrmlScene.Clear(0)
    return expected


def only_study(database):
    (patient,) = database.patients()
    return database.studiesForPatient(patient)[0]


def names_under(node):
    tree = slicer.mrmlScene.GetSubjectHierarchyNode()
    study = tree.GetItemAncestorAtLevel(tree.GetItemByDataNode(node), "Study")
    return [tree.GetItemName(item) for item in hierarchy.items_under(study)]


def test_the_real_study_gives_the_results_of_open_study_in_every_form(desktop, tmp_path, data):
    logic, folder = desktop.logic, real_study(data, tmp_path / "study")
    mask = data / "images/ucsf-br-06/mask_ftv_largest.nii.gz"
    logic.open.folder(folder).result()
    logic.open.files([mask]).result()
    expected, (wanted,) = described(logic), logic.predict().result()["lesions"]
    first_after_contrast = slicer.util.arrayFromVolume(logic.images.reference()).copy()
    with database_with(folder, tmp_path) as database:
        for form, class_name in (("Sequence", "Sequence"), ("MultiVolume", "MultiVolume"), ("Scalar", "ScalarVolume")):
            slicer.mrmlScene.Clear(0)
            dce_uid = expected["DCE"][1][2][0]
            assert dce_uid in series_of(only_study(database))
            load(desktop, [dce_uid], form)
            assert described(logic)["DCE"] == expected["DCE"]
            assert logic.images.assigned("DCE")[0].GetClassName() == f"vtkMRML{class_name}Node"
            assert ("Read again" in desktop.text("remarks")) == (form == "Scalar")
            assert desktop.find("shown").currentText == "DCE phase 1"
            assert np.array_equal(slicer.util.arrayFromVolume(logic.images.reference()), first_after_contrast)
            logic.open.files([mask]).result()
            (found,) = logic.predict().result()["lesions"]
            assert list(found["features"]) == list(wanted["features"])
            values = [np.array(list(one["features"].values()), float) for one in (found, wanted)]
            assert np.allclose(*values, rtol=1e-5, equal_nan=True)
            assert [one["headline"] for one in found["predictions"]] == [p["headline"] for p in wanted["predictions"]]


def test_the_real_studys_tissue_segmentation_is_offered_and_not_taken(desktop, tmp_path, data):
    with database_with(real_study(data, tmp_path / "study"), tmp_path) as database:
        study = only_study(database)
        load(desktop, series_of(study) + series_of(study, "SEG"))
        (offered,) = desktop.logic.lesions.candidates()
        assert desktop.logic.lesions.segmentation is None
        assert desktop.text("next") == "Outline the lesion"
        desktop.choose("segmentation", offered.GetName())
        assert desktop.logic.lesions.segmentation == offered


def test_a_study_is_assigned_as_its_folder_is_and_exports_to_the_database(desktop, tmp_path):
    logic, study = desktop.logic, write_study(tmp_path / "study", "A")
    expected = as_opened(desktop, tmp_path / "study")
    assert expected["DWI"][1][1] == (0, 800)
    with database_with(tmp_path / "study", tmp_path) as database:
        load(desktop, series_of(study))
        assert described(logic) == expected
        assert [node.GetName()[0] for node in logic.images.assigned("DCE")] == ["5", "6", "7"]
        logic.outlining.outline(LESION_RAS).result()
        desktop.click("next")
        assert {"Lesions", "RadReceptor prediction", "ADC from DWI"} <= set(names_under(logic.images.reference()))
        desktop.click("dicom")
        (seg,), (_,) = series_of(study, "SEG"), series_of(study, "SR")
        voxels = desktop.voxels()
        assert pydicom.dcmread(database.filesForSeries(seg)[0]).pixel_array.sum() == voxels.sum() > 0

        slicer.mrmlScene.Clear(0)
        load(desktop, [*series_of(study), seg])
        assert logic.lesions.segmentation.GetAttribute("DICOM.instanceUIDs")
        assert np.array_equal(desktop.voxels(), voxels)


def test_a_study_that_is_loaded_in_part_says_so_and_opens_whole_from_its_menu(desktop, tmp_path):
    logic, study = desktop.logic, write_study(tmp_path / "study", "A")
    expected = as_opened(desktop, tmp_path / "study")
    with database_with(tmp_path / "study", tmp_path):
        load(desktop, expected["DCE"][1][2][1:])
        assert logic.images.sequences() == []
        assert "Not loaded, or only in part: DCE, T2WI, DWI" in desktop.text("remarks")
        assert desktop.is_shown("openWhole")

        slicer.util.selectModule("Data")
        handler = slicer.qSlicerSubjectHierarchyPluginHandler.instance()
        item = handler.subjectHierarchyNode().GetItemByUID("DICOM", study)
        handler.setCurrentItem(item)
        plugin = handler.pluginByName("RadReceptor")
        (action,) = plugin.findChildren(qt.QAction)
        action.trigger()
        desktop.settle()
        assert slicer.util.selectedModule() == "RadReceptor"
        assert described(logic) == expected
        assert not desktop.is_shown("openWhole")

        desktop.choose(f"series{next(one['number'] for one in logic.open.series if one['sequence'] == 'DWI')}", "Not")
        desktop.click("reload")
        assert logic.images.sequences() == ["DCE", "T2WI"]
        assert not slicer.util.getNodes("ADC from DWI*")


def test_philips_scale_slope_is_undone_though_slicer_keeps_it(desktop, tmp_path):
    logic = desktop.logic
    for number, (image, slope) in enumerate(zip(phases(), (4, 2, 3), strict=True)):
        tags = {"SeriesNumber": 501 + 100 * number, "AcquisitionTime": f"100{2 * number}00", "Manufacturer": "Philips"}
        private = (0x2005, "Philips MR Imaging DD 001", 0x0E, "FL", [slope])
        name = "dyn post" if number else "dyn pre"
        write_series(tmp_path / "study", name, [image * slope], private=private, **tags, **DYNAMIC)
    with database_with(tmp_path / "study", tmp_path):
        load(desktop, series_of(STUDY_UID))
        lesion = logic.outlining.outline(LESION_RAS).result()
        assert np.allclose(logic.maps.curve(lesion).result()["enhancement_percent"], [0, 150, 100], atol=10)
        logic.images.assign("DCE", [slicer.util.getNode(f"{number}:*") for number in (501, 601, 701)])
        desktop.settle()
        assert "other values" in desktop.text("doubts")
        desktop.click("openWhole")
        assert not desktop.is_shown("doubts")


def test_two_patients_are_told_apart_and_each_keeps_its_own_outline(desktop, tmp_path):
    logic = desktop.logic
    first, second = write_study(tmp_path / "s" / "a", "A"), write_study(tmp_path / "s" / "b", "B", seed=1)
    with database_with(tmp_path / "s", tmp_path):
        load(desktop, series_of(first) + series_of(second))
        logic.case.close()
        desktop.settle()
        box = desktop.find("T2WI0")
        titles = [box.itemText(index) for index in range(box.count)]
        assert len(set(titles)) == len(titles)
        assert "2: t2 tse — Doe, A · A · 2020-03-04" in titles

        desktop.choose("case", "Doe, A")
        logic.outlining.outline(LESION_RAS).result()
        outlines = logic.lesions.segmentation
        desktop.choose("case", "Doe, B")
        assert (logic.case.identity.id, len(logic.images.assigned("DCE")), logic.lesions.ids()) == ("B", 3, [])
        desktop.choose("case", "Doe, A")
        assert logic.lesions.segmentation == outlines
        assert outlines.GetDisplayVisibility()


def test_a_phase_that_was_deleted_by_mistake_comes_back_with_the_whole_study(desktop, tmp_path):
    logic, study = desktop.logic, write_study(tmp_path / "study", "A")
    with database_with(tmp_path / "study", tmp_path):
        load(desktop, series_of(study))
        lesion, expected = logic.outlining.outline(LESION_RAS).result(), described(logic)
        slicer.mrmlScene.RemoveNode(logic.images.assigned("DCE")[0])
        desktop.settle()
        desktop.click("openWhole")
        assert (described(logic), logic.lesions.ids()) == (expected, [lesion])
        assert not desktop.is_shown("openWhole")
