"""Readings so alike that their agreement says nothing about readers, as when both took one algorithm's outline."""

import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic.agreement.icc import IccRow
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.case import Making

NEAR_COPY_DICE = 0.95
STAND_INS = 5
"""So many perturbed outlines stand in for a second reading that is a near copy."""
BETWEEN_READERS = 2**0.5
"""A perturbation is one reader's error. Standing in for a second reader, it must carry the first one's too."""
NEAR_COPY_SPREAD = 0.04
"""Without outlines, readings are near copies if most features differ by under this share of their spread."""
TELLING_FEATURES = 10
"""With fewer features, one case's readings may be that close by chance."""
NOT_JUDGED = "Not judged: the readings are near copies, and there are no perturbed outlines to check them with."
NOT_RECORDED = "not recorded"
_METHODS = {
    "click": "by one click",
    "box": "by a box",
    "hand": "by hand",
    "loaded": "loaded",
    "consensus": "by consensus",
}


@dataclass(frozen=True)
class Likeness:
    """How alike the readings of one lesion are."""

    dice: float | None
    """This is the mean over all pairs of readings, or None if their outlines are unknown."""
    near_copies: bool


def likeness_of(outlines: Sequence[sitk.Image]) -> Likeness:
    """Compare two or more outlines. They count as near copies if any two of them are."""
    from RadReceptorLogic.agreement.overlap import dice_of, on_shared_grid

    try:
        readings, _ = on_shared_grid(outlines)
    except InputError:  # They lie too far apart to share a voxel.
        return Likeness(0.0, False)
    dices = [dice_of(*pair) for pair in itertools.combinations(readings, 2)]
    return Likeness(float(np.mean(dices)), max(dices) >= NEAR_COPY_DICE)


def copied_cases(ratings: np.ndarray) -> np.ndarray:
    """Tell from `ratings[reading, case, feature]` alone which cases have two readings that are near copies."""
    copied = np.zeros(ratings.shape[1], bool)
    ratings = ratings[..., np.isfinite(ratings).all(axis=0).any(axis=0)]
    if not ratings.size:
        return copied
    spread = np.subtract(*np.nanpercentile(ratings[0], [75, 25], axis=0))
    scaled = ratings[..., spread > 0] / spread[spread > 0]
    for first, second in itertools.combinations(scaled, 2):
        differences = np.abs(first - second)
        close = (differences < NEAR_COPY_SPREAD).sum(axis=1) > 0.75 * np.isfinite(differences).sum(axis=1)
        if scaled.shape[2] >= TELLING_FEATURES or close.all():
            copied |= close
    return copied


def not_judged(rows: Iterable[IccRow]) -> list[IccRow]:
    """Let no feature pass on near copies alone. One that fails even there has failed."""
    return [row | {"passes": False, "note": NOT_JUDGED} if row["passes"] else row for row in rows]


def median_dice(lesions: Iterable[Likeness]) -> float | None:
    """Return the median over the lesions whose outlines are known."""
    known = [one.dice for one in lesions if one.dice is not None]
    return float(np.median(known)) if known else None


def likeness_text(lesions: Sequence[Likeness]) -> str:
    """Word the Dice between readings, and how many lesions have near copies."""
    known = [one.dice for one in lesions if one.dice is not None]
    text = f"Dice between readings: {NOT_RECORDED}."
    if known:
        of_some = f" in the {len(known)} cases that record it" if len(known) < len(lesions) else ""
        text = f"Dice between readings{of_some}: median {np.median(known):.3f}, lowest {min(known):.3f}."
    if copies := sum(one.near_copies for one in lesions):
        text += f" The readings of {copies} of {len(lesions)} cases are near copies, which says nothing about readers."
    return text


def making_text(making: Making | None) -> str:
    """Say how one outline was made, as in "by one click, 12% edited"."""
    return NOT_RECORDED if making is None else _METHODS[making.method] + _edited([making.edited_share])


def makings_text(makings: Sequence[Making | None]) -> str:
    """Count outlines by their method, with how far they were edited on average."""
    parts = []
    for method, count in Counter(making.method for making in makings if making).most_common():
        shares = [making.edited_share for making in makings if making and making.method == method]
        parts.append(f"{count} {_METHODS[method]}{_edited(shares)}")
    if None in makings:
        parts.append(f"{makings.count(None)} {NOT_RECORDED}")
    return "; ".join(parts)


def _edited(shares: Sequence[float]) -> str:
    mean = float(np.mean(shares))
    if not mean:
        return ", unedited"
    share = f"{mean:.0%}" if mean >= 0.01 else "under 1%"
    return f", {share} edited" + (" on average" if len(shares) > 1 else "")
