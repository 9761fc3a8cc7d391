"""Finding rows that were entered twice, and patients who appear under two IDs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.tables.reading import folded

FEWEST_TELLING_COLUMNS = 3
"""With fewer finely measured columns, two patients may share all values by chance."""
NEAR_COPY_COLUMNS = (8, 16)
NEAR_COPY_DISTANCE = 5e-3
"""Rounding moves a copied row by less than this many standard deviations in every compared column."""


@dataclass(frozen=True, eq=False)
class Duplicates:
    keep: np.ndarray
    """False for a row that repeats an earlier one."""
    patients: np.ndarray
    """A number for each row's patient, shared by IDs whose rows are copies of each other."""
    notes: tuple[str, ...]


def find_duplicates(ids: pd.Series, matrix: np.ndarray, labels: np.ndarray) -> Duplicates:
    """`ids` is indexed by the table's row numbers, which the notes quote."""
    patients = np.unique(ids.map(folded).to_numpy(str), return_inverse=True)[1]
    n_values = (np.diff(np.sort(matrix, axis=0), axis=0) > 0).sum(axis=0) + 1
    telling = np.flatnonzero(n_values > 0.7 * len(np.unique(patients)))
    first_seen: dict[tuple[int, bytes], int] = {}
    owner = patients if len(telling) < FEWEST_TELLING_COLUMNS else np.zeros_like(patients)
    original = np.array([first_seen.setdefault((owner[row], matrix[row].tobytes()), row) for row in range(len(ids))])
    keep = original == np.arange(len(ids))

    copies = np.column_stack([original, np.arange(len(ids))])[~keep]
    conflicts = copies[labels[copies[:, 0]] != labels[copies[:, 1]]]
    if len(conflicts):
        one, other = conflicts[0]
        raise InputError(
            f"Rows {ids.index[one]} and {ids.index[other]} of the table have the same features but different labels. "
            "One is probably a copy: correct or delete it."
        )
    near = np.flatnonzero(keep)[_near_copies(matrix[np.ix_(keep, telling)])]
    near = near[patients[near[:, 0]] != patients[near[:, 1]]]
    renamed = patients[copies[:, 0]] != patients[copies[:, 1]]
    found = {
        "Duplicated rows count once": copies[~renamed],
        "Rows with the same features under two IDs count once, as one patient": copies[renamed],
        "Rows with nearly the same features under two IDs count as one patient": near,
    }
    notes = [f"{text}: {_listed(ids.index.to_numpy()[pairs])}." for text, pairs in found.items() if len(pairs)]
    linked = patients[np.vstack([copies, near])]
    graph = coo_array((np.ones(len(linked)), tuple(linked.T)), shape=(patients.max() + 1,) * 2)
    return Duplicates(keep, connected_components(graph, directed=False)[1][patients], tuple(notes))


def _near_copies(matrix: np.ndarray) -> np.ndarray:
    """Pairs of rows that agree in columns spread over the table."""
    complete = np.flatnonzero(~np.isnan(matrix).any(axis=0))
    fewest, most = NEAR_COPY_COLUMNS
    if len(complete) < fewest:
        return np.empty((0, 2), int)
    sample = matrix[:, complete[np.unique(np.linspace(0, len(complete) - 1, most).astype(int))]]
    spread = np.minimum(sample.std(axis=0), np.ptp(np.quantile(sample, [0.1, 0.9], axis=0), axis=0))
    points = sample / np.where(spread > 0, spread, 1)
    distance, neighbour = KDTree(points).query(points, [2], p=np.inf, distance_upper_bound=NEAR_COPY_DISTANCE)
    close = np.flatnonzero(np.isfinite(distance[:, 0]))
    return np.unique(np.sort(np.column_stack([close, neighbour[close, 0]]), axis=1), axis=0)


def _listed(pairs: np.ndarray) -> str:
    more = f", and {len(pairs) - 5} more" if len(pairs) > 5 else ""
    return ", ".join(f"rows {one} and {other}" for one, other in pairs[:5]) + more
