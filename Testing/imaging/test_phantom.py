import csv

import numpy as np
import pytest
import SimpleITK as sitk
from sklearn.metrics import roc_auc_score

from RadReceptorLogic.imaging.enhancement import lesion_curve
from RadReceptorLogic.imaging.geometry import place
from RadReceptorLogic.imaging.phantom import breast_phantom, write_case
from RadReceptorLogic.imaging.phantom.cohort import cohort_case
from RadReceptorLogic.imaging.reading import read_case_folder


def inside(case, sequence, phase=0):
    image = case.frame(sequence, phase)
    placed = place(case.lesions[0].outline, image)
    return sitk.GetArrayFromImage(image)[placed.box][placed.inside]


def test_the_whole_phantom_has_a_carcinoma_s_contrast_on_three_grids():
    case = breast_phantom()
    assert len({series.frames[0].GetSpacing() for series in case.series.values()}) == 3
    assert inside(case, "DCE").size * 2 == pytest.approx(np.pi / 6 * 25**3, rel=0.15)
    assert 800 < np.median(inside(case, "ADC")) < 1250
    assert inside(case, "T2WI").mean() > np.percentile(sitk.GetArrayViewFromImage(case.frame("T2WI")), 99)
    assert lesion_curve(case, case.lesions[0])["initial_rise"] == "fast"


@pytest.mark.parametrize("shape", ["lobulated", "rim", "spiculated", "vessel"])
def test_heterogeneity_changes_the_texture_and_not_the_outline(shape):
    smooth, rough = (breast_phantom(3, heterogeneity=level, shape=shape, compact=True) for level in (0, 1))
    assert sitk.Hash(smooth.lesions[0].outline) == sitk.Hash(rough.lesions[0].outline)
    assert inside(rough, "DCE", 1).std() > inside(smooth, "DCE", 1).std()


def test_the_seed_decides_every_voxel():
    hashes = [sitk.Hash(breast_phantom(seed, compact=True).frame("DCE", 1)) for seed in (1, 1, 2)]
    assert hashes[0] == hashes[1] != hashes[2]


def test_a_cohort_s_label_shows_in_texture_and_not_in_size():
    cases, labels = zip(*map(cohort_case, range(60)), strict=True)
    signals = [inside(case, "DCE", 1) for case in cases]
    assert roc_auc_score(labels, [signal.std() / signal.mean() for signal in signals]) > 0.8
    assert roc_auc_score(labels, [signal.size for signal in signals]) == pytest.approx(0.5, abs=0.16)


def test_a_written_phantom_reads_back_whole(tmp_path):
    case = breast_phantom(compact=True, node=True, second_reader=True)
    write_case(case, tmp_path)
    read = read_case_folder(tmp_path)
    assert read.synthetic
    for name, series in case.series.items():
        assert list(map(sitk.Hash, read.series[name].frames)) == list(map(sitk.Hash, series.frames))
        assert (read.series[name].times_s, read.series[name].b_values) == (series.times_s, series.b_values)
    for before, after in zip(case.lesions, read.lesions, strict=True):
        assert (after.name, after.kind, sitk.Hash(after.outline)) == (
            before.name,
            before.kind,
            sitk.Hash(before.outline),
        )
        assert sitk.Hash(after.other_readings[0]) == sitk.Hash(before.other_readings[0]) != sitk.Hash(after.outline)


def test_one_real_image_makes_a_case_real(tmp_path):
    case = breast_phantom(compact=True)
    write_case(case, tmp_path)
    sitk.WriteImage(case.frame("T2WI"), tmp_path / "t2.nrrd")
    assert not read_case_folder(tmp_path).synthetic


def test_the_command_writes_a_cohort_and_never_overwrites_one(cli, tmp_path):
    assert cli("phantom", "--out", tmp_path, "--cases", 2).exit_code == 0
    labels = (tmp_path / "labels.csv").read_text()
    assert [list(row.values()) for row in csv.DictReader(labels.splitlines())] == [
        ["phantom-001", "0"],
        ["phantom-002", "1"],
    ]
    assert "not empty" in cli("phantom", "--out", tmp_path, "--cases", 3).output
    assert (tmp_path / "labels.csv").read_text() == labels
