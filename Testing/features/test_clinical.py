from dataclasses import replace

import numpy as np
import pytest

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.features.clinical import measure_clinical
from RadReceptorLogic.features.clinical_form import FIELDS, parse_answers
from RadReceptorLogic.imaging.case import Series
from support.ball import as_image
from support.dce_case import uniform_case


def with_series(case, name, *signals, **labels):
    frames = tuple(as_image(np.full((16, 32, 32), float(signal))) for signal in signals)
    return replace(case, series={**case.series, name: Series(frames, **labels)})


def test_measured_variables_match_the_hand_calculation():
    case, lesion = uniform_case()
    measured = measure_clinical(with_series(case, "DWI", 1000, 449.33, b_values=(0, 800)), lesion)
    assert measured.values == pytest.approx(
        {
            "diameter_mm": 14,
            "adc_mean": 1000,
            "first_minute_enhancement_percent": 150,
            "maximum_enhancement_percent": 180,
            "time_to_peak_s": 180,
            "curve_type": 3,
        },
        abs=0.01,
    )
    assert measured.missing.keys() == FIELDS.keys()
    assert "b = 0, 800" in measured.notes[0]


@pytest.mark.parametrize("stored", [0.0009, 0.9, 900])
def test_adc_is_the_same_in_any_unit(stored):
    case, lesion = uniform_case()
    assert measure_clinical(with_series(case, "ADC", stored), lesion).values["adc_mean"] == pytest.approx(900)


@pytest.mark.parametrize(
    ("times_s", "missing"),
    [
        (None, {"first_minute_enhancement_percent", "time_to_peak_s", "curve_type"}),
        ((0, 407, 761), {"first_minute_enhancement_percent"}),
    ],
)
def test_nothing_is_made_up_for_unknown_or_late_phases(times_s, missing):
    measured = measure_clinical(*uniform_case((100, 250, 200), times_s))
    assert measured.missing.keys() - FIELDS.keys() == missing | {"adc_mean"}


def test_answers_describe_a_case_s_one_tumour():
    case, lesion = uniform_case()
    case = replace(case, clinical=parse_answers({"Age_Years": "54", "invasion": " YES", "t2_signal": "mixed"}))
    names = ["age_years", "invasion", "t2_signal"]
    assert list(measure_clinical(case, lesion, names).values.values()) == [54, 1, 3]
    two_tumours = replace(case, lesions=(lesion, replace(lesion, id="2")))
    missing = measure_clinical(two_tumours, lesion, names).missing
    assert list(missing) == names[1:]
    assert "one tumour, but the case has 2" in missing["invasion"]
    own = replace(lesion, clinical={"invasion": 0})
    assert measure_clinical(two_tumours, own, names).values == {"age_years": 54, "invasion": 0}
    assert "lymph node" in measure_clinical(case, replace(lesion, kind="node"), names).missing["invasion"]


@pytest.mark.parametrize(
    "answers", [{"age_years": "540"}, {"age_years": "nan"}, {"invasion": "2"}, {"invasion": ""}, {"size": 1}]
)
def test_an_impossible_answer_is_refused(answers):
    with pytest.raises(InputError, match=r"not valid|no such field"):
        parse_answers(answers)
