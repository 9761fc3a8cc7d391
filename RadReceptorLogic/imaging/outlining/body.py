"""From thresholded voxels to one solid lesion. A seed is an index into the arrays."""

import numpy as np
from scipy import ndimage

from RadReceptorLogic.imaging.geometry import bounding_box

CORNERS = np.ones((3, 3, 3), bool)
FACES = ndimage.generate_binary_structure(3, 1)
VESSEL_SCALE_MM = 2.0
BULK_DENSITY = 0.45
SMALL_BULK_SHARE = 0.65
"""A small mass is dense nowhere either, so its bulk is judged against its own densest point."""
FRINGE_DENSITY = 0.03
SURROUND_MM = 6.0
BRIDGE_MM = 2.2
"""Parts that are up to twice this far apart are one lesion."""


def solid_body(voxels: np.ndarray, seed: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    """Return the mass at the seed, with its necrotic core and without the vessels that touch it."""
    mass = _mass_at(voxels, seed, spacing_mm)
    box = bounding_box(mass)
    if mass[box].size:
        trimmed = _without_vessels(mass[box], spacing_mm)
        mass[box] = _mass_at(trimmed, seed - [axis.start for axis in box], spacing_mm, fill=False)
    return mass


def mass_over(voxels: np.ndarray, core: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    """Return the solid mass that covers most of a core."""
    mass = _part_over(voxels, core)
    box = bounding_box(mass)
    if mass[box].size:
        mass[box] = _part_over(_without_vessels(_filled(mass[box]), spacing_mm), core[box])
    return mass


def _part_over(voxels: np.ndarray, core: np.ndarray) -> np.ndarray:
    labels, _ = ndimage.label(voxels, CORNERS)
    shared = np.bincount(labels[core & voxels])
    return labels == shared.argmax() if shared.size else np.zeros_like(voxels)


def bridged(voxels: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    """Join the parts that nearly touch. The hollows of one part stay as they are."""
    size = 2 * np.rint(BRIDGE_MM / spacing_mm).astype(int) + 1
    labels, count = ndimage.label(voxels, CORNERS)
    highest = ndimage.maximum_filter(labels, size)
    lowest = ndimage.minimum_filter(np.where(voxels, labels, count + 1), size)
    return voxels | ((lowest < highest) & ndimage.minimum_filter(highest > 0, size))


def _mass_at(voxels: np.ndarray, seed: np.ndarray, spacing_mm: np.ndarray, fill: bool = True) -> np.ndarray:
    """Return the connected part at the seed, or else the nearest. A speck counts for less than a mass."""
    labels, count = ndimage.label(voxels, CORNERS)
    if count < 2:
        return _filled(voxels) if count and fill else voxels.copy()
    indices = np.flatnonzero(voxels)
    owners = labels.take(indices) - 1
    offsets_mm = (np.transpose(np.unravel_index(indices, voxels.shape)) - seed) * spacing_mm
    nearest_mm2 = np.full(count, np.inf)
    np.minimum.at(nearest_mm2, owners, np.einsum("ij,ij->i", offsets_mm, offsets_mm))
    widths_mm = np.cbrt(np.bincount(owners) * spacing_mm.prod())
    apparent = widths_mm / (np.sqrt(nearest_mm2) + 1)
    nearest, dominant = np.argmax(apparent) + 1, np.argmax(apparent * widths_mm) + 1
    if not fill:
        return labels == nearest
    mass = _filled(labels == dominant)
    return mass if dominant == nearest or mass[tuple(seed)] else _filled(labels == nearest)


def _filled(part: np.ndarray) -> np.ndarray:
    """Add what the part surrounds within slices, because the rim of a necrotic mass is seldom closed all round."""
    box = bounding_box(part)
    around = np.pad(~part[box], 1, constant_values=True)
    planes = np.zeros(part[box].shape, np.uint8)
    for axis in range(3):
        in_plane = FACES.copy()
        np.moveaxis(in_plane, axis, 0)[[0, 2]] = False
        labels, count = ndimage.label(around, in_plane)
        enclosed = np.ones(count + 1, bool)
        enclosed[np.moveaxis(labels, axis, 0)[:, 0, 0]] = False
        planes += enclosed.take(labels)[1:-1, 1:-1, 1:-1]
    # Skin rings the whole breast in one plane: one plane alone may add no more than the others have found.
    one_suffices = 1 in planes.shape or np.count_nonzero(planes == 1) < np.count_nonzero(planes > 1)
    filled = np.zeros_like(part)
    filled[box] = planes >= (1 if one_suffices else 2)
    return filled


def _without_vessels(part: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    """Keep the bulk, where the part is dense, and the fringe near it. A tube is dense nowhere."""
    sigmas = np.where(np.array(part.shape) > 1, VESSEL_SCALE_MM / spacing_mm, 0)
    density = _blurred(part, sigmas)
    return part & (_blurred(density >= min(BULK_DENSITY, SMALL_BULK_SHARE * density.max()), sigmas) > FRINGE_DENSITY)


def _blurred(voxels: np.ndarray, sigmas: np.ndarray) -> np.ndarray:
    return ndimage.gaussian_filter(voxels.astype(np.float32), sigmas, mode="constant", truncate=2.5)


def smoothed(values: np.ndarray, sigma_mm: float, spacing_mm: np.ndarray) -> np.ndarray:
    """Blur along the axes whose voxels are fine enough for that to matter."""
    sigmas = sigma_mm / spacing_mm
    return ndimage.gaussian_filter(values, np.where(sigmas > 0.3, sigmas, 0), truncate=2.5)


def filter_size(reach_mm: float, spacing_mm: np.ndarray) -> np.ndarray:
    """Return the size of a filter that reaches this far each way, and at least to the next voxel."""
    return 2 * np.maximum(np.rint(reach_mm / spacing_mm), 1).astype(int) + 1


def surround(body: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    """Return the voxels outside a body but near it."""
    reach = np.ceil(SURROUND_MM / spacing_mm).astype(int)
    box = tuple(
        slice(max(axis.start - far, 0), axis.stop + far) for axis, far in zip(bounding_box(body), reach, strict=True)
    )
    around = np.zeros_like(body)
    around[box] = ndimage.maximum_filter(body[box], 2 * reach + 1) & ~body[box]
    return around
