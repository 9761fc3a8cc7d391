"""The kernels against PyRadiomics on generated lesions."""

import numpy as np
import pytest
from scipy import ndimage

from RadReceptorLogic import extract_features
from RadReceptorLogic.features.engines.diameter import farthest_apart_mm
from RadReceptorLogic.features.engines.kernels.glcm import summed_features
from RadReceptorLogic.features.names import DEFAULT_FEATURES
from support.ball import as_image
from support.oracle import differences, whole_image_features

FAMILIES = {family: [] for family in DEFAULT_FEATURES if family != "shape2D"}


def lesion(random, shape, kind):
    noise = random.random(shape)
    if kind == "whole image":
        return noise >= 0
    if kind == "holes":
        return noise < 0.8
    if kind == "scattered":
        return noise < 0.3
    if kind == "parts":
        smooth = ndimage.gaussian_filter(noise, 1)
        return smooth > np.median(smooth)
    return (noise < 0.9) & (np.indices(shape)[random.integers(3)] == 2)


def intensities(random, shape, kind):
    noise = random.normal(0, 1, shape)
    if kind == "bin edges":
        return np.rint(noise * 2) * 25
    if kind == "flat regions":
        return 100.0 * (ndimage.gaussian_filter(noise, 2) > 0) + 200 * (noise > 1.5)
    if kind == "outliers":
        return noise * 30 + 900 * (noise > 2.2)
    return ndimage.gaussian_filter(noise, 0.7) * 300 + 40


def generated(seed):
    random = np.random.default_rng(seed)
    shape, spacing = tuple(random.integers(7, 13, 3)), random.uniform(0.4, 3, 3)
    inside = lesion(random, shape, ("whole image", "holes", "scattered", "parts", "one slice")[seed % 5])
    voxels = intensities(random, shape, ("bin edges", "flat regions", "outliers", "smooth")[seed % 4])
    voxels = voxels.astype(("int16", "float32", "float64")[seed % 3])
    setting = {"voxelArrayShift": int(random.integers(500)), "force2D": bool(random.random() < 0.2)}
    setting |= ({"binWidth": 25}, {"binWidth": 7.3}, {"binCount": 8}, {"binCount": 32})[random.integers(4)]
    if setting["force2D"]:
        setting["force2Ddimension"] = int(
            np.argmin([inside.any(axis=other).sum() for other in ((1, 2), (0, 2), (0, 1))])
        )
    image_types = ({"Original": {}, "Wavelet": {}}, {"Original": {}, "LoG": {"sigma": [1.5]}})[seed % 7 > 1]
    parameters = {"setting": setting, "imageType": image_types, "featureClass": FAMILIES}
    return as_image(voxels, spacing), as_image(inside, spacing), parameters


@pytest.mark.parametrize("seed", range(60))
def test_every_feature_equals_pyradiomics(seed):
    image, mask, parameters = generated(seed)
    found = extract_features(image, mask, parameters, "kernels")
    assert found.engine == "kernels"
    assert differences(found, whole_image_features(image, mask, parameters)) == {}


@pytest.mark.parametrize("case", range(1, 256, 3))
def test_each_arrangement_of_a_cubes_corners_gives_pyradiomics_mesh(case):
    inside = np.zeros((5, 5, 5), bool)
    inside[:2, :2, :2], inside[4, 4, 3] = (case >> np.arange(8) & 1).reshape(2, 2, 2), True
    mask, parameters = as_image(inside, (0.7, 1.1, 1.9)), {"featureClass": {"shape": []}}
    found, expected = (extract_features(mask, mask, parameters, engine) for engine in ("kernels", "pyradiomics"))
    # A flat lesion's least axis is the root of a rounding error.
    assert found == pytest.approx(expected, rel=1e-9, abs=1e-6)


def test_mcc_is_the_larger_of_two_nearly_equal_eigenvalues():
    image, mask, parameters = generated(666)
    parameters["featureClass"] = {"glcm": ["MCC"]}
    expected = whole_image_features(image, mask, parameters)
    assert extract_features(image, mask, parameters, "kernels") == pytest.approx(expected, rel=1e-9)


def test_runs_count_directions_in_which_voxels_share_a_line_without_touching():
    inside, voxels = np.zeros((5, 5, 5), bool), np.zeros((5, 5, 5))
    inside[0, 0, :3] = inside[2, 2, 4] = inside[4, 0, 0] = True
    voxels[0, 0, 2] = voxels[4, 0, 0] = 60
    images, parameters = (as_image(voxels), as_image(inside)), {"featureClass": {"glrlm": [], "ngtdm": [], "gldm": []}}
    assert (
        differences(extract_features(*images, parameters, "kernels"), whole_image_features(*images, parameters)) == {}
    )


def test_one_matrix_summed_over_directions_matches_a_hand_count():
    # The square [[1, 1], [1, 2]] has three pairs of 1 with 1 and three of 1 with 2: p = [[1/2, 1/4], [1/4, 0]].
    found = summed_features(np.array([[[1, 1], [1, 2]]]))
    expected = {"Contrast": 0.5, "JointEnergy": 3 / 8, "JointEntropy": 1.5, "Correlation": -1 / 3, "MCC": 1 / 3}
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    assert summed_features(np.array([[[1, 0, 2]]])) == {}


@pytest.mark.parametrize("seed", range(10))
def test_the_farthest_points_are_found_even_on_a_sphere(seed):
    points = np.random.default_rng(seed).normal(size=(400, 3))
    points /= np.linalg.norm(points, axis=1, keepdims=True) ** (seed % 2)
    assert farthest_apart_mm(points) == pytest.approx(np.linalg.norm(points[:, None] - points, axis=2).max(), rel=1e-12)
