"""Differential miRNAs against receptor status, and against the radiomic features that differ with it."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.models.schema import Target, usual_target
from RadReceptorLogic.tables.reading import folded
from RadReceptorLogic.training.data.study_table import StudyTable
from RadReceptorLogic.training.papers.normalisers import compare_normalisers
from RadReceptorLogic.training.recipe import load_recipe
from RadReceptorLogic.training.statistics import univariate

NORMALISERS = ["upper-quartile", "whitening"]
FEWEST_PATIENTS_A_STATUS = 4
MOST_FEATURES = 20


@dataclass(frozen=True, eq=False)
class Correlations:
    """Spearman's correlations within one status. Each array has a row a miRNA and a column a feature."""

    normaliser: str
    status: str
    patients: int
    features: list[str]
    rho: np.ndarray
    p: np.ndarray
    holm_p: np.ndarray


@dataclass(frozen=True, eq=False)
class ReceptorResults:
    target: Target
    levels: pd.DataFrame
    """A row for each patient with features, a label and a tumour sample."""
    labels: np.ndarray
    tests: pd.DataFrame
    """Each miRNA's rank-sum test between the two statuses: trend in the positive one, p and holm_p."""
    correlations: list[Correlations]


def analyse_receptor(table: StudyTable, tumour_levels: pd.DataFrame) -> ReceptorResults:
    rows, samples = _matched(table, list(tumour_levels.index))
    levels, labels, target = tumour_levels.iloc[samples], table.data.labels[rows], usual_target(table.target)
    if np.bincount(labels, minlength=2).min() < FEWEST_PATIENTS_A_STATUS:
        raise InputError(
            f"{len(rows)} patients match a tumour sample, and under {FEWEST_PATIENTS_A_STATUS} of them have one "
            f"{table.target!r} status. A sample's name must be its patient's ID, or start with it and a dash."
        )
    matrix = levels.to_numpy()
    p = univariate.rank_sum_p(matrix, labels)
    columns = {"trend": univariate.trend_arrows(matrix, labels == 1, p), "p": p, "holm_p": univariate.holm(p)}

    raw, normalised = compare_normalisers(load_recipe("receptors").changed(normalisers=NORMALISERS), table.data)
    correlations = []
    for kind, own in normalised.items():
        chosen = np.argsort(own.p, kind="stable")[: min((own.p < univariate.SIGNIFICANT).sum(), MOST_FEATURES)]
        if not len(chosen):
            continue
        names = raw.columns[chosen].tolist()
        for label, status in enumerate((target.negative, target.positive)):
            members = labels == label
            mirnas = univariate.unit_columns(rankdata(matrix[members], axis=0))
            features = univariate.unit_columns(rankdata(own.matrix[np.ix_(rows[members], chosen)], axis=0))
            rho = (mirnas.T @ features).clip(-1, 1)
            rho_p = univariate.correlation_p(rho, members.sum())
            holm_p = univariate.holm(rho_p.ravel()).reshape(rho.shape)
            correlations.append(Correlations(kind, status, int(members.sum()), names, rho, rho_p, holm_p))
    return ReceptorResults(target, levels, labels, pd.DataFrame(columns, levels.columns), correlations)


def _matched(table: StudyTable, sample_names: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Each patient's first row and first sample. A sample belongs to the longest ID that starts its name."""
    row_of = {patient: row for row, patient in reversed(list(enumerate(table.ids.map(folded))))}
    sample_of: dict[int, int] = {}
    for sample, name in enumerate(map(folded, sample_names)):
        starts = [name[: match.start()] for match in re.finditer(r"[-_. ]|$", name)]
        if known := [start for start in starts if start in row_of]:
            sample_of.setdefault(row_of[known[-1]], sample)
    return np.array(list(sample_of), int), np.array(list(sample_of.values()), int)
