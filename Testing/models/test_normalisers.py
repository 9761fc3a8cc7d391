import numpy as np
import pandas as pd
import pytest
from pydantic import TypeAdapter
from scipy import linalg, stats
from sklearn.preprocessing import minmax_scale

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.models.normalisers import NORMALISERS, Normaliser, fit_normaliser

MATRIX = np.random.default_rng(0).lognormal(size=(40, 5)) * [1, 10, 100, 0.1, 3]
BY_SAMPLE = [kind for kind in NORMALISERS if kind not in ("whitening", "normal-scores")]
EVERY_USE = [(kind, "feature") for kind in NORMALISERS] + [(kind, "sample") for kind in BY_SAMPLE]
DOWN_COLUMNS = {
    "none": lambda x: x,
    "min-max": minmax_scale,
    "z-score": lambda x: stats.zscore(x, ddof=1),
    "robust-z-score": lambda x: (x - np.median(x, axis=0)) / stats.median_abs_deviation(x, scale="normal"),
    "log10": lambda x: np.log10(x + 1 - x.min(axis=0)),
    "upper-quartile": lambda x: x / np.percentile(x, 75, axis=0),
    "quantile": lambda x: np.sort(x, axis=0).mean(axis=1)[x.argsort(axis=0).argsort(axis=0)],
    "whitening": lambda x: stats.zscore(x, ddof=1) @ linalg.inv(linalg.sqrtm(np.corrcoef(x.T))),
    "normal-scores": lambda x: stats.norm.ppf((stats.rankdata(x, axis=0) - 0.5) / len(x)),
}


@pytest.mark.parametrize(("kind", "axis"), EVERY_USE)
def test_a_stored_normaliser_gives_the_textbook_values_one_case_at_a_time(kind, axis):
    expected = DOWN_COLUMNS[kind](MATRIX) if axis == "feature" else DOWN_COLUMNS[kind](MATRIX.T).T
    adapter = TypeAdapter(Normaliser)
    stored = adapter.validate_json(adapter.dump_json(fit_normaliser(kind, MATRIX, axis)))
    np.testing.assert_allclose([stored.apply(row[np.newaxis])[0] for row in MATRIX], expected, rtol=2e-6, atol=1e-12)


@pytest.mark.parametrize(("kind", "axis"), EVERY_USE)
def test_constant_features_and_cases_beyond_the_training_range_stay_finite(kind, axis):
    training = np.column_stack([MATRIX, np.full(40, 0.1), np.zeros(40), np.arange(40) > 35])
    new = np.array([[-50.0] * 8, [1e4] * 8, [0.0] * 8])
    assert np.abs(fit_normaliser(kind, training, axis).apply(new)).max() < 1e6


@pytest.mark.parametrize("kind", [kind for kind in NORMALISERS if kind != "whitening"])
def test_a_normaliser_by_feature_keeps_the_order_of_negative_and_tied_values(kind):
    training = -MATRIX.round()
    new = np.linspace(-500, 50, 200)[:, np.newaxis] * np.ones(5)
    assert (np.diff(fit_normaliser(kind, training).apply(new), axis=0) >= 0).all()


def test_tied_values_take_the_quantile_of_their_middle_rank():
    matrix = np.array([[1.0, 10], [1, 20], [1, 30], [5, 40]])
    assert fit_normaliser("quantile", matrix).apply(matrix)[:, 0].tolist() == [10.5, 10.5, 10.5, 22.5]


def test_whitening_ignores_a_direction_without_variance():
    training = np.column_stack([MATRIX, (MATRIX[:, 0] + MATRIX[:, 1]).round(7)])
    whitening = fit_normaliser("whitening", training)
    assert np.abs(whitening.apply(training + np.eye(6)[5] * 0.01) - whitening.apply(training)).max() < 0.01


def test_stored_whitening_gives_the_receptor_papers_p_values(data):
    table = pd.read_csv(data / "tables/tcga/paper_cohort_with_duplicate.csv")
    features = table.filter(like="(")
    whitened = pd.DataFrame(fit_normaliser("whitening", features).apply(features.to_numpy()), columns=features.columns)
    for code, printed in {"T5": 0.287, "T11": 0.002, "S1": 0.688, "S2": 0.004, "S3": 0.524, "G3": 0.029}.items():
        values = whitened.filter(like=f"({code})").squeeze()
        test = stats.mannwhitneyu(values[table.ER == 1], values[table.ER == 0], method="asymptotic")
        assert round(test.pvalue, 3) == printed


@pytest.mark.parametrize(
    "arguments",
    [
        ("whitening", MATRIX, "sample"),
        ("z-score", MATRIX[:, :1], "sample"),
        ("z-score", MATRIX * np.nan),
        ("pca", MATRIX),
    ],
)
def test_what_cannot_be_normalised_is_refused(arguments):
    with pytest.raises(InputError):
        fit_normaliser(*arguments)
