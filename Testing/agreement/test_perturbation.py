import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st

from RadReceptorLogic import InputError
from RadReceptorLogic.agreement.overlap import compare_outlines
from RadReceptorLogic.agreement.perturbation import GROWTH_SD_MM, perturbed_outlines
from RadReceptorLogic.imaging.geometry import place
from support.ball import as_image, ball, ball_voxels


def voxels(outlines):
    return [sitk.GetArrayFromImage(outline).tolist() for outline in outlines]


def volume_ratios(outline, variants):
    return np.array([sitk.GetArrayViewFromImage(one).sum() for one in variants]) / place(outline, outline).inside.sum()


def test_the_seed_alone_decides_the_outlines():
    mask = ball()[1]
    assert voxels(perturbed_outlines(mask, 3)) == voxels(perturbed_outlines(mask, 3))
    assert voxels(perturbed_outlines(mask, 3)) != voxels(perturbed_outlines(mask, 3, seed=1))
    assert voxels([mask]) == voxels([ball()[1]])


@pytest.mark.parametrize("spacing", [(0.6, 0.6, 1.0), (1.0, 1.0, 1.0), (2.0, 2.0, 4.0)])
def test_sizes_are_in_millimetres_whatever_the_voxels(spacing):
    radius_mm, at = 12.5, np.moveaxis(np.indices((48, 48, 48)), 0, -1) - 23.7
    sphere = as_image(np.linalg.norm(at * spacing[::-1], axis=-1) < radius_mm, spacing)
    ratios = volume_ratios(sphere, perturbed_outlines(sphere))
    assert ratios.mean() == pytest.approx(1, abs=0.04)
    assert ratios.std() == pytest.approx(3 * GROWTH_SD_MM / radius_mm, rel=0.35)


def test_variants_of_the_ragged_real_lesion_differ_as_much_as_readers_do(data):
    mask = sitk.ReadImage(data / "images" / "ucsf-br-06" / "mask_ftv_largest.nii.gz")
    variants = perturbed_outlines(mask)
    assert 0.65 < volume_ratios(mask, variants).min() < 0.9
    dice = [compare_outlines(*variants[first : first + 2]).dice for first in range(0, 10, 2)]
    assert np.mean(dice) == pytest.approx(0.81, abs=0.08)  # four readers of 129 tumours; Granzier et al. 2020


@given(st.integers(0, 999), st.integers(0, 7), st.integers(0, 4))
def test_variants_are_never_empty_and_stay_within_the_images(seed, radius_mm, slice_index):
    image, mask = ball()[0], as_image(ball_voxels(radius_mm, (slice_index, 3, 29)))
    for variant in perturbed_outlines(mask, 4, seed, within=[image]):
        placed = place(variant, image)
        assert placed.inside.size and not placed.outside_share and not placed.regridded


def test_an_outline_in_one_slice_stays_there():
    variants = perturbed_outlines(ball()[1][:, :, 8:9], 5)
    assert {variant.GetDepth() for variant in variants} == {1}
    assert len({str(one) for one in voxels(variants)}) == 5


def test_an_empty_outline_or_an_absurd_count_is_refused():
    with pytest.raises(InputError, match="0 voxels"):
        perturbed_outlines(ball()[1] * 0)
    with pytest.raises(InputError, match="1 to 1000"):
        perturbed_outlines(ball()[1], 10**6)
