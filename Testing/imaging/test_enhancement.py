import numpy as np
import pytest
from scipy import ndimage

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.dynamics.time_curve import time_curve
from RadReceptorLogic.imaging.enhancement import FtvThresholds, enhancement_map, functional_tumour_volume, lesion_curve
from support.ball import ball_voxels
from support.dce_case import TIMES_S, WASHOUT, case_of, real_case, uniform_case


def test_maps_use_the_phases_nearest_150_and_450_seconds():
    case, _ = uniform_case()
    subtraction, percent, ser = (enhancement_map(case, kind) for kind in ("subtraction", "enhancement", "ser"))
    assert [one.image[16, 16, 8] for one in (subtraction, percent, ser)] == [180, 180, 1.5]
    assert (percent.image[0, 0, 0], np.isnan(ser.image[0, 0, 0])) == (0, True)
    assert "phase 2 (180 s)" in ser.caption
    assert "phase 4 (360 s)" in ser.caption


def test_without_times_maps_name_their_phases_and_the_curve_has_no_type():
    case, lesion = uniform_case(times_s=None)
    ser, curve = enhancement_map(case, "ser"), lesion_curve(case, lesion)
    assert (ser.image[16, 16, 8], " s)" in ser.caption) == (1.25, False)
    assert (curve["curve_type"], curve["signal"]) == (None, list(WASHOUT))
    assert "times" in curve["notes"][0]


def test_two_phases_give_a_subtraction_that_may_be_negative_and_no_ser():
    case, _ = uniform_case((100, 60), None)
    assert enhancement_map(case, "subtraction").image[16, 16, 8] == -40
    with pytest.raises(InputError, match="needs a phase after"):
        enhancement_map(case, "ser")


@pytest.mark.parametrize(
    ("signal", "times_s", "text"),
    [
        (WASHOUT, TIMES_S, "Fast initial rise, washout (type III)"),
        ((100, 200, 220), (0, 90, 400), "Medium initial rise, plateau (type II)"),
        ((100, 150, 135), (0, 90, 400), "Medium initial rise, plateau (type II)"),
        ((100, 300, 149, 170), (0, 60, 120, 400), "Slow initial rise, persistent (type I)"),
        ((100, 250, 200), (0, 407, 761), "Washout (type III)"),
        ((100, 250), (0, 90), "Fast initial rise"),
    ],
)
def test_a_curve_gets_its_bi_rads_type(signal, times_s, text):
    assert time_curve(np.array(signal, float), times_s)["text"] == text


def test_a_ball_that_enhances_throughout_is_all_functional():
    assert lesion_curve(*uniform_case())["ftv"]["volume_ml"] == pytest.approx(0.91)
    assert lesion_curve(*uniform_case(), FtvThresholds(enhancement_percent=181))["ftv"]["voxels"] == 0


def test_a_voxel_that_returns_to_its_baseline_counts_in_ftv_and_has_no_ser():
    case, lesion = uniform_case((100, 200, 100), (0, 150, 450))
    assert lesion_curve(case, lesion)["ftv"]["voxels"] == 455
    assert np.isnan(enhancement_map(case, "ser").image[16, 16, 8])


def test_the_real_case_s_ftv_in_the_trial_s_box_is_the_trial_s(data):
    case, _ = real_case(data, "ucsf-br-06")
    ftv = functional_tumour_volume(case.series["DCE"], np.s_[9:51, 72:196, 40:148], FtvThresholds())
    assert ftv["volume_ml"] == pytest.approx(40.643, abs=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_ftv_follows_its_definition_on_noise(seed):
    pre, early, late = np.random.default_rng(seed).uniform(1, [100, 200, 200], (7, 8, 9, 3)).T
    enhancing = (pre >= 0.6 * np.percentile(pre, 95)) & ((early - pre) / pre >= 0.7)
    neighbours = ndimage.convolve(enhancing.astype(int), np.ones((3, 3, 3)), mode="constant") - 1
    expected = np.sum(enhancing & (neighbours >= 4) & ((early - pre) / (late - pre) >= 0))
    assert lesion_curve(*case_of([pre, early, late], pre > 0))["ftv"]["voxels"] == expected > 0


def test_z_scored_phases_have_a_subtraction_but_no_enhancement_in_percent():
    inside = ball_voxels()
    noise = np.random.default_rng(0).normal(0, 5, inside.shape)
    phases = [np.where(inside, level, 30) + noise for level in WASHOUT]
    case, lesion = case_of([(phase - phases[0].mean()) / 20 for phase in phases], inside, TIMES_S)
    assert enhancement_map(case, "subtraction").image[16, 16, 8] == pytest.approx(180 / 20)
    for measuring in (lambda: lesion_curve(case, lesion), lambda: enhancement_map(case, "enhancement")):
        with pytest.raises(InputError, match="normalised"):
            measuring()
    padded = [np.where(np.indices(inside.shape)[2] < 6, -1000, phase) for phase in phases]
    assert lesion_curve(*case_of(padded, inside, TIMES_S))["curve_type"] == "washout"
