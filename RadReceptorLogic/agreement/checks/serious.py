"""Findings that make an outline unfit for a prediction, until a reader accepts it."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic.agreement.checks.anatomy import chest_share, skin_share
from RadReceptorLogic.agreement.checks.uptake import Uptake, large_parts, measure_uptake
from RadReceptorLogic.imaging.case import Case, Lesion
from RadReceptorLogic.imaging.geometry import Placement, place, shared_voxels
from RadReceptorLogic.imaging.preparation import memo_of, remembered
from RadReceptorLogic.imaging.sequences import SequenceName

BOX_FILL, BOX_SIDE_VOXELS = 0.97, 4
SAME_DICE = 0.95
SKIN_SHARE, CHEST_SHARE = 0.05, 0.3
WEAK_ENHANCEMENT, CLEAR_SEPARATION = 0.4, 2.0
"""An enhancement below 40% passes only if it stands out clearly, as it does when the signal has an offset."""
NO_SEPARATION, POOR_SEPARATION, CLEAR_EDGE = 0.3, 0.8, 0.4
"""A necrotic mass is poorly separated on average, but has a clear edge."""
RAGGED, RAGGED_LEAK = 0.33, 0.5
"""The more ragged an outline, the more it must stand out: separation times roundness must reach RAGGED_LEAK."""
SPONGY, SPONGY_IN_SLICE, SPONGY_LEAK = 0.23, 0.25, 0.65
"""Enhancing gland is more ragged still, and must stand out further."""
AUTOMATIC_RAGGED, AUTOMATIC_LEAK = 0.36, 0.75
"""So must an outline from a click or box, which follows the signal more closely than a reader does."""
LOOSE_SEPARATION, NO_EDGE = 1.0, 0.15
"""An outline that stands out this little, and whose margin follows no edge, is drawn far around its lesion."""
LARGE_PART = 0.2
"""A fragment with this share of an outline must enhance by itself."""
HUGE_ML, HUGE_SEPARATION = 100, 2.5
SHRINKS_TO, GROWS_TO = 0.33, 2.5
EDITED_SHARE = 0.1
"""An outline that was edited more than this is the reader's own, and no longer depends on slider or click."""
CONTAIN = "Lower the sensitivity, draw a box, or take the excess away."

CodesAndTexts = Iterator[tuple[str, str]]


def serious_findings(
    case: Case, lesion: Lesion, drawn: Mapping[str, np.ndarray], placed: Mapping[SequenceName, Placement]
) -> CodesAndTexts:
    """Make the checks that the images support. `drawn` has each outline's own voxels, by what a text calls it."""
    for subject, inside in drawn.items():
        if _is_box(inside):
            yield "filled_box", f"{subject} is a filled box. Outline the lesion in it, with the box tool or by hand."
    if twins := _twins(case, lesion):
        yield "duplicate", f"The outline has the same voxels as {', '.join(twins)}. Remove the duplicate."
    on_dce = placed["DCE"] if "DCE" in placed and placed["DCE"].inside.size else None
    frames = case.series["DCE"].frames if on_dce else ()
    if on_dce and len(frames) > 1 and (uptake := measure_uptake(frames, on_dce)):
        yield from list(_uptake_findings(uptake, lesion)) or _part_findings(frames, on_dce)
    elif _is_automatic(lesion) and (volume_ml := _summary(lesion.outline)[0] / 1000) > HUGE_ML:
        yield "leaks", f"One {lesion.making.method} gave {volume_ml:.0f} mL, so the outline may have leaked. {CONTAIN}"
    if on_dce:
        yield from _anatomy_findings(frames[0], on_dce, lesion)


def _is_automatic(lesion: Lesion) -> bool:
    return lesion.making.method in ("click", "box") and lesion.making.edited_share < EDITED_SHARE


def _is_box(inside: np.ndarray) -> bool:
    return sum(side >= BOX_SIDE_VOXELS for side in inside.shape) >= 2 and bool(inside.mean() >= BOX_FILL)


def _twins(case: Case, lesion: Lesion) -> list[str]:
    """Name the case's other lesions that have this one's voxels. A lesion that is not the case's own has no twins."""
    if all(other.id != lesion.id for other in case.lesions):
        return []
    return [other.name for other in case.lesions if other.id != lesion.id and _same(lesion.outline, other.outline)]


def _same(one: sitk.Image, other: sitk.Image) -> bool:
    (volume_mm3, centre, reach_mm), (other_mm3, other_centre, _) = _summary(one), _summary(other)
    if not volume_mm3 or abs(other_mm3 / volume_mm3 - 1) > 0.2 or np.linalg.norm(centre - other_centre) > reach_mm:
        return False
    return bool(2 * shared_voxels(one, other) * np.prod(one.GetSpacing()) >= SAME_DICE * (volume_mm3 + other_mm3))


def _summary(outline: sitk.Image) -> tuple[float, np.ndarray, float]:
    """Return an outline's volume, its centre and half of its width, which rule out most pairs at little cost."""

    def compute() -> tuple[float, np.ndarray, float]:
        own = place(outline, outline)
        middle = (np.array(own.start) + np.array(own.inside.shape) / 2)[::-1]
        volume_mm3 = float(np.count_nonzero(own.inside) * np.prod(outline.GetSpacing()))
        centre = np.array(outline.TransformContinuousIndexToPhysicalPoint(middle.tolist()))
        return volume_mm3, centre, volume_mm3 ** (1 / 3) / 2 + max(outline.GetSpacing())

    return remembered(memo_of(outline), "outline summary", compute)


def _uptake_findings(uptake: Uptake, lesion: Lesion) -> CodesAndTexts:
    remedy = "Check that it lies on the lesion, and belongs to these images."
    if _is_like_surroundings(uptake):
        yield "not_enhancing", f"The outlined tissue does not enhance more than the tissue around it. {remedy}"
    elif uptake.enhancement < WEAK_ENHANCEMENT and uptake.separation < CLEAR_SEPARATION:
        share = max(uptake.enhancement, 0)
        yield "not_enhancing", f"The outlined tissue hardly enhances (by {share:.0%} at most). {remedy}"
    elif _leaks(uptake, _is_automatic(lesion)):
        text = "The outline sprawls through tissue that enhances much as its surroundings do, so it may have leaked."
        yield "leaks", f"{text} {CONTAIN}"
    elif uptake.separation < LOOSE_SEPARATION and uptake.edge < NO_EDGE:
        yield "leaks", f"The outline's margin lies far outside the tissue that enhances. {CONTAIN}"
    elif _is_automatic(lesion):
        remedy = "Check its margin on every slice."
        if uptake.looser > GROWS_TO:
            yield (
                "unsteady",
                f"A slightly higher sensitivity makes the outline {uptake.looser:.1f} times as large. {remedy}",
            )
        elif uptake.tighter < SHRINKS_TO:
            text = "The outline falls apart at a slightly lower sensitivity, so it depends on where the click was."
            yield "unsteady", f"{text} {remedy}"


def _part_findings(frames: Sequence[sitk.Image], placed: Placement) -> CodesAndTexts:
    """Find a fragment in healthy tissue, which the lesion's own enhancement hides in the whole outline's figures."""
    for share, part in large_parts(placed, LARGE_PART):
        if (uptake := measure_uptake(frames, part)) and _is_like_surroundings(uptake):
            text = f"A fragment with {share:.0%} of the outline does not enhance more than the tissue around it."
            yield "not_enhancing", f"{text} Take it away, unless it is part of the lesion."
            return


def _is_like_surroundings(uptake: Uptake) -> bool:
    return uptake.separation < NO_SEPARATION or (uptake.separation < POOR_SEPARATION and uptake.edge < CLEAR_EDGE)


def _leaks(uptake: Uptake, is_automatic: bool) -> bool:
    if uptake.volume_ml > HUGE_ML and uptake.separation < HUGE_SEPARATION:
        return True
    clarity = uptake.separation * uptake.roundness
    if uptake.is_flat:
        return uptake.roundness < SPONGY_IN_SLICE and clarity < SPONGY_LEAK
    if is_automatic:
        return uptake.roundness < AUTOMATIC_RAGGED and clarity < AUTOMATIC_LEAK
    return uptake.roundness < RAGGED and clarity < (SPONGY_LEAK if uptake.roundness < SPONGY else RAGGED_LEAK)


def _anatomy_findings(image: sitk.Image, placed: Placement, lesion: Lesion) -> CodesAndTexts:
    if (share := skin_share(image, placed)) >= SKIN_SHARE:
        yield (
            "skin",
            f"{share:.0%} of the outline lies in skin, nipple or air. Erase that, unless the lesion invades it.",
        )
    # Nodes do lie behind the pectoral muscle and beside the sternum.
    if lesion.kind == "tumour" and (share := chest_share(image, placed)) >= CHEST_SHARE:
        yield (
            "behind_chest_wall",
            f"{share:.0%} of the outline lies behind the chest wall. Outline a lesion in the breast.",
        )
