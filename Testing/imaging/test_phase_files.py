"""DCE phases in plain files: their order, their times, and files that are missing or too many."""

import pytest
import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.identity import image_digest
from RadReceptorLogic.imaging.phantom import breast_phantom
from RadReceptorLogic.imaging.reading import open_case
from RadReceptorLogic.imaging.reading.volumes.volume_file import TIME_KEY
from support.image_files import write_image

PHASES = breast_phantom(compact=True, diameter_mm=12).series["DCE"].frames


def write(folder, names, header=lambda phase: None):
    paths = [folder / f"{name}.nrrd" for name in names.split()]
    for phase, path in enumerate(paths):
        write_image(PHASES[phase], path, header(phase))
    return paths


def order_of(case):
    digests = list(map(image_digest, PHASES))
    return [digests.index(image_digest(frame)) for frame in case.series["DCE"].frames]


@pytest.mark.parametrize(
    "names",
    [
        "dce_pre dce_early dce_late dce_delayed",
        "pre post_90s post_2.5min post_10min",
        "pre post_1min post_1m30s post_3min",
        "dce0 dce_early dce_mid dce_late",
        "t1_pre t1_post_first t1_post_second t1_post_third",
        "P12_dce_0000 P12_dce_0001 P12_dce_0002 P12_dce_0003",
        "dce1 dce2 dce3 dce4",
        "pre early late delayed",
        "post_nac_dce0 post_nac_dce1 post_nac_dce2 post_nac_dce3",
        "baseline_pre baseline_early baseline_mid baseline_late",
        "s5_dce0 s6_dce1 s7_dce2 s8_dce3",
        "dce_0 dce_60 dce_120 dce_300",
    ],
)
def test_names_put_phases_in_order_in_a_folder_and_after_a_shell(tmp_path, names):
    paths = write(tmp_path, names)
    assert order_of(open_case(tmp_path)) == order_of(open_case(dce=sorted(paths))) == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("dce0 dce2 dce3", "skip 1"),
        ("pre post2 post3", "skip 1"),
        ("P3_pre P3_post1 P3_post3", "skip 2"),
        ("dce0 dce1 dce1_n4", "same phase"),
        ("dce0 dce1 dce1_bias", "same phase"),
        ("pre post1 post2 dce_mean", "no place"),
        ("anna_dce0 anna_dce1 berta_dce0 berta_dce1", "two runs"),
        ("pre post_90s post2", "no place"),
        ("anna_dce0 berta_dce1", "two runs"),
        ("p01_dce0 p01_dce1 p02_dce0 p02_dce1", "two runs"),
        ("t1_nonfs_pre t1_fs_post1", "fat suppression"),
    ],
)
def test_a_missing_or_an_extra_file_does_not_shift_the_rest(tmp_path, names, message):
    paths = write(tmp_path, names)
    for given in ({"study": tmp_path}, {"dce": paths}):
        with pytest.raises(InputError, match=message):
            open_case(**given)


def test_some_of_a_folder_s_phases_may_be_picked(tmp_path):
    assert order_of(open_case(dce=write(tmp_path, "dce0 dce1 dce2")[::2])) == [0, 2]


def test_recorded_times_outrank_the_order_of_arguments(tmp_path):
    a, b, c = write(tmp_path / "headers", "x y z", lambda phase: {TIME_KEY: str(90 * phase)})
    case = open_case(dce=[c, a, b])
    assert (order_of(case), case.series["DCE"].times_s) == ([0, 1, 2], (0, 90, 180))
    a, b, c = write(tmp_path, "dce0 dce1 dce2")
    (tmp_path / "times.txt").write_text("0 60 300")
    case = open_case(dce=[a, c, b])
    assert (order_of(case), case.series["DCE"].times_s) == ([0, 1, 2], (0, 60, 300))


def test_times_that_can_only_be_minutes_are_refused(tmp_path):
    write(tmp_path, "dce0 dce1 dce2")
    with pytest.raises(InputError, match=r"minutes.*0, 90, 360"):
        open_case(tmp_path, times=[0, 1.5, 6])
    assert open_case(tmp_path, times=[0, 8, 60], last_phase=1).series["DCE"].times_s == (0, 8)


def write_mask(path):
    write_image(sitk.Cast(PHASES[1] > PHASES[0] * 2, sitk.sitkUInt8), path)
    return path


def test_another_patient_s_mask_in_the_folder_is_not_measured_unasked(tmp_path):
    write(tmp_path, "p01_dce0 p01_dce1")
    mask = write_mask(tmp_path / "p02_mask.nrrd")
    with pytest.raises(InputError, match="two patients' codes"):
        open_case(tmp_path)
    assert open_case(tmp_path, mask=mask).lesions
    mask.rename(tmp_path / "p1_mask.nrrd")
    assert open_case(tmp_path).lesions


@pytest.mark.parametrize(
    ("phases", "name", "lesions"),
    [
        ("dce0 dce1", "breast_mask", 0),
        ("dce0 dce1", "seg_FGT", 0),
        ("dce0 dce1", "breast_tumour_mask", 1),
        ("breast_dce0 breast_dce1", "breast_mask", 1),
    ],
)
def test_a_folder_s_mask_of_the_breast_or_gland_is_no_tumour(tmp_path, phases, name, lesions):
    write(tmp_path, phases)
    mask = write_mask(tmp_path / f"{name}.nrrd")
    assert len(open_case(tmp_path).lesions) == lesions
    assert len(open_case(tmp_path, mask=mask).lesions) == 1


def test_a_computed_b_value_in_a_folder_does_not_enter_the_adc(tmp_path):
    write(tmp_path, "dwi_b0 dwi_b800 dwi_b1500_synthetic")
    assert open_case(tmp_path).series["ADC"].b_values == (0, 800)
