import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.adc import adc_from_dwi, adc_unit_factor, with_adc
from RadReceptorLogic.imaging.case import Case, Series
from support.ball import as_image


def dwi(signals, b_values):
    return Series(tuple(as_image(np.full((2, 2, 2), float(signal))) for signal in signals), b_values=b_values)


@pytest.mark.parametrize(
    ("signals", "b_values", "adc"),
    [
        ((1000, 449.33), (0, 800), 1000),
        ((1000, 449.33 * 2, 449.33 / 2), (0, 800, 800), 1000),
        ((449.33, 1000), (0, 800), -1000),
        ((1000, 0), (0, 800), np.nan),
    ],
)
def test_adc_matches_the_hand_calculation(signals, b_values, adc):
    assert adc_from_dwi(dwi(signals, b_values))[0, 0, 0] == pytest.approx(adc, abs=0.01, nan_ok=True)


@given(st.lists(st.integers(1, 4000), min_size=4, max_size=4))
def test_adc_of_several_b_values_is_the_least_squares_slope(signals):
    slope = np.polyfit((0, 50, 400, 1000), np.log(signals), 1)[0]
    assert adc_from_dwi(dwi(signals, (0, 50, 400, 1000)))[0, 0, 0] == pytest.approx(-1e6 * slope, abs=0.01)


def test_adc_is_computed_once_and_only_when_absent_and_possible():
    case = Case({"DWI": dwi((1000, 500), (0, 800))})
    complete = with_adc(case)
    assert complete.frame("ADC") is with_adc(case).frame("ADC")
    assert with_adc(complete) is complete
    assert "ADC" not in with_adc(Case({"DWI": dwi((1000, 500), None)})).series


@pytest.mark.parametrize(("median", "factor"), [(0.0011, 1e6), (1.1, 1e3), (1100, 1)])
def test_the_unit_is_inferred_from_the_lesion(median, factor):
    assert adc_unit_factor(np.array([0, median, np.nan, 2 * median]))[0] == factor


@pytest.mark.parametrize("median", [0, 30, 20_000, np.nan])
def test_values_that_fit_no_unit_are_refused(median):
    with pytest.raises(InputError, match="fits none of the units"):
        adc_unit_factor(np.array([median]))


def test_a_real_adc_map_is_found_to_be_in_millionths(data):
    voxels = sitk.GetArrayFromImage(sitk.ReadImage(data / "images/formats/adc_abdomen/adc_image.nii.gz"))
    assert adc_unit_factor(voxels[voxels > 0])[0] == 1
