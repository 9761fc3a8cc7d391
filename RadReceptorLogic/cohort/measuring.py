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
    """What was measured in one lesion."""

    name: str
    kind: str
    voxels: int
    problems: dict[str, list[str]] = field(default_factory=dict)
    """These say, by group, why features have no value."""
    values: dict[str, dict[str, np.ndarray]] = field(default_factory=dict)
    """OWN, READERS and PERTURBED each have a matrix a group. A row is an outline, and the drawn one is first."""


@dataclass
class CaseFeatures:
    """What was measured in one case, or why nothing could be."""

    lesions: list[LesionFeatures] = field(default_factory=list)
    absent: list[str] = field(default_factory=list)
    """The case lacks the sequences of these optional groups."""
    synthetic: bool = False
    failure: str = ""
    date: str | None = None
    """This is the examination's date, or empty if unknown. Earlier releases stored none."""


def measure_case(entry: Entry, plan: BatchPlan) -> CaseFeatures:
    """Measure a case. A failure is returned and not raised, since one bad case must not stop the others."""
    if plan.software != __version__:
        return CaseFeatures(failure="A worker runs another version of RadReceptor. Install the same one everywhere.")
    try:
        with_form = any(group.source.kind == "clinical" for group in plan.groups.values())
        case = entry.read(with_form, plan.last_phase())
        absent = [key for key, one in plan.groups.items() if one.optional and one.source.sequence not in case.series]
        keys = [key for key in plan.groups if key not in absent]
        lesions = [_measure_lesion(case, lesion, keys, plan, entry.patient) for lesion in case.lesions]
    except Exception as error:
        return CaseFeatures(failure=describe(error))
    if not any(lesion.values for lesion in lesions):
        reasons = (reason for lesion in lesions for group in lesion.problems.values() for reason in group)
        return CaseFeatures(failure=" ".join(dict.fromkeys(reasons)))
    return CaseFeatures(lesions, absent, case.synthetic, date=case.identity.date)


def _measure_lesion(case: Case, lesion: Lesion, keys: list[str], plan: BatchPlan, patient: str) -> LesionFeatures:
    found = LesionFeatures(lesion.name, lesion.kind, int(np.count_nonzero(sitk.GetArrayViewFromImage(lesion.outline))))
    seed = zlib.crc32(f"{patient}/{lesion.id}".encode())
    variation = Variation(case, lesion, plan.perturbations, seed, BETWEEN_READERS)
    for key in keys:
        source, names = plan.groups[key].source, plan.groups[key].names
        measured = measure(case, lesion, source, names, plan.engine)
        if reasons := list(dict.fromkeys((measured.missing | measured.degenerate).values())):
            found.problems[key] = reasons
        if not (usable := usable_values(measured)):
            continue
        drawn = np.array([[usable.get(name, np.nan) for name in names]])
        found.values.setdefault(OWN, {})[key] = drawn
        if variation.other_readings:
            found.values.setdefault(READERS, {})[key] = variation.read(source, names, plan.engine)
        if plan.perturbations:
            found.values.setdefault(PERTURBED, {})[key] = np.vstack(
                [drawn, variation.perturbed(source, names, plan.engine)]
            )
    return found
