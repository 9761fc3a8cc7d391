from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk

from RadReceptorLogic.agreement.variation import Variation
from RadReceptorLogic.features.measure import measure
from RadReceptorLogic.features.source import Source
from RadReceptorLogic.imaging.dynamics import motion
from RadReceptorLogic.imaging.dynamics.lesion_phases import LesionPhases
from RadReceptorLogic.imaging.enhancement import enhancement_map, lesion_curve
from RadReceptorLogic.imaging.phantom import breast_phantom
from RadReceptorLogic.jobs.kinetics import measure_kinetics
from support.ball import ball_voxels
from support.dce_case import TIMES_S, WASHOUT, case_of, uniform_case
from support.motion import around_lesion, moved

ALIGNED, ACQUIRED = Source(kind="chicago"), Source(kind="chicago", aligned=False)


@pytest.mark.parametrize("phase", [0, 1, 4])
def test_a_ball_that_moves_in_one_phase_keeps_its_curve_and_says_so(phase):
    case, lesion = uniform_case()
    curve = lesion_curve(moved(case, {phase: (2, -3, 0)}), lesion)
    assert curve["signal"] == pytest.approx(WASHOUT, abs=0.5)
    # Before contrast the ball cannot be seen, so nothing tells where it was.
    assert curve["shifts_mm"][1:] == pytest.approx([13**0.5 * (other == phase) for other in range(1, 5)], abs=0.05)
    assert (f"phase {phase} by 3.6 mm" in " ".join(curve["notes"])) == (phase > 0)


def test_the_phases_go_to_the_one_that_the_outline_was_drawn_on():
    case, lesion = uniform_case()
    curve = lesion_curve(moved(case, dict.fromkeys((2, 3, 4), (0, 0, 4))), lesion)
    assert curve["shifts_mm"] == pytest.approx([0, 0, 4, 4, 4], abs=0.05)


def test_maps_are_corrected_around_the_lesion_but_functional_tumour_volume_is_not():
    case, lesion = uniform_case()
    shaken = moved(case, {2: (0, 0, 4)})
    subtraction = sitk.GetArrayFromImage(enhancement_map(shaken, "subtraction").image)
    assert subtraction[ball_voxels()] == pytest.approx(180, abs=1)
    overlap = ball_voxels() & ball_voxels(centre=(8, 16, 20))
    assert overlap.sum() <= lesion_curve(shaken, lesion)["ftv"]["voxels"] < 455


def test_an_earlier_models_source_takes_the_phases_as_acquired_and_perturbations_share_one_alignment(monkeypatch):
    case, lesion = uniform_case()
    shaken = moved(case, {1: (0, 0, 4)})
    share = (ball_voxels() & ball_voxels(centre=(8, 16, 20))).sum() / 455
    name = "first_minute_enhancement_percent"
    for aligned, expected in ((True, 150), (False, 150 * share)):
        found = measure(shaken, lesion, Source(kind="clinical", aligned=aligned), [name]).values[name]
        assert found == pytest.approx(expected, abs=0.5)
    monkeypatch.delattr(motion, "_motion")
    assert Variation(shaken, lesion, 3).perturbed(ALIGNED, ["K6"]) == pytest.approx(1.5, abs=0.02)


@pytest.mark.parametrize("seed", range(6))
def test_uneven_or_reversed_enhancement_in_noise_is_no_motion(seed):
    random = np.random.default_rng(seed)
    inside, left = ball_voxels(random.uniform(5, 10)), np.indices((16, 32, 32))[2] < 16
    before = random.choice([50, 100, 130])
    levels = ((before, before), (300, 120), (250, 250), (150, 300))
    phases = [np.where(inside, np.where(left, *pair), 100) + random.normal(0, 15, inside.shape) for pair in levels]
    assert not LesionPhases.of(*case_of(phases, inside)).motion.shifts_mm.any()


def test_a_still_phantom_keeps_every_value_exactly():
    case = breast_phantom(3, compact=True)
    assert measure(case, case.lesions[0], ALIGNED) == measure(case, case.lesions[0], ACQUIRED)


def test_a_single_slice_and_missing_voxels_are_aligned_too():
    inside = ball_voxels()[8:9]
    phases = [np.where(np.roll(inside, 3 * (phase == 2), 2), level, 100.0) for phase, level in enumerate(WASHOUT)]
    phases[2][0, 0, 0] = np.nan
    assert lesion_curve(*case_of(phases, inside, TIMES_S))["signal"] == pytest.approx(WASHOUT, abs=1)


def test_how_the_times_were_counted_is_said_beside_the_curve():
    case, lesion = uniform_case()
    case = replace(case, series={"DCE": replace(case.series["DCE"], times_note="No injection is recorded.")})
    assert lesion_curve(case, lesion)["notes"] == measure_kinetics(case)[0]["notes"] == ["No injection is recorded."]


@pytest.mark.parametrize("name", ["ucsf-br-06", "tcga-ao-a03m"])
def test_a_still_real_case_keeps_its_voxels(data, name):
    case = around_lesion(data, name)
    aligned, acquired = (LesionPhases.of(case, case.lesions[0], aligned).signals for aligned in (True, False))
    assert np.array_equal(aligned, acquired)


@pytest.mark.parametrize(("phase", "shift_mm"), [(1, (0, 4, 0)), (1, (4, 0, 0)), (4, (0, -2.4, 3.2))])
def test_a_real_washout_survives_4_mm(data, phase, shift_mm):
    case = around_lesion(data, "duke-153")
    curve = lesion_curve(moved(case, {phase: shift_mm}), case.lesions[0])
    assert curve["signal"][1:] == pytest.approx([383, 354, 333, 318], rel=0.015)
    assert (curve["curve_type"], curve["shifts_mm"][phase]) == ("washout", pytest.approx(4, abs=0.4))


def test_a_phase_that_moved_too_far_leaves_the_curve_without_a_type(data):
    case = around_lesion(data, "duke-153")
    shaken, lesion = moved(case, {4: (0, 18, 0)}), case.lesions[0]
    assert lesion_curve(shaken, lesion)["curve_type"] is None
    assert "too far" in measure(shaken, lesion, Source(kind="clinical"), ["curve_type"]).missing["curve_type"]
    assert "too far" in measure(shaken, lesion, ALIGNED, ["K7"]).degenerate["K7"]
