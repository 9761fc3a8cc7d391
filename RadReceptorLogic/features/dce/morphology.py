"""The lesion's size and shape, and the enhancement's gradient at its margin (Gilhuijs et al. 1998)."""

import math

import numpy as np

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.features.dce.names import Values
from RadReceptorLogic.features.engines.diameter import corner_voxels, farthest_apart_mm
from RadReceptorLogic.imaging.dynamics.lesion_phases import LesionPhases

HISTOGRAM_BINS = 20


def size_and_shape(phases: LesionPhases) -> Values:
    """Count voxels and their exposed faces on the image's own grid."""
    inside, spacing_mm = phases.placed.inside, phases.spacing_mm
    voxel_mm3, padded = math.prod(spacing_mm), np.pad(inside, 1)
    points_mm = np.argwhere(inside) * spacing_mm
    volume_mm3 = len(points_mm) * voxel_mm3
    diameter_mm = (6 * volume_mm3 / math.pi) ** (1 / 3)
    area_mm2 = sum(np.count_nonzero(np.diff(padded, axis=axis)) * voxel_mm3 / spacing_mm[axis] for axis in range(3))
    return {
        "S1": volume_mm3,
        "S2": diameter_mm,
        "S3": area_mm2,
        "G1": np.mean(np.linalg.norm(points_mm - points_mm.mean(axis=0), axis=1) <= diameter_mm / 2),
        "G2": 1 - math.pi * diameter_mm**2 / area_mm2,
        "G3": area_mm2 / volume_mm3,
    }


def maximum_diameter(phases: LesionPhases) -> Values:
    """Measure the longest distance between voxel centres."""
    return {"S5": farthest_apart_mm(corner_voxels(phases.placed.inside) * phases.spacing_mm)}


def margin(phases: LesionPhases) -> Values:
    inside, signals = phases.inside, phases.signals
    if 1 in inside.shape:
        raise InputError("DCE has one slice only, and margin features are 3D. Give the whole volume.")
    surface = inside & _dilated(~inside, beyond=True)
    shell = _dilated(surface, beyond=False)
    region = inside | shell
    in_shell = shell[region]
    rays_mm = (np.argwhere(region) - np.argwhere(inside).mean(axis=0)) * phases.spacing_mm

    sharpness, radial_variances = [], []
    for signal in signals[1:]:
        gradients = np.column_stack([part[region] for part in np.gradient(signal - signals[0], *phases.spacing_mm)])
        if not np.isfinite(gradients).all():
            raise InputError("DCE is not finite (NaN or infinity) in or beside the lesion. Repair the image.")
        lengths, mean_signal = np.linalg.norm(gradients, axis=1), signal[shell].mean()
        if mean_signal > 0:
            sharpness.append((lengths[in_shell].mean() / mean_signal, lengths[in_shell].var(ddof=1) / mean_signal**2))
        radial_variances += _radial_variance(gradients, lengths, rays_mm)

    no_signal = "The lesion's margin has no signal after contrast. Give the original phases, not subtractions."
    first, second = max(sharpness, key=lambda pair: pair[0], default=(no_signal, no_signal))
    no_gradient = "The enhancement is the same everywhere. Check that the DCE phases differ."
    return {"M1": first, "M2": second, "M3": max(radial_variances) if radial_variances else no_gradient}


def _radial_variance(gradients: np.ndarray, lengths: np.ndarray, rays_mm: np.ndarray) -> list[float]:
    """List the variance of the histogram of |cosine| between gradient and ray, if any voxel has both."""
    scale = lengths * np.linalg.norm(rays_mm, axis=1)
    cosines = np.abs(np.einsum("ij,ij->i", gradients, rays_mm)[scale > 0]) / scale[scale > 0]
    counts, _ = np.histogram(np.minimum(cosines, 1), HISTOGRAM_BINS, (0, 1))
    return [float(np.var(counts / cosines.size))] if cosines.size else []


def _dilated(voxels: np.ndarray, beyond: bool) -> np.ndarray:
    """Grow by the six face neighbours. `beyond` is the value outside the array."""
    padded = np.pad(voxels, 1, constant_values=beyond)
    shifted = [np.roll(padded, step, axis) for axis in range(3) for step in (-1, 1)]
    return np.any([padded, *shifted], axis=0)[1:-1, 1:-1, 1:-1]
