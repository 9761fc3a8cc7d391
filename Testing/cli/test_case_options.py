import csv
import json

import pytest
import SimpleITK as sitk

from RadReceptorLogic.imaging.writing import write_case
from support.dce_case import uniform_case
from support.dicom_study import voxels_of, write_series
from support.image_files import write_image


@pytest.fixture
def files(tmp_path):
    case, lesion = uniform_case(times_s=None)
    write_case(case, tmp_path)
    write_image(lesion.outline, tmp_path / "labels.nii.gz")
    return ["--dce", *sorted(tmp_path.glob("dce*")), "--mask", tmp_path / "labels.nii.gz"]


@pytest.mark.parametrize("times", [["0", "90", "180", "270", "360"], ["0,90,180,270,360"]])
def test_one_flag_takes_several_values(cli, files, times):
    run = cli("kinetics", "--times", *times, *files, "--node", 1, "--clinical", "age_years=54", "--json")
    (lesion,) = json.loads(run.stdout)
    assert (lesion["features"]["chicago.K2"], lesion["features"]["clinical.age_years"], lesion["kind"]) == (
        180,
        54,
        "node",
    )


def test_kinetics_writes_the_table_the_curve_and_the_maps(cli, files, tmp_path):
    run = cli("kinetics", *files, "--out", tmp_path / "out")
    assert "Missing (K2, K3, K4, E2, E3, E4" in run.output
    (row,) = csv.DictReader((tmp_path / "out/features.csv").read_text().splitlines())
    assert (float(row["chicago.K1"]), row["chicago.K2"], float(row["ftv_ml"])) == (pytest.approx(1.8), "", 0.91)
    assert sitk.ReadImage(tmp_path / "out/ser.nrrd")[16, 16, 8] == 1.25
    assert sitk.ReadImage(tmp_path / "out/curve1.png").GetWidth() == 700


def test_a_study_says_which_series_it_uses_and_takes_corrections(cli, tmp_path):
    for minute in range(3):
        write_series(tmp_path, "dyn", [voxels_of(minute)], AcquisitionTime=f"100{minute}00")
    assert "used: DCE = 1, 2, 3." in cli("kinetics", "--study", tmp_path).stderr
    assert "used: T2WI = 2; DCE = 1, 3." in cli("kinetics", "--study", tmp_path, "--series", "t2=2").stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "No image was given"),
        (["--dce", "Erika.nii"], "not found"),
        (["--study", "Erika"], "not found"),
        (["--times", "x"], "give numbers"),
    ],
)
def test_bad_options_give_a_cause_and_no_path(cli, arguments, cause):
    run = cli("kinetics", *arguments)
    assert (run.exit_code != 0, cause in run.output, "Erika" in run.output) == (True, True, False)
