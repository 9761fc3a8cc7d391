import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest
import SimpleITK as sitk

from RadReceptorLogic.features.source import Source
from RadReceptorLogic.models.explanation.nomogram import with_nomogram
from RadReceptorLogic.models.model import save_model
from support.ball import ball
from support.formats import fields
from support.toy_model import toy_model


@pytest.fixture
def case(tmp_path):
    image, mask = ball()
    sitk.WriteImage(image / 2, tmp_path / "pre.nrrd")
    sitk.WriteImage(image, tmp_path / "post.nrrd")
    sitk.WriteImage(mask, tmp_path / "mask.nrrd")
    return ["--dce", tmp_path / "pre.nrrd", tmp_path / "post.nrrd", "--mask", tmp_path / "mask.nrrd"]


def test_the_large_real_case_gets_the_rate_observed_and_not_the_models_own_figure(data, cli):
    folder = data / "images/ucsf-br-06"
    run = cli("predict", "--dce", *sorted(folder.glob("dce*")), "--mask", folder / "mask_ftv_largest.nii.gz", "--json")
    predictions = json.loads(run.stdout)["lesions"][0]["predictions"]
    assert [one["status"] for one in predictions] == ["tendency"] * 5
    assert (predictions[0]["score"], predictions[0]["rate"]) == pytest.approx((0.38, 0.65), abs=0.05)
    assert predictions[0]["short"] == "ER+ less likely than base rate"


def test_the_text_has_validation_and_population_beside_every_prediction(cli, case):
    run = cli("predict", *case)
    assert run.exit_code == 0
    assert "0.91 mL" in run.stdout
    assert run.stdout.count("Duke, external validation") == run.stdout.count("For: Biopsy-proven") == 5


def test_features_go_to_a_csv(cli, case, tmp_path):
    cli("predict", *case, "--no-stability", "--engine", "kernels", "--features", tmp_path / "features.csv")
    (row,) = csv.DictReader((tmp_path / "features.csv").read_text().splitlines())
    assert float(row["DCE0.original_shape_VoxelVolume"]) == 910
    assert sum(name.startswith("DCE1.") for name in row) == 107


def test_an_existing_file_is_refused_before_predicting_unless_it_may_be_replaced(cli, case, tmp_path):
    table = tmp_path / "cohort.csv"
    table.write_text("patient,volume")
    options = *case, "--no-stability", "--protocol", "shape", "--features", table
    run = cli("predict", *options)
    assert ("--replace" in run.stderr, run.stdout, table.read_text()) == (True, "", "patient,volume")
    assert cli("predict", *options, "--replace").exit_code == 0
    assert table.read_text().startswith("lesion,kind,case,date,")


def test_no_table_or_page_takes_the_place_of_the_mask(cli, case):
    mask = case[-1]
    before = mask.read_bytes()
    assert cli("predict", *case, "--no-stability", "--report", mask, "--replace").exit_code == 1
    assert cli("extract", "--image", case[2], "--mask", mask, "--out", mask, "--replace").exit_code == 1
    assert mask.read_bytes() == before


def test_kinetics_replaces_all_of_an_earlier_run_and_nothing_else(cli, case, tmp_path):
    out = tmp_path / "kinetics"
    out.mkdir()
    for name in ("curve2.png", "ser.nrrd", "notes.txt"):
        (out / name).write_text("earlier")
    assert "--replace" in cli("kinetics", *case, "--out", out).stderr
    assert len(list(out.iterdir())) == 3
    run = cli("kinetics", *case, "--out", out, "--replace")
    names = {path.name for path in out.iterdir()}
    assert names == {"features.csv", "curve1.png", "subtraction.nrrd", "enhancement.nrrd", "notes.txt"}
    (row,) = csv.DictReader((out / "features.csv").read_text().splitlines())
    assert f"\nCase {row['case']}\n" in run.stdout
    assert float(row["chicago.S1"]) == 910


def test_a_result_keeps_the_fields_of_version_1(cli, case):
    sample = json.loads((Path(__file__).parents[1] / "formats" / "result-v1.json").read_text())
    today = json.loads(cli("predict", *case, "--model", "size-er", "--engine", "kernels", "--json").stdout)
    assert fields(sample) <= fields(today)


def test_a_report_holds_the_predictions_and_a_dicom_export_needs_dicom(cli, case, tmp_path):
    assert cli("predict", *case, "--no-stability", "--report", tmp_path / "report.html").exit_code == 0
    assert "Duke, external validation" in (tmp_path / "report.html").read_text("utf-8")
    assert "refers to DICOM images" in cli("predict", *case, "--dicom", tmp_path / "export").stderr


def test_biopsy_results_and_form_answers_reach_the_models(cli, case, tmp_path):
    ages = [[40], [50], [60]]
    model = toy_model(["clinical.age_years"], ages, {"clinical": Source(kind="clinical")})
    save_model(with_nomogram(model, ages, {"Age": model.columns}), tmp_path / "model.json")
    models = "--model", tmp_path / "model.json", "--model", "paper-ki67"
    text = cli("predict", *case, *models, "--biopsy", "er=Positive", "HER2=+", "--clinical", "age_years=55").stdout
    assert "Nomogram: 75 points (Age 75)" in text
    assert "Withheld: excluded by biopsy" in text
    assert "St Gallen subtype: Luminal B, HER2-positive (by biopsy)" in text


def test_one_bad_model_is_a_warning_and_only_bad_models_an_error(cli, case):
    some, none = (
        cli("predict", *case, "--model", "nope", "--model", "size-er"),
        cli("predict", *case, "--model", "nope"),
    )
    assert (some.exit_code, none.exit_code) == (0, 1)
    assert "no such model" in some.stderr
    assert "no such model" in none.stderr


def test_a_mask_outside_the_image_is_an_error(cli, case, tmp_path):
    mask = ball()[1]
    mask.SetOrigin((500, 0, 0))
    sitk.WriteImage(mask, tmp_path / "mask.nrrd")
    run = cli("predict", *case)
    assert run.exit_code == 1
    assert "outside" in run.stderr


def test_models_are_listed_and_have_cards(cli):
    assert all(name in cli("models").stdout for name in ("size-er", "paper-ki67", "demo-texture"))
    assert "doi:10.7937" in cli("models", "size-er").stdout


def test_predicting_loads_no_heavy_library(case):
    code = (
        "import sys; from RadReceptorLogic.cli import main; main(sys.argv[1:], standalone_mode=False);"
        "print('loaded', {'sklearn', 'pandas', 'scipy.stats', 'matplotlib'} & set(sys.modules))"
    )
    run = subprocess.run([sys.executable, "-c", code, "predict", *case], capture_output=True, check=True)
    assert run.stdout.splitlines()[-1] == b"loaded set()"
