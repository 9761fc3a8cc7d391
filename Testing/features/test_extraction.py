"""Inputs that break other radiomics tools."""

import subprocess
import sys

import numpy as np
import pytest
import SimpleITK as sitk

from RadReceptorLogic import InputError, extract_features
from RadReceptorLogic.features.protocol import load_protocol
from RadReceptorLogic.resources import shipped
from support.ball import as_image, ball, ball_voxels
from support.oracle import differences, whole_image_features

PLAIN = {"setting": {"binWidth": 25}}
both_engines = pytest.mark.parametrize("engine", ["pyradiomics", "kernels"])


def changed(image, change):
    voxels = sitk.GetArrayFromImage(image)
    change(voxels)
    return as_image(voxels)


def test_auto_is_pyradiomics_and_so_is_whatever_the_kernels_do_not_cover():
    assert extract_features(*ball(), "shape").engine == "pyradiomics"
    assert extract_features(*ball(), "shape", "kernels").engine == "kernels"
    assert extract_features(*ball(), {"setting": {"gldm_a": 1}}, "kernels").engine == "pyradiomics"
    with pytest.raises(InputError, match="no engine 'fast'"):
        extract_features(*ball(), "shape", "fast")


@pytest.mark.parametrize("protocol", list(shipped("Protocols")))
def test_the_kernels_cover_every_shipped_protocol(protocol):
    found = extract_features(*ball(), protocol, "kernels")
    assert (found.engine, list(found)) == ("kernels", load_protocol(protocol).feature_names())
    assert differences(found, extract_features(*ball(), protocol, "pyradiomics")) == {}


def test_a_shipped_protocol_is_its_settings_on_the_prepared_image():
    parameters = load_protocol("ki67").as_dict()
    del parameters["preparation"]
    assert differences(extract_features(*ball(), "ki67", "kernels"), whole_image_features(*ball(), parameters)) == {}


def test_rounding_in_the_masks_origin_changes_nothing():
    image, mask = ball()
    mask.SetOrigin((1e-5, 1e-5, -1e-5))
    found = extract_features(image, mask, "ki67", "kernels")
    assert (found, found.notes) == (extract_features(*ball(), "ki67", "kernels"), ())


def test_a_mask_on_another_grid_is_aligned_and_the_result_says_so():
    image, mask = ball()
    found = extract_features(image, sitk.Expand(mask, (3, 3, 1), sitk.sitkNearestNeighbor), PLAIN)
    assert found == extract_features(image, mask, PLAIN)
    assert "aligned by physical position. Its volume there is 100%" in found.notes[0]


@pytest.mark.parametrize("orientation", ["RAI", "PIR", "SLA"])
@pytest.mark.parametrize("protocol", list(shipped("Protocols")))
def test_shipped_protocols_give_the_same_values_however_the_axes_are_stored(protocol, orientation):
    images = [
        sitk.Cast(ball()[0], sitk.sitkInt16)[1:, 3:],
        as_image(ball_voxels() & ball_voxels(centre=(7, 14, 17)))[1:, 3:],
    ]
    for image in images:
        image.SetSpacing((0.7, 0.9, 2.5))
    turned = [sitk.DICOMOrient(image, orientation) for image in images]
    assert (
        differences(extract_features(*turned, protocol, "kernels"), extract_features(*images, protocol, "kernels"))
        == {}
    )


@pytest.mark.parametrize("number_type", [sitk.sitkInt16, sitk.sitkFloat64], ids=["whole", "fractional"])
@pytest.mark.parametrize("protocol", list(shipped("Protocols")))
def test_shipped_protocols_give_the_same_values_in_either_adc_unit(protocol, number_type):
    image, mask = ball()
    image = sitk.Cast(image, number_type)
    small = sitk.Cast(image, sitk.sitkFloat32 if number_type == sitk.sitkInt16 else sitk.sitkFloat64) * 1e-6
    found, expected = (extract_features(adc, mask, protocol, "kernels") for adc in (small, image))
    assert differences(found, expected) == {}


def test_a_masks_only_label_is_the_lesion_and_among_several_the_protocol_chooses():
    image, mask = ball()
    expected = extract_features(image, mask, PLAIN)
    assert extract_features(image, mask * 255, PLAIN) == expected
    two = changed(mask * 5, lambda voxels: voxels[:2, :3, :3].fill(2))
    assert extract_features(image, two, {"setting": {"label": 5}}) == expected
    assert extract_features(image, sitk.Compose(two, mask), {"setting": {"label_channel": 1}}) == expected
    with pytest.raises(InputError, match="labels 2, 5, but not 1"):
        extract_features(image, two, PLAIN)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda image, mask: (image, sitk.Mask(image, mask)), "looks like an image"),
        (lambda image, mask: (image, mask * 0), "0 voxels"),
        (lambda image, mask: (image, mask[16:17, 16:17, 8:9]), "1 voxel on"),
        (lambda image, mask: (image, mask[14:18, 16:17, 8:9]), "4 voxels on the image, all in one line"),
        (lambda image, mask: (image[:16], mask), "56% of the lesion lies outside"),
        (lambda image, mask: (sitk.JoinSeries(image, image), mask), "2 frames"),
        (lambda image, mask: (sitk.Compose(image, image, image), mask), "colour"),
        (lambda image, mask: (image * 0, mask), "one value throughout"),
        (lambda image, mask: ("image.nrrd", mask), "not found"),
        (lambda image, mask: (changed(image, lambda voxels: voxels[8, 16, 16:17].fill(np.nan)), mask), "1 of its 455"),
    ],
)
def test_what_cannot_be_measured_is_refused_with_its_cause(spoil, cause):
    with pytest.raises(InputError, match=cause):
        extract_features(*spoil(*ball()), "breast-mri")


@both_engines
def test_a_nan_outside_the_lesion_matters_only_where_a_filter_reaches_it(engine):
    image, mask = ball()
    far = changed(image, lambda voxels: voxels[0, 0, :1].fill(np.nan))
    expected = extract_features(image, mask, "breast-mri", engine)
    assert extract_features(far, mask, "breast-mri", engine) == pytest.approx(expected, rel=1e-3)
    near = changed(image, lambda voxels: voxels[8, 16, 23:24].fill(np.nan))
    with pytest.raises(InputError, match="within reach of the protocol's filters"):
        extract_features(near, mask, {"imageType": {"Wavelet": {}}}, engine)


@both_engines
def test_negative_values_are_not_clipped(engine):
    image, mask = ball()
    found, unshifted = extract_features(image - 1000, mask, PLAIN, engine), extract_features(image, mask, PLAIN, engine)
    assert found["original_firstorder_Mean"] == pytest.approx(unshifted["original_firstorder_Mean"] - 1000)
    assert found["original_glcm_Contrast"] == pytest.approx(unshifted["original_glcm_Contrast"])


@both_engines
def test_bins_do_not_overflow_in_an_8_bit_image(engine):
    image, mask = ball()
    narrow = sitk.Clamp(image - 100, sitk.sitkUInt8)
    expected = whole_image_features(sitk.Cast(narrow, sitk.sitkInt32), mask, PLAIN)
    assert differences(extract_features(narrow, mask, PLAIN, engine), expected) == {}


@both_engines
@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ({"binWidth": 0.01}, "grey levels .* limit is 2,048. Set a larger binWidth"),
        ({"binWidth": 1e-12}, "grey levels"),
        ({"binCount": 10**9}, "grey levels"),
        ({"resampledPixelSpacing": [0.001, 0.001, 0.001]}, "limit of 64,000,000 voxels"),
        ({"resampledPixelSpacing": [1e-300, 1e-300, 1e-300]}, "limit of 64,000,000 voxels"),
        ({"resampledPixelSpacing": [50, 50, 50]}, "0 voxels on the image after resampling"),
        ({"minimumROISize": 455}, "needs more than 455"),
    ],
)
def test_a_protocol_that_does_not_fit_the_lesion_is_refused(setting, cause, engine):
    with pytest.raises(InputError, match=cause):
        extract_features(*ball(), {"setting": setting}, engine)


def test_an_image_changed_in_place_is_measured_anew():
    image, mask = ball()
    before = extract_features(image, mask, "breast-mri", "kernels")["original_firstorder_Mean"]
    image[:, :, :2] = 5000
    assert extract_features(image, mask, "breast-mri", "kernels")["original_firstorder_Mean"] < before / 2


def test_shape2d_is_measured_on_one_slice_only():
    image, mask = ball()
    parameters = {"setting": {"force2D": True}, "featureClass": {"shape2D": ["PixelSurface"]}}
    assert extract_features(image, mask[:, :, 8:9], parameters) == {"original_shape2D_PixelSurface": 113}
    assert "one slice" in extract_features(image, mask, parameters).notes[0]


WITHOUT_PYRADIOMICS = """
import sys, SimpleITK as sitk
from RadReceptorLogic import InputError
from RadReceptorLogic import extract_features
image = sitk.GaussianSource(sitk.sitkFloat32, [12] * 3, [3] * 3, [6] * 3)
sizes = extract_features(image, image > 100, {"featureClass": {"shape": ["VoxelVolume", "Maximum3DDiameter"]}})
print(sizes.engine, "numba" in sys.modules, len(extract_features(image, image > 100, "ki67")))
for protocol, engine in (("shape", "pyradiomics"), ({"imageType": {"Square": {}}}, "auto")):
    try:
        extract_features(image, image > 100, protocol, engine)
    except InputError as error:
        print(error)
"""


def test_with_a_broken_pyradiomics_the_kernels_take_over_or_the_message_says_what_is_missing(tmp_path):
    (tmp_path / "radiomics.py").write_text("raise ValueError('numpy.dtype size changed')")
    run = subprocess.run([sys.executable, "-c", WITHOUT_PYRADIOMICS], cwd=tmp_path, capture_output=True, text=True)
    worked, asked, uncovered = run.stdout.splitlines()
    assert worked == "kernels False 851"
    assert "use the kernels" in asked
    assert "needed for the protocol's Square image" in uncovered
