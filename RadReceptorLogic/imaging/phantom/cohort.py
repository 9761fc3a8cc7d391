"""A generated cohort whose label shows in the tumour's texture, and not in its size."""

from pathlib import Path

import numpy as np

from RadReceptorLogic.files import PathLike, write_csv
from RadReceptorLogic.imaging.case import Case
from RadReceptorLogic.imaging.phantom import breast_phantom, write_case
from RadReceptorLogic.progress import Progress, silent

MEAN_HETEROGENEITY = (0.35, 0.65)
HETEROGENEITY_SD = 0.14
"""The classes overlap, so the best possible AUC is 0.935."""


def cohort_case(index: int, seed: int = 0, *, node: bool = False, second_reader: bool = False) -> tuple[Case, int]:
    """A compact case and its label, 0 or 1. Labels alternate, and a case does not depend on the cohort's size."""
    random, label = np.random.default_rng([seed, index]), index % 2
    case = breast_phantom(
        int(random.integers(2**62)),
        heterogeneity=float(np.clip(random.normal(MEAN_HETEROGENEITY[label], HETEROGENEITY_SD), 0, 1)),
        diameter_mm=random.uniform(16, 32),
        compact=True,
        node=node,
        second_reader=second_reader,
    )
    return case, label


def write_cohort(
    folder: PathLike,
    cases: int,
    seed: int = 0,
    *,
    node: bool = False,
    second_reader: bool = False,
    progress: Progress = silent,
) -> None:
    """Write a folder for each case, and labels.csv with the columns patient and label."""
    rows = []
    for index in range(cases):
        progress(index / cases, "Generating cases")
        case, label = cohort_case(index, seed, node=node, second_reader=second_reader)
        patient = f"phantom-{index + 1:03}"
        write_case(case, Path(folder, patient))
        rows.append({"patient": patient, "label": label})
    write_csv(Path(folder, "labels.csv"), rows)
