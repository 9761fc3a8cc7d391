"""Digests of what a result was computed from. They depend on content alone, so they outlast saving and undoing."""

import hashlib
import json
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic.imaging.case import Case
from RadReceptorLogic.imaging.geometry import index_to_lps
from RadReceptorLogic.worker.wire import Volume

_checksums: dict[str, int] = {}
forget_volumes = _checksums.clear


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


def _grid(matrix: np.ndarray, shape: tuple[int, ...]) -> list[Any]:
    """A grid to a thousandth of a millimetre. The offset keeps round figures away from the rounding's edges."""
    return [np.floor(matrix[:3] * 1000 + 0.4137).astype(int).tolist(), shape]


def outline_digest(*outlines: sitk.Image) -> str:
    arrays = [sitk.GetArrayViewFromImage(outline) for outline in outlines]
    grids = [_grid(index_to_lps(outline), array.shape) for outline, array in zip(outlines, arrays, strict=True)]
    return digest(grids, [zlib.crc32(array) for array in arrays])


def read_volumes(volumes: list[Any]) -> Iterator[None]:
    """Checksum the volumes that are new, pausing between pieces."""
    for volume in volumes:
        if volume.key not in _checksums:
            checksum = 0
            for chunk in volume.chunks():
                checksum = zlib.crc32(chunk, checksum)
                yield
            _checksums[volume.key] = checksum


def volume_digest(volume: Volume) -> str:
    for _ in read_volumes([volume]):
        pass
    return digest(_grid(volume.index_to_lps, volume.voxels.shape), _checksums[volume.key])


def case_digest(case: Case) -> str:
    images = {
        sequence: [[volume_digest(frame) for frame in series.frames], series.times_s, series.b_values]
        for sequence, series in case.series.items()
    }
    lesions = [
        [
            lesion.id,
            lesion.kind,
            outline_digest(lesion.outline, *lesion.other_readings),
            {sequence: outline_digest(outline) for sequence, outline in lesion.own_outlines.items()},
            lesion.clinical,
            lesion.biopsy,
        ]
        for lesion in case.lesions
    ]
    return digest(images, lesions, case.synthetic)
