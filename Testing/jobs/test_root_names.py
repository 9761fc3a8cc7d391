"""The package's root names, called as in a notebook."""

import csv
import doctest
import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk

import RadReceptorLogic
from RadReceptorLogic import (
    InputError,
    export_case,
    extract_features,
    open_case,
    outline_lesion,
    predict_case,
    run_batch,
)
from RadReceptorLogic.imaging.case import Lesion
from RadReceptorLogic.imaging.phantom import breast_phantom, write_case
from RadReceptorLogic.jobs.model_list import list_models
from RadReceptorLogic.models.model import load_model, save_model
from RadReceptorLogic.models.prediction.result import migrated_result
from support.ball import as_image, ball, ball_voxels
from support.dicom_study import real_study
from support.formats import fields
from support.image_files import write_lesions

MEAN, VOLUME = "original_firstorder_Mean", "original_shape_VoxelVolume"
PLAIN = {"featureClass": {"firstorder": ["Mean"], "shape": ["VoxelVolume"]}}
QUICK = {"models": "size-er", "engine": "kernels", "stability": False}
FORMATS = Path(__file__).parents[1] / "formats"


@pytest.fixture
def folder(tmp_path):
    """Two DCE phases and a T2WI of 7, with a ball of 910 mm3, in a folder that has a patient's name."""
    folder = tmp_path / "Doe Jane 1961"
    folder.mkdir()
    image, mask = ball()
    for name, content in {"dce0": image / 2, "dce1": image, "t2": image * 0 + 7, "mask": mask}.items():
        sitk.WriteImage(content, folder / f"{name}.nrrd")
    return folder


def test_importing_is_light_and_every_name_is_listed_and_loads():
    code = "import sys, RadReceptorLogic as r; print(set(r.__all__) <= set(dir(r)), 'numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "True False\n"
    assert [getattr(RadReceptorLogic, name).__name__ for name in RadReceptorLogic.__all__] == RadReceptorLogic.__all__
    typed = {"__name__": "stub"}
    exec(Path(RadReceptorLogic.__file__).with_suffix(".pyi").read_text(), typed)
    assert typed["__all__"] == RadReceptorLogic.__all__
    assert all(typed[name] is getattr(RadReceptorLogic, name) for name in typed["__all__"])


def test_the_docstrings_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_case(breast_phantom(compact=True), "case")
    names = {name: getattr(RadReceptorLogic, name) for name in RadReceptorLogic.__all__}
    for documented in (RadReceptorLogic, outline_lesion, extract_features, predict_case, export_case):
        examples = doctest.DocTestParser().get_examples(documented.__doc__)
        assert examples
        exec("".join(example.source for example in examples), dict(names))


def test_paths_images_and_cases_give_the_same_features(folder):
    image, mask = ball()
    expected = extract_features(image, mask)
    assert len(expected) == 107
    assert extract_features(str(folder / "dce1.nrrd"), folder / "mask.nrrd") == expected
    assert extract_features(folder / "dce1.nrrd", mask) == extract_features(image, folder / "mask.nrrd") == expected
    assert extract_features(folder) == extract_features(open_case(folder), mask) == expected
    assert extract_features(sitk.JoinSeries(image * 0, image), mask, phase=-1) == expected
    assert extract_features(folder, protocol=PLAIN, sequence="t2")[MEAN] == 7


def test_a_segment_is_chosen_by_name_and_the_default_is_announced(folder):
    small = as_image(ball_voxels(radius_mm=2))  # 13 voxels in the middle slice and 1 in each neighbour, of 2 mm3.
    write_lesions([Lesion("a", "Mass", ball()[1]), Lesion("b", "Core", small)], ball()[0], folder / "two.seg.nrrd")
    for mask in (folder / "two.seg.nrrd", sitk.ReadImage(folder / "two.seg.nrrd")):
        assert extract_features(ball()[0], mask, PLAIN)[VOLUME] == 910
        assert extract_features(ball()[0], mask, PLAIN, lesion="core")[VOLUME] == 30
        assert [one["volume_mm3"] for one in predict_case(folder, mask=mask, **QUICK)["lesions"]] == [910, 30]
    assert "Of 2 lesions, Mass was measured" in extract_features(ball()[0], folder / "two.seg.nrrd", PLAIN).notes[-1]
    with pytest.raises(InputError, match="labels a, b, but not that one"):
        extract_features(ball()[0], folder / "two.seg.nrrd", PLAIN, lesion="Node")


def test_a_real_dicom_phase_equals_its_file_and_the_command(data, cli, tmp_path):
    case = data / "images/ucsf-br-06"
    mask, dicom = case / "mask_ftv_largest.nii.gz", real_study(data, tmp_path / "study")
    features = extract_features(dicom, mask, engine="kernels", sequence="DCE", phase=1)
    assert features == pytest.approx(extract_features(sorted(case.glob("dce*"))[1], mask, engine="kernels"), rel=1e-3)
    options = "--sequence", "DCE", "--phase", 1, "--engine", "kernels", "--out", tmp_path / "out.csv"
    run = cli("extract", "--image", dicom, "--mask", mask, *options)
    (row,) = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    assert {name: float(row[name]) for name in features} == features
    assert (row["case"], row["date"]) == ("UCSF-BR-06", "1991-08-08")
    assert "\nCase UCSF-BR-06, examined 1991-08-08\n" in run.stdout


def test_a_series_folder_may_hold_its_mask(data, tmp_path):
    (series,) = real_study(data, tmp_path).glob("*/image_dce_ser")
    mask = shutil.copy(data / "images/ucsf-br-06/mask_ftv_largest.nii.gz", series)
    assert extract_features(series, mask, PLAIN)[VOLUME] == pytest.approx(39149, abs=1)


def test_a_batch_says_why_a_form_does_not_fit_two_tumours(folder, tmp_path):
    sitk.WriteImage(as_image(ball_voxels().astype(np.uint8) + ball_voxels(3)), folder / "mask.nrrd")
    (tmp_path / "cases.csv").write_text(f"patient,folder,invasion\nA,{folder.name},yes\n")
    run_batch(tmp_path / "cases.csv", tmp_path / "out", "shape", clinical=True, jobs=1)
    assert "invasion describes one tumour, but the case has 2" in (tmp_path / "out/problems.csv").read_text()


def test_an_outline_leads_to_a_prediction_whatever_masks_the_folder_has(folder):
    shutil.copy(folder / "mask.nrrd", folder / "mask_old.nrrd")
    with pytest.raises(InputError, match="2 masks"):
        predict_case(folder)
    outline = outline_lesion(folder, point_lps_mm=(16, 16, 16))
    assert predict_case(folder, mask=outline, **QUICK)["lesions"][0]["volume_mm3"] == pytest.approx(910, rel=0.1)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda folder: predict_case(None), "of type NoneType"),
        (lambda folder: predict_case(folder / "absent"), "not found"),
        (lambda folder: predict_case(folder, ball()[1]), "name it as `mask`"),
        (lambda folder: predict_case(folder, mask=ball_voxels()), "of type ndarray"),
        (lambda folder: predict_case(folder, mask=ball()[1] * 0), "0 voxels"),
        (lambda folder: predict_case(folder, biopsy={"ER": "maybe"}), "biopsy result"),
        (lambda folder: predict_case(folder, clinical=54), "not a dict"),
        (lambda folder: extract_features(np.ones((3, 3, 3)), ball()[1]), "of type ndarray"),
        (lambda folder: extract_features(folder / "t2.nrrd"), "Give a mask"),
        (lambda folder: extract_features(folder, sequence="FLAIR"), "no such sequence"),
        (lambda folder: extract_features(folder, phase="1"), "whole number"),
        (lambda folder: extract_features(folder / "t2.nrrd", ball()[1], phase=1), "no phase 1"),
        (lambda folder: outline_lesion(folder, (16, 16, 16)), "point_lps_mm"),
        (lambda folder: outline_lesion(folder, point_lps_mm="centre"), "three finite numbers"),
        (lambda folder: outline_lesion(folder, box_lps_mm=range(6)), "two opposite corners"),
        (lambda folder: export_case(folder, None, report=folder / "report.html"), "Predict first"),
        (lambda folder: export_case(folder, {}, report=folder / "report.html"), "not a RadReceptor result"),
        (lambda folder: export_case(folder, None, outlines=True), "not a path"),
    ],
)
def test_a_wrong_argument_is_named_without_the_patient(folder, call, cause):
    with pytest.raises(InputError, match=cause) as raised:
        call(folder)
    assert "Doe" not in str(raised.value)


def test_outputs_carry_the_id_and_date_but_no_name(folder, tmp_path):
    case = open_case(folder, case_id="<P&1>")
    case = replace(case, identity=replace(case.identity, date="2020-03-04"))
    result = predict_case(case, **QUICK)
    export_case(case, result, features=tmp_path / "f.csv", report=tmp_path / "r.html")
    table, report = (tmp_path / "f.csv").read_text(), (tmp_path / "r.html").read_text("utf-8")
    assert table.splitlines()[1].startswith("Label 1,tumour,<P&1>,2020-03-04,")
    assert "Case &lt;P&amp;1&gt;, examined 2020-03-04" in report
    assert "Doe Jane" in case.identity.name
    assert "Doe Jane" not in table + report + json.dumps(result) + repr(case) + repr(case.identity)


def test_only_the_cases_own_result_is_exported(folder, tmp_path):
    result = predict_case(folder, **QUICK)
    moved = as_image(ball_voxels(centre=(8, 16, 17)))
    other_images = open_case(folder, t2=folder / "dce1.nrrd")
    files = {"features": tmp_path / "f.csv", "outlines": tmp_path / "m.seg.nrrd"}
    for case, mask in ((folder, moved), (other_images, None)):
        with pytest.raises(InputError, match="other outlines or images"):
            export_case(case, result, mask=mask, **files)
    with pytest.raises(InputError, match="preview"):
        export_case(folder, predict_case(folder, preview=True), **files)
    assert list(tmp_path.iterdir()) == [folder]
    export_case(folder, json.loads(json.dumps(result)), mask=sitk.DICOMOrient(ball()[1], "RAI"), **files)
    assert all(path.is_file() for path in files.values())


def test_one_existing_file_stops_the_whole_export(folder, tmp_path):
    (tmp_path / "r.html").write_text("mine")
    result, files = predict_case(folder, **QUICK), {"features": tmp_path / "f.csv", "report": tmp_path / "r.html"}
    with pytest.raises(InputError, match="replace"):
        export_case(folder, result, **files)
    assert ((tmp_path / "r.html").read_text(), (tmp_path / "f.csv").exists()) == ("mine", False)
    export_case(folder, result, **files, replace=True)
    assert "Duke" in (tmp_path / "r.html").read_text("utf-8")


def test_every_version_of_the_result_has_todays_fields_and_is_exported(folder, tmp_path):
    today = predict_case(folder, "size-er", "kernels")
    first, second = (json.loads((FORMATS / f"result-v{number}.json").read_text()) for number in (1, 2))
    assert fields(migrated_result(first)) == fields(second) == fields(today | {"versions": second["versions"]})
    assert (first["version"], migrated_result(first)["case"]) == (1, {"id": "", "date": "", "images": ""})
    export_case(folder, first, features=tmp_path / "first.csv")
    export_case(
        open_case(dce=sorted(folder.glob("dce*")), mask=folder / "mask.nrrd"), second, features=tmp_path / "2.csv"
    )
    assert (tmp_path / "first.csv").read_text() == (tmp_path / "2.csv").read_text()
    with pytest.raises(InputError, match="other outlines"):
        export_case(folder, first, mask=as_image(ball_voxels(radius_mm=5)), features=tmp_path / "other.csv")
    with pytest.raises(InputError, match="newer version"):
        migrated_result(second | {"version": 3})


def test_a_replaced_model_or_protocol_file_is_noticed(folder, tmp_path):
    model, protocol, digests, counts = tmp_path / "model.json", tmp_path / "protocol.yaml", [], []
    for name, family in (("size-er", "ngtdm"), ("size-pr", "shape")):
        model.unlink(missing_ok=True)
        save_model(load_model(name), model)
        digests.append(list_models([model])[-1]["digest"])
        twice = predict_case(folder, [model, model], preview=True)["lesions"][0]["predictions"]
        assert [one["model_digest"] for one in twice] == digests[-1:] * 2
        protocol.write_text(f"featureClass: {{{family}: }}")
        counts.append(len(extract_features(*ball(), protocol)))
    assert digests[0] != digests[1]
    assert counts == [5, 14]
