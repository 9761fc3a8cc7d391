import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.training.papers.expression import differential_expression, read_counts

# edgeR 3.40.2: calcNormFactors(upperquartile), estimateDisp, glmFit and glmLRT on the same counts.
EDGER = {
    "hsa-miR-139-5p": (-3.14489980, 7.7825850e-122),
    "hsa-miR-301a-5p": (2.47426149, 9.9811833e-35),
    "hsa-miR-153-5p": (1.26254481, 7.9582671e-10),
    "hsa-miR-34c-3p": (0.36689221, 3.8389000e-02),
}


def test_the_tcga_counts_give_edgers_results_and_heat_maps_by_status(cli, data, tmp_path):
    pytest.importorskip("edgepython")
    tcga = data / "tables/tcga"
    counts = ["--tumour", tcga / "mirna_counts_tumour.csv.gz", "--normal", tcga / "mirna_counts_normal.csv.gz"]
    labels = ["--labels", tcga / "labels.csv", "--id", "CLID", "--target", "ER"]
    result = cli("genomics", tcga / "radiomics.csv", *labels, *counts, "--out", tmp_path)
    assert "157 of 460 expressed miRNAs differ between 91 tumours and 104 normal samples" in result.output
    tests = pd.read_csv(tmp_path / "tables/genomics-expression.csv", index_col="miRNA")
    for mirna, (change, p) in EDGER.items():
        assert tests.loc[mirna, "log2 fold change"] == pytest.approx(change, abs=1e-4)
        assert np.log(tests.loc[mirna, "p"]) == pytest.approx(np.log(p), rel=2e-3)

    # Patients are matched rightly if raw shares of reads, joined here by hand, correlate about as the report says.
    raw = pd.read_csv(counts[1], index_col=0).filter(regex=r"^.{12}-01")
    shares = (raw.loc["hsa-miR-135b-5p"] / raw.loc[tests.index].quantile(0.75)).rename(lambda name: name[:12])
    cohort = pd.read_csv(tcga / "radiomics.csv", index_col=0).join(pd.read_csv(tcga / "labels.csv", index_col=0))
    volume = cohort.query("ER == 1")["Size/Lesion volume (S1)"]
    found = pd.read_csv(tmp_path / "tables/genomics-1-correlations.csv", index_col=[1, 2, 3, 4])["Spearman"]
    expected = stats.spearmanr(volume, shares[volume.index]).statistic
    assert found["upper-quartile", "ER+", "hsa-miR-135b-5p", volume.name] == pytest.approx(expected, abs=0.02)
    assert (tmp_path / "figures/genomics-1-whitening.svg").is_file()


def test_normalised_values_are_refused_as_counts(tmp_path):
    (tmp_path / "counts.csv").write_text("miRNA,a,b,c\nmiR-1,3,4,5\nmiR-2,1,2.5,3\n")
    with pytest.raises(InputError, match="Row 3, column 3 of the counts is not a read count"):
        read_counts(tmp_path / "counts.csv", "the counts")


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "edgepython", None)
    with pytest.raises(InputError, match=r"\.\[genomics\]"):
        differential_expression(pd.DataFrame(), pd.DataFrame())
