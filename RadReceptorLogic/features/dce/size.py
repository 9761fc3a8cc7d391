"""Size and shape, by counting voxels and their faces on the native grid."""

import math

import numpy as np

from RadReceptorLogic.features.dce.names import Values
from RadReceptorLogic.features.engines.diameter import corner_voxels, farthest_apart_mm
from RadReceptorLogic.imaging.lesion_phases import LesionPhases


def size_and_shape(phases: LesionPhases) -> Values:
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
    """Between voxel centres."""
    return {"S5": farthest_apart_mm(corner_voxels(phases.placed.inside) * phases.spacing_mm)}
