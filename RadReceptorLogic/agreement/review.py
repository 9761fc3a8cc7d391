"""What a reviewer should know about an outline before trusting its features."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic.agreement.checks.serious import CodesAndTexts, serious_findings
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.case import Case, Lesion
from RadReceptorLogic.imaging.dynamics.lesion_phases import LesionPhases
from RadReceptorLogic.imaging.geometry import Placement, place
from RadReceptorLogic.imaging.sequences import SequenceName

MINIMUM_VOXELS = 50
VOLUME_TOLERANCE = 0.25
"""A lesion's smallest volume on any sequence may fall short of its largest by this share."""


def findings(case: Case, lesion: Lesion, minimum_voxels: int = MINIMUM_VOXELS) -> list[Any]:
    """Return a code and a text for each doubt about a lesion's outlines. A sound one has none.

    The serious ones come first: filled_box, duplicate, not_enhancing, leaks, unsteady, skin and behind_chest_wall.
    The others are empty, few_voxels, one_slice, cut_off, volumes_differ, fragments, holes and phase_order.
    """
    drawn = {"The outline": lesion.outline} | {f"The {name} outline": own for name, own in lesion.own_outlines.items()}
    voxels = {subject: place(outline, outline).inside for subject, outline in drawn.items()}
    if not any(inside.size for inside in voxels.values()):
        return [{"code": "empty", "text": "The outline has 0 voxels. Draw it, or remove the lesion.", "serious": False}]

    images = {name: series.frames[0] for name, series in case.series.items()}
    placed = {name: place(lesion.outline_on(name), image) for name, image in images.items()}
    found = [*_size(placed, minimum_voxels), *_coverage(placed, images), *_volumes(placed, images)]
    for subject, inside in voxels.items():
        if inside.size:
            found += _topology(subject, inside)
    found += _phase_order(case, lesion)
    serious = [
        {"code": code, "text": text, "serious": True} for code, text in serious_findings(case, lesion, voxels, placed)
    ]
    return serious + [{"code": code, "text": text, "serious": False} for code, text in found]


def _size(placed: Mapping[SequenceName, Placement], minimum_voxels: int) -> CodesAndTexts:
    counts = {name: np.count_nonzero(on.inside) for name, on in placed.items() if on.outside_share < 1}
    if few := [f"{count} on {name}" for name, count in counts.items() if count < minimum_voxels]:
        yield "few_voxels", f"Fewer than {minimum_voxels} voxels ({', '.join(few)}): too few for reliable texture."
    if flat := [name for name, on in placed.items() if 1 in on.inside.shape]:
        yield "one_slice", f"The outline lies in one slice of {', '.join(flat)}, so it is 2D. Outline every slice."


def _coverage(placed: Mapping[SequenceName, Placement], images: Mapping[SequenceName, sitk.Image]) -> CodesAndTexts:
    touched = []
    for name, on in placed.items():
        if on.outside_share:
            share = f"{on.outside_share:.0%}" if on.outside_share >= 0.01 else "Under 1%"
            yield "cut_off", f"{share} of the outline lies outside {name}. Check that the images are aligned."
        elif on.inside.size and _touches_edge(on, images[name]):
            touched.append(name)
    if touched:
        yield "cut_off", f"The outline reaches the edge of {', '.join(touched)}: the lesion may be cut off."


def _touches_edge(on: Placement, image: sitk.Image) -> bool:
    sizes = image.GetSize()[::-1]
    return any(size > 1 and (axis.start == 0 or axis.stop == size) for axis, size in zip(on.box, sizes, strict=True))


def _volumes(placed: Mapping[SequenceName, Placement], images: Mapping[SequenceName, sitk.Image]) -> CodesAndTexts:
    volumes_ml = {
        name: np.count_nonzero(on.inside) * np.prod(images[name].GetSpacing()) / 1000
        for name, on in placed.items()
        if not on.outside_share
    }
    if volumes_ml and min(volumes_ml.values()) < (1 - VOLUME_TOLERANCE) * max(volumes_ml.values()):
        listed = ", ".join(f"{volume:.3g} mL on {name}" for name, volume in volumes_ml.items())
        yield "volumes_differ", f"Volumes disagree between sequences ({listed}). Check the outline on each."


def _phase_order(case: Case, lesion: Lesion) -> CodesAndTexts:
    with suppress(InputError):  # Without two DCE phases that cover the lesion there is no order to judge.
        if problem := LesionPhases.of(case, lesion).order_problem():
            yield "phase_order", problem


def _topology(subject: str, inside: np.ndarray) -> CodesAndTexts:
    parts = _part_sizes(inside, corners_connect=True)
    if len(parts) > 1:
        text = f"{subject} is in {len(parts)} fragments, the largest holding {parts.max()} of {parts.sum()} voxels."
        yield "fragments", f"{text} Join them, or erase those that are not the lesion."
    margins = [(1, 1) if size > 1 else (0, 0) for size in inside.shape]
    surround = np.pad(~inside, margins, constant_values=True)
    holes = _part_sizes(surround, corners_connect=False)[1:]  # The first part is the outside.
    if holes.size and margins.count((1, 1)) > 1:
        counted = "a hole" if len(holes) == 1 else f"{len(holes)} holes"
        yield "holes", f"{subject} has {counted}, {holes.sum()} voxels in all. Fill any that are necrosis."


def _part_sizes(inside: np.ndarray, corners_connect: bool) -> np.ndarray:
    """Count the voxels of each connected part, in the order of their first voxels."""
    # SimpleITK is loaded already, whereas importing scipy.ndimage would slow every prediction.
    labels = sitk.ConnectedComponent(sitk.GetImageFromArray(inside.astype(np.uint8)), corners_connect)
    return np.bincount(sitk.GetArrayViewFromImage(labels)[inside])[1:]
