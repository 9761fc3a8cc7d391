"""A lesion's surroundings in every DCE phase."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.case import Case, Lesion, Series
from RadReceptorLogic.imaging.geometry import Placement, place
from RadReceptorLogic.imaging.regridding import same_grid, voxels_in_box

MARGIN_VOXELS = 2
DARKEST_BASELINE = 0.05
"""A voxel darker than this share of the lesion's median before contrast has no meaningful enhancement."""
UNCHANGED, CLEARLY_ENHANCED = 0.1, 0.5
NO_TIMES = "The times of the DCE phases are unknown. Enter them, in seconds after injection (--times)."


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

    @classmethod
    def of(cls, case: Case, lesion: Lesion) -> "LesionPhases":
        outline, pre_contrast = lesion.outline_on("DCE"), case.frame("DCE")
        return cls(case.series["DCE"], outline, covered_placement(outline, pre_contrast, "DCE"))

    @property
    def grid(self) -> sitk.Image:
        return self.series.frames[0]

    @property
    def spacing_mm(self) -> tuple[float, ...]:
        """Return the spacing in the order of the arrays' axes."""
        return self.grid.GetSpacing()[::-1]

    @cached_property
    def box(self) -> tuple[slice, ...]:
        return tuple(
            slice(max(axis.start - MARGIN_VOXELS, 0), min(axis.stop + MARGIN_VOXELS, size))
            for axis, size in zip(self.placed.box, self.grid.GetSize()[::-1], strict=True)
        )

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
        return np.stack([voxels_in_box(frame, self.grid, self.box) for frame in self.series.frames])

    @cached_property
    def curves(self) -> np.ndarray:
        """Return the signal of each lesion voxel that has a meaningful enhancement, indexed [voxel, phase]."""
        curves = self.signals[:, self.inside].T
        curves = curves[np.isfinite(curves).all(axis=1)]
        if curves.size:
            curves = curves[curves[:, 0] > max(DARKEST_BASELINE * np.median(curves[:, 0]), 0)]
        if not curves.size:
            raise InputError("The lesion has no signal before contrast. Give the original phases, not subtractions.")
        return curves

    def order_problem(self) -> str | None:
        """Phases in the wrong order, or two before contrast, show in the lesion's mean curve."""
        mean = self.curves.mean(axis=0)
        rise = mean[1:] / mean[0] - 1
        if rise.min() < -UNCHANGED or (rise[0] < UNCHANGED and rise.max() > CLEARLY_ENHANCED):
            return (
                "The lesion does not enhance from DCE phase 0 to phase 1 as it should. "
                "Check that the phases are in order, and that only the first is before contrast."
            )
        return None

    def left_out_notes(self) -> list[str]:
        total = np.count_nonzero(self.inside)
        note = f"{total - len(self.curves)} of {total} voxels are dark before contrast or not finite."
        return [f"{note} They are left out of the curves."] if len(self.curves) < total else []
