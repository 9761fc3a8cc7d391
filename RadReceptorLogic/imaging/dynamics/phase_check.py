"""Checking DCE phases against their voxels: the first is unenhanced, and none is a copy or a difference of others.

Contrast only brightens. So from the pre-contrast phase to any later one, the largest rises far exceed the largest
falls, whereas noise and motion make the two alike.
"""

from collections.abc import Sequence
from itertools import combinations, permutations, product

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic.imaging.case import Series
from RadReceptorLogic.imaging.geometry import index_to_lps
from RadReceptorLogic.imaging.regridding import same_grid

SAMPLES, CLOSER_SAMPLES = 30_000, 1_000_000
"""So many voxels are looked at, and the larger number before a run is said to lack enhancement."""
FEWEST_GREY_LEVELS = 20
"""An image with fewer is a drawing, in which equal phases mean nothing."""
SHARED_ANATOMY = 0.3
"""Equally bright phases that correlate less than this hold noise alone, which tells nothing about contrast."""
TAIL_SHARES = (0.02, 0.002, 0.0001)
RISE_OVER_FALL = 1.7
CLEAR_NET_RISE = 0.5
"""This is the mean of the largest 2% of rises less that of the falls, in units of the tissue's signal."""
DARKENED_SHARE = 0.3
"""A phase is too dark if this share of the brighter tissue has lost half of its signal."""
UNENHANCED_SHARE = 0.15
"""A phase with less than this share of another's net rise shows no contrast."""
ARRIVAL_S = 45
"""Until then, the contrast may not have reached the breast."""
MOST_PHASES_COMPARED = 12
SCALED_RISE, WHOLE_BREAST_MM = 1.5, 100
"""In an image this wide, some tissue hardly enhances. If nine tenths of it rise by this factor, the scale changed."""
SAME_PLACE_MM = 25


def phase_problem(dce: Series) -> str | None:
    """Say why the frames cannot be one dynamic run that begins before contrast, or return None if they can."""
    if len(dce.frames) < 2:
        return None
    signal = _sampled(dce.frames, SAMPLES)
    if signal.shape[1] == 0:
        return "The DCE phases do not cover the same place. Choose the phases of one dynamic run."
    if problem := _other_scan(dce.frames):
        return problem
    if len(np.unique(signal[0])) < FEWEST_GREY_LEVELS:
        return _darkening(_in_tissue(signal))
    if problem := _copy(dce, signal) or _difference(signal):
        return problem
    with np.errstate(invalid="ignore", divide="ignore"):
        shows_anatomy = any(np.corrcoef(signal[0], later)[0, 1] > SHARED_ANATOMY for later in signal[1:])
    is_noise = not shows_anatomy and np.ptp(signal.mean(axis=1)) < signal[0].std() / 2
    if is_noise:
        return None
    tissue = _in_tissue(signal)
    return _darkening(tissue) or _other_scale(dce.frames[0], tissue) or _lack_of_contrast(dce, signal)


def further_baselines(frames: Sequence[sitk.Image]) -> int:
    """Count the frames that follow the first and still show no contrast, in a run whose later frames clearly do."""
    signal = _sampled(frames, SAMPLES)
    if len(frames) < 3 or len(np.unique(signal[0])) < FEWEST_GREY_LEVELS:
        return 0
    tissue = _in_tissue(signal)
    net_rises = _net_rises(tissue)
    if max(net_rises) < CLEAR_NET_RISE * np.abs(tissue[0]).mean():
        return 0
    pairs = zip(_enhanced(tissue), net_rises, strict=True)
    return [is_enhanced or abs(rise) >= UNENHANCED_SHARE * max(net_rises) for is_enhanced, rise in pairs].index(True)


def last_unenhanced(starts: Sequence[sitk.Image], late: sitk.Image) -> int | None:
    """Find the last early frame before contrast, given a late one, or None if the voxels do not tell."""
    signal = _sampled([*starts, late], SAMPLES)
    if len(np.unique(signal[0])) < FEWEST_GREY_LEVELS:
        return None
    tissue = _in_tissue(signal)
    *net_rises, late_rise = _net_rises(tissue)
    # Between two phases after contrast the net rise can come near CLEAR_NET_RISE, so a lone frame must show more.
    if late_rise < (1 if net_rises else 2) * CLEAR_NET_RISE * np.abs(tissue[0]).mean():
        return None
    return next(
        (index for index, rise in enumerate(net_rises) if abs(rise) >= UNENHANCED_SHARE * late_rise), len(net_rises)
    )


def _sampled(frames: Sequence[sitk.Image], count: int) -> np.ndarray:
    """Read each frame at the same scattered places, as [frame, place]. Places that a frame lacks are left out."""
    shape, total = frames[0].GetSize()[::-1], frames[0].GetNumberOfPixels()
    places = np.arange(total) if total <= count else np.sort(np.random.default_rng(0).integers(total, size=count))
    signal = np.full((len(frames), len(places)), np.nan, np.float32)
    for row, frame in zip(signal, frames, strict=True):
        voxels = sitk.GetArrayViewFromImage(frame)
        if same_grid(frame, frames[0]):
            row[:] = voxels.reshape(-1)[places]
            continue
        matrix = np.linalg.inv(index_to_lps(frame)) @ index_to_lps(frames[0])
        own = np.rint(np.column_stack(np.unravel_index(places, shape)) @ matrix[:3, :3].T + matrix[:3, 3]).astype(int)
        inside = ((own >= 0) & (own < voxels.shape)).all(axis=1)
        row[inside] = voxels[tuple(own[inside].T)]
    return signal[:, np.isfinite(signal).all(axis=0)]


def _in_tissue(signal: np.ndarray) -> np.ndarray:
    brightness = signal.mean(axis=0)
    brightness -= min(brightness.min(), 0)
    return signal[:, brightness >= 0.75 * brightness.mean()]


def _other_scan(frames: Sequence[sitk.Image]) -> str | None:
    """Find a phase that was acquired in another plane or at another place. A cropped or resampled one may pass."""
    low, high = _extent_mm(frames[0])
    for phase, frame in enumerate(frames[1:], 1):
        own_low, own_high = _extent_mm(frame)
        # A crop lies within the other image. Another scan juts out on one side, and falls short on another.
        juts_mm, lacks_mm = (max(*(low - own_low), *(own_high - high)), max(*(own_low - low), *(high - own_high)))
        is_other_plane = len({_slice_axis(frames[0]), _slice_axis(frame)} - {None}) > 1
        if is_other_plane or min(juts_mm, lacks_mm) > SAME_PLACE_MM:
            return (
                f"DCE phase {phase}, counting from 0, has another place or plane than the first, as another scan or "
                "another examination would. Choose the phases of one dynamic run."
            )
    return None


def _slice_axis(frame: sitk.Image) -> int | None:
    """Return the patient's axis across the slices, if those are clearly thicker than the pixels are wide."""
    spacing_mm = np.array(frame.GetSpacing())
    across = np.reshape(frame.GetDirection(), (3, 3))[:, spacing_mm.argmax()]
    return int(np.abs(across).argmax()) if spacing_mm.max() > 1.2 * np.median(spacing_mm) else None


def _extent_mm(frame: sitk.Image) -> tuple[np.ndarray, np.ndarray]:
    corners = product(*((-0.5, size - 0.5) for size in frame.GetSize()))
    corners_mm = [frame.TransformContinuousIndexToPhysicalPoint(corner) for corner in corners]
    return np.min(corners_mm, axis=0), np.max(corners_mm, axis=0)


def _other_scale(frame: sitk.Image, tissue: np.ndarray) -> str | None:
    """Find a phase in which everything is brighter. An image that was cropped to the lesion cannot tell."""
    first = tissue[0]
    if first.min() < 0 or np.median(np.multiply(frame.GetSize(), frame.GetSpacing())) < WHOLE_BREAST_MM:
        return None
    bright = first >= np.median(first)
    for phase, later in enumerate(tissue[1:], 1):
        if np.mean(later[bright] > SCALED_RISE * first[bright]) > 0.9:
            return (
                f"DCE phase {phase}, counting from 0, is much brighter than the first in all tissue, so the two are "
                "scaled differently and their enhancement would be wrong. Use the original phases of one dynamic run."
            )
    return None


def _copy(dce: Series, signal: np.ndarray) -> str | None:
    """Find two equal phases. The frames within one DICOM series are taken as the scanner filed them."""
    alike: dict[bytes, list[int]] = {}
    for phase, row in enumerate(signal):
        alike.setdefault(row.tobytes(), []).append(phase)
    for early, late in (pair for phases in alike.values() for pair in combinations(phases, 2)):
        if early and dce.series_uids and dce.series_uids[early] == dce.series_uids[late]:
            continue
        voxels = [sitk.GetArrayViewFromImage(dce.frames[phase]) for phase in (early, late)]
        if voxels[0].shape != voxels[1].shape or np.array_equal(voxels[0], voxels[1], equal_nan=True):
            return f"DCE phase {late} is a copy of phase {early}, counting from 0. Use each phase once."
    return None


def _difference(signal: np.ndarray) -> str | None:
    """Find a phase that is one of the others less another, whatever its scale and whether or not it is cut at 0."""
    tissue = _in_tissue(signal[:MOST_PHASES_COMPARED])
    few = tissue[:, :: max(1, tissue.shape[1] // 500)].astype(float)
    for minuend, subtrahend in permutations(range(len(few)), 2):
        change = few[minuend] - few[subtrahend]
        rising = change > 0
        if len(np.unique(change[rising])) < FEWEST_GREY_LEVELS:
            continue
        with np.errstate(invalid="ignore", divide="ignore"):
            likeness = np.corrcoef(change[rising], few[:, rising])[0, 1:]
        if likeness.max() > 0.9999 and likeness[[minuend, subtrahend]].max() < 0.99:
            # Of the two phases that add up to a third, the subtraction is the one that holds less of the anatomy.
            phase = min(int(likeness.argmax()), subtrahend, key=lambda one: np.quantile(few[one], 0.25))
            return (
                f"DCE phase {phase}, counting from 0, is the difference of two other phases. "
                "Use the original phases, without subtractions."
            )
    return None


def _darkening(tissue: np.ndarray) -> str | None:
    first = tissue[0]
    if first.min() < 0:  # Normalised images have no natural zero.
        return None
    bright = first >= np.median(first)
    for phase, later in enumerate(tissue[1:], 1):
        rise, fall = _tails(later - first)[0]
        has_fallen = fall > RISE_OVER_FALL * rise and fall - rise > CLEAR_NET_RISE * first.mean()
        if has_fallen or np.mean(later[bright] < first[bright] / 2) > DARKENED_SHARE:
            return (
                f"DCE phase {phase}, counting from 0, is much darker than the first. Either the first is not the "
                "pre-contrast phase, or this one is a subtraction or is scaled differently. Use the original phases "
                "in order, the pre-contrast one first."
            )
    return None


def _lack_of_contrast(dce: Series, signal: np.ndarray) -> str | None:
    tissue = _in_tissue(signal)
    enhanced = _enhanced(tissue)
    if all(enhanced):
        return None
    if not any(enhanced):  # A small lesion may have slipped through the sample.
        enhanced = _enhanced(_in_tissue(_sampled(dce.frames, min(CLOSER_SAMPLES, 8 * CLOSER_SAMPLES // len(signal)))))
    if not any(enhanced):
        return (
            "No DCE phase is enhanced against the first, so the first is probably not the pre-contrast phase. "
            "Add that phase at the start."
        )
    net_rises = _net_rises(tissue)
    for phase, (is_enhanced, net_rise) in enumerate(zip(enhanced, net_rises, strict=True), 1):
        is_due = not dce.times_s or dce.times_s[phase] > ARRIVAL_S
        if is_due and not is_enhanced and net_rise < UNENHANCED_SHARE * max(net_rises):
            return (
                f"DCE phase {phase}, counting from 0, shows no contrast, though others do. "
                "Use one pre-contrast phase only, at the start."
            )
    return None


def _enhanced(tissue: np.ndarray) -> list[bool]:
    """Tell for each phase after the first whether it shows contrast that the first does not."""
    level = np.abs(tissue[0]).mean()
    tails = [_tails(later - tissue[0]) for later in tissue[1:]]
    return [
        bool(one[0, 0] - one[0, 1] > CLEAR_NET_RISE * level or (one[:, 0] > RISE_OVER_FALL * one[:, 1]).any())
        for one in tails
    ]


def _net_rises(tissue: np.ndarray) -> list[float]:
    """Measure, for each phase after the first, how far its largest rises exceed its largest falls."""
    return [rise - fall for rise, fall in (_tails(later - tissue[0])[0] for later in tissue[1:])]


def _tails(change: np.ndarray) -> np.ndarray:
    """Average the largest rises and the largest falls, as a row of (rise, fall) for each of TAIL_SHARES."""
    ordered = np.sort(change)
    counts = [max(int(share * len(ordered)), min(10, len(ordered))) for share in TAIL_SHARES]
    return np.array([(ordered[-count:].mean(), -ordered[:count].mean()) for count in counts])
