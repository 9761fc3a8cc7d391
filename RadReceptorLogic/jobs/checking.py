"""Work on the outlines of a case that is open: growing, correcting, carrying, checking and comparing them."""

import itertools
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import TypedDict

import SimpleITK as sitk

from RadReceptorLogic.agreement.consensus import consensus_outline
from RadReceptorLogic.agreement.overlap import AGREED, DISPUTED, compare_outlines, disagreement_image
from RadReceptorLogic.agreement.review import findings
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.features.measure import warm_up
from RadReceptorLogic.imaging.case import Case
from RadReceptorLogic.imaging.outlining import Outliner, editing, outlining_image, prepare_outline
from RadReceptorLogic.imaging.outlining.editing import cut_at_neck, joined, largest_part, share_out, smoothed
from RadReceptorLogic.imaging.registration import carry_outline
from RadReceptorLogic.imaging.sequences import SequenceName
from RadReceptorLogic.progress import Progress, silent

__all__ = [
    "ReaderPair",
    "add_part",
    "carry",
    "compare",
    "consensus_outline",
    "cut_at_neck",
    "findings",
    "grow",
    "hold",
    "joined",
    "largest_part",
    "share_out",
    "smoothed",
    "warm_up",
]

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
    case: Case,
    sequence: SequenceName,
    points_lps_mm: Sequence[Sequence[float]],
    sensitivity: float,
    taken: Sequence[sitk.Image] = (),
) -> sitk.Image:
    """Outline the lesion at one point, or in the box between two, leaving other lesions the voxels they have `taken`.

    It is looked for once, and kept for the slider.
    """
    outline = _outliner(_SameImages(case), sequence, tuple(map(tuple, points_lps_mm))).outline(sensitivity)
    if editing.is_empty(outline):
        raise InputError("At this sensitivity the outline has 0 voxels. Make it wider.")
    point = points_lps_mm[0] if len(points_lps_mm) == 1 else None
    part = editing.free_part(outline, taken, point)
    if part is outline:
        return outline
    if part is None and point is not None:  # The search ended on a stronger neighbour.
        part = _patch(case, sequence, taken, point)
    if part is None or not editing.is_set_off(part, taken):
        raise InputError(
            "No separate lesion stands out there. To extend its neighbour, use Add part. "
            "For a new lesion, draw a box around it alone, or paint it."
        )
    return part


def add_part(
    case: Case, sequence: SequenceName, outline: sitk.Image, point: Sequence[float], taken: Sequence[sitk.Image]
) -> sitk.Image:
    """Extend an outline by the part at a point: a hole in it, a lobe or focus, or else the like tissue close by."""
    outlined = [outline, *taken]
    part = editing.hole_at(outline, point)
    if part is not None:
        part = editing.without(part, taken)
    else:
        with suppress(InputError):  # A strand or a faint margin is no lesion by itself.
            found = _outliner(_SameImages(case), sequence, (tuple(point),)).outline()
            part = editing.free_part(found, outlined, point)
    if part is None:
        part = _patch(case, sequence, outlined, point)
    if part is None:
        raise InputError(f"Nothing stands out from its surroundings there on {sequence}. Click elsewhere, or paint it.")
    return joined(outline, part)


def _patch(
    case: Case, sequence: SequenceName, taken: Sequence[sitk.Image], point: Sequence[float]
) -> sitk.Image | None:
    if sequence == "DCE" and len(case.series["DCE"].frames) > 1:
        return editing.patch_at(case.frame("DCE", 1), case.frame("DCE", 0), taken, point)
    return editing.patch_at(outlining_image(case, sequence), None, taken, point)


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
