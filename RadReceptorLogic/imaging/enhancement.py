"""Enhancement maps and functional tumour volume (FTV), with the definitions and defaults of the I-SPY trials."""

from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.case import Case, Lesion, Series
from RadReceptorLogic.imaging.dynamics.lesion_phases import NO_ZERO, LesionPhases, has_lost_its_zero
from RadReceptorLogic.imaging.dynamics.motion import SURROUND_MM, shifted_voxels, widened
from RadReceptorLogic.imaging.dynamics.time_curve import TimeCurve, nearest_phase, time_curve
from RadReceptorLogic.imaging.geometry import image_at
from RadReceptorLogic.imaging.regridding import on_grid_of, voxels_in_box

MAP_KINDS = ("subtraction", "enhancement", "ser")
EARLY_S, LATE_S = 150, 450
SER_BAND_ENDS = (0.9, 1.0, 1.3, 1.75, 3.0)
AIR_SHARE = 0.2
"""Maps leave out voxels darker than this share of the pre-contrast phase's 99th percentile."""


@dataclass(frozen=True)
class FtvThresholds:
    background_percent: float = 60
    """Tissue is brighter before contrast than this percentage of the box's 95th percentile."""
    enhancement_percent: float = 70
    neighbours: int = 4
    """A voxel counts only if this many of its 26 neighbours pass the thresholds too."""


@dataclass(frozen=True, eq=False)
class EnhancementMap:
    image: sitk.Image
    """It holds floats on the pre-contrast grid, with NaN where there is nothing to show."""
    title: str
    caption: str
    range: tuple[float, float]
    """The legend spans these values."""
    band_ends: tuple[float, ...] = ()
    """In a legend of steps, each colour ends at one of these values."""


class LesionCurve(TimeCurve):
    ftv: dict[str, Any] | None
    shifts_mm: list[float]
    """Each phase was shifted so far, to correct motion around the lesion."""


def early_and_late(series: Series) -> tuple[int, int | None]:
    """Choose the phases nearest 150 s and 450 s, or without times the first and the last after contrast."""
    last, times_s = len(series.frames) - 1, series.times_s
    if last < 1:
        raise InputError("DCE has one phase only. Give the pre-contrast phase and at least one after contrast.")
    early = nearest_phase(times_s, EARLY_S) if times_s else 1
    if early == last:
        return early, None
    return early, nearest_phase(times_s, LATE_S, after=early) if times_s else last


def enhancement_map(case: Case, kind: str) -> EnhancementMap:
    """Compute the "subtraction", percent "enhancement" or signal enhancement ratio ("ser") map."""
    if kind not in MAP_KINDS:
        raise InputError(f"There is no such map. Choose from {', '.join(MAP_KINDS)}.")
    grid, series = case.frame("DCE"), case.series["DCE"]
    early, late = early_and_late(series)
    moved = _moved_lesions(case)
    pre = _voxels(series, 0, moved)
    rise, phases = _voxels(series, early, moved) - pre, _named(series, early)
    aligned = f" Motion is corrected within {SURROUND_MM:g} mm of outlined lesions." if moved else ""
    if kind == "subtraction":
        return EnhancementMap(
            image_at(rise, grid), "Subtraction", f"Pre-contrast taken from {phases}.{aligned}", (0, _top(rise))
        )
    if has_lost_its_zero(grid):
        raise InputError(NO_ZERO)
    percent = _ratio(100 * rise, pre, pre > AIR_SHARE * _top(pre, 99))
    if kind == "enhancement":
        return EnhancementMap(
            image_at(percent, grid), "Enhancement, %", f"Rise of the signal by {phases}.{aligned}", (0, 250)
        )
    if late is None:
        raise InputError(f"The SER map needs a phase after {phases}. Add the delayed phases.")
    least = FtvThresholds().enhancement_percent
    ser = _ratio(rise, _voxels(series, late, moved) - pre, _without_specks(percent >= least, FtvThresholds()))
    caption = (
        f"Rise by {phases} over rise by {_named(series, late)}, where enhancement reaches {least:g}%. "
        f"Above 1, contrast washes out.{aligned}"
    )
    return EnhancementMap(image_at(ser, grid), "SER", caption, (0, SER_BAND_ENDS[-1]), SER_BAND_ENDS)


def lesion_curve(case: Case, lesion: Lesion, thresholds: FtvThresholds = FtvThresholds()) -> LesionCurve:
    """Measure the mean curve with its BI-RADS type, and the FTV in the lesion's bounding box, as JSON values.

    The curve is corrected for motion. The FTV is not, since the trial's is not.
    """
    phases = LesionPhases.of(case, lesion)
    curve = time_curve(phases.curves.mean(axis=0), phases.series.times_s, is_judged=not phases.motion.lost)
    curve["notes"] += filter(None, [phases.series.times_note, phases.order_problem(), *phases.notes()])
    ftv = functional_tumour_volume(phases.series, phases.placed.box, thresholds)
    if ftv and phases.motion.shifts_mm[[0, ftv["early_phase"], ftv["late_phase"]]].any():
        curve["notes"].append("Functional tumour volume is measured without that correction, as in the I-SPY trials.")
    return {**curve, "ftv": ftv, "shifts_mm": phases.motion.distances_mm}


def functional_tumour_volume(
    series: Series, box: tuple[slice, ...], thresholds: FtvThresholds
) -> dict[str, Any] | None:
    """Measure the FTV in a box of the pre-contrast grid. Without a late phase, there is none."""
    early, late = early_and_late(series)
    if late is None:
        return None
    grid = series.frames[0]
    pre, at_early, at_late = (voxels_in_box(series.frames[phase], grid, box) for phase in (0, early, late))
    tissue = pre >= thresholds.background_percent / 100 * np.nanpercentile(pre, 95)
    enhancing = tissue & (pre > 0) & (100 * (at_early - pre) >= thresholds.enhancement_percent * pre)
    counted = _without_specks(enhancing, thresholds) & (at_late >= pre)
    voxels = int(np.count_nonzero(counted))
    return {
        "volume_ml": voxels * float(np.prod(grid.GetSpacing())) / 1000,
        "voxels": voxels,
        "early_phase": early,
        "late_phase": late,
        "thresholds": asdict(thresholds),
    }


def _without_specks(chosen: np.ndarray, thresholds: FtvThresholds) -> np.ndarray:
    counts = np.pad(chosen, 1).astype(np.uint8)
    for _ in range(3):
        counts = np.moveaxis(counts[:-2] + counts[1:-1] + counts[2:], 0, -1)
    return chosen & (counts > thresholds.neighbours)


def _moved_lesions(case: Case) -> list[LesionPhases]:
    lesions = []
    for lesion in case.lesions:
        with suppress(InputError):  # An outline that is empty, or off the image, has nothing to align.
            lesions.append(LesionPhases.of(case, lesion))
    return [phases for phases in lesions if phases.motion.shifts_mm.any()]


def _voxels(series: Series, phase: int, moved: list[LesionPhases]) -> np.ndarray:
    """Read a whole phase, with the surroundings of each lesion that moved put back in place."""
    frame, grid = series.frames[phase], series.frames[0]
    regridded = on_grid_of(frame, grid)
    voxels = sitk.GetArrayViewFromImage(regridded).astype(np.float32)
    for lesion in moved:
        box = widened(lesion.placed.box, np.ceil(SURROUND_MM / np.array(lesion.spacing_mm)), grid)
        voxels[box] = shifted_voxels(frame, grid, box, lesion.motion.shifts_mm[phase])
    return voxels


def _ratio(above: np.ndarray, below: np.ndarray, where: np.ndarray) -> np.ndarray:
    return np.divide(above, below, out=np.full_like(above, np.nan), where=where & (below != 0))


def _top(voxels: np.ndarray, percentile: float = 99.9) -> float:
    sample = voxels[:, ::3, ::3]
    positive = sample[np.isfinite(sample) & (sample > 0)]
    return float(np.percentile(positive, percentile)) if positive.size else 1.0


def _named(series: Series, phase: int) -> str:
    return f"phase {phase}" + (f" ({series.times_s[phase]:g} s)" if series.times_s else "")
