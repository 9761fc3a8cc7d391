"""A lesion's values in each band, equal to PyRadiomics' to the last bit, since rounding can decide a grey level."""

import math
from functools import cache

import numpy as np
import pywt
import SimpleITK as sitk

from RadReceptorLogic.features.engines.kernels.compiling import kernel
from RadReceptorLogic.features.engines.region import Box, Region, log_window, wavelet_window
from RadReceptorLogic.features.protocol import Band
from RadReceptorLogic.imaging.preparation import plain_image, remembered

LOG_ROOM_MM = 8


class BandReader:
    """Gives the values of the lesion's voxels, in array order. Threads may share it."""

    def __init__(self, region: Region, bands: list[Band]) -> None:
        self._region = region
        if wavelet := next((band for band in bands if band.passes), None):
            window, self._seam = wavelet_window(region, wavelet.settings)
            voxels = window.volume.voxels
            self._window = np.array(voxels, np.float32 if voxels.dtype == np.float32 else float, order="C")
            self._taps = _taps(wavelet.settings.wavelet, self._window.dtype)
            self._positions = np.flatnonzero(window.whole_mask().view(bool))

    def values(self, band: Band) -> np.ndarray:
        if band.passes:
            return self._wavelet_over_seam(band) if self._seam else self._wavelet(band)
        box = self._region.placed.box
        return (_laplacian(self._region, band) if band.sigma_mm else self._region.read(box))[self._region.placed.inside]

    def _wavelet_over_seam(self, band: Band) -> np.ndarray:
        """Filter a lesion at the image's end. This is slower, but rounds as PyWavelets does there."""
        voxels = self._window
        for letters in band.passes:
            for letter, axis in zip(letters, band.settings.texture_axes, strict=True):
                voxels = pywt.swt(voxels, band.settings.wavelet, level=1, axis=axis)[0][letter == "H"]
        return voxels.take(self._positions)

    def _wavelet(self, band: Band) -> np.ndarray:
        strides = [self._window.strides[axis] // self._window.itemsize for axis in band.settings.texture_axes]
        letters = np.array([letter == "H" for letter in "".join(band.passes)], np.uint8)
        values = np.empty(len(self._positions), self._window.dtype)
        spare = np.empty((2, self._window.size), self._window.dtype)
        steps = np.array(strides * len(band.passes))
        _filter(self._window.ravel(), spare, self._taps, letters, steps, self._positions, values)
        return values


@cache
def _taps(wavelet: str, number_type: np.dtype) -> tuple[tuple, tuple]:
    """Read the low and high pass off an impulse response, as PyWavelets' float32 taps are not its doubles rounded."""
    length = pywt.Wavelet(wavelet).dec_len
    impulse = np.zeros(length, number_type)
    impulse[length // 2] = 1
    low, high = pywt.swt(impulse, wavelet, level=1)[0]
    return tuple(low), tuple(high)


@kernel
def _filter(
    window: np.ndarray,
    spare: np.ndarray,
    taps: tuple,
    passes: np.ndarray,
    strides: np.ndarray,
    positions: np.ndarray,
    values: np.ndarray,
) -> None:
    """Convolve a flattened array along one stride after another; the last time, only at the lesion's positions.

    A pass writes each result where its support begins. Taps come as tuples, so that their loop is unrolled.
    """
    source, last = window, len(taps[0]) - 1
    for n in range(len(passes) - 1):
        chosen, stride = taps[passes[n]], np.uint64(strides[n])
        target = spare[n % 2, : len(source) - last * strides[n]]
        for at in range(np.uint64(len(target))):
            target[at] = _weighted_sum(source, at, stride, chosen)
        source = target
    moved = 0
    for along in strides:
        moved += last // 2 * along
    chosen, stride = taps[passes[-1]], np.uint64(strides[-1])
    for n in range(len(positions)):
        values[n] = _weighted_sum(source, np.uint64(positions[n] - moved), stride, chosen)


@kernel
def _weighted_sum(source: np.ndarray, first: np.uint64, stride: np.uint64, taps: tuple) -> float:
    """Sum in PyWavelets' order and precision."""
    last = len(taps) - 1
    total = taps[0] * source[first + np.uint64(last) * stride]
    for n in range(1, last + 1):
        total += taps[n] * source[first + np.uint64(last - n) * stride]
    return total


def _laplacian(region: Region, band: Band) -> np.ndarray:
    """Apply ITK's filter to the lesion's box. The result is kept with room to spare, for similar outlines."""
    kept: list[tuple[Box, np.ndarray]] = remembered(region.volume.memo, ("LoG", band.sigma_mm), list)
    if not any(_contains(box, region.placed.box) for box, _ in kept):
        room = [math.ceil(LOG_ROOM_MM / spacing) for spacing in region.volume.spacing_mm]
        window = log_window(region, band, LOG_ROOM_MM)
        image = plain_image(window.convert(window.volume.voxels), window.volume.spacing_mm)
        filtered = sitk.LaplacianRecursiveGaussian(image, float(band.sigma_mm), normalizeAcrossScale=True)
        kept[:] = [(region.around(room), sitk.GetArrayViewFromImage(filtered)[window.around(room)].copy())]
    box, voxels = kept[0]
    return voxels[region.within(box).placed.box]


def _contains(outer: Box, inner: Box) -> bool:
    return all(one.start <= other.start and other.stop <= one.stop for one, other in zip(outer, inner, strict=True))
