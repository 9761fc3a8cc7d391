"""Measuring one case of a cohort. This is what worker processes run."""

import zlib
from dataclasses import dataclass, field

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic import __version__
from RadReceptorLogic.agreement.variation import Variation, usable_values
from RadReceptorLogic.cohort.entry import Entry
from RadReceptorLogic.cohort.plan import BatchPlan
from RadReceptorLogic.errors import describe
from RadReceptorLogic.features.measure import measure
from RadReceptorLogic.imaging.case import Case, Lesion

OWN, READERS, PERTURBED = "own", "second readers", "perturbed outlines"
BETWEEN_READERS = 2**0.5
"""A perturbation is one reader's error. Standing in for a second reader, it must carry the first one's too."""


@dataclass
class LesionFeatures:
    name: str
    kind: str
    voxels: int
    problems: dict[str, list[str]] = field(default_factory=dict)
    """By group, why features have no value."""
    values: dict[str, dict[str, np.ndarray]] = field(default_factory=dict)
    """For OWN, READERS and PERTURBED, each measured group's matrix, a row an outline, the drawn one first."""


@dataclass
class CaseFeatures:
    lesions: list[LesionFeatures] = field(default_factory=list)
    absent: list[str] = field(default_factory=list)
    """The optional groups whose sequence the case lacks."""
    synthetic: bool = False
    failure: str = ""


def measure_case(entry: Entry, request: BatchPlan) -> CaseFeatures:
    """Never raises: one bad case must not stop the others."""
    if request.software != __version__:
        return CaseFeatures(failure="A worker runs another version of RadReceptor. Install the same one everywhere.")
    try:
        with_form = any(group.source.kind == "clinical" for group in request.groups.values())
        case = entry.read(with_form, request.last_phase())
        absent = [key for key, one in request.groups.items() if one.optional and one.source.sequence not in case.series]
        keys = [key for key in request.groups if key not in absent]
        lesions = [_measure_lesion(case, lesion, keys, request, entry.patient) for lesion in case.lesions]
    except Exception as error:
        return CaseFeatures(failure=describe(error))
    if not any(lesion.values for lesion in lesions):
        reasons = (reason for lesion in lesions for group in lesion.problems.values() for reason in group)
        return CaseFeatures(failure=" ".join(dict.fromkeys(reasons)))
    return CaseFeatures(lesions, absent, case.synthetic)


def _measure_lesion(case: Case, lesion: Lesion, keys: list[str], request: BatchPlan, patient: str) -> LesionFeatures:
    found = LesionFeatures(lesion.name, lesion.kind, int(np.count_nonzero(sitk.GetArrayViewFromImage(lesion.outline))))
    seed = zlib.crc32(f"{patient}/{lesion.id}".encode())
    variation = Variation(case, lesion, request.perturbations, seed, BETWEEN_READERS)
    for key in keys:
        source, names = request.groups[key].source, request.groups[key].names
        measured = measure(case, lesion, source, names, request.engine)
        if reasons := list(dict.fromkeys((measured.missing | measured.degenerate).values())):
            found.problems[key] = reasons
        if not (usable := usable_values(measured)):
            continue
        found.values.setdefault(OWN, {})[key] = drawn = np.array([[usable.get(name, np.nan) for name in names]])
        if variation.other_readings:
            found.values.setdefault(READERS, {})[key] = variation.read(source, names, request.engine)
        if request.perturbations:
            found.values.setdefault(PERTURBED, {})[key] = np.vstack(
                [drawn, variation.perturbed(source, names, request.engine)]
            )
    return found
