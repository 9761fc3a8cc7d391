"""Outlining a lesion, and saving the outline as a mask."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from pathlib import Path

import SimpleITK as sitk

from RadReceptorLogic.agreement.review import findings
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.files import PathLike
from RadReceptorLogic.imaging.case import Case, Lesion, LesionKind, Making
from RadReceptorLogic.imaging.outlining import DEFAULT_SENSITIVITY, outlining_image, prepare_outline
from RadReceptorLogic.imaging.outlining.window import Point
from RadReceptorLogic.imaging.reading.case_folder import NOTES_KEY
from RadReceptorLogic.imaging.reading.masks import MAKING_TAG, making_text
from RadReceptorLogic.imaging.sequences import SequenceName
from RadReceptorLogic.imaging.writing import IMAGE_ENDINGS, write_lesions
from RadReceptorLogic.jobs.arguments import CaseLike, given_case, given_sequence, is_folder, single_image_case
from RadReceptorLogic.outputs import writing


@dataclass(frozen=True)
class SavedOutline:
    """The size of a new outline, and what a reader should check about it."""

    sequence: SequenceName
    voxels: int
    volume_mm3: float
    findings: list[str]


def outline_lesion(
    case: CaseLike | sitk.Image,
    sequence: str | None = None,
    point_lps_mm: Point | None = None,
    box_lps_mm: Sequence[Point] | None = None,
    sensitivity: float = DEFAULT_SENSITIVITY,
) -> sitk.Image:
    """Outline a lesion in 3D, from a point in it or a box around it.

    Parameters
    ----------
    case
        A case or its folder; or one SimpleITK image or its file. The case's own masks play no part.
    sequence
        Where to outline: "T2WI", "DCE", "DWI" or "ADC". The default is the leading sequence, which is DCE if present.
    point_lps_mm
        A point in the lesion, in LPS millimetres. Slicer shows RAS, in which the first two signs are reversed.
    box_lps_mm
        Two opposite corners of a box around the lesion, in place of the point.
    sensitivity
        From 0, which keeps only the most lesion-like tissue, to 1, which takes in faint margins.

    Returns
    -------
    SimpleITK.Image
        An image of 0 and 1 on the sequence's grid, cropped to the lesion. `predict_case`, `extract_features` and
        `export_case` take it as their `mask`.

    Examples
    --------
    >>> outline = outline_lesion("case", point_lps_mm=(86, -43, 1))
    >>> result = predict_case("case", mask=outline)
    """
    if sequence is not None and not isinstance(sequence, str):
        raise InputError("The second argument is the sequence. Give the point as `point_lps_mm=(x, y, z)`.")
    named = given_sequence(sequence)
    if not isinstance(sensitivity, Real):
        raise InputError("The sensitivity is not a number. Give one from 0 to 1.")
    single = None if is_folder(case) else single_image_case(case, named)
    opened = given_case(single or case, with_lesions=False)
    if single and not named and len(single.series[single.lead].frames) > 1:
        raise InputError('The image has several frames. Say whether its `sequence` is "DCE" or "DWI".')
    outline = prepare_outline(opened, named or opened.lead, point_lps_mm, box_lps_mm).outline(sensitivity)
    if not sitk.GetArrayViewFromImage(outline).any():
        raise InputError("At this sensitivity the outline has 0 voxels. Raise the sensitivity.")
    outline.SetMetaData(NOTES_KEY, opened.identity.outline_mark())
    outline.SetMetaData(MAKING_TAG, making_text(_making(box_lps_mm)))
    return outline


def _making(box_lps_mm: Sequence[Point] | None) -> Making:
    return Making("click" if box_lps_mm is None else "box")


def outline_to_file(
    case: Case,
    out: PathLike,
    sequence: SequenceName | None = None,
    point_lps_mm: Point | None = None,
    box_lps_mm: Sequence[Point] | None = None,
    sensitivity: float = DEFAULT_SENSITIVITY,
    kind: LesionKind = "tumour",
    replace: bool = False,
) -> SavedOutline:
    """Write the new lesion alone, on the sequence's whole grid."""
    endings = (".seg.nrrd",) if kind == "node" else IMAGE_ENDINGS  # Only a segmentation records the kind.
    if not Path(out).name.endswith(endings):
        raise InputError(f"A {kind}'s mask cannot be saved in that format. End its name in {' or '.join(endings)}.")
    sequence = sequence or case.lead
    outline = outline_lesion(case, sequence, point_lps_mm, box_lps_mm, sensitivity)
    lesion = Lesion(kind, kind.capitalize(), outline, kind, making=_making(box_lps_mm))
    with writing(replace) as outputs:
        write_lesions(outputs, [lesion], outlining_image(case, sequence), out, case.identity.outline_mark())
    voxels = int(sitk.GetArrayViewFromImage(outline).sum())
    to_check = [finding["text"] for finding in findings(dataclasses.replace(case, lesions=()), lesion)]
    return SavedOutline(sequence, voxels, voxels * math.prod(outline.GetSpacing()), to_check)
