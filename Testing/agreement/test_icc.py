import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from RadReceptorLogic import InputError
from RadReceptorLogic.agreement.icc import FORMS, form_named, icc, icc_rows

A = np.arange(1.0, 11)


def one_feature(*readings, **options):
    return icc_rows(np.array(readings, float)[..., None], ["f"], **options)[0]


@pytest.mark.parametrize("name", ["ICC1", "ICC2", "ICC3", "ICC1k", "ICC2k", "ICC3k"])
def test_each_form_and_its_interval_equal_those_of_r_psych(data, name):
    folder = data / "tables" / "statistics"
    expected = dict(csv.reader((folder / "expected.csv").read_text().splitlines()))
    row = one_feature(*np.loadtxt(folder / "shrout_fleiss.csv", delimiter=",", skiprows=1).T, form=name)
    for column, suffix in [("icc", ""), ("ci_low", ".ci_low"), ("ci_high", ".ci_high")]:
        assert row[column] == pytest.approx(float(expected[f"shrout_fleiss.{name}{suffix}"]), abs=1e-9)


def test_a_reader_who_adds_five_is_consistent_but_does_not_agree():
    row = one_feature(A, A + 5)
    assert row["icc"] == pytest.approx((55 / 3) / (55 / 3 + 25))  # 0.423
    assert (row["form"], row["passes"]) == ("ICC(2,1)", False)
    assert 0 < row["ci_low"] < row["icc"] < row["ci_high"] < 1
    assert one_feature(A, A + 5, form="ICC(3,1)")["icc"] == 1


@pytest.mark.parametrize("form", FORMS)
def test_identical_readings_agree_perfectly(form):
    row = one_feature(A / 7, A / 7, form=form)
    assert (row["icc"], row["ci_low"], row["ci_high"], row["passes"]) == (1, 1, 1, True)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "readings",
    [[A * 0] * 2, [A * 0 + 0.1] * 2, [1 + A * 2e-16] * 2, [A * 0, A * 0 + 1], [A[:2]] * 2, [A, A * np.nan]],
    ids=["zero", "constant", "rounding noise", "constant for each reader", "two cases", "never measured"],
)
def test_an_undefined_icc_never_passes(form, readings):
    row = one_feature(*readings, form=form, cutoff=0)
    assert (row["icc"], row["ci_low"], row["passes"]) == (None, None, False)
    assert row["note"].startswith("Undefined")


@pytest.mark.parametrize("form", FORMS)
def test_opposite_readings_never_pass(form):
    assert not one_feature(A, -A + 11 + np.tile([0.3, -0.2], 5), form=form, cutoff=0)["passes"]


def test_a_missing_value_drops_that_case_for_that_feature_alone():
    ratings = np.random.default_rng(0).normal(size=(3, 12, 2)) + 2 * np.arange(12)[:, None]
    whole, without = icc(ratings), icc(ratings[:, 1:])
    ratings[1, 0, 0] = np.nan
    result = icc(ratings)
    assert result.cases.tolist() == [11, 12]
    assert result.value == pytest.approx([without.value[0], whole.value[1]])
    assert result.low == pytest.approx([without.low[0], whole.low[1]])


@given(st.integers(0, 999), st.sampled_from(FORMS), st.sampled_from([1e-200, -3, 1e200]))
def test_units_and_the_order_of_readers_and_cases_do_not_matter(seed, form, unit):
    random = np.random.default_rng(seed)
    ratings = random.normal(size=(3, 9, 4)) + random.normal(0, 3, size=(9, 4))
    plain, other = icc(ratings, form), icc(unit * (ratings[::-1, random.permutation(9)] + 100), form)
    np.testing.assert_allclose([other.value, other.low, other.high], [plain.value, plain.low, plain.high], atol=1e-7)
    assert not (plain.low > plain.value).any() and not (plain.value > plain.high).any()


def test_forms_are_known_by_their_usual_spellings():
    assert [form_named(name) for name in ("icc2", "2,1", "ICC(3, K)")] == ["ICC(2,1)", "ICC(2,1)", "ICC(3,k)"]
    with pytest.raises(InputError, match="Choose one of"):
        form_named("ICC4")


def test_one_reading_or_an_impossible_cutoff_is_refused():
    with pytest.raises(InputError, match="at least two readings"):
        one_feature(A)
    with pytest.raises(InputError, match="cut-off"):
        one_feature(A, A, cutoff=75)
