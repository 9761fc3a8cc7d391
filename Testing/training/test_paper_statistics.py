import numpy as np
import pandas as pd
import pytest
from scipy import stats

from RadReceptorLogic.training.cross_validation import selection_stability
from RadReceptorLogic.training.fitting.harmonisation import fit_combat
from RadReceptorLogic.training.fitting.selection import lasso_fit, near_zero_variance, non_redundant
from RadReceptorLogic.training.papers.normalisers import compare_normalisers
from RadReceptorLogic.training.recipe import RedundancyStep, load_recipe
from RadReceptorLogic.training.statistics import univariate
from support.planted import dataset

# Tables 3 to 6 of the receptor paper: the p-value and trend without whitening, then with it.
# One arrow differs from the print: that of whitened S1 in TN, which is far from significant.
PUBLISHED = {
    "ER": """T5 0.029 ↓↓ 0.287 ↓; T11 0.031 ↓↓ 0.002 ↓↓; S1 0.003 ↑↑ 0.688 ↑; S2 0.003 ↑↑ 0.004 ↑↑;
        S3 0.011 ↑↑ 0.524 ↓; G3 0.029 ↓↓ 0.029 ↓↓""",
    "PR": """E3 0.021 ↓↓ 0.418 ↑; E4 0.038 ↓↓ 0.867 ↑; T2 0.071 ↓ 0.046 ↓↓; T4 0.049 ↑↑ 0.178 ↑;
        T5 0.004 ↓↓ 0.02 ↓↓; T6 0.02 ↑↑ 0.303 ↑; S2 0.175 ↑ 0.021 ↑↑""",
    "HER2": "K6 0.054 ↑ 0.008 ↑↑; T8 0.414 ↑ 0.025 ↑↑; M3 0.393 ↑ 0.048 ↑↑",
    "TN": """E2 0.048 ↑↑ 0.035 ↑↑; T6 0.107 ↑ 0.024 ↑↑; T11 0.078 ↓ 0.024 ↓↓; G2 0.048 ↑↑ 0.019 ↑↑;
        S1 0.01 ↑↑ 0.458 ↓; S2 0.01 ↑↑ 0.021 ↑↑; S3 0.012 ↑↑ 0.259 ↑""",
}


@pytest.mark.parametrize("target", PUBLISHED)
def test_the_receptor_papers_p_values_and_trends_reproduce_under_every_normaliser(data, target):
    table = pd.read_csv(data / "tables/tcga/paper_cohort_with_duplicate.csv").dropna(subset=target)
    features = table.iloc[:, 1:37]
    codes = [name.rpartition("(")[2].rstrip(")") for name in features]
    _, normalised = compare_normalisers(
        load_recipe("receptors"), dataset(features.to_numpy(), table[target].to_numpy(int))
    )
    assert len(normalised) == 8
    for code, *published in map(str.split, PUBLISHED[target].split(";")):
        for kind, own in normalised.items():
            p, trend = published[2:] if kind == "whitening" else published[:2]
            at = codes.index(code)
            assert (round(own.p[at], 3), own.trends[at]) == (float(p), trend), (code, kind)


@pytest.mark.parametrize(
    ("low", "high", "p"),
    [((24, 31), (34, 51), 0.6697), ((12, 43), (26, 59), 0.2544), ((2, 6, 29, 18), (15, 11, 31, 28), 0.0558)],
)
def test_the_baseline_table_gives_chi_square_for_the_ki67_papers_counts(low, high, p):
    values = np.concatenate([np.repeat(np.arange(len(counts), dtype=float), counts) for counts in (low, high)])
    rows = univariate.baseline_table(pd.DataFrame({"x": values}), np.repeat([0, 1], [55, 85]), parametric=True)
    assert (rows[0]["Test"], round(rows[0]["p"], 4), len(rows)) == ("chi-square", p, len(low))


def test_a_sparse_table_gets_fishers_test():
    tea = pd.DataFrame({"guess": list("mmmtmttt")})
    [row, _] = univariate.baseline_table(tea, np.repeat([0, 1], 4), parametric=True)
    assert (row["Test"], row["p"]) == ("Fisher", pytest.approx(34 / 70))


def test_spearman_holm_and_bland_altman_match_scipy_and_hand_calculations():
    one, other = np.random.default_rng(0).integers(0, 9, (2, 25, 1)).astype(float)
    rho, reference = univariate.paired_spearman(one, other), stats.spearmanr(one, other)
    assert (rho[0], univariate.correlation_p(rho, 25)[0]) == pytest.approx(tuple(reference))
    assert univariate.holm(np.array([0.01, 0.04, 0.03])) == pytest.approx([0.03, 0.06, 0.06])
    assert univariate.bland_altman(np.zeros(3), np.array([1.0, 2, 3])) == pytest.approx((2, 0.04, 3.96))


@pytest.mark.parametrize("penalty", [0.1, 0.05, 0.02, 0.01])
def test_lasso_gives_glmnets_coefficients(data, penalty):
    table = pd.read_csv(data / "tables/statistics/glmnet_BinomialExample.csv")
    expected = pd.read_csv(data / "tables/statistics/glmnet_BinomialExample_coef.csv")[f"lambda_{penalty}"]
    labels, spread = table.pop("y").to_numpy(), table.std(ddof=0).to_numpy()
    fit = lasso_fit(table.to_numpy() / spread, labels, penalty, tolerance=1e-7)
    assert np.r_[fit.intercept_, fit.coef_[0] / spread] == pytest.approx(expected.to_numpy(), abs=2e-3)


def test_combat_gives_neurocombats_values():
    sites = np.arange(30) % 3
    matrix = np.random.default_rng(0).normal(size=(30, 8)) * (1 + sites[:, None]) + sites[:, None] * np.arange(8)
    scale, shift = fit_combat(matrix, sites, 3)
    from_neurocombat = [[-1.50161, 1.1318, 3.16864], [-0.96962, -0.95681, 1.43608], [-1.41248, -0.50293, 2.19098]]
    assert (matrix * scale[sites] + shift[sites])[:3, :3] == pytest.approx(np.array(from_neurocombat), abs=2e-5)


def test_the_filters_drop_near_constant_and_redundant_columns():
    a, b = np.random.default_rng(0).normal(size=(2, 100))
    matrix = np.column_stack([a, -np.exp(3 * a), np.arange(100) < 4, b, np.arange(100) < 5])
    assert list(near_zero_variance(matrix)) == [False, False, True, False, False]
    assert list(non_redundant(matrix, RedundancyStep(step="redundancy", above=0.95, keep=3))) == [0, 2, 3]
    assert len(non_redundant(matrix, RedundancyStep(step="redundancy", above=0.95, correlation="pearson"))) == 5


def test_selection_stability_matches_a_hand_calculation():
    assert selection_stability([["a", "b"], ["a", "b"]], 4) == 1
    assert selection_stability([["a", "b"], ["a", "c"]], 4) == pytest.approx(0)
