import gc
import weakref

import numpy as np
import pytest
import SimpleITK as sitk

from RadReceptorLogic import extract_features
from RadReceptorLogic.features.measure import default_sources, measure, measure_outlines, source_key
from RadReceptorLogic.features.protocol import load_protocol
from RadReceptorLogic.features.source import Source
from RadReceptorLogic.imaging import preparation
from RadReceptorLogic.imaging.case import Case, Lesion, Series
from support.ball import as_image, ball, ball_voxels
from support.oracle import differences

MEAN, CONTRAST, VOLUME = "original_firstorder_Mean", "original_glcm_Contrast", "original_shape_VoxelVolume"
PLAIN = {"setting": {"binWidth": 25}}


def source(protocol=PLAIN, sequence="T2WI", phase=0):
    return Source(kind="radiomics", sequence=sequence, phase=phase, protocol=load_protocol(protocol).as_dict())


def measured(image, outline, protocol=PLAIN, sequence="T2WI", names=None, engine="kernels"):
    case = Case({sequence: Series((image,))})
    return measure(case, Lesion("1", "Tumor", outline), source(protocol, sequence), names, engine)


@pytest.mark.parametrize("engine", ["pyradiomics", "kernels"])
def test_features_asked_for_alone_have_the_values_that_they_have_among_all(engine):
    everything = extract_features(*ball(), "ki67", engine)
    for name in list(everything)[::23]:
        assert measured(*ball(), "ki67", names=[name], engine=engine).values == {name: everything[name]}


def test_each_requested_name_has_a_value_or_a_reason():
    found = measured(*ball(), names=[MEAN, "wavelet-HHH_glcm_Idn"])
    assert (list(found.values), list(found.missing)) == ([MEAN], ["wavelet-HHH_glcm_Idn"])
    assert measure(Case({}), Lesion("1", "", ball()[1]), Source(kind="table"), ["age"]).missing.keys() == {"age"}


def test_the_sources_phase_and_the_sequences_own_outline_are_used():
    image, mask = ball()
    case = Case({"DCE": Series((image, image + 100, image + 200))})
    lesion = Lesion("1", "", mask * 0, own_outlines={"DCE": mask})
    means = [measure(case, lesion, source(sequence="DCE", phase=phase), [MEAN]).values[MEAN] for phase in (0, 1, -1)]
    assert np.diff(means) == pytest.approx([100, 100])
    assert "only 3" in measure(case, lesion, source(sequence="DCE", phase=3), [MEAN]).missing[MEAN]
    assert "no T2WI image" in measure(case, lesion, source(), [MEAN]).missing[MEAN]


def test_a_lesion_partly_outside_one_sequence_names_it_and_gets_no_values():
    image, mask = ball()
    found = measured(image[:16], mask, sequence="DWI")
    assert (found.values, len(found.missing)) == ({}, 107)
    assert "56% of the lesion lies outside DWI" in found.missing[VOLUME]


def test_a_one_slice_lesion_is_unusable_for_3d_protocols_only():
    image, mask = ball()
    for outline in (mask[:, :, 8:9], mask[16:17]):
        in_3d, in_2d = measured(image, outline, "breast-mri"), measured(image, outline, "breast-mri-2d")
        assert in_3d.degenerate.keys() == in_3d.values.keys() >= {VOLUME, CONTRAST}
        assert "2D" in in_3d.degenerate[VOLUME]
        assert (len(in_2d.values), in_2d.degenerate) == (107, {})


@pytest.mark.parametrize("engine", ["pyradiomics", "kernels"])
def test_texture_without_grey_levels_is_unusable_but_size_and_mean_are_not(engine):
    image, mask = ball()
    constant = as_image(np.where(ball_voxels(), 300, sitk.GetArrayFromImage(image)))
    for found in (
        measured(constant, mask, "ki67", engine=engine),
        measured(image, mask, {"setting": {"binWidth": 1000}}, engine=engine),
    ):
        assert {name for name in found.values if "_gl" in name or "_ngtdm" in name} <= found.degenerate.keys()
        assert "no texture" in found.degenerate[CONTRAST]
        assert not {MEAN, VOLUME} & found.degenerate.keys()


def test_a_nan_in_the_lesion_does_not_stop_its_size():
    image, mask = ball()
    image[16, 16, 8] = np.nan
    assert "1 of its 455 voxels on T2WI" in measured(image, mask).missing[MEAN]
    assert measured(image, mask, names=[VOLUME]).values == {VOLUME: 910}


@pytest.mark.parametrize("protocol", ["ki67", "nodes"])
def test_adc_is_measured_in_one_unit_and_is_not_normalised(protocol):
    image, mask = ball()
    whole = sitk.Cast(image * 4, sitk.sitkInt16)
    expected = measured(whole, mask, protocol, "ADC")
    assert expected.values[MEAN] == pytest.approx(1200, rel=0.1)
    for factor in (1e-6, 1e-3):
        found = measured(sitk.Cast(whole, sitk.sitkFloat32) * factor, mask, protocol, "ADC")
        assert found.values == expected.values
        assert "mm2/s" in found.notes[0]
    assert "fits none of the units" in measured(image * 1000, mask, protocol, "ADC").missing[MEAN]


def test_default_sources_cover_each_sequence_and_an_adc_that_can_be_computed():
    image, mask = ball()
    dwi = Series((image, image * np.exp(-0.8)), b_values=(0, 800))
    case = Case({"T2WI": Series((image,)), "DCE": Series((image, image)), "DWI": dwi})
    sources = default_sources(case, "breast-mri")
    assert [(source_key(one), one.phase) for one in sources] == [("T2WI", 0), ("DCE1", 1), ("DWI", -1), ("ADC", 0)]
    assert measure(case, Lesion("1", "", mask), sources[-1], [MEAN]).values[MEAN] == pytest.approx(1000)
    assert source_key(source(sequence="DWI", phase=0)) == "DWI0"


@pytest.mark.parametrize("protocol", ["ki67", "nodes", {"imageType": {"LoG": {"sigma": [1.0]}}}], ids=str)
def test_outlines_measured_together_equal_each_measured_alone(protocol):
    image, _ = ball()
    outlines = [as_image(ball_voxels(4, centre)) for centre in ((8, 16, 16), (7, 15, 17), (2, 4, 27), (8, 16, 16))]
    together = measure_outlines(Case({"T2WI": Series((image,))}), outlines, source(protocol))
    for found, outline in zip(together, outlines, strict=True):
        assert differences(found.values, extract_features(image, outline, protocol, "kernels")) == {}


def test_protocols_that_share_an_image_do_not_share_results_that_differ():
    image, mask = sitk.Cast(ball()[0], sitk.sitkInt16), ball()[1]
    for setting in ({}, {"normalize": True}, {"normalize": True, "normalizeScale": 50}):
        for steps in ({}, {"biasField": "N4"}, {"castToFloat": True}):
            protocol = {"preparation": steps, "setting": setting, "imageType": {"LoG": {"sigma": [1.0]}}}
            assert measured(image, mask, protocol).values == extract_features(image, mask, protocol, "kernels")


def test_what_is_kept_for_an_image_goes_with_the_image():
    image, mask = ball()
    measured(image, mask, "nodes")
    key, alive = id(image), weakref.ref(image)
    assert preparation.memo_of(image)
    del image
    gc.collect()
    assert alive() is None
    assert key not in preparation._memos
