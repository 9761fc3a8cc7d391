"""Cropping must change no value: each case is compared with PyRadiomics on the whole image."""

import numpy as np
import pytest
import SimpleITK as sitk

from RadReceptorLogic import extract_features
from support.ball import as_image
from support.oracle import ALL_BANDS, differences, whole_image_features

FAMILIES = {"shape": ["VoxelVolume", "MeshVolume"], "firstorder": ["Mean", "Variance", "Entropy"], "glcm": ["Contrast"]}
MIDDLE, LOW_CORNER, HIGH_CORNER = np.s_[14:19, 40:47, 45:52], np.s_[:4, :6, :5], np.s_[-4:, -6:, -5:]
LOG = {"LoG": {"sigma": [0.6, 2]}}


def scene(box, number_type, spacing=(0.7, 0.7, 2.0), shape=(33, 88, 101)):
    """Odd sizes, and an oblique grid away from the origin."""
    random, inside = np.random.default_rng(1), np.zeros(shape, bool)
    inside[box] = random.random(inside[box].shape) < 0.9
    voxels = (random.normal(100, 30, shape) + 200 * inside + np.arange(shape[2])).astype(number_type)
    images = [as_image(array, spacing, (-101.3, 17.9, 55.1)) for array in (voxels, inside)]
    for image in images:
        image.SetDirection(sitk.Euler3DTransform((0, 0, 0), 0.1, 0.2, 0.3).GetMatrix())
    return images


def assert_unchanged(images, setting, image_types, families=FAMILIES):
    parameters = {"setting": setting, "imageType": image_types, "featureClass": families}
    expected = whole_image_features(*images, parameters)
    for engine in ("pyradiomics", "kernels"):
        found = extract_features(*images, parameters, engine)
        assert differences(found, expected) == {}
        assert list(found) == list(expected)


@pytest.mark.parametrize("box", [MIDDLE, LOW_CORNER, HIGH_CORNER], ids=["middle", "low", "high"])
@pytest.mark.parametrize("number_type", ["int16", "float32"])
def test_filters_reach_and_wrap_as_they_do_on_the_whole_image(box, number_type):
    assert_unchanged(scene(box, number_type), {}, ALL_BANDS | LOG)


@pytest.mark.parametrize(
    "setting",
    [
        {"wavelet": "haar", "level": 2, "start_level": 1},
        {"wavelet": "db4", "force2D": True, "force2Ddimension": 1},
        {"preCrop": True, "padDistance": 1},
        {"normalize": True, "normalizeScale": 100},
        {"normalize": True, "removeOutliers": 4, "binCount": 16},
    ],
    ids=str,
)
def test_settings_that_depend_on_the_surroundings_keep_their_values(setting):
    assert_unchanged(scene(HIGH_CORNER, "int16", shape=(9, 20, 21)), setting, ALL_BANDS | LOG)


@pytest.mark.parametrize("box", [LOW_CORNER, HIGH_CORNER, np.s_[:, 9:12, 1:]], ids=["low", "high", "across"])
@pytest.mark.parametrize("setting", [{}, {"level": 2}, {"wavelet": "sym4"}], ids=str)
def test_wavelets_round_at_the_images_ends_as_they_do_on_the_whole_image(box, setting):
    images = scene(box, "float32", shape=(8, 30, 31))
    parameters = {"setting": setting, "imageType": {"Wavelet": {}}, "featureClass": {"firstorder": ["Mean"]}}
    for engine in ("pyradiomics", "kernels"):
        assert extract_features(*images, parameters, engine) == whole_image_features(*images, parameters)


@pytest.mark.parametrize("box", [MIDDLE, HIGH_CORNER], ids=["middle", "corner"])
@pytest.mark.parametrize(
    ("number_type", "setting"),
    [
        ("int16", {"resampledPixelSpacing": [1, 1, 1]}),
        ("float32", {"resampledPixelSpacing": [1.3, 1.1, 0], "normalize": True, "normalizeScale": 100}),
        ("int16", {"resampledPixelSpacing": [1.4, 1.4, 1], "interpolator": "sitkLinear"}),
        ("int16", {"resampledPixelSpacing": [2.1, 2.1, 2]}),
        ("float64", {"resampledPixelSpacing": [0.7, 0.7, 2], "padDistance": 2}),
        ("float64", {"resampledPixelSpacing": [1, 1, 1], "interpolator": 1, "padDistance": 0}),
    ],
    ids=["spline", "normalised", "between-voxels", "on-voxels", "same-spacing", "nearest"],
)
def test_resampling_keeps_the_whole_images_grid(box, number_type, setting):
    assert_unchanged(scene(box, number_type), setting, ALL_BANDS | LOG)


@pytest.mark.parametrize(
    "setting",
    [
        {"resegmentRange": [-1, 1], "resegmentMode": "sigma"},
        {"resegmentRange": [380], "resegmentShape": True},
        {"distances": [1, 2], "weightingNorm": "manhattan", "symmetricalGLCM": False},
    ],
    ids=str,
)
def test_settings_beyond_the_kernels_keep_their_values(setting):
    assert_unchanged(scene(MIDDLE, "int16"), setting, {"Original": {}})


def test_filters_beyond_the_kernels_keep_their_values():
    types = {"Square": {}, "SquareRoot": {"binWidth": 5}, "Logarithm": {}, "Exponential": {}, "Gradient": {}}
    families = {"shape": ["Compactness2"], "firstorder": ["StandardDeviation"], "glcm": ["Dissimilarity", "Idn"]}
    assert_unchanged(scene(LOW_CORNER, "int16", shape=(9, 20, 21)), {}, types, families)
