import csv

import numpy as np
import pytest
import SimpleITK as sitk

from RadReceptorLogic import extract_features
from RadReceptorLogic.imaging.case import Lesion
from support.ball import as_image, ball, ball_voxels
from support.image_files import write_lesions

MEAN, VOLUME = "original_firstorder_Mean", "original_shape_VoxelVolume"


@pytest.fixture
def extract(cli, tmp_path):
    """Run the command in a folder with a patient's name, and return its result and rows."""
    folder = tmp_path / "患者 01" / "Müller ğ"
    folder.mkdir(parents=True)
    (folder / "plain.yaml").write_text("setting:\n  binWidth: 25\n")

    def run(image, mask, *options, protocol=folder / "plain.yaml", suffix=".nrrd"):
        image_file, mask_file, out = folder / f"image{suffix}", folder / f"mask{suffix}", folder / "out.csv"
        sitk.WriteImage(image, image_file)
        if isinstance(mask, list):
            write_lesions(mask, image, mask_file := folder / "mask.seg.nrrd")
        else:
            sitk.WriteImage(mask, mask_file)
        result = cli(
            "extract", "--image", image_file, "--mask", mask_file, "--protocol", protocol, "--out", out, *options
        )
        assert "Müller" not in result.output
        return result, list(csv.DictReader(out.read_text(encoding="utf-8").splitlines())) if out.exists() else None

    return run


@pytest.mark.parametrize("suffix", [".nrrd", ".nii.gz", ".mha"])
def test_a_row_holds_the_values_of_extract_features(extract, suffix):
    _, [row] = extract(*ball(), "--engine", "kernels", protocol="ki67", suffix=suffix)
    expected = extract_features(*ball(), "ki67", "kernels")
    assert {name: float(row[name]) for name in expected} == expected
    assert (row["lesion"], row["engine"], row["notes"]) == ("Label 1", "kernels", "")


def test_each_label_gets_its_own_row_and_a_bad_one_stops_no_other(extract):
    labels = np.zeros((16, 32, 32), np.uint8)
    labels[:3, :3, :3], labels[5:8, 5:8, 5:8], labels[9:12, 9:12, 9:12], labels[14, 20, 20:24] = 2, 5, 7, 3
    result, rows = extract(as_image(np.select([labels == 2, labels == 5], [100.0, 200.0], 300.0)), as_image(labels))
    assert result.exit_code == 0
    assert [row[MEAN] for row in rows] == ["100.0", "", "200.0", "300.0"]
    assert "4 voxels" in rows[1]["notes"]
    assert "no texture" in rows[0]["notes"]


@pytest.mark.parametrize("order", [1, -1])
def test_overlapping_segments_keep_all_their_voxels_and_their_names_stay_text(extract, order):
    lesions = [Lesion(str(i), "=Tumor", as_image(ball_voxels(centre=(8, 16, i)))) for i in (16, 19)]
    _, rows = extract(ball()[0], lesions[::order])
    assert [(row["lesion"], row[VOLUME]) for row in rows] == [("'=Tumor", "910.0")] * 2


def test_a_4d_image_needs_its_phase_named(extract):
    image, mask = ball()
    phases = sitk.JoinSeries(image, image + 1000)
    result, rows = extract(phases, mask)
    assert (result.exit_code, rows) == (1, None)
    assert "2 frames" in result.output
    _, [row] = extract(phases, mask, "--phase", 1)
    assert float(row[MEAN]) == pytest.approx(1300, abs=10)


def test_an_adc_map_named_as_such_is_measured_in_its_unit(extract):
    image, mask = ball()
    _, [row] = extract(image * 4e-6, mask, "--sequence", "adc", protocol="breast-mri")
    assert float(row[MEAN]) == pytest.approx(1200, rel=0.1)


def test_with_nothing_to_measure_the_command_fails_and_writes_nothing(extract):
    image, mask = ball()
    for images, cause in (((image, mask * 0), "empty"), ((image[:16], mask), "56% of the lesion lies outside")):
        result, rows = extract(*images)
        assert (result.exit_code, rows) == (1, None)
        assert cause in result.output
