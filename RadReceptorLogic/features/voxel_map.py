"""A map of one feature, measured in a small window around each voxel of a lesion."""

import math
from functools import lru_cache

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.features.engines.grey_levels import bin_edges, has_one_level
from RadReceptorLogic.features.engines.kernels.engine import uncovered
from RadReceptorLogic.features.engines.region import Region
from RadReceptorLogic.features.engines.steps import prepare
from RadReceptorLogic.features.measure import source_image, source_parts
from RadReceptorLogic.features.names import needs_contrast
from RadReceptorLogic.features.protocol import Band, Wanted
from RadReceptorLogic.features.source import Source
from RadReceptorLogic.imaging.case import Case, Lesion
from RadReceptorLogic.imaging.preparation import memo_of
from RadReceptorLogic.progress import Progress, silent


def voxel_map(case: Case, lesion: Lesion, source: Source, name: str, progress: Progress = silent) -> sitk.Image:
    """Return a float image of the lesion's box on the protocol's grid, with NaN outside the lesion.

    As in PyRadiomics, a window holds the lesion's voxels within `kernelRadius`, at the whole lesion's grey levels.
    """
    from RadReceptorLogic.features.engines.kernels.filters import BandReader

    if source.kind != "radiomics":
        raise InputError("Only radiomic features can be mapped. Choose a first-order or texture feature of a sequence.")
    sequence, protocol = source_parts(source)
    plan = protocol.plan([name])
    if not plan.bands:
        raise InputError("That is not a first-order or texture feature of this protocol. Choose one that is.")
    setting = uncovered(plan, protocol.settings) if protocol.voxel_settings.maskedKernel else "maskedKernel"
    if setting:
        raise InputError(f"Maps cannot be made with the protocol's {setting}. Use a shipped protocol.")
    image = source_image(case, sequence, source.phase)
    prepared = prepare(image, lesion.outline_on(sequence), protocol, memo_of(image), sequence)
    region, [(band, wanted)] = prepared.region, plan.bands.items()

    values = BandReader(region, [band]).values(band)
    edges = bin_edges(values.min(), values.max(), band)
    if needs_contrast(name) and (prepared.constant or has_one_level(values.min(), values.max(), edges)):
        raise InputError("The lesion has one grey level, so it has no texture to map. Check the image and the outline.")
    mapped = np.full(region.placed.inside.shape, np.nan, np.float32)
    radius = protocol.voxel_settings.kernelRadius
    mapped[region.placed.inside] = _in_windows(region, values, edges, band, wanted, radius, progress)
    return region.within(region.placed.box).volume.image_of(mapped)


def _in_windows(
    region: Region, values: np.ndarray, edges: np.ndarray, band: Band, wanted: Wanted, radius: int, progress: Progress
) -> list[float]:
    from RadReceptorLogic.features.engines.kernels.lattice import Lattice
    from RadReceptorLogic.features.engines.kernels.texture import texture_features

    axes, shift = band.settings.texture_axes, band.settings.voxelArrayShift
    voxel_mm3 = math.prod(region.volume.spacing_mm)
    reach = [radius if axis in axes else 0 for axis in range(3)]
    inside = np.pad(region.placed.inside, [(margin, margin) for margin in reach])
    voxels = np.zeros(inside.shape)
    voxels[inside] = values
    shape, top = [2 * margin + 1 for margin in reach], int(edges.searchsorted(values.max(), "right"))
    masks, windows = (np.lib.stride_tricks.sliding_window_view(array, shape) for array in (inside, voxels))

    @lru_cache(maxsize=4096)
    def lattice(mask: bytes) -> Lattice:
        return Lattice(np.frombuffer(mask, bool).reshape(shape), axes)

    found: list[float] = []
    for done, centre in enumerate(zip(*np.nonzero(region.placed.inside), strict=True)):
        if done % 512 == 0:
            progress(done / len(values), "Mapping the feature")
        near, laid_out = windows[centre][masks[centre]], lattice(masks[centre].tobytes())
        found += texture_features(near, np.sort(near), edges, laid_out, wanted, shift, voxel_mm3, top).values()
    return found
