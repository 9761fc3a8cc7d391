"""A lesion's surroundings in every DCE phase."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.case import Case, Lesion, Series
from RadReceptorLogic.imaging.dynamics.motion import Motion, motion_around, shifted_voxels, widened
from RadReceptorLogic.imaging.geometry import Placement, place
from RadReceptorLogic.imaging.regridding import same_grid

MARGIN_VOXELS = 2
DARKEST_BASELINE = 0.05
"""A voxel darker than this share of the lesion's median before contrast has no meaningful enhancement."""
UNCHANGED, CLEARLY_ENHANCED = 0.1, 0.5
NO_ZERO = (
    "The DCE images were normalised, so that much of them is negative and no enhancement in percent can be measured. "
    "Give the scanner's values."
)
NO_TIMES = "The times of the DCE phases are unknown. Enter them, in seconds after injection (--times)."


def has_lost_its_zero(image: sitk.Image) -> bool:
    """Tell an image from which a mean was taken. An interpolation's ringing and a constant padding are not that."""
    sample = sitk.GetArrayViewFromImage(image)[::3, ::5, ::5]
    sample = sample[np.isfinite(sample)]
    if not sample.size or sample.min() >= 0:
        return False
    negative = sample[sample < -DARKEST_BASELINE * abs(np.quantile(sample, 0.99))]
    return negative.size > sample.size / 10 and len(np.unique(negative)) > 10


def covered_placement(outline: sitk.Image, image: sitk.Image, where: str) -> Placement:
    """Place an outline that the image covers wholly, and that has voxels on it."""
    placed = place(outline, image)
    check_covered(placed, where)
    return placed


def check_covered(placed: Placement, where: str) -> None:
    if placed.outside_share:
        raise InputError(
            f"{max(placed.outside_share, 0.01):.0%} of the lesion lies outside {where}. "
            "Check that outline and image belong to the same study, and that the image covers the lesion."
        )
    if not placed.inside.size:
        raise InputError(
            f"The lesion has 0 voxels on {where}: its outline is empty or finer than the voxels. "
            "Draw or enlarge the outline."
        )


@dataclass(frozen=True, eq=False)
class LesionPhases:
    """Arrays cover the lesion's box and a margin, on the grid of the pre-contrast phase. They are read on first use."""

    series: Series
    outline: sitk.Image
    placed: Placement
    aligned_around: sitk.Image | None
    """Motion is corrected around this outline. Without one, the phases are taken as acquired."""

    @classmethod
    def of(cls, case: Case, lesion: Lesion, aligned: bool = True, drawn: sitk.Image | None = None) -> "LesionPhases":
        """If the lesion's outline is a perturbation of a `drawn` one, it shares that one's alignment."""
        outline, pre_contrast = lesion.outline_on("DCE"), case.frame("DCE")
        around = outline if drawn is None else drawn
        placed = covered_placement(outline, pre_contrast, "DCE")
        return cls(case.series["DCE"], outline, placed, around if aligned else None)

    @property
    def grid(self) -> sitk.Image:
        return self.series.frames[0]

    @property
    def spacing_mm(self) -> tuple[float, ...]:
        """Return the spacing in the order of the arrays' axes."""
        return self.grid.GetSpacing()[::-1]

    @cached_property
    def box(self) -> tuple[slice, ...]:
        return widened(self.placed.box, np.full(3, MARGIN_VOXELS), self.grid)

    @cached_property
    def motion(self) -> Motion:
        if self.aligned_around is None:
            return Motion(np.zeros((len(self.series.frames), 3)))
        return motion_around(self.series, place(self.aligned_around, self.grid))

    @cached_property
    def inside(self) -> np.ndarray:
        pairs = zip(self.placed.box, self.box, strict=True)
        return np.pad(self.placed.inside, [(own.start - wide.start, wide.stop - own.stop) for own, wide in pairs])

    @cached_property
    def signals(self) -> np.ndarray:
        """Return the voxels of every phase, indexed [phase, k, j, i]."""
        if len(self.series.frames) < 2:
            raise InputError("DCE has one phase only. Give the pre-contrast phase and at least one after contrast.")
        for phase, frame in enumerate(self.series.frames):
            if not same_grid(frame, self.grid):
                covered_placement(self.outline, frame, f"DCE phase {phase}")
        shifted = zip(self.series.frames, self.motion.shifts_mm, strict=True)
        return np.stack([shifted_voxels(frame, self.grid, self.box, shift_mm) for frame, shift_mm in shifted])

    @cached_property
    def curves(self) -> np.ndarray:
        """Return the signal of each lesion voxel that has a meaningful enhancement, indexed [voxel, phase]."""
        curves = self.signals[:, self.inside].T
        if has_lost_its_zero(self.grid):
            raise InputError(NO_ZERO)
        curves = curves[np.isfinite(curves).all(axis=1)]
        if curves.size:
            curves = curves[curves[:, 0] > max(DARKEST_BASELINE * np.median(curves[:, 0]), 0)]
        if not curves.size:
            raise InputError("The lesion has no signal before contrast. Give the original phases, not subtractions.")
        return curves

    def order_problem(self) -> str | None:
        """Phases in the wrong order, or two before contrast, show in the lesion's mean curve."""
        if has_lost_its_zero(self.grid):
            return None
        # Live previews ask this after every edit, so the phases are aligned only to rule out that motion is the cause.
        if self.aligned_around is not None and not replace(self, aligned_around=None).order_problem():
            return None
        mean = self.curves.mean(axis=0)
        rise = mean[1:] / mean[0] - 1
        if rise.min() < -UNCHANGED or (rise[0] < UNCHANGED and rise.max() > CLEARLY_ENHANCED):
            return (
                "The lesion does not enhance from DCE phase 0 to phase 1 as it should. "
                "Check that the phases are in order, and that only the first is before contrast."
            )
        return None

    def notes(self) -> list[str]:
        """Say what was done to the phases for the curves."""
        total = np.count_nonzero(self.inside)
        note = f"{total - len(self.curves)} of {total} voxels are dark before contrast or not finite."
        left_out = [f"{note} They are left out of the curves."] if len(self.curves) < total else []
        return [*self.motion.notes(), *left_out]
