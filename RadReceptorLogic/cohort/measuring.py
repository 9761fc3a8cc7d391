"""Measuring one case of a cohort. This is what worker processes run."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic import __version__
from RadReceptorLogic.agreement.near_copies import STAND_INS
from RadReceptorLogic.agreement.review import findings
from RadReceptorLogic.agreement.variation import Variation, usable_values
from RadReceptorLogic.cohort.doubts import is_doubt
from RadReceptorLogic.cohort.entry import Entry
from RadReceptorLogic.cohort.plan import BatchPlan
from RadReceptorLogic.errors import InputError, describe
from RadReceptorLogic.features.conditions import Conditions
from RadReceptorLogic.features.measure import measure
from RadReceptorLogic.imaging.case import Case, Lesion
from RadReceptorLogic.models.prediction.result import Finding

OWN, READERS, PERTURBED = "own", "second readers", "perturbed outlines"
FOR_COPIES = "perturbed outlines in place of near copies"


@dataclass
class LesionFeatures:
    """What was measured in one lesion."""

    name: str
    kind: str
    voxels: int
    problems: dict[str, list[str]] = field(default_factory=dict)
    """These say, by group, why features have no value."""
    values: dict[str, dict[str, np.ndarray]] = field(default_factory=dict)
    """Each kind of outline, such as OWN, has a matrix a group. A row is an outline, and the drawn one is first."""
    doubts: list[Finding] = field(default_factory=list)
    dice: float | None = None
    """This is the Dice between its readings, if it has several."""


@dataclass
class CaseFeatures:
    """What was measured in one case, or why nothing could be."""

    lesions: list[LesionFeatures] = field(default_factory=list)
    absent: list[str] = field(default_factory=list)
    """The case lacks the sequences of these optional groups."""
    synthetic: bool = False
    failure: str = ""
    date: str = ""
    """This is the examination's date, or empty if unknown."""
    conditions: dict[str, Any] = field(default_factory=dict)
    """These are the fields of each group's `Conditions`."""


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
        measured = CaseFeatures(lesions, absent, case.synthetic)
        _add_review(measured, case, entry, plan)
    except Exception as error:
        return CaseFeatures(failure=describe(error))
    if not any(lesion.values for lesion in lesions):
        reasons = (reason for lesion in lesions for group in lesion.problems.values() for reason in group)
        return CaseFeatures(failure=" ".join(dict.fromkeys(reasons)))
    return measured


def _add_review(measured: CaseFeatures, case: Case, entry: Entry, plan: BatchPlan) -> None:
    """Fill in all that is known of a case beside its values: its date, its conditions, and its lesions' doubts."""
    measured.date = case.identity.date
    measured.conditions = {key: Conditions.of(case, group.source).model_dump() for key, group in plan.groups.items()}
    doubts = _doubts(case)
    if any(doubts) and "DCE" in case.series and plan.last_phase() is not None:
        with suppress(InputError):  # The later phases, which were not read, may explain a lesion that enhances slowly.
            doubts = _doubts(entry.read())
    for features, lesion, own in zip(measured.lesions, case.lesions, doubts, strict=True):
        likeness = Variation(case, lesion).likeness()
        features.doubts, features.dice = own, likeness.dice if likeness else None


def _doubts(case: Case) -> list[list[Finding]]:
    return [list(filter(is_doubt, findings(case, lesion))) for lesion in case.lesions]


def _measure_lesion(case: Case, lesion: Lesion, keys: list[str], plan: BatchPlan, patient: str) -> LesionFeatures:
    found = LesionFeatures(lesion.name, lesion.kind, int(np.count_nonzero(sitk.GetArrayViewFromImage(lesion.outline))))
    variation = Variation.as_second_reader(case, lesion, plan.perturbations, f"{patient}/{lesion.id}")
    stand_ins = Variation.as_second_reader(case, lesion, STAND_INS, f"{patient}/{lesion.id}")
    likeness = variation.likeness()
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
        if likeness and likeness.near_copies:
            perturbed = stand_ins.perturbed(source, names, plan.engine)
            found.values.setdefault(FOR_COPIES, {})[key] = np.vstack([drawn, perturbed])
        if plan.perturbations:
            found.values.setdefault(PERTURBED, {})[key] = np.vstack(
                [drawn, variation.perturbed(source, names, plan.engine)]
            )
    return found
