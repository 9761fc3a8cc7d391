"""In Python and in batches, nothing of one DICOM patient is measured on or filed under another."""

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk

from RadReceptorLogic import InputError, export_case, open_case, outline_lesion, predict_case, run_batch
from support.ball import ball
from support.dicom_study import write_series


def write_patient(folder, number, **tags):
    voxels = sitk.GetArrayFromImage(ball()[0]).astype(np.int16) + number
    write_series(folder, "t2 tse", [voxels])
    for path in folder.rglob("*"):
        if path.is_file():
            image = pydicom.dcmread(path)
            image.update({"PatientID": f"P{number}", "StudyInstanceUID": f"1.2.{number}"} | tags)
            image.save_as(path)
    return folder


@pytest.fixture
def outlined(tmp_path):
    """Two patients whose lesions lie at the same place, and the first one's outline."""
    first, second = (open_case(write_patient(tmp_path / f"P{number}", number)) for number in (1, 2))
    return (
        first,
        second,
        outline_lesion(first, point_lps_mm=first.frame("T2WI").TransformIndexToPhysicalPoint((16, 16, 8))),
    )


@pytest.mark.parametrize("name", ["mask.seg.nrrd", "mask.nii.gz", "mask.mha"])
def test_an_outline_remembers_its_examination_in_memory_and_in_its_file(outlined, tmp_path, name):
    first, second, outline = outlined
    export_case(first, None, mask=outline, outlines=tmp_path / name)
    assert len(open_case(tmp_path / "P1", mask=tmp_path / name).lesions) == 1
    for mask in (outline, tmp_path / name):
        with pytest.raises(InputError, match="another examination"):
            predict_case(second, mask=mask)


def test_a_manifest_may_give_pseudonyms_but_not_each_others_ids(outlined, tmp_path):
    outline = sitk.Image(outlined[2])
    outline.EraseMetaData("ITK_FileNotes")
    sitk.WriteImage(outline, tmp_path / "mask.nrrd")
    (tmp_path / "cases.csv").write_text("patient,folder,mask\nP2,P1,mask.nrrd\nP1,P2,mask.nrrd\n")
    with pytest.raises(InputError, match=r"No case could be measured.*swapped"):
        run_batch(tmp_path / "cases.csv", tmp_path / "out", "shape", jobs=1)
    (tmp_path / "cases.csv").write_text("patient,folder,mask\nP1,P1,mask.nrrd\nS2,P2,mask.nrrd\n")
    assert run_batch(tmp_path / "cases.csv", tmp_path / "out", "shape", models="size-er", jobs=1)["cases"] == 2


def test_patients_are_told_apart_without_a_study_uid(tmp_path):
    first, second = (write_patient(tmp_path / f"P{number}", number, StudyInstanceUID="") for number in (1, 2))
    with pytest.raises(InputError, match="different examinations or patients"):
        open_case(t2=first, adc=second)


def test_arguments_that_a_notebook_user_would_guess_work_or_say_why_not(outlined, tmp_path, monkeypatch):
    first, _, outline = outlined
    monkeypatch.setenv("HOME", str(tmp_path))
    assert open_case("~/P1", series={"T2WI": 1}).identity == first.identity
    for call, reason in [
        (lambda: open_case(tmp_path / "P1", mask=outline), "predict_case"),
        (lambda: open_case([tmp_path / "P1", tmp_path / "P2"]), "Several folders"),
        (lambda: open_case(tmp_path / "P1", times="early"), "not numbers"),
        (lambda: run_batch([tmp_path / "P1"], tmp_path / "out"), "one folder of cases"),
        (lambda: outline_lesion(first, (1, 2, 3)), "point_lps_mm"),
        (lambda: first.frame("t2"), "T2WI, DCE"),
    ]:
        with pytest.raises(InputError, match=reason):
            call()
