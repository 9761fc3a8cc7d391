import csv
import json

import numpy as np
import pytest

from RadReceptorLogic.imaging.phantom import breast_phantom
from RadReceptorLogic.imaging.reading import read_case_folder
from RadReceptorLogic.models.prediction.appearance import COLOURS, category
from support.breastdcedl import convert_slices


def test_readings_gathered_case_by_case_give_a_sortable_icc_table(viewer, tmp_path):
    import pingouin
    from pandas import DataFrame

    viewer.step("Study")
    viewer.click("iccStudy")
    viewer.type("iccFolder", tmp_path)
    viewer.logic.set(protocol="shape")
    volumes = []
    for seed in range(4):
        viewer.open(breast_phantom(seed, diameter_mm=12 + 4 * seed, compact=True, second_reader=True))
        viewer.type("caseId", f"P{seed}")
        viewer.click("addReadings")
        assert "who made it" in viewer.text("message")
        viewer.step("Check")
        viewer.type("author", "Reader 1")
        viewer.step("Study")
        viewer.click("addReadings")
        readings = enumerate(viewer.logic.readings.all())
        volumes += [(seed, reader, 2.0 * viewer.voxels(node=node).sum()) for reader, node in readings]
    assert "Cases in the study: 4" in viewer.text("message")

    viewer.click("icc")
    assert "Dice between readings" in viewer.text("iccText")
    listed = viewer.find("iccReadings")
    assert listed.rowCount() == 4
    assert "loaded, unedited" in listed.item(0, 0).text()
    assert 0 < listed.item(0, 2).data(0) <= 1
    table = viewer.find("iccTable")
    iccs = {table.item(row, 0).text(): table.item(row, 1).data(0) for row in range(table.rowCount())}
    expected = pingouin.intraclass_corr(DataFrame(volumes, columns=["case", "reader", "mm3"]), "case", "reader", "mm3")
    assert iccs["DCE1.shape_VoxelVolume"] == pytest.approx(expected["ICC"][1], abs=1e-3)
    table.sortItems(1)
    assert np.all(np.diff([table.item(row, 1).data(0) for row in range(table.rowCount())]) >= 0)
    assert viewer.is_shown("iccPlot")
    assert viewer.text("iccFile").endswith(".csv")
    viewer.type("iccFile", "")
    viewer.type("iccFolder", "")
    viewer.click("iccStudy")


def test_from_a_folder_of_cases_to_a_prediction_without_code(viewer, cli, tmp_path):
    cases, out = tmp_path / "cases", tmp_path / "out"
    assert cli("phantom", "--out", cases, "--cases", 44).exit_code == 0
    unseen = (cases / "phantom-044").rename(tmp_path / "unseen")
    viewer.step("Study")
    viewer.click("batch")
    assert "empty" in viewer.text("message")
    viewer.type("cases", cases)
    viewer.type("out", out)
    viewer.click("batch")
    assert len(list(csv.DictReader((out / "features.csv").open()))) == 43
    viewer.type("labels", cases / "labels.csv")
    viewer.choose("target", "label")
    viewer.click("train")
    summary = json.loads((out / "model-label-default" / "summary.json").read_text())
    assert summary["auc"] > 0.7
    assert summary["conclusion"] in viewer.text("trainText")

    viewer.open(read_case_folder(unseen))
    viewer.click("next")
    prediction = viewer.logic.result["lesions"][0]["predictions"][-1]
    assert prediction["auc"] == pytest.approx(summary["auc"])
    assert prediction["status"] != "withheld", prediction["detail"]

    viewer.step("Study")
    viewer.click("site")
    viewer.choose("siteModel", "Ki-67")
    viewer.click("recalibrate")
    assert "batch" in viewer.text("message")  # the table lacks the model's wavelet features
    viewer.choose("siteModel", "Demo")
    viewer.click("validate")
    viewer.click("site")
    assert (out / "demo-texture-validated.json").is_file(), viewer.text("message")


def test_a_2d_model_trained_on_real_slices_predicts_in_the_viewer(viewer, data, tmp_path):
    *_, unseen = convert_slices(data / "images" / "breastdcedl-slices", tmp_path / "cases")
    unseen = unseen.rename(tmp_path / "unseen")
    logic, labels = viewer.logic, tmp_path / "cases" / "labels.csv"
    batch = logic.study.batch(tmp_path / "cases", tmp_path, protocol="breast-mri-2d", jobs=1, accept_outlines=True)
    table = batch.result()["table"]
    summary = logic.study.train(table, tmp_path / "HR", "patient", "HR", labels=labels).result()
    logic.open.folder(unseen).result()
    logic.lesions.review(logic.lesions.ids()[0], True, "AB")  # The outlines are boxes.
    viewer.click("next")
    *sizes, own = logic.result["lesions"][0]["predictions"]
    assert {one["status"] for one in sizes} == {"withheld"}
    assert own["auc"] == pytest.approx(summary["auc"])
    assert 0.98 * 535 <= summary["patients"] <= 535  # The phases of a few slices are in doubt, and those are left out.
    assert own["status"] != "withheld", own["detail"]
    assert viewer.pixels_of(COLOURS[category(own)]) > 50
