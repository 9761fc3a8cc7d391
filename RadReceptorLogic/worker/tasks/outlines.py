"""Making, carrying and comparing outlines."""

import itertools
from dataclasses import asdict
from typing import Any

import SimpleITK as sitk

from RadReceptorLogic.agreement.consensus import consensus_outline
from RadReceptorLogic.agreement.overlap import AGREED, DISPUTED, compare_outlines, disagreement_image
from RadReceptorLogic.agreement.review import findings
from RadReceptorLogic.imaging.case import Case
from RadReceptorLogic.imaging.outlining import outlining_image, prepare_outline
from RadReceptorLogic.imaging.registration import carry_outline
from RadReceptorLogic.imaging.sequences import SequenceName
from RadReceptorLogic.imaging.writing import write_lesions
from RadReceptorLogic.outputs import writing
from RadReceptorLogic.progress import Progress

__all__ = ["carry", "compare", "consensus_outline", "findings", "hold", "outline", "save"]

_last_found: list[Any] = []


def hold(case: Case) -> None:
    """Nothing is left to do: the worker keeps the images of its last request."""


def outline(case: Case, sequence: SequenceName, sensitivity: float, where: dict[str, Any]) -> sitk.Image:
    """The lesion is looked for once, and kept for the slider."""
    asked = (sequence, where, [id(frame) for series in case.series.values() for frame in series.frames])
    if not _last_found or _last_found[0] != asked:
        _last_found[:] = asked, prepare_outline(case, sequence, **where), case  # the case keeps the ids its own
    return _last_found[1].outline(sensitivity)


def carry(
    case: Case, outline: sitk.Image, source: SequenceName, to: list[SequenceName], register: bool, progress: Progress
) -> dict[SequenceName, sitk.Image]:
    carried = {}
    for index, sequence in enumerate(to):
        progress(index / len(to), sequence)
        carried[sequence] = carry_outline(
            outline, outlining_image(case, source), outlining_image(case, sequence), register
        )
    return carried


def compare(outlines: list[sitk.Image], names: list[str]) -> tuple[list[dict[str, Any]], list[sitk.Image]]:
    """Each pair's figures, and the voxels that all readers and that only some include."""
    labels = disagreement_image(outlines)
    pairs = [
        {"readers": [first, second], **asdict(compare_outlines(one, other))}
        for (first, one), (second, other) in itertools.combinations(zip(names, outlines, strict=True), 2)
    ]
    return pairs, [labels == AGREED, labels == DISPUTED]


def save(case: Case, path: str) -> None:
    """On the grid of the sequence that size is measured on."""
    with writing(replace=True) as outputs:
        write_lesions(outputs, case.lesions, case.frame(case.lead), path)
