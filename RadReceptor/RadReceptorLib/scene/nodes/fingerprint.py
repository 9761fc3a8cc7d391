"""Digests of what a result was computed from. They depend on content alone, so they outlast saving and undoing."""

import zlib
from collections.abc import Generator, Iterable
from typing import cast

import SimpleITK as sitk

from RadReceptorLogic.imaging.case import Case, Series
from RadReceptorLogic.imaging.geometry import index_to_lps
from RadReceptorLogic.imaging.identity import digest, rounded_grid
from RadReceptorLogic.worker.wire import Volume

CHECKSUMS_KEPT = 4096
_checksums: dict[str, int] = {}


def outline_digest(*outlines: sitk.Image) -> str:
    """Condense outlines and their positions."""
    arrays = [sitk.GetArrayViewFromImage(outline) for outline in outlines]
    grids = [rounded_grid(index_to_lps(outline), array.shape) for outline, array in zip(outlines, arrays, strict=True)]
    return digest(grids, [zlib.crc32(array) for array in arrays])


def volumes_of(*series: Series) -> list[Volume]:
    """List the frames of series that were read from the scene, where they are `Volume`s."""
    return [cast(Volume, frame) for one in series for frame in one.frames]


def read_volumes(volumes: Iterable[Volume]) -> Generator[None, None, None]:
    """Checksum the volumes that are new, pausing between pieces."""
    for volume in volumes:
        if volume.key not in _checksums:
            checksum = 0
            for chunk in volume.chunks():
                checksum = zlib.crc32(chunk, checksum)
                yield
            if len(_checksums) >= CHECKSUMS_KEPT:
                del _checksums[next(iter(_checksums))]
            _checksums[volume.key] = checksum


def volume_digest(volume: Volume) -> str:
    """Return what `voxel_digest` gives for a volume, without reading one twice."""
    for _ in read_volumes([volume]):
        pass
    return digest(rounded_grid(volume.index_to_lps, volume.voxels.shape), _checksums[volume.key])


def case_key(examination: str, leading: Iterable[Volume]) -> str:
    """Name a case alike whenever it is opened: by its DICOM study and, as anonymisers reuse those, by its voxels."""
    return digest(examination, sorted(map(volume_digest, leading)))


def case_digest(case: Case) -> str:
    """Condense the images, outlines and entries of a case. Saved scenes hold such digests, so the method is fixed."""
    images = {
        sequence: [list(map(volume_digest, volumes_of(series))), series.times_s, series.b_values]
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
