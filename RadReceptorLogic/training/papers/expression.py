"""miRNAs that differ between tumour and normal tissue, by edgeR's negative binomial model."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.tables.reading import numbers, read_table
from RadReceptorLogic.tables.text import TableLike

SMALLEST_LOG2_FOLD_CHANGE = 1.0
LARGEST_FDR = 0.05
FEWEST_SAMPLES = 3
NOT_PRIMARY_TUMOUR = re.compile(r"TCGA-\w\w-\w{4}-(?!01)\d\d")
"""In a TCGA barcode, sample type 01 is the primary tumour."""


@dataclass(frozen=True, eq=False)
class Expression:
    tests: pd.DataFrame
    """A row for each expressed miRNA: log2_fold_change, log2_cpm, p, fdr and differential."""
    tumour_levels: pd.DataFrame
    """Log2 counts per million of the differential miRNAs: a row a tumour sample."""
    n_normal: int


def read_counts(path: TableLike, role: str) -> pd.DataFrame:
    """Read counts, with the miRNAs' names in the first column."""
    table = read_table(path, role=role)
    names, samples = table.iloc[:, 0], list(table.columns[1:])
    if names.dtype.kind == "f" or names.isna().any() or names.duplicated().any() or len(samples) < FEWEST_SAMPLES:
        raise InputError(
            f"The first column of {role} must name each miRNA once, with {FEWEST_SAMPLES} or more samples beside it."
        )
    counts = numbers(table, samples, role)
    wrong = np.argwhere(~(counts >= 0) | (counts % 1 != 0))
    if len(wrong):
        row, column = wrong[0]
        raise InputError(
            f"Row {table.index[row]}, column {column + 2} of {role} is not a read count. Give raw whole counts, not "
            "normalised values, and 0 for no reads."
        )
    return pd.DataFrame(counts, names.to_numpy(), samples)


def primary_tumours(counts: pd.DataFrame) -> pd.DataFrame:
    return counts[[sample for sample in counts if not NOT_PRIMARY_TUMOUR.match(sample)]]


def differential_expression(tumour: pd.DataFrame, normal: pd.DataFrame) -> Expression:
    """Upper-quartile normalisation and likelihood-ratio tests, for miRNAs with over one count per million in as many
    samples as the smaller group has."""
    try:
        import edgepython as edger
    except ImportError:
        raise InputError('Radiogenomics needs edgePython. In the checkout, run: pip install ".[genomics]"') from None

    counts = pd.concat([tumour, normal], axis=1, join="inner")
    n_tumour, n_normal = tumour.shape[1], normal.shape[1]
    counts = counts[(counts / counts.sum().to_numpy() * 1e6 > 1).sum(axis=1) >= min(n_tumour, n_normal)]
    if min(n_tumour, n_normal) < FEWEST_SAMPLES or len(counts) < 10 or not counts.quantile(0.75).all():
        raise InputError(
            f"The counts need {FEWEST_SAMPLES} samples of each tissue, 10 expressed miRNAs named alike in both tables, "
            "and no nearly empty sample. Check the tables."
        )
    design = np.column_stack([np.ones(counts.shape[1]), np.arange(counts.shape[1]) < n_tumour])
    libraries = edger.calc_norm_factors(edger.make_dgelist(counts.to_numpy()), method="upperquartile")
    libraries = edger.estimate_disp(libraries, design=design)
    result = edger.glm_lrt(edger.glm_fit(libraries, design), coef=1)["table"]

    names = {"logFC": "log2_fold_change", "logCPM": "log2_cpm", "PValue": "p"}
    tests = result[list(names)].rename(columns=names).set_axis(counts.index)
    tests["fdr"] = false_discovery_control(tests["p"])
    changed = tests["log2_fold_change"].abs() > SMALLEST_LOG2_FOLD_CHANGE
    tests["differential"] = changed & (tests["fdr"] <= LARGEST_FDR)
    levels = pd.DataFrame(np.asarray(edger.cpm(libraries, log=True))[:, :n_tumour].T, tumour.columns, counts.index)
    return Expression(tests.sort_values("p", kind="stable"), levels.loc[:, tests["differential"]], n_normal)
