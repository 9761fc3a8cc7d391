"""A lesion's values in each band, equal to PyRadiomics' to the last bit, since rounding can decide a grey level."""

import math
from functools import cache

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic.features.kernels.compiling import kernel
from RadReceptorLogic.features.protocol import Band
from RadReceptorLogic.features.region import Box, Region, log_window, wavelet_window
from RadReceptorLogic.imaging.preparation import plain_image, remembered

LOG_ROOM_MM = 8


class BandReader:
    """Gives the values of the lesion's voxels, in array order. Threads may share it."""

    def __init__(self, region: Region, bands: list[Band]) -> None:
        self._region = region
        if wavelet := next((band for band in bands if band.passes), None):
            window = wavelet_window(region, wavelet.settings)
            voxels = window.volume.voxels
            self._window = np.array(voxels, np.float32 if voxels.dtype == np.float32 else float, order="C")
            self._taps = _taps(wavelet.settings.wavelet, self._window.dtype)
            self._positions = np.flatnonzero(window.whole_mask().view(bool))

    def values(self, band: Band) -> np.ndarray:
        if band.passes:
            return self._wavelet(band)
        box = self._region.placed.box
        return (_laplacian(self._region, band) if band.sigma_mm else self._region.read(box))[self._region.placed.inside]

    def _wavelet(self, band: Band) -> np.ndarray:
        source, filtered = self._window.ravel(), np.empty(self._window.size, self._window.dtype)
        length, moved = source.size, 0
        for letters in band.passes:
            for letter, axis in zip(letters, band.settings.texture_axes, strict=True):
                stride = self._window.strides[axis] // source.itemsize
                length = _convolve(source, length, self._taps[letter], stride, filtered)
                # A pass writes each result where its support begins.
                source, moved = filtered, moved + (len(self._taps[letter]) // 2 - 1) * stride
        return filtered.take(self._positions - moved)


@cache
def _taps(wavelet: str, number_type: np.dtype) -> dict[str, np.ndarray]:
    """From an impulse response, since PyWavelets' single-precision filters are not its double ones rounded."""
    import pywt

    length = pywt.Wavelet(wavelet).dec_len
    impulse = np.zeros(length, number_type)
    impulse[length // 2] = 1
    return dict(zip("LH", pywt.swt(impulse, wavelet, level=1)[0], strict=True))


@kernel
def _convolve(source: np.ndarray, length: int, taps: np.ndarray, stride: int, target: np.ndarray) -> int:
    """Filter along one axis of a flattened array, perhaps in place, and return how much of the result is valid."""
    length -= (len(taps) - 1) * stride
    sums = np.zeros(512, source.dtype)
    for first in range(0, length, len(sums)):
        count = np.uint64(min(len(sums), length - first))
        for n, tap in enumerate(taps):
            start = np.uint64(first + (len(taps) - 1 - n) * stride)
            for at in range(count):
                sums[at] += tap * source[start + at]
        for at in range(count):
            target[np.uint64(first) + at] = sums[at]
            sums[at] = 0
    return length


def _laplacian(region: Region, band: Band) -> np.ndarray:
    """ITK's filter on the lesion's box. It is kept with room to spare, which serves similar outlines too."""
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
