"""Every kind of case gives the same result and the same files through the panel, console, command line and Python."""

import csv
import json
import re
import shutil

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk

from RadReceptorLogic import export_case, open_case, predict_case, run_batch
from RadReceptorLogic.imaging.phantom import breast_phantom, write_case
from support.dicom_study import real_study

REAL_MASKS = {
    "ucsf-br-06": "mask_ftv_largest.nii.gz",
    "duke-153": "mask_threshold_derived.nii.gz",
    "tcga-ao-a03m": "mask_derived.seg.nrrd",
}
FIXTURES = [*REAL_MASKS, "ucsf-dicom", "phantom", "phantom with a second mask"]


@pytest.fixture(params=FIXTURES)
def study(request, tmp_path):
    """A case's folder, and the mask to use if the folder does not settle that."""
    if request.param.startswith("phantom"):
        folder = tmp_path / "phantom-7"
        write_case(breast_phantom(7, compact=True, node=True, second_reader=request.param == "phantom"), folder)
        if request.param == "phantom":
            return folder, None
        shutil.copy(folder / "mask.seg.nrrd", folder / "old_mask.seg.nrrd")
        return folder, folder / "mask.seg.nrrd"
    data = request.getfixturevalue("data")
    if request.param == "ucsf-dicom":
        real_study(data, tmp_path / "dicom")
        return tmp_path / "dicom", data / "images" / "ucsf-br-06" / REAL_MASKS["ucsf-br-06"]
    folder = data / "images" / request.param
    return folder, folder / REAL_MASKS[request.param]


def by_python(folder, mask, out, is_dicom):
    case = open_case(folder, mask=mask)
    result = predict_case(case, feature_protocol="breast-mri")
    dicom = out / "dicom" if is_dicom else None
    export_case(case, result, features=out / "features.csv", report=out / "report.html", dicom=dicom)
    return result


def by_command_line(cli, folder, mask, out, is_dicom):
    options = ["--features", out / "features.csv", "--report", out / "report.html", "--json"]
    options += ["--mask", mask] if mask else []
    options += ["--dicom", out / "dicom"] if is_dicom else []
    done = cli("predict", "--study", folder, *options)
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout)


def by_console(logic, folder, mask, out, is_dicom):
    logic.open.folder(folder).result()
    if mask:
        logic.open.files([mask]).result()
    result = logic.predict().result()
    logic.export.features(out / "features.csv").result()
    logic.export.report(out / "report.html").result()
    if is_dicom:
        logic.export.dicom(out / "dicom").result()
    return result


def by_panel(viewer, folder, mask, out, is_dicom):
    (out / "dicom").mkdir(parents=True)
    viewer.answering(folder).click("openFolder")
    if mask:
        viewer.answering(mask).click("openFiles")
    viewer.click("next")
    viewer.answering(out / "features.csv").click("csv")
    viewer.answering(out / "report.html").click("report")
    if is_dicom:
        viewer.answering(out / "dicom").click("dicom")
    return viewer.logic.result


def rounded(value):
    """A scene holds positions in another form than the files, which may change a figure's last digits."""
    if isinstance(value, dict):
        return {key: rounded(item) for key, item in value.items() if key != "versions"}
    if isinstance(value, list | tuple):
        return list(map(rounded, value))
    return pytest.approx(value, rel=1e-6, abs=1e-9) if isinstance(value, float) else value


def cell(text):
    return float(text) if re.fullmatch(r"-?\d+\.\d+(e-?\d+)?", text) else text


def contents(result, out):
    with (out / "features.csv").open(encoding="utf-8") as table:
        found = {"features": [list(map(cell, row)) for row in csv.reader(table)]}
    page = (out / "report.html").read_text(encoding="utf-8")
    found["report"] = re.sub(r'base64,[^"]*|Versions: .*', "", page)
    for path in (out / "dicom").glob("segmentation.dcm"):
        seg = pydicom.dcmread(path)
        found["dicom"] = [seg.PatientID, seg.ReferencedSeriesSequence[0].SeriesInstanceUID, seg.pixel_array.tobytes()]
    return found | {"result": {key: value for key, value in result.items() if key != "versions"}}


def test_every_interface_opens_predicts_and_exports_alike(viewer, cli, study, tmp_path):
    folder, mask = study
    is_dicom = folder.name == "dicom"
    interfaces = {
        "python": by_python,
        "command line": lambda *arguments: by_command_line(cli, *arguments),
        "console": lambda *arguments: by_console(viewer.logic, *arguments),
        "panel": lambda *arguments: by_panel(viewer, *arguments),
    }
    found = {}
    for name, run in interfaces.items():
        found[name] = contents(run(folder, mask, tmp_path / name, is_dicom), tmp_path / name)
    expected = found["python"]
    assert ("dicom" in expected) == is_dicom
    for name, exported in found.items():
        for part in expected:
            assert exported[part] == rounded(expected[part]), (name, part)

    lesion = expected["result"]["lesions"][0]
    assert sum(one["status"] != "withheld" for one in lesion["predictions"]) >= 5
    if mask and mask.name.startswith("mask_"):
        outline = sitk.ReadImage(mask)
        voxels = np.count_nonzero(sitk.GetArrayViewFromImage(outline))
        assert lesion["volume_mm3"] == pytest.approx(voxels * np.prod(outline.GetSpacing()), rel=1e-4)

    (tmp_path / "cases.csv").write_text(f"patient,folder,mask\nA,{folder},{mask or ''}\n")
    run_batch(tmp_path / "cases.csv", tmp_path / "batch", jobs=1)
    with (tmp_path / "batch" / "features.csv").open(encoding="utf-8") as table:
        row = next(csv.DictReader(table))
    measured = {name: value for name, value in lesion["features"].items() if name in row and value is not None}
    assert len(measured) > 100
    assert {name: float(row[name]) for name in measured} == rounded(measured)
