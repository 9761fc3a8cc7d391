import numpy as np
import pytest
import SimpleITK as sitk
from radiomics.featureextractor import RadiomicsFeatureExtractor

from RadReceptorLogic import InputError
from RadReceptorLogic.features.measure import default_sources
from RadReceptorLogic.features.voxel_map import voxel_map
from RadReceptorLogic.imaging.case import Case, Lesion, Series
from support.ball import as_image, ball, ball_voxels


def mapped(image, mask, protocol, name, **options):
    case = Case({"T2WI": Series((image,))})
    return voxel_map(case, Lesion("1", "", mask), default_sources(case, protocol)[0], name, **options)


@pytest.mark.parametrize(
    ("family", "feature", "radius"),
    [
        ("firstorder", "Entropy", 1),
        ("glcm", "Idn", 1),
        ("glcm", "Contrast", 2),
        ("glrlm", "RunEntropy", 1),
        ("glszm", "ZonePercentage", 1),
        ("gldm", "DependenceVariance", 1),
        ("ngtdm", "Complexity", 2),
    ],
)
def test_a_map_equals_pyradiomics_voxel_based_extraction(family, feature, radius):
    parameters = {"voxelSetting": {"kernelRadius": radius}, "featureClass": {family: [feature]}}
    name = f"original_{family}_{feature}"
    expected = RadiomicsFeatureExtractor(parameters).execute(*ball(), voxelBased=True)[name]
    found = mapped(*ball(), parameters, name)
    assert found.GetSize() == (13, 13, 7)
    for k, j, i in np.argwhere(ball_voxels()).tolist():
        values = [image[image.TransformPhysicalPointToIndex((i, j, 2 * k))] for image in (found, expected)]
        assert values[0] == pytest.approx(values[1], rel=1e-6, abs=1e-6)
    assert np.isfinite(sitk.GetArrayFromImage(found)).sum() == 455


def test_a_rough_half_shows_where_it_lies_even_in_an_image_stored_sagittally():
    noise = np.random.default_rng(0).normal(size=ball_voxels().shape)
    image = sitk.DICOMOrient(as_image(300 + noise * np.where(np.arange(32) > 16, 50, 2)), "PIR")
    shares = []
    found = mapped(
        image, ball()[1], "ki67", "wavelet-HLL_glcm_Contrast", progress=lambda share, _: shares.append(share)
    )
    smooth, rough = (found[found.TransformPhysicalPointToIndex((x, 16, 16))] for x in (12, 20))
    assert rough > 10 * smooth
    assert shares == sorted(shares) != []


@pytest.mark.parametrize(
    ("protocol", "name", "cause"),
    [
        ("breast-mri", "original_shape_Sphericity", "not a first-order or texture feature"),
        ({"setting": {"binWidth": 1000}}, "original_glcm_Idn", "one grey level"),
        ({"setting": {"distances": [2]}}, "original_glcm_Idn", "protocol's distances"),
    ],
)
def test_what_cannot_be_mapped_is_refused(protocol, name, cause):
    with pytest.raises(InputError, match=cause):
        mapped(*ball(), protocol, name)
