"""The labelled rows that training sees, and the patient-wise ways to split them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from RadReceptorLogic.errors import InputError

FEWEST_PATIENTS_A_CLASS = 6
Split = tuple[np.ndarray, np.ndarray]
"""The training rows and the test rows."""


@dataclass(frozen=True, eq=False)
class Dataset:
    columns: np.ndarray
    matrix: np.ndarray
    """Raw values, with NaN for gaps."""
    labels: np.ndarray
    patients: np.ndarray
    """A number for each row's patient."""
    clinical: np.ndarray
    """Whether each column is a clinical variable."""
    volume_column: str | None = None
    icc: np.ndarray | None = None
    sites: np.ndarray | None = None
    """Each row's site or scanner, as a position in `site_names`."""
    site_names: tuple[str, ...] = ()

    def rows(self, chosen: np.ndarray) -> Self:
        return replace(
            self,
            matrix=self.matrix[chosen],
            labels=self.labels[chosen],
            patients=self.patients[chosen],
            sites=None if self.sites is None else self.sites[chosen],
        )

    def with_columns(self, chosen: np.ndarray) -> Self:
        return replace(
            self,
            columns=self.columns[chosen],
            matrix=self.matrix[:, chosen],
            clinical=self.clinical[chosen],
            icc=None if self.icc is None else self.icc[chosen],
        )

    def stable_columns(self, minimum_icc: float | None) -> np.ndarray:
        """Which columns pass an ICC cut-off. An undefined ICC fails; clinical variables need none."""
        if self.icc is None or minimum_icc is None:
            return np.ones(len(self.columns), bool)
        return (self.icc > minimum_icc) | self.clinical

    @property
    def row_sites(self) -> list[str] | None:
        return None if self.sites is None else [self.site_names[site] for site in self.sites]

    @property
    def patients_a_class(self) -> tuple[int, int]:
        """How many patients have a negative row, and how many a positive one."""
        return len(set(self.patients[self.labels == 0])), len(set(self.patients[self.labels == 1]))

    def require_enough_patients(self) -> None:
        negative, positive = self.patients_a_class
        if min(negative, positive) < FEWEST_PATIENTS_A_CLASS:
            raise InputError(
                f"There are too few events: {positive} patients are positive and {negative} negative. Validation "
                f"needs at least {FEWEST_PATIENTS_A_CLASS} of each, and a useful model many more. Add patients."
            )


def patient_folds(labels: np.ndarray, patients: np.ndarray, folds: int, random: np.random.Generator) -> Iterator[Split]:
    """Stratified folds that keep each patient's rows together; fewer if a class has fewer patients than folds."""
    place, _ = _shuffled_by_class(labels, patients, random)
    folds = min(folds, *(len(set(patients[labels == label])) for label in (0, 1)))
    for fold in range(folds):
        yield np.flatnonzero(place % folds != fold), np.flatnonzero(place % folds == fold)


def patient_split(labels: np.ndarray, patients: np.ndarray, test_share: float, random: np.random.Generator) -> Split:
    """One stratified split. Its test part has at least two positive patients, and two others if there are any."""
    place, positive = _shuffled_by_class(labels, patients, random)
    test = np.zeros(len(labels), bool)
    for members in (positive, ~positive):
        places = random.permutation(np.unique(place[members]))
        test |= np.isin(place, places[: max(2, round(test_share * len(places)))])
    return np.flatnonzero(~test), np.flatnonzero(test)


def _shuffled_by_class(
    labels: np.ndarray, patients: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """For each row: its patient's place in a random order that runs negative, mixed, positive; and whether the
    patient has a positive row. Dealing patients out in that order spreads both classes evenly."""
    patient = np.unique(patients, return_inverse=True)[1]
    share = np.bincount(patient, labels) / np.bincount(patient)
    order = np.lexsort((random.permutation(len(share)), (share > 0).astype(int) + (share == 1)))
    return np.argsort(order)[patient], share[patient] > 0
