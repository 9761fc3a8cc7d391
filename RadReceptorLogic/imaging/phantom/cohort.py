"""A generated cohort whose label shows in the tumour's texture, and not in its size."""

from pathlib import Path

import numpy as np

from RadReceptorLogic.files import PathLike
from RadReceptorLogic.imaging.case import Case
from RadReceptorLogic.imaging.phantom import breast_phantom
from RadReceptorLogic.imaging.writing import write_case_files
from RadReceptorLogic.outputs import writing
from RadReceptorLogic.progress import Progress, silent

MEAN_HETEROGENEITY = (0.35, 0.65)
HETEROGENEITY_SD = 0.14
"""The classes overlap, so the best possible AUC is 0.935."""


def cohort_case(index: int, seed: int = 0, *, node: bool = False, second_reader: bool = False) -> tuple[Case, int]:
    """Generate a compact case and its label, which alternates. A case does not depend on the cohort's size."""
    random, label = np.random.default_rng([seed, index]), _label(index)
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
    replace: bool = False,
    progress: Progress = silent,
) -> None:
    """Write a folder for each case, and labels.csv with the columns patient and label."""
    patients = [f"phantom-{index + 1:03}" for index in range(cases)]
    with writing(replace) as outputs:
        labels = [{"patient": patient, "label": _label(index)} for index, patient in enumerate(patients)]
        outputs.csv(Path(folder, "labels.csv"), labels)
        for index, patient in enumerate(patients):
            progress(index / cases, "Generating cases")
            case, _ = cohort_case(index, seed, node=node, second_reader=second_reader)
            write_case_files(outputs, case, Path(folder, patient))


def _label(index: int) -> int:
    return index % 2
