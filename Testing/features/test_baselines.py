"""Both engines against published values."""

import ast
import csv

import pytest
import SimpleITK as sitk

from RadReceptorLogic import extract_features
from support.oracle import ALL_BANDS, differences, whole_image_features

FAMILIES = ("shape", "firstorder", "glcm", "glrlm", "glszm", "gldm", "ngtdm")
ENGINES = ("pyradiomics", "kernels")
FROM_AN_OLDER_MESH = ("MeshVolume", "SurfaceArea", "SurfaceVolumeRatio", "Sphericity")
"""PyRadiomics itself meets these baselines only within the 3% that its own tests allow."""


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("family", FAMILIES)
def test_pyradiomics_own_baselines_are_met(data, family, engine):
    folder = data / "images" / "pyradiomics"
    with (folder / "baseline" / f"baseline_{family}.csv").open() as stream:
        names, *columns = zip(*csv.reader(stream), strict=True)
    baselines = [dict(zip(names, column, strict=True)) for column in columns if not column[0].startswith("lung")]
    assert len(baselines) >= 3
    for baseline in baselines:
        case = baseline["diagnostics_Configuration_TestCase"]
        image, mask = (sitk.ReadImage(folder / f"{case}_{part}.nrrd") for part in ("image", "label"))
        setting = ast.literal_eval(baseline["diagnostics_Configuration_Settings"])
        found = extract_features(image, mask, {"setting": setting, "featureClass": {family: []}}, engine)
        assert len(found.keys() & baseline.keys()) >= 5
        for name in found.keys() & baseline.keys():
            tolerance = 0.03 if name.endswith(FROM_AN_OLDER_MESH) else 1e-6
            assert found[name] == pytest.approx(float(baseline[name]), rel=tolerance, abs=1e-9), baseline["featureName"]


IBSI_TAGS = """
    shape_MeshVolume morph_volume  shape_VoxelVolume morph_vol_approx
    shape_SurfaceArea morph_area_mesh  shape_Sphericity morph_sphericity
    shape_Maximum3DDiameter morph_diam  firstorder_Mean stat_mean
    firstorder_Variance stat_var  firstorder_Skewness stat_skew
    firstorder_Median stat_median  firstorder_InterquartileRange stat_iqr
    firstorder_MeanAbsoluteDeviation stat_mad  firstorder_Energy stat_energy
    firstorder_RobustMeanAbsoluteDeviation stat_rmad  firstorder_Entropy ih_entropy
    firstorder_Uniformity ih_uniformity  glcm_MaximumProbability cm_joint_max_3D_avg
    glcm_JointEntropy cm_joint_entr_3D_avg  glcm_Contrast cm_contrast_3D_avg
    glcm_Correlation cm_corr_3D_avg  glcm_ClusterShade cm_clust_shade_3D_avg
    glcm_Idmn cm_inv_diff_mom_norm_3D_avg  glcm_Imc1 cm_info_corr1_3D_avg
    glcm_Imc2 cm_info_corr2_3D_avg  glcm_SumEntropy cm_sum_entr_3D_avg
    glrlm_ShortRunEmphasis rlm_sre_3D_avg  glrlm_RunEntropy rlm_rl_entr_3D_avg
    glrlm_RunPercentage rlm_r_perc_3D_avg  glszm_LargeAreaEmphasis szm_lze_3D
    glszm_ZoneVariance szm_zs_var_3D  glszm_ZoneEntropy szm_zs_entr_3D
    gldm_LargeDependenceEmphasis ngl_hde_3D  gldm_DependenceEntropy ngl_dc_entr_3D
    ngtdm_Coarseness ngt_coarseness_3D  ngtdm_Contrast ngt_contrast_3D
    ngtdm_Busyness ngt_busyness_3D  ngtdm_Complexity ngt_complexity_3D
    ngtdm_Strength ngt_strength_3D
""".split()  # noqa: SIM905


@pytest.mark.parametrize("engine", ENGINES)
def test_the_ibsi_phantom_gives_the_reference_values_but_for_known_departures(data, engine):
    folder = data / "images" / "ibsi"
    with (folder / "ibsi_1_dig_phantom.csv").open() as stream:
        reference = {
            row["tag"]: float(row["reference value"] or "nan") for row in csv.DictReader(stream, delimiter=";")
        }
    image, mask = (sitk.ReadImage(folder / f"{name}.nii.gz") for name in ("phantom", "mask"))
    found = extract_features(image, mask, {"setting": {"binWidth": 1}}, engine)
    found = {name.removeprefix("original_"): value for name, value in found.items()}
    for name, tag in zip(IBSI_TAGS[::2], IBSI_TAGS[1::2], strict=True):
        assert found[name] == pytest.approx(reference[tag], rel=0.005), name
    assert found["firstorder_Kurtosis"] - 3 == pytest.approx(reference["stat_kurt"], rel=0.005)
    assert found["shape_MajorAxisLength"] * (74 / 73) ** 0.5 == pytest.approx(
        reference["morph_pca_maj_axis"], rel=0.005
    )


def test_the_kernels_equal_pyradiomics_on_a_real_lesion(data):
    folder = data / "images" / "duke-153"
    image, mask = sitk.ReadImage(folder / "dce1.nii.gz"), sitk.ReadImage(folder / "mask_threshold_derived.nii.gz")
    setting = {"binCount": 32, "resampledPixelSpacing": [1, 1, 1], "normalize": True, "voxelArrayShift": 3}
    for parameters in ({"imageType": ALL_BANDS}, {"setting": setting, "imageType": {"LoG": {"sigma": [3.0]}}}):
        found = extract_features(image, mask, parameters, "kernels")
        assert differences(found, whole_image_features(image, mask, parameters)) == {}


def test_the_kernels_equal_pyradiomics_on_the_large_ragged_lesion(data):
    folder = data / "images" / "ucsf-br-06"
    image, mask = sitk.ReadImage(folder / "dce1_early.nii.gz"), sitk.ReadImage(folder / "mask_ftv.nii.gz")
    parameters = {"setting": {"binWidth": 5.0}, "imageType": ALL_BANDS}
    found = extract_features(image, mask, parameters, "kernels")
    assert differences(found, whole_image_features(image, mask, parameters)) == {}
    assert found["original_shape_VoxelVolume"] == pytest.approx(40_643, abs=1)
    for engine in ENGINES:
        sizes = extract_features(image, mask, {"featureClass": {"shape": ["VoxelVolume", "Maximum3DDiameter"]}}, engine)
        assert sizes == pytest.approx({name: found[name] for name in sizes}, rel=1e-12)


@pytest.mark.parametrize("patient", ["373672", "627981", "809037"])
def test_the_kernels_shape_equals_pyradiomics_on_ragged_real_masks(data, patient):
    mask = sitk.ReadImage(data / "tables" / "ispy2" / "demo_masks" / f"{patient}_FTV_mask.mha") != 0
    if patient == "373672":
        mask = mask[:, :, 60:68]  # PyRadiomics takes a minute over all its 425,000 voxels.
    found, expected = (extract_features(mask, mask, {"featureClass": {"shape": []}}, engine) for engine in ENGINES)
    assert len(found) == 14
    assert differences(found, expected) == {}
