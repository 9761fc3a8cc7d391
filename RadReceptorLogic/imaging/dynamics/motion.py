"""How far the tissue around a lesion moved between the DCE phases.

Contrast changes brightness, and may even reverse an edge, but it does not turn one. So phases are matched by the
orientation of their edges alone (normalised gradient fields, Haber and Modersitzki 2006), at all shifts at once.
"""

import itertools
import math
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic.imaging.case import Series
from RadReceptorLogic.imaging.geometry import Placement
from RadReceptorLogic.imaging.regridding import voxels_in_box

SURROUND_MM = 14.0
FARTHEST_MM = 12.0
MOST_SAMPLES = 60_000
STILL_MM = 0.7
"""A smaller shift is left alone, since interpolating would change the values more than it does."""
SNAP_MM = 0.1
"""A shift this near to whole voxels is rounded to them, which needs no interpolation."""
LEAST_MATCH = 0.1
"""Edges match by 1 in equal images, and by 0 in unrelated ones."""
LEAST_PROMINENCE = 5.5
"""The best match must stand so many standard deviations above those at all shifts."""
LEAST_GAIN = 0.15
"""A shift must add this share of what it leaves unmatched, or double the match. Uneven enhancement adds less."""
LOBES = 3
REMEMBERED = 16

Box = tuple[slice, ...]


@dataclass(frozen=True, eq=False)
class Motion:
    """Where each phase has the lesion, seen from the phase that the outline fits best."""

    shifts_mm: np.ndarray
    """These are indexed [phase, axis], along k, j and i. A phase that is left alone has zeros."""
    lost: tuple[int, ...] = ()
    """These phases moved too far to be followed."""

    @property
    def distances_mm(self) -> list[float]:
        """Return how far each phase is shifted."""
        return np.linalg.norm(self.shifts_mm, axis=1).tolist()

    def notes(self) -> list[str]:
        """Say what was shifted, if anything."""
        moved = [f"phase {phase} by {far:.1f} mm" for phase, far in enumerate(self.distances_mm) if far]
        notes = [f"Motion was corrected around the lesion, by shifting {', '.join(moved)}."] if moved else []
        return [*notes, self.problem] if self.problem else notes

    @property
    def problem(self) -> str | None:
        """Say why the phases' voxels do not show the same tissue, so that no curve may be judged."""
        if not self.lost:
            return None
        lost = ", ".join(map(str, self.lost))
        return f"The lesion moved too far between phase 1 and phase {lost} to be aligned. Check the images."


_found: WeakKeyDictionary[Series, dict[object, Motion]] = WeakKeyDictionary()


def motion_around(series: Series, lesion: Placement) -> Motion:
    """Find the motion around an outline that is placed on the first phase. The latest answers are kept."""
    found = _found.setdefault(series, {})
    key = (lesion.start, lesion.inside.shape, zlib.crc32(lesion.inside.tobytes()))
    if key not in found:
        if len(found) >= REMEMBERED:
            del found[next(iter(found))]
        found[key] = _motion(series, lesion)
    return found[key]


def shifted_voxels(frame: sitk.Image, grid: sitk.Image, box: Box, shift_mm: np.ndarray) -> np.ndarray:
    """Read the tissue of a box from a phase that has it `shift_mm` away. Past its end, the phase's edge continues."""
    if not shift_mm.any():
        return voxels_in_box(frame, grid, box)
    shift = shift_mm / grid.GetSpacing()[::-1]
    wide = widened(box, np.ceil(np.abs(shift)) + LOBES, grid)
    return _sampled(voxels_in_box(frame, grid, wide), _start(box) - _start(wide) + shift, _shape(box))


def widened(box: Box, margins: np.ndarray, grid: sitk.Image) -> Box:
    """Widen a box by a number of voxels along each axis, as far as the grid goes."""
    return tuple(
        slice(max(axis.start - int(margin), 0), min(axis.stop + int(margin), size))
        for axis, margin, size in zip(box, margins, grid.GetSize()[::-1], strict=True)
    )


def _start(box: Box) -> np.ndarray:
    return np.array([axis.start for axis in box])


def _shape(box: Box) -> np.ndarray:
    return np.array([axis.stop - axis.start for axis in box])


def _sampled(voxels: np.ndarray, start: np.ndarray, shape: Iterable[int]) -> np.ndarray:
    """Read a box that starts between voxels, with Lanczos' kernel. Linear interpolation would blur the texture."""
    taps = np.arange(1 - LOBES, LOBES + 1)
    for axis, (first, length) in enumerate(zip(start, shape, strict=True)):
        whole, part = divmod(first, 1)
        weights = np.sinc(taps - part) * np.sinc((taps - part) / LOBES)
        indices = int(whole) + np.arange(length)
        terms = zip(taps, (weights / weights.sum()).tolist(), strict=True)
        voxels = np.asarray(sum(weight * voxels.take(indices + tap, axis, mode="clip") for tap, weight in terms))
    return voxels


def _motion(series: Series, lesion: Placement) -> Motion:
    grid, shifts_mm = series.frames[0], np.zeros((len(series.frames), 3))
    if len(series.frames) < 2:
        return Motion(shifts_mm)
    spacing_mm = np.array(grid.GetSpacing()[::-1])
    box = widened(lesion.box, np.ceil(SURROUND_MM / spacing_mm), grid)
    matcher = _Matcher(_finite(voxels_in_box(series.frames[1], grid, box)), spacing_mm)
    for phase, frame in enumerate(series.frames):
        if phase != 1:
            shifts_mm[phase] = matcher.shift_mm(_finite(voxels_in_box(frame, grid, box)))
    lost = np.isnan(shifts_mm).any(axis=1)
    shifts_mm[lost] = 0
    if not _is_still(shifts_mm).all():
        # Phases that lie together share one position, or the noise between them would decide which are left alone.
        outlined = shifts_mm[_outlined_phase(series, lesion, shifts_mm)]
        shifts_mm -= np.median(shifts_mm[_is_still(shifts_mm - outlined)], axis=0)
    shifts_mm[_is_still(shifts_mm)] = 0
    whole_mm = np.rint(shifts_mm / spacing_mm) * spacing_mm
    shifts_mm = np.where(np.abs(shifts_mm - whole_mm) < SNAP_MM, whole_mm, shifts_mm)
    return Motion(shifts_mm, tuple(np.flatnonzero(lost).tolist()))


def _is_still(shifts_mm: np.ndarray) -> np.ndarray:
    return np.linalg.norm(shifts_mm, axis=1) < STILL_MM


def _outlined_phase(series: Series, lesion: Placement, shifts_mm: np.ndarray) -> int:
    """Find the phase in whose position the outline holds the most enhancement. Nothing records where it was drawn."""
    grid = series.frames[0]
    shifts = shifts_mm / grid.GetSpacing()[::-1]
    box = widened(lesion.box, np.ceil(np.abs(shifts).max(axis=0)) + LOBES, grid)
    rise = _finite(voxels_in_box(series.frames[1], grid, box) - shifted_voxels(grid, grid, box, shifts_mm[0]))
    starts = lesion.start - _start(box) - shifts
    return int(np.argmax([_sampled(rise, start, lesion.inside.shape)[lesion.inside].mean() for start in starts]))


class _Matcher:
    """Finds the edges of one phase in the others."""

    def __init__(self, voxels: np.ndarray, spacing_mm: np.ndarray) -> None:
        self._steps = _steps(np.array(voxels.shape), spacing_mm)
        self._spacing_mm, shape = spacing_mm * self._steps, voxels.shape // self._steps
        self._reach = np.minimum(np.ceil(FARTHEST_MM / self._spacing_mm) + 1, shape // 3).astype(int)
        self._padded = [_fast_length(int(length)) for length in shape + self._reach]
        lags = [np.arange(-reach, reach + 1) for reach in self._reach]
        self._lags = np.ix_(*lags)
        self._overlap = math.prod(np.ix_(*(1 - np.abs(lag) / length for lag, length in zip(lags, shape, strict=True))))
        self._spectrum = np.conj(np.fft.rfftn(self._edges_of(voxels), self._padded, (1, 2, 3)))

    def shift_mm(self, voxels: np.ndarray) -> np.ndarray:
        """Return where a phase has the edges: zeros without clear evidence of a shift, and NaN if it is too far."""
        shift, is_clear = self._best_shift(voxels)
        if not is_clear or np.linalg.norm(shift * self._spacing_mm) < STILL_MM / 2:
            return np.zeros(3)
        if np.isfinite(shift).all():  # A peak between samples is placed too near to one, so look again from there.
            shift += self._best_shift(_sampled(voxels, shift * self._steps, voxels.shape))[0]
        return shift * self._spacing_mm

    def _best_shift(self, voxels: np.ndarray) -> tuple[np.ndarray, bool]:
        """Return the best shift in merged voxels, and whether the images bear it out."""
        spectrum = np.fft.rfftn(self._edges_of(voxels), self._padded, (1, 2, 3))
        spectrum *= self._spectrum
        match = np.fft.irfftn(spectrum.sum(axis=0), self._padded, (0, 1, 2))[self._lags] / self._overlap
        peak = np.array(np.unravel_index(match.argmax(), match.shape))
        shift, best = (peak - self._reach).astype(float), match.max()
        for axis in np.flatnonzero(self._reach):
            line = match[tuple(slice(None) if other == axis else at for other, at in enumerate(peak))]
            if not 0 < peak[axis] < len(line) - 1:
                shift[axis] = np.nan
                continue
            before, at, after = line[peak[axis] - 1 : peak[axis] + 2]
            if (bend := 2 * at - before - after) > 0:
                shift[axis] += (after - before) / (2 * bend)
                best += (after - before) ** 2 / (8 * bend)
        spread = 1.4826 * np.median(np.abs(match - np.median(match)))  # The peak itself must not count.
        gains = best - match[tuple(self._reach)] > min(best / 2, LEAST_GAIN * (1 - best))
        return shift, gains and best > max(LEAST_MATCH, LEAST_PROMINENCE * spread)

    def _edges_of(self, voxels: np.ndarray) -> np.ndarray:
        """Describe each edge by five values that do not change with its sign, and scale all to a length of 1."""
        voxels = _smoothed(_coarse(voxels, self._steps))
        k, j, i = (
            np.gradient(voxels, float(step), axis=axis) if voxels.shape[axis] > 1 else np.zeros_like(voxels)
            for axis, step in enumerate(self._spacing_mm)
        )
        kk, jj, ii = k * k, j * j, i * i
        squared = kk + jj + ii
        edges = np.stack([k * j, k * i, j * i, (jj - ii) / 2, (2 * kk - jj - ii) / math.sqrt(12)])
        edges /= squared + np.median(squared) + 1e-3 * squared.mean() + 1e-30  # Noise counts for little.
        edges -= edges.mean(axis=(1, 2, 3), keepdims=True)
        return edges / (np.sqrt(np.einsum("ckji,ckji", edges, edges)) + 1e-30)


def _steps(shape: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    """Choose how many voxels to merge along each axis, the finest axes first, to keep to MOST_SAMPLES."""
    steps = np.ones(3, int)
    while (shape // steps).prod() > MOST_SAMPLES:
        merged_mm = np.where(shape // (steps + 1) > 1, spacing_mm * (steps + 1), np.inf)
        steps += np.isclose(merged_mm, merged_mm.min())
    return steps


def _finite(voxels: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(voxels), voxels, 0).astype(np.float32)


def _coarse(voxels: np.ndarray, steps: np.ndarray) -> np.ndarray:
    for axis, step in enumerate(steps):
        along = np.moveaxis(voxels, axis, 0)
        merged = sum(along[first::step][: len(along) // step] for first in range(step))
        voxels = np.moveaxis(np.asarray(merged), 0, axis)
    return np.ascontiguousarray(voxels / (np.abs(voxels).max() or 1), np.float32)


def _smoothed(voxels: np.ndarray) -> np.ndarray:
    padded = np.pad(voxels, 1, mode="edge")
    padded = padded[:-2] + 2 * padded[1:-1] + padded[2:]
    padded = padded[:, :-2] + 2 * padded[:, 1:-1] + padded[:, 2:]
    return padded[..., :-2] + 2 * padded[..., 1:-1] + padded[..., 2:]


def _fast_length(least: int) -> int:
    """Round up to a length without a prime factor above 5. Importing SciPy's function for it would be slow."""
    return next(length for length in itertools.count(least) if 30**8 % length == 0)
