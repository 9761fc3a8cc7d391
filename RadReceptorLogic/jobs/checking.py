"""Work on the outlines of a case that is open: growing, carrying, checking and comparing them."""

import itertools
from collections.abc import Sequence
from functools import lru_cache
from typing import TypedDict

import SimpleITK as sitk

from RadReceptorLogic.agreement.consensus import consensus_outline
from RadReceptorLogic.agreement.overlap import AGREED, DISPUTED, compare_outlines, disagreement_image
from RadReceptorLogic.agreement.review import findings
from RadReceptorLogic.features.measure import warm_up
from RadReceptorLogic.imaging.case import Case
from RadReceptorLogic.imaging.outlining import Outliner, outlining_image, prepare_outline
from RadReceptorLogic.imaging.registration import carry_outline
from RadReceptorLogic.imaging.sequences import SequenceName
from RadReceptorLogic.progress import Progress, silent

__all__ = ["ReaderPair", "carry", "compare", "consensus_outline", "findings", "grow", "hold", "warm_up"]

Points = tuple[tuple[float, ...], ...]


class ReaderPair(TypedDict):
    """How far two readers' outlines of one lesion agree."""

    readers: list[str]
    dice: float
    hausdorff95_mm: float
    mean_surface_distance_mm: float
    volumes_mm3: list[float]


class _SameImages:
    """Wraps a case so that it equals any other that holds the very same image objects."""

    def __init__(self, case: Case) -> None:
        self.case = case
        self._ids = tuple((name, *map(id, series.frames)) for name, series in case.series.items())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _SameImages) and self._ids == other._ids

    def __hash__(self) -> int:
        return hash(self._ids)


def hold(case: Case) -> None:
    """Do nothing, which leaves the case's images with the worker ahead of the first click."""


def grow(
    case: Case, sequence: SequenceName, points_lps_mm: Sequence[Sequence[float]], sensitivity: float
) -> sitk.Image:
    """Outline the lesion at one point, or in the box between two. It is looked for once, and kept for the slider."""
    return _outliner(_SameImages(case), sequence, tuple(map(tuple, points_lps_mm))).outline(sensitivity)


@lru_cache(maxsize=1)
def _outliner(images: _SameImages, sequence: SequenceName, points: Points) -> Outliner:
    if len(points) == 1:
        return prepare_outline(images.case, sequence, point_lps_mm=points[0])
    return prepare_outline(images.case, sequence, box_lps_mm=points)


def carry(
    case: Case, outline: sitk.Image, targets: Sequence[SequenceName], register: bool, progress: Progress = silent
) -> dict[SequenceName, sitk.Image]:
    """Carry an outline from the case's leading sequence to others."""
    carried, source = {}, outlining_image(case, case.lead)
    for index, sequence in enumerate(targets):
        progress(index / len(targets), sequence)
        carried[sequence] = carry_outline(outline, source, outlining_image(case, sequence), register)
    return carried


def compare(outlines: list[sitk.Image], readers: list[str]) -> tuple[list[ReaderPair], list[sitk.Image]]:
    """Return each pair's figures, and the voxels that all readers and that only some of them include."""
    pairs = []
    for first, second in itertools.combinations(range(len(outlines)), 2):
        overlap = compare_outlines(outlines[first], outlines[second])
        pairs.append(
            ReaderPair(
                readers=[readers[first], readers[second]],
                dice=overlap.dice,
                hausdorff95_mm=overlap.hausdorff95_mm,
                mean_surface_distance_mm=overlap.mean_surface_distance_mm,
                volumes_mm3=list(overlap.volumes_mm3),
            )
        )
    labels = disagreement_image(outlines)
    return pairs, [labels == AGREED, labels == DISPUTED]
