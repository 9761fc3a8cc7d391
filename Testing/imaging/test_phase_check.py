"""The check of DCE phases against their voxels, on the three real cases and on phantoms."""

import numpy as np
import pytest
import SimpleITK as sitk

from RadReceptorLogic.imaging.case import Series
from RadReceptorLogic.imaging.dynamics.phase_check import phase_problem
from RadReceptorLogic.imaging.phantom import breast_phantom


@pytest.fixture(scope="module", params=["ucsf-br-06", "duke-153", "tcga-ao-a03m"])
def phases(request, data):
    files = sorted((data / "images" / request.param).glob("dce*"))
    return [sitk.ReadImage(file, sitk.sitkFloat32) for file in files]


def problem(*frames, times_s=None):
    return phase_problem(Series(frames, times_s))


def test_real_runs_pass_whole_in_part_normalised_and_with_motion(phases):
    pre, early, *later = phases
    moved = sitk.Resample(early, sitk.TranslationTransform(3, (0, 4, 0)))
    assert problem(*phases) is None
    assert problem(pre, early) is None
    assert problem(pre, later[-1]) is None
    assert problem(pre, moved, *later) is None
    assert problem(*((phase - 100) / 50 for phase in phases)) is None
    assert problem(pre, *(phase[4:-4, 2:, :] for phase in phases[1:])) is None


def test_a_run_that_does_not_begin_before_contrast_is_found(phases):
    pre, *posts = phases
    assert "not the pre-contrast" in problem(*posts)
    assert "not the pre-contrast" in problem(*posts, pre)
    assert "not the pre-contrast" in problem(posts[0], pre, *posts[1:])


def test_copies_and_subtractions_are_found(phases):
    pre, early, late, *_ = phases
    assert "phase 2 is a copy of phase 1" in problem(pre, early, early, late)
    assert "phase 2, counting from 0, is the difference" in problem(pre, early, sitk.Maximum(early - pre, 0), late)
    assert "phase 0, counting from 0, is the difference" in problem(early - pre, pre, early)
    assert "subtraction" in problem(pre, early - pre, late - pre)
    assert "subtraction" in problem(pre, sitk.Maximum(late - pre, 0))


def test_a_second_pre_contrast_phase_is_found_unless_the_contrast_is_not_due(phases):
    pre, early, *_ = phases
    again = sitk.AdditiveGaussianNoise(pre, 3, seed=1)
    assert "phase 1, counting from 0, shows no contrast" in problem(pre, again, early)
    assert problem(pre, again, early, times_s=(0, 8, 90)) is None


@pytest.mark.parametrize("seed", range(4))
def test_phantoms_pass(seed):
    case = breast_phantom(seed, diameter_mm=(4, 12, 25, 40)[seed], compact=True)
    assert phase_problem(case.series["DCE"]) is None


def test_a_lesion_that_the_first_sample_misses_counts_as_enhancement():
    voxels = np.random.default_rng(0).normal(100, 5, (2, 60, 128, 128)).astype(np.float32)
    voxels[1, 30:33, 60:64, 60:64] += 150
    assert problem(*map(sitk.GetImageFromArray, voxels)) is None


def test_a_phase_on_another_scale_is_found(phases):
    pre, early, *_ = phases
    assert "scaled differently" in problem(pre, early * 3)


def test_a_phase_of_another_place_or_plane_is_found(phases):
    pre, early, *_ = phases
    elsewhere, turned = sitk.Image(early), sitk.Image(early)
    elsewhere.SetOrigin(np.add(early.GetOrigin(), (0, 0, 40)))
    assert "another place or plane" in problem(pre, elsewhere)
    turned.SetSpacing((3, 1, 1))
    thick = sitk.Image(pre)
    thick.SetSpacing((1, 1, 3))
    assert "another place or plane" in problem(thick, turned)
    assert problem(pre, sitk.DICOMOrient(early, "SPL")) is None
