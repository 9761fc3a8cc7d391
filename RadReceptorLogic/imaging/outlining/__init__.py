"""A lesion's 3D outline from one click or a box."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.case import Case
from RadReceptorLogic.imaging.geometry import cropped_outline
from RadReceptorLogic.imaging.outlining.body import solid_body, surround
from RadReceptorLogic.imaging.outlining.enhancing import find_enhancing
from RadReceptorLogic.imaging.outlining.thresholding import find_by_threshold
from RadReceptorLogic.imaging.outlining.window import (
    BORDER,
    MARGIN_MM,
    FoundLesion,
    Point,
    SearchBox,
    window_at,
    window_of_box,
)
from RadReceptorLogic.imaging.sequences import SequenceName
from RadReceptorLogic.imaging.shapes import roundness

__all__ = ["Outliner", "outlining_image", "prepare_outline"]

DEFAULT_SENSITIVITY = 0.5
ENHANCING_REACH_MM, THRESHOLD_REACH_MM = 90, 60
"""A lesion may extend this far from a click."""
FOCUS_REACH_MM = 9
"""If the mass at a click does not stand out, a focus is looked for within this distance."""
SEARCH_SPACING_MM = 2.0
BESIDE_MM, STRAND_MM = 5, 25
"""A click may lie 5 mm beside the mass, or further on a spicule or strand that resembles the mass."""
STRAND_LIKENESS = 0.35
SLIDER_SPAN = 0.7
MINIMUM_SEPARATION = 2.0
LUCK_VOXELS = 50
"""A body of this size must stand out twice as far as a large one, because a few voxels do so in any noise."""
LUCK_ROUNDNESS = 0.3
"""A body more ragged than this must stand out further too, because noise joins up into such shapes."""


@dataclass(frozen=True, eq=False)
class Outliner:
    """A lesion that has been found, ready to be outlined at any sensitivity."""

    window: SearchBox
    likeness: np.ndarray

    def outline(self, sensitivity: float = DEFAULT_SENSITIVITY) -> sitk.Image:
        """Outline the lesion. Sensitivity 0 keeps only the most lesion-like tissue, and 1 takes in faint margins."""
        if not 0 <= sensitivity <= 1:
            raise InputError(f"The sensitivity must lie between 0 and 1; it is {sensitivity}.")
        body = self._usual_body if sensitivity == DEFAULT_SENSITIVITY else self._body(sensitivity)
        outline = cropped_outline(body, self.window.image, tuple(self.window.low))
        return sitk.BinaryFillhole(outline)  # filling within slices can close off pockets of its own

    @cached_property
    def _usual_body(self) -> np.ndarray:
        return self._body(DEFAULT_SENSITIVITY)

    def _body(self, sensitivity: float) -> np.ndarray:
        level = BORDER + SLIDER_SPAN * (DEFAULT_SENSITIVITY - sensitivity)
        return solid_body(self.likeness > level, self.window.seed, self.window.spacing_mm)


def prepare_outline(
    case: Case, sequence: SequenceName, point_lps_mm: Point | None = None, box_lps_mm: Sequence[Point] | None = None
) -> Outliner:
    """Find the lesion, once for every position of the slider."""
    image = outlining_image(case, sequence)
    phases = case.series["DCE"].frames if sequence == "DCE" else ()
    dynamic = len(phases) > 1
    if point_lps_mm is not None and box_lps_mm is None:
        limit = window_at(image, point_lps_mm).grown(ENHANCING_REACH_MM if dynamic else THRESHOLD_REACH_MM)
        search = limit.sampled_at(SEARCH_SPACING_MM)
    elif box_lps_mm is not None and point_lps_mm is None:
        limit = window_of_box(image, box_lps_mm)
        search = limit.grown(MARGIN_MM).sampled_at(SEARCH_SPACING_MM)
    else:
        raise InputError("Outlining starts from either a point in the lesion or a box around it. Give one of them.")

    found = find_enhancing(phases, search, limit) if dynamic else find_by_threshold(image, search, limit)
    if found:
        outliner = _confined(found, limit)
        body = outliner._usual_body
        if box_lps_mm is not None or (_separation(found, body) > MINIMUM_SEPARATION and _was_clicked(found, body)):
            return outliner
        if dynamic and (focus := _small_focus(phases, limit.at_click().grown(FOCUS_REACH_MM))):
            return focus
    raise InputError(
        f"No lesion stands out from its surroundings there on {sequence}. "
        "Click well inside it, draw a box around it, try another sequence, or paint it."
    )


def outlining_image(case: Case, sequence: SequenceName) -> sitk.Image:
    """Return the image on whose grid a sequence is outlined. DWI's highest b-value stands in for the ADC map too."""
    if sequence == "ADC" and "DWI" in case.series:
        sequence = "DWI"
    return case.frame(sequence, 0 if sequence == "DCE" else -1)


def _confined(found: FoundLesion, limit: SearchBox) -> Outliner:
    return Outliner(found.window, np.where(found.window.covered_by(limit), found.likeness, -np.inf))


def _small_focus(phases: Sequence[sitk.Image], limit: SearchBox) -> Outliner | None:
    """Look only near the click, where enhancing gland cannot win by its size. The focus must end within the limit."""
    found = find_enhancing(phases, limit.grown(MARGIN_MM).sampled_at(SEARCH_SPACING_MM), limit, uncut=True)
    if found is None:
        return None
    outliner, window = _confined(found, limit), found.window
    body = outliner._usual_body
    is_cut = window.reaches(body, limit)
    is_clicked = body[window.near_click(window.spacing_mm.max() / 2)].any()
    return outliner if is_clicked and not is_cut and _separation(found, body) > MINIMUM_SEPARATION else None


def _was_clicked(found: FoundLesion, body: np.ndarray) -> bool:
    window = found.window
    distance_mm = np.linalg.norm((np.argwhere(body) + window.low - window.click) * window.spacing_mm, axis=1).min()
    at_click = found.contrast[window.near_click(window.spacing_mm.min() / 2)].max()
    return bool(distance_mm <= (STRAND_MM if at_click > STRAND_LIKENESS else BESIDE_MM))


def _separation(found: FoundLesion, body: np.ndarray) -> float:
    """Tell by how many standard deviations of its surroundings the body's upper quartile stands out."""
    around = found.contrast[surround(body, found.window.spacing_mm)]
    if not around.size:
        return 0.0
    middle, upper = np.percentile(around, [50, 84])
    deviations = (np.percentile(found.contrast[body], 75) - middle) / max(upper - middle, 1e-6)
    plainness = min(roundness(body, found.window.spacing_mm) / LUCK_ROUNDNESS, 1)
    return float(deviations * plainness / (1 + np.sqrt(LUCK_VOXELS / body.sum())))
