"""Outline a lesion and save it as a mask."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import SimpleITK as sitk

from RadReceptorLogic.agreement.review import findings
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.files import PathLike
from RadReceptorLogic.imaging.case import Case, Lesion, LesionKind
from RadReceptorLogic.imaging.outlining import DEFAULT_SENSITIVITY, outline_lesion, outlining_image
from RadReceptorLogic.imaging.outlining.window import Point
from RadReceptorLogic.imaging.sequences import SequenceName
from RadReceptorLogic.imaging.writing import write_lesions
from RadReceptorLogic.outputs import writing

MASK_ENDINGS = (".nrrd", ".nii", ".nii.gz", ".mha")


def outline_to_file(
    case: Case,
    out: PathLike,
    sequence: SequenceName | None = None,
    point_lps_mm: Point | None = None,
    box_lps_mm: Sequence[Point] | None = None,
    sensitivity: float = DEFAULT_SENSITIVITY,
    kind: LesionKind = "tumour",
) -> dict[str, Any]:
    """Write the new lesion alone, on the sequence's whole grid, and return its size and review findings."""
    endings = (".seg.nrrd",) if kind == "node" else MASK_ENDINGS  # only a segmentation records the kind
    if not Path(out).name.endswith(endings):
        raise InputError(f"A {kind}'s mask cannot be saved in that format. End its name in {' or '.join(endings)}.")
    sequence = sequence or case.lead
    outline = outline_lesion(case, sequence, point_lps_mm, box_lps_mm, sensitivity)
    voxels = int(sitk.GetArrayViewFromImage(outline).sum())
    if not voxels:
        raise InputError("At this sensitivity the outline has 0 voxels. Raise the sensitivity.")
    lesion = Lesion(kind, kind.capitalize(), outline, kind)
    with writing(replace=True) as outputs:
        write_lesions(outputs, [lesion], outlining_image(case, sequence), out)
    return {
        "sequence": sequence,
        "voxels": voxels,
        "volume_mm3": voxels * math.prod(outline.GetSpacing()),
        "findings": findings(case, lesion),
    }
