"""Enhancement maps and functional tumour volume (FTV), with the definitions and defaults of the I-SPY trials."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.case import Case, Lesion, Series
from RadReceptorLogic.imaging.geometry import image_at
from RadReceptorLogic.imaging.lesion_phases import LesionPhases
from RadReceptorLogic.imaging.regridding import on_grid_of, voxels_in_box
from RadReceptorLogic.imaging.time_curve import TimeCurve, nearest_phase, time_curve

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
    pre = _voxels(grid, grid)
    rise, phases = _voxels(series.frames[early], grid) - pre, _named(series, early)
    if kind == "subtraction":
        return EnhancementMap(
            image_at(rise, grid), "Subtraction", f"Pre-contrast taken from {phases}.", (0, _top(rise))
        )
    percent = _ratio(100 * rise, pre, pre > AIR_SHARE * _top(pre, 99))
    if kind == "enhancement":
        return EnhancementMap(image_at(percent, grid), "Enhancement, %", f"Rise of the signal by {phases}.", (0, 250))
    if late is None:
        raise InputError(f"The SER map needs a phase after {phases}. Add the delayed phases.")
    least = FtvThresholds().enhancement_percent
    ser = _ratio(rise, _voxels(series.frames[late], grid) - pre, _without_specks(percent >= least, FtvThresholds()))
    caption = (
        f"Rise by {phases} over rise by {_named(series, late)}, where enhancement reaches {least:g}%. "
        "Above 1, contrast washes out."
    )
    return EnhancementMap(image_at(ser, grid), "SER", caption, (0, SER_BAND_ENDS[-1]), SER_BAND_ENDS)


def lesion_curve(case: Case, lesion: Lesion, thresholds: FtvThresholds = FtvThresholds()) -> LesionCurve:
    """Measure the mean curve with its BI-RADS type, and the FTV in the lesion's bounding box, as JSON values."""
    phases = LesionPhases.of(case, lesion)
    curve = time_curve(phases.curves.mean(axis=0), phases.series.times_s)
    curve["notes"] += filter(None, [phases.order_problem(), *phases.left_out_notes()])
    return {**curve, "ftv": functional_tumour_volume(phases.series, phases.placed.box, thresholds)}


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


def _voxels(image: sitk.Image, grid: sitk.Image) -> np.ndarray:
    aligned = on_grid_of(image, grid)
    return sitk.GetArrayViewFromImage(aligned).astype(np.float32)


def _ratio(above: np.ndarray, below: np.ndarray, where: np.ndarray) -> np.ndarray:
    return np.divide(above, below, out=np.full_like(above, np.nan), where=where & (below != 0))


def _top(voxels: np.ndarray, percentile: float = 99.9) -> float:
    sample = voxels[:, ::3, ::3]
    positive = sample[np.isfinite(sample) & (sample > 0)]
    return float(np.percentile(positive, percentile)) if positive.size else 1.0


def _named(series: Series, phase: int) -> str:
    return f"phase {phase}" + (f" ({series.times_s[phase]:g} s)" if series.times_s else "")
