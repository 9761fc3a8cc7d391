import csv
import math
from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from RadReceptorLogic.features.dce import measure_chicago
from RadReceptorLogic.features.dce.clustering import fuzzy_c_means
from RadReceptorLogic.features.dce.texture import MEASURES, grey_levels
from RadReceptorLogic.imaging.case import Case, Lesion, Series
from RadReceptorLogic.imaging.dynamics.lesion_phases import LesionPhases
from RadReceptorLogic.imaging.phantom import breast_phantom
from support.ball import as_image, ball_voxels
from support.dce_case import TIMES_S, WASHOUT, case_of, real_case, uniform_case

REAL_OUTLIERS = {"ucsf-br-06": "S5 M2 M3 T7 T11", "duke-153": "M2 M3 T1 T2 T3 T4 T5 T6 T7 T8 T9 T10 T12 T13"}
CUBIC = (1.0, 1.0, 1.0)


def values_of(case_and_lesion, codes):
    measured = measure_chicago(*case_and_lesion, codes.split())
    assert not measured.missing
    return list(measured.values.values())


def noisy_case(seed=0, spacing=CUBIC):
    phases = np.random.default_rng(seed).normal(np.reshape(WASHOUT, (-1, 1, 1, 1)), 15, (5, 16, 32, 32))
    return case_of(phases, ball_voxels(), TIMES_S, spacing)


def test_a_ball_s_size_and_shape_are_known():
    inside = ((np.indices((25, 25, 25)) - 12) ** 2).sum(axis=0) <= 100
    values = values_of(case_of([inside], inside, spacing=CUBIC), "S1 S2 S5 G1 G2")
    assert values == pytest.approx([4169, 19.97, 20, 0.993, 0.34], abs=0.005)


def test_a_block_s_faces_and_diagonal_follow_the_spacing():
    inside = np.pad(np.ones((2, 3, 4), bool), 1)
    values = values_of(case_of([inside], inside, spacing=(0.5, 1.0, 3.0)), "S1 S3 G3 S5")
    assert values == pytest.approx([36, 72, 2, math.hypot(1.5, 2, 3)])


def test_one_curve_gives_the_hand_computed_kinetics():
    values = values_of(uniform_case(), "K1 K2 K3 K4 K5 K6 K7 S4")
    assert values == pytest.approx([1.8, 180, 0.01, 0.6 / 180, -0.2, 1.5, 1.25, 910])


def test_of_two_tissues_the_more_enhancing_is_characteristic_and_variance_covers_both():
    inside = np.pad(np.ones((2, 2, 2), bool), 2)
    fast = np.arange(6) < 3
    phases = [np.where(fast, *pair) * np.ones(inside.shape) for pair in [(100, 100), (300, 150), (250, 200)]]
    values = values_of(case_of(phases, inside, (0, 60, 160)), "K1 K2 K4 S4 E1 E2 E3 E4")
    early, late = 8 / 7 * 0.75**2, 8 / 7 * 0.25**2
    assert values == pytest.approx([2, 60, 0.005, 8, early, 60, early / 60, (early - late) / 100])


def test_a_curve_that_peaks_last_has_no_washout():
    assert values_of(uniform_case((100, 150, 200), (0, 60, 120)), "K2 K4") == [120, 0]


@pytest.mark.parametrize("count", [100, 500])
def test_fuzzy_c_means_equals_the_textbook_iteration(count):
    curves = np.random.default_rng(count).uniform(100, 300, (count, 3))
    groups = np.array_split(curves[np.argsort(curves[:, 1] / curves[:, 0])], max(count // 80, 2))
    expected = np.array([group.mean(axis=0) for group in groups])
    for _ in range(100):
        distances = cdist(curves, expected)
        membership = 1 / ((distances[:, :, None] / distances[:, None, :]) ** 2).sum(axis=2)
        previous, expected = expected, (membership**2).T @ curves / (membership**2).sum(axis=0)[:, None]
        if np.linalg.norm(expected - previous, axis=1).max() <= 1e-5 * curves.mean():
            break
    prototypes, sizes = fuzzy_c_means(curves)
    np.testing.assert_allclose(prototypes, expected, rtol=1e-9)
    assert sizes.tolist() == np.bincount(cdist(curves, expected).argmin(axis=1)).tolist()


def test_a_large_lesion_clusters_alike_in_parts_and_whole(monkeypatch):
    curves = np.random.default_rng(0).uniform(100, 300, (900, 3))
    whole = fuzzy_c_means(curves)[0]
    monkeypatch.setattr("RadReceptorLogic.features.dce.clustering.VOXELS_A_PART", 200)
    np.testing.assert_allclose(fuzzy_c_means(curves)[0], whole, rtol=1e-9)


def test_an_even_gradient_gives_the_hand_computed_sharpness():
    k = np.indices((16, 32, 32))[0]
    phases = [np.full(k.shape, 100), 200 + 3 * (k - 8), 200 + 6 * (k - 8)]
    assert values_of(case_of(phases, ball_voxels()), "M1 M2") == pytest.approx([3 / 200, 0])


def test_purely_radial_gradients_fill_one_bin():
    squared_mm = (((np.indices((16, 32, 32)).T - (8, 16, 16)) * (2, 1, 1)) ** 2).sum(axis=-1).T
    case = case_of([np.full(squared_mm.shape, 100), 1000 - squared_mm], ball_voxels())
    assert values_of(case, "M3") == pytest.approx([1 / 20 - 1 / 400])


def test_texture_equals_pyradiomics_on_the_quantised_image():
    from radiomics.glcm import RadiomicsGLCM

    case, lesion = noisy_case(spacing=(0.8, 0.8, 2.0))
    levels = grey_levels(LesionPhases.of(case, lesion))
    oracle = RadiomicsGLCM(as_image(levels), as_image(levels > 0), binWidth=1, weightingNorm="no_weighting")
    expected = {code: float(oracle.execute()[name]) for code, name in MEASURES.items()}
    expected |= {code: expected[code] * math.log(2) for code in ("T3", "T6", "T12")}
    expected["T9"] = math.sqrt(1 - (1 - expected["T9"] ** 2) ** math.log(2))
    assert measure_chicago(case, lesion, MEASURES).values == pytest.approx(expected, rel=1e-6)


def test_two_slabs_give_the_hand_computed_texture():
    inside = np.pad(np.ones((2, 2, 2), bool), 2)
    signal = np.where(np.arange(6) < 3, 200, 300) * np.ones(inside.shape)
    # Levels 9 and 25; of the 28 pairs, 16 join the slabs.
    entropy = -2 * (6 / 28 * math.log(6 / 28) + 8 / 28 * math.log(8 / 28))
    values = values_of(case_of([signal, signal], inside, spacing=CUBIC), "T1 T6 T11 T14")
    assert values == pytest.approx([16 / 28 * 16**2, entropy, 34, 64])


@given(st.integers(0, 999))
def test_texture_ignores_any_rising_remap_of_the_signal(seed):
    case, lesion = noisy_case(seed)
    remapped = Case({"DCE": Series(tuple(frame**3 for frame in case.series["DCE"].frames))})
    values = measure_chicago(case, lesion, MEASURES).values
    assert measure_chicago(remapped, lesion, MEASURES).values == pytest.approx(values)
    assert values["T1"] + values["T13"] == pytest.approx(4 * values["T14"])


def test_all_36_ignore_how_the_images_are_stored():
    case = breast_phantom(compact=True, diameter_mm=14)
    series = case.series["DCE"]
    sagittal = Case({"DCE": replace(series, frames=tuple(sitk.DICOMOrient(frame, "PIR") for frame in series.frames))})
    values = measure_chicago(case, case.lesions[0]).values
    assert len(values) == 36
    assert measure_chicago(sagittal, case.lesions[0]).values == pytest.approx(values, rel=1e-6)


def test_what_needs_times_or_later_phases_is_missing_without_them():
    case, lesion = noisy_case()
    frames = case.series["DCE"].frames
    untimed = measure_chicago(Case({"DCE": Series(frames)}), lesion).missing
    assert set(untimed) == {"K2", "K3", "K4", "E2", "E3", "E4"}
    assert "--times" in untimed["K2"]
    assert set(measure_chicago(Case({"DCE": Series(frames[:2], (0, 90))}), lesion).missing) == {"K4", "K5", "K7", "E4"}


def test_dark_and_nan_voxels_are_counted_and_left_out_of_the_curve():
    phases = np.array([np.where(ball_voxels(), value, 100.0) for value in WASHOUT])
    phases[0, 8, 16, 16], phases[1, 8, 16, 17] = 5, np.nan
    measured = measure_chicago(*case_of(phases, ball_voxels(), TIMES_S))
    assert (measured.values["K1"], measured.values["S4"]) == pytest.approx((1.8, 906))
    assert "2 of 455" in measured.notes[0]
    assert "NaN" in measured.missing["T1"]
    assert "NaN" in measured.missing["M1"]


def test_a_constant_lesion_has_no_texture_and_a_flat_curve_no_ratio():
    assert set(measure_chicago(*uniform_case()).missing) == set(MEASURES)
    assert {"K5", "K7", "M3"} < set(measure_chicago(*uniform_case((100, 100, 100), None)).missing)


@pytest.mark.parametrize(
    ("shape", "origin", "cause"),
    [((1, 1, 1), 4, "1 voxel"), ((1, 1, 4), 4, "4 voxels"), ((2, 2, 4), 30, "50% of the lesion lies outside DCE")],
)
def test_a_bad_outline_gets_a_reason_for_every_feature(shape, origin, cause):
    lesion = Lesion("1", "", as_image(np.ones(shape, bool), CUBIC, (origin, 4, 4)))
    measured = measure_chicago(noisy_case()[0], lesion)
    assert [cause in reason for reason in measured.missing.values()] == [True] * 36


@pytest.mark.parametrize("signal", [(100, 101, 250, 220), (250, 220, 100)])
def test_no_model_may_use_phases_out_of_order_or_two_before_contrast(signal):
    measured = measure_chicago(*uniform_case(signal, None), ["K6", "S1"])
    assert (list(measured.degenerate), "in order" in measured.degenerate["K6"]) == (["K6"], True)


@pytest.mark.parametrize(("name", "outliers"), REAL_OUTLIERS.items())
def test_real_cases_lie_in_the_tcga_table_s_ranges_but_for_the_documented_features(data, name, outliers):
    rows = list(csv.DictReader((data / "tables/tcga/radiomics.csv").read_text().splitlines()))
    table = {column.split("(")[-1][:-1]: [float(row[column]) for row in rows] for column in list(rows[0])[1:]}
    values = measure_chicago(*real_case(data, name)).values
    assert [
        code for code, value in values.items() if not min(table[code]) <= value <= max(table[code])
    ] == outliers.split()


def test_no_model_may_use_a_one_slice_outline():
    lesion = Lesion("1", "", as_image(np.ones((1, 8, 8), bool), CUBIC, (4, 4, 4)))
    measured = measure_chicago(noisy_case()[0], lesion)
    assert measured.degenerate.keys() == measured.values.keys() != set()
