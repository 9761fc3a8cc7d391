"""The part of an image that features depend on, cut out so that the values equal those from the whole image."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.features.protocol import Band
from RadReceptorLogic.features.settings import ExtractionSettings
from RadReceptorLogic.imaging.geometry import Placement, bounding_box
from RadReceptorLogic.imaging.preparation import Memo, PreparedImage, remembered

MAX_REGION_VOXELS = 64_000_000
LOG_REACH_SIGMAS = 28
"""ITK's recursive Gaussian has no edge, but fades below rounding error at this distance."""

Box = tuple[slice, ...]


@dataclass(frozen=True, eq=False)
class Region:
    """A lesion in the volume that PyRadiomics' filters would see. Only voxels that are read get converted."""

    volume: PreparedImage
    placed: Placement
    convert: Callable[[np.ndarray], np.ndarray] = np.asarray

    def read(self, box: Box) -> np.ndarray:
        return self.convert(self.volume.voxels[box])

    def around(self, margins: Sequence[int]) -> Box:
        """Widen the lesion's box by the margins, as far as the volume goes."""
        return tuple(
            slice(max(axis.start - margin, 0), min(axis.stop + margin, size))
            for axis, margin, size in zip(self.placed.box, margins, self.volume.voxels.shape, strict=True)
        )

    def within(self, box: Box) -> "Region":
        """Return the region as it would be if the volume ended at the box."""
        corner = [axis.start for axis in box]
        to_lps = self.volume.to_lps.copy()
        to_lps[:, 3] = to_lps @ [*corner, 1]
        start = tuple(first - low for first, low in zip(self.placed.start, corner, strict=True))
        volume = replace(self.volume, voxels=self.volume.voxels[box], to_lps=to_lps, memo={})
        return Region(volume, replace(self.placed, start=start), self.convert)

    def keeping(self, inside: np.ndarray) -> "Region":
        """Return the same volume with only some of the voxels in the lesion's box."""
        box = bounding_box(inside)
        start = tuple(first + axis.start for first, axis in zip(self.placed.start, box, strict=True))
        return replace(self, placed=replace(self.placed, inside=inside[box], start=start))

    def whole_mask(self) -> np.ndarray:
        mask = np.zeros(self.volume.voxels.shape, np.uint8)
        mask[self.placed.box] = self.placed.inside
        return mask


def check_region_size(shape: Sequence[float]) -> None:
    if math.prod(map(float, shape)) > MAX_REGION_VOXELS:
        raise InputError(
            f"The box around the lesion would hold more than the limit of {MAX_REGION_VOXELS:,} voxels. "
            "Outline one lesion at a time, or use a protocol with a coarser resampledPixelSpacing."
        )


def as_float(region: Region) -> Region:
    return _converting(region, "float", lambda voxels: voxels.astype(float))


def _converting(region: Region, step: Hashable, convert: Callable[[np.ndarray], np.ndarray]) -> Region:
    """Other intensities get a memo of their own."""
    memo: Memo = remembered(region.volume.memo, step, dict)
    return Region(replace(region.volume, memo=memo), region.placed, convert)


def normalised(region: Region, settings: ExtractionSettings) -> Region:
    """Take z-scores against the whole image, in ITK's order of operations, which decides values on a bin edge."""
    mean, deviation = remembered(region.volume.memo, "statistics", lambda: _statistics(region.volume.voxels))
    if not deviation > 0:
        raise InputError("The image has one value throughout, so it cannot be normalised. Check that it is the image.")
    limit = settings.removeOutliers

    def convert(voxels: np.ndarray) -> np.ndarray:
        scores = np.subtract(voxels, mean, dtype=float, order="C")
        scores *= 1 / deviation
        if limit is not None:
            np.clip(scores, -limit, limit, out=scores)
        scores *= settings.normalizeScale
        return scores

    return _converting(region, ("normalised", limit, settings.normalizeScale), convert)


def _statistics(voxels: np.ndarray) -> tuple[float, float]:
    """Return the mean and sample deviation of the finite voxels, read in memory order in cache-sized pieces."""
    forwards = np.flip(voxels, tuple(axis for axis, stride in enumerate(voxels.strides) if stride < 0)).ravel("K")
    count, sums, squares = 0, [], []
    for first in range(0, forwards.size, 1 << 16):
        piece = forwards[first : first + (1 << 16)].astype(float)
        square = np.einsum("i,i", piece, piece)
        if not math.isfinite(square):
            piece = piece[np.isfinite(piece)]
            square = np.einsum("i,i", piece, piece)
        count += piece.size
        sums.append(np.einsum("i->", piece))
        squares.append(square)
    if count < 2:
        return 0.0, 0.0
    total = math.fsum(sums)
    return total / count, math.sqrt(max(math.fsum(squares) - total * total / count, 0) / (count - 1))


def wavelet_window(region: Region, settings: ExtractionSettings) -> tuple[Region, bool]:
    """Cut out the lesion with all that the wavelets reach, wrapped around the volume's ends as in PyRadiomics.

    Also says whether the window has a seam: it ends where the volume ends, and must itself be wrapped around.
    """
    import pywt

    half, levels = pywt.Wavelet(settings.wavelet).dec_len // 2, settings.start_level + settings.level
    indices, start, seam = [], [], False
    for axis, (span, size) in enumerate(zip(region.placed.box, region.volume.voxels.shape, strict=True)):
        before, after = ((half - 1) * levels, half * levels) if axis in settings.texture_axes else (0, 0)
        even = size + size % 2  # An odd size is first made even, with a copy of the first plane.
        low, high = span.start - before, span.stop + after
        index = np.arange(low, high + (high - low) % 2) % even
        # PyWavelets adds the taps that pass the end in reverse. From three on, that rounds differently.
        if high - even >= 3 or (levels > 1 and (low < 0 or high > even)):
            index, seam = np.unique(index), True
            before = int(index.searchsorted(span.start))
        indices.append(index % size)
        start.append(before)
    check_region_size([len(index) for index in indices])
    if all((np.diff(index) == 1).all() for index in indices):
        voxels = region.volume.voxels[tuple(slice(index[0], index[-1] + 1) for index in indices)]
    else:
        voxels = region.volume.voxels[np.ix_(*indices)]
    volume = replace(region.volume, voxels=region.convert(voxels), memo={})
    return Region(volume, replace(region.placed, start=tuple(start))), seam


def log_window(region: Region, band: Band, room_mm: float = 0) -> Region:
    """Cut out the lesion with all that a Laplacian of Gaussian reaches."""
    sigmas = [band.sigma_mm / spacing for spacing in region.volume.spacing_mm]
    if any(size < max(4, math.ceil(sigma) + 1) for size, sigma in zip(region.volume.voxels.shape, sigmas, strict=True)):
        raise BandUnavailable(
            f"The image is too thin for a LoG of {band.sigma_mm} mm. Use a smaller sigma or a larger padDistance."
        )
    reach_mm = LOG_REACH_SIGMAS * band.sigma_mm + room_mm
    return region.within(region.around([math.ceil(reach_mm / step) + 4 for step in region.volume.spacing_mm]))


class BandUnavailable(InputError):
    """One filter cannot be applied. The other features go on, as they do in PyRadiomics."""
