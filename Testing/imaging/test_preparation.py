import numpy as np
import pytest
import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.geometry import place
from RadReceptorLogic.imaging.preparation import PreparedImage, _log_bias_field, bias_corrected, oriented
from support.ball import as_image, ball, ball_voxels


@pytest.mark.parametrize("orientation", ["LPS", "RAI", "PIR", "SLA"])
def test_orienting_gives_the_same_voxels_in_the_same_place_without_a_copy(orientation):
    image, inside = ball()[0], ball_voxels(centre=(5, 10, 20))
    turned = sitk.DICOMOrient(image, orientation)
    stored = PreparedImage.of(turned, {})
    volume, placed = oriented(stored, place(as_image(inside), turned))
    assert np.array_equal(volume.voxels[placed.box][placed.inside], sitk.GetArrayFromImage(image)[inside])
    assert np.allclose(volume.to_lps, PreparedImage.of(image, {}).to_lps)
    assert np.shares_memory(volume.voxels, stored.voxels)


def biased_tissue():
    """Even tissue with a lesion twice as bright, and air, under a field that rises by 60% from side to side."""
    k, j, i = np.indices((24, 64, 64))
    lesion = (2 * (k - 12)) ** 2 + (j - 36) ** 2 + (i - 32) ** 2 < 25
    voxels = (j > 8) * 200.0 * (1 + lesion) * np.exp(0.47 * i / 63) + np.random.default_rng(0).normal(0, 3, i.shape)
    return as_image(voxels, (2.5, 2.5, 5.0)), lesion


def test_n4_removes_a_planted_field_and_keeps_the_lesions_contrast():
    image, lesion = biased_tissue()
    corrected = bias_corrected(PreparedImage.of(image, {})).voxels
    left, right = corrected[:, 10:, :8].mean(), corrected[:, 10:, -8:].mean()
    assert right / left == pytest.approx(1, abs=0.05)
    assert corrected[lesion].mean() / left == pytest.approx(2, abs=0.1)


def test_n4_runs_once_for_a_volume_even_if_it_is_read_again():
    images = [ball(seed=77)[0], ball(seed=77)[0], ball(seed=78)[0]]
    before = _log_bias_field.cache_info().misses
    for image in images:
        bias_corrected(PreparedImage.of(image, {}))
    assert _log_bias_field.cache_info().misses - before == 2


def test_n4_refuses_an_image_without_signal():
    image = ball()[0] * 0
    with pytest.raises(InputError, match="N4 needs"):
        bias_corrected(PreparedImage.of(image, {}))
