"""One case is current, and nothing of one is shown on, computed with or filed under another."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
import slicer

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.case import Case, Lesion, Series
from RadReceptorLogic.imaging.identity import Identity
from RadReceptorLogic.resources import resource
from support.ball import as_image, ball, ball_voxels

FORMATS = Path(__file__).parents[1] / "formats"
GRID = np.diag([-1.0, -1.0, 2.0, 1.0])
JANE = Identity(id="P-17", date="2020-03-04", name="Doe, Jane", examination="1.2.3")


def patient(level, identity=None, lesions=True):
    image, mask = ball()
    series = {"DCE": Series((image, image + level)), "T2WI": Series((image + 2 * level,))}
    return Case(series, (Lesion("1", "Ball", mask),) if lesions else (), identity=identity or Identity())


def load(name, level=0):
    """Load a volume as the user would in Slicer."""
    return slicer.util.addVolumeFromArray(sitk.GetArrayFromImage(ball()[0]) + level, GRID, name)


def names_of(class_name):
    return sorted(node.GetName() for node in slicer.util.getNodesByClass(class_name))


def test_opening_the_next_case_closes_the_last_and_leaves_the_users_nodes(viewer):
    load("my atlas")
    viewer.open(patient(100, JANE))
    viewer.logic.outlining.carry("1").result()
    viewer.logic.predict().result()
    copy = slicer.modules.volumes.logic().CloneVolume(slicer.mrmlScene, viewer.logic.images.reference(), "my copy")
    counts = []
    for level in (200, 300, 400):
        viewer.open(patient(level, lesions=False))
        counts.append(slicer.mrmlScene.GetNumberOfNodes())
    assert names_of("vtkMRMLScalarVolumeNode") == ["DCE phase 1", "DCE pre-contrast", "T2WI", "my atlas", "my copy"]
    assert names_of("vtkMRMLSegmentationNode") == []
    assert len(set(counts)) == 1
    assert viewer.logic.state.value("result") is None
    assert copy not in viewer.logic.images.of_this_case([copy])


def test_a_case_that_fails_to_open_leaves_the_last_as_it_was(viewer, tmp_path):
    viewer.open(patient(100, JANE))
    result = viewer.logic.predict().result()
    (tmp_path / "dce0.nrrd").write_text("not an image")
    with pytest.raises(InputError):
        viewer.logic.open.folder(tmp_path).result()
    assert viewer.logic.result == result


def test_the_banner_says_whose_case_it_is_and_exports_carry_only_the_id_and_date(viewer, tmp_path):
    viewer.open(patient(100, JANE))
    assert viewer.text("patient") == "Doe, Jane · P-17 · 2020-03-04"
    viewer.click("next")
    assert viewer.logic.case.identity.file_name("report.html") == "P-17_2020-03-04_report.html"
    viewer.logic.export.report(tmp_path / "report.html").result()
    viewer.logic.export.features(tmp_path / "features.csv").result()
    for text in (path.read_text(encoding="utf-8") for path in tmp_path.iterdir()):
        assert ("P-17" in text, "2020-03-04" in text, "Doe, " in text) == (True, True, False)
    viewer.click("hidePatient")
    viewer.open(patient(200, replace(JANE, examination="1.2.4")))
    assert "Doe" not in viewer.text("patient")
    viewer.click("hidePatient")


def test_an_id_that_the_user_gives_is_the_results_and_stays_with_that_case(viewer):
    viewer.open(patient(100, JANE))
    viewer.logic.predict().result()
    viewer.type("exportedId", "study-3")
    assert viewer.logic.result["case"]["id"] == "study-3"
    viewer.find("exportedId").insert("half typed")
    viewer.open(patient(200))
    assert viewer.find("exportedId").property("text") == ""
    assert viewer.logic.case.identity.id.startswith("case-")


def test_an_outline_does_not_pass_to_images_that_replace_its_own(viewer):
    first = load("t2")
    viewer.settle()
    viewer.logic.outlining.outline([-16, -16, 16]).result()
    outlines = viewer.logic.lesions.segmentation
    slicer.mrmlScene.RemoveNode(first)
    load("t2", 50)
    viewer.settle()
    with pytest.raises(InputError, match="No segmentation is chosen"):
        viewer.logic.predict().result()
    assert not outlines.GetDisplayVisibility()
    viewer.logic.lesions.choose(outlines)
    assert viewer.logic.predict().result()["lesions"]


def test_assigning_another_patients_image_leaves_the_first_patient(viewer):
    tree, images = slicer.mrmlScene.GetSubjectHierarchyNode(), viewer.logic.images
    nodes = {}
    for number, (name, sequence) in enumerate([("A", "DCE"), ("B", "T2WI")]):
        subject = tree.CreateSubjectItem(tree.GetSceneItemID(), name)
        tree.SetItemAttribute(subject, "DICOM.PatientID", name)
        study = tree.CreateStudyItem(subject, "study")
        tree.SetItemUID(study, "DICOM", f"1.2.{number}")
        tree.SetItemAttribute(study, "DICOM.StudyDate", "20210102")
        tree.CreateItem(study, nodes.setdefault(name, load(sequence, number)))
    images.assign("DCE", nodes["A"])
    viewer.logic.outlining.outline([-16, -16, 16]).result()
    outlines = viewer.logic.lesions.segmentation
    with pytest.raises(InputError, match="different patients"):
        images.assign("DCE", list(nodes.values()))

    images.assign("T2WI", nodes["B"])
    viewer.settle()
    assert (images.nodes(), viewer.text("patient")) == ([nodes["B"]], "B · 2021-01-02")
    assert viewer.logic.lesions.candidates() == []
    with pytest.raises(InputError, match="another case"):
        viewer.logic.lesions.choose(outlines)

    viewer.choose("case", "A")
    assert (images.nodes(), viewer.logic.lesions.segmentation) == ([nodes["A"]], outlines)


def test_images_join_the_open_case_only_when_the_user_says_so(viewer, tmp_path):
    for name, image in zip(("dce.nrrd", "t2.nrrd", "mask.nrrd"), (ball()[0], ball()[0] + 1, ball()[1]), strict=True):
        sitk.WriteImage(image, tmp_path / name)
    viewer.logic.open.files([tmp_path / "dce.nrrd", tmp_path / "mask.nrrd"]).result()
    viewer.answering(tmp_path / "t2.nrrd", "Add to this case").click("openFiles")
    assert list(viewer.logic.snapshots.case().series) == ["DCE", "T2WI"]
    viewer.logic.open.files([tmp_path / "t2.nrrd"]).result()
    assert (viewer.logic.images.sequences(), viewer.logic.lesions.ids()) == (["T2WI"], [])


def test_entries_stay_with_their_lesion_and_not_with_its_label(viewer, tmp_path):
    viewer.open(patient(100))
    logic, first = viewer.logic, viewer.logic.lesions.segmentation
    logic.entries.set_biopsy("1", ER=False)
    logic.entries.set_clinical("1", {"age_years": 50, "invasion": "yes"})
    sitk.WriteImage(as_image(ball_voxels(3, (3, 5, 5)).astype(np.uint8)), tmp_path / "mask.nrrd")
    logic.open.files([tmp_path / "mask.nrrd"]).result()
    assert (logic.entries.biopsy("1"), logic.entries.clinical("1")) == ({}, {"age_years": 50})

    logic.lesions.choose(first)
    logic.images.assign("DCE", logic.images.assigned("DCE")[::-1])
    logic.readings.start("B")
    logic.readings.finish()
    assert logic.entries.biopsy("1") == {"ER": False}
    logic.entries.set_biopsy("1", HER2=True)
    logic.lesions.choose(first)
    assert logic.entries.biopsy("1") == {"ER": False, "HER2": True}

    logic.lesions.remove("1")
    first.GetSegmentation().AddEmptySegment("1", "Another")
    assert logic.entries.biopsy("1") == {}


def test_a_replaced_model_file_takes_its_result_and_its_card_with_it(viewer, tmp_path):
    viewer.open(patient(100))
    logic, model = viewer.logic, tmp_path / "model.json"
    shutil.copy(resource("Models", "size-er.json"), model)
    logic.models.tick([])
    logic.models.add_file(model).result()
    logic.predict().result()
    shutil.copy(resource("Models", "size-her2.json"), model)
    assert logic.result is None
    logic.refresh()
    viewer.settle()
    assert logic.result is None
    (prediction,) = logic.predict().result()["lesions"][0]["predictions"]
    assert (prediction["target"], logic.models.offered()[-1]["target"]) == ("HER2", "HER2")
    model.unlink()
    assert logic.result is not None


def test_a_scene_of_version_1_with_two_cases_opens_whole_and_closes_one_at_a_time(viewer):
    from RadReceptorLib.viewer import scene_files

    scene_files.open_scene(FORMATS / "scene-1-two-cases.mrb")
    viewer.settle()
    logic = viewer.logic
    assert logic.result["lesions"][0]["volume_mm3"] == pytest.approx(2 * ball_voxels(4).sum())
    assert logic.entries.biopsy("1") == {"HER2": True}
    viewer.choose("case", "Case 1")
    assert (logic.entries.biopsy("1"), viewer.voxels().sum(), logic.result) == ({"ER": False}, 455, None)
    logic.case.close()
    assert names_of("vtkMRMLScalarVolumeNode") == ["Case 2: DCE phase 1", "Case 2: DCE pre-contrast"]
    assert len(names_of("vtkMRMLSegmentationNode")) == 1


def test_files_that_version_1_opened_one_by_one_are_one_case_which_goes_when_the_next_is_opened(viewer):
    from RadReceptorLib.viewer import scene_files

    scene_files.open_scene(FORMATS / "scene-1-single-files.mrb")
    viewer.settle()
    (lesion,) = viewer.logic.snapshots.case().lesions
    assert (viewer.logic.images.sequences(), lesion.biopsy) == (["DCE", "T2WI"], {"ER": False})
    viewer.open(Case({"DWI": Series((ball()[0],))}))
    assert (names_of("vtkMRMLScalarVolumeNode"), names_of("vtkMRMLSegmentationNode")) == (["DWI 1"], [])


def test_entries_made_on_the_users_own_images_never_pass_to_an_opened_case(viewer):
    load("t2")
    viewer.settle()
    lesion = viewer.logic.outlining.outline([-16, -16, 16]).result()
    viewer.logic.entries.set_biopsy(lesion, ER=False)
    outlines = viewer.logic.lesions.segmentation
    viewer.open(patient(100))
    with pytest.raises(InputError, match="entered on other images"):
        viewer.logic.lesions.choose(outlines)
