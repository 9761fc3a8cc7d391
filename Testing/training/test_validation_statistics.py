import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.training import statistics
from RadReceptorLogic.training.validation import validation_record


@pytest.fixture(scope="module")
def asah(data):
    folder = data / "tables" / "statistics"
    table = pd.read_csv(folder / "aSAH.csv")
    return table, table.outcome == "Poor", pd.read_csv(folder / "expected.csv", index_col="key").value


def cohort(size=400, slope=1.0, shift=0.0, seed=0):
    random = np.random.default_rng(seed)
    odds = random.normal(0, 1.5, size)
    return random.random(size) < expit(slope * odds + shift), expit(odds)


def record(labels, scores, **options):
    return validation_record(labels, scores, cohort="test", method="held-out", **options)


@pytest.mark.parametrize("marker", ["s100b", "ndka", "wfns"])
def test_auc_and_delong_interval_match_proc(asah, marker):
    table, poor, expected = asah
    wanted = [expected[f"aSAH.{marker}.{key}"] for key in ("auc", "ci_low", "ci_high", "var")]
    assert list(statistics.delong(poor, table[marker])) == pytest.approx(wanted, rel=1e-9)


@pytest.mark.parametrize("other", ["wfns", "ndka"])
def test_delong_comparison_matches_proc(asah, other):
    table, poor, expected = asah
    result = statistics.compare_aucs(poor, table.s100b, table[other])
    assert (result.z, result.p) == pytest.approx([expected[f"aSAH.s100b_vs_{other}.{key}"] for key in "zp"], rel=1e-9)


def test_decision_curves_match_dcurves(data):
    table = pd.read_csv(data / "tables/statistics/dcurves_df_binary.csv")
    for name, rows in pd.read_csv(data / "tables/statistics/dcurves_expected.csv").groupby("model"):
        column, curve = (name, "model") if name in table else ("famhistory", name)
        benefit = statistics.decision_curve(table.cancer, table[column], rows.threshold)[curve]
        np.testing.assert_allclose(benefit, rows.net_benefit, atol=1e-12)


@given(st.lists(st.integers(0, 5), min_size=4, max_size=30))
def test_auc_with_ties_equals_scikit_learns(scores):
    labels = np.arange(len(scores)) % 2
    assert statistics.auc(labels, scores) == pytest.approx(roc_auc_score(labels, scores))


def test_copies_of_a_patients_case_and_repeats_do_not_narrow_the_interval():
    labels, scores = cohort(60)
    once = statistics.delong(labels, scores)
    assert statistics.delong(np.tile(labels, 4), np.tile(scores, 4), np.tile(np.arange(60), 4)) == pytest.approx(once)
    assert statistics.delong(labels, [scores] * 3) == pytest.approx(once)


def test_equal_scores_do_not_differ():
    labels, scores = cohort(40)
    assert statistics.compare_aucs(labels, scores, scores / 2) == (0, 0, 1)


def test_one_class_is_refused():
    with pytest.raises(InputError, match="both positive and negative"):
        statistics.delong([1, 1, 1], [0.1, 0.2, 0.3])


def test_the_calibration_line_is_the_logistic_regression_of_statsmodels():
    labels, scores = cohort(slope=0.5, shift=0.4)
    line = statistics.calibration_line(labels, scores)
    expected = sm.Logit(labels, sm.add_constant(logit(scores))).fit(disp=False).params
    assert [line.intercept, line.slope] == pytest.approx(expected, rel=1e-6)


def test_calibration_stays_finite_on_separated_classes_and_never_reverses_a_model():
    labels, scores = [0, 0, 0, 1, 1, 1], np.array([0.2, 0.2, 0.2, 0.8, 0.8, 0.8])
    assert statistics.calibration_line(labels, scores) is None
    assert statistics.fit_calibration(labels, scores * 0.5).apply(np.array([0.1, 0.4])) == pytest.approx([0.2, 0.8])
    assert statistics.fit_calibration(labels, 1 - scores).slope > 0


def test_threshold_and_call_metrics_by_hand():
    labels, scores = [0, 0, 0, 1, 0, 1], np.array([0.1, 0.2, 0.3, 0.5, 0.6, 0.9])
    assert statistics.youden_threshold(labels, scores) == pytest.approx(0.4)
    assert statistics.call_metrics(labels, scores >= 0.4) == pytest.approx(
        {"sensitivity": 1, "specificity": 3 / 4, "ppv": 2 / 3, "npv": 1, "accuracy": 5 / 6}
    )


@pytest.mark.parametrize(("slope", "shift", "calibrated"), [(1, 0, True), (0.3, 0, False), (1, 1.5, False)])
def test_a_record_is_calibrated_only_with_the_right_slope_and_level(slope, shift, calibrated):
    assert record(*cohort(2000, slope, shift)).calibrated is calibrated


@given(st.integers(0, 1000))
def test_bands_hold_every_patient_and_report_rising_observed_rates(seed):
    labels, scores = cohort(150, slope=0.3, seed=seed)
    result = record(labels, scores.round(1))
    bands = np.array([result.bands.index(result.band_of(score)) for score in scores.round(1)])
    rates = [band.rate for band in result.bands]
    assert [band.patients for band in result.bands] == np.bincount(bands).tolist()
    assert rates == sorted(rates) == pytest.approx(np.bincount(bands, labels) / np.bincount(bands))


def test_perfect_separation_of_a_few_patients_does_not_beat_chance():
    assert not record([0, 0, 0, 1, 1, 1], [0.1, 0.2, 0.3, 0.7, 0.8, 0.9]).beats_chance
    assert record([0] * 20 + [1] * 20, np.linspace(0.1, 0.9, 40)).beats_chance
