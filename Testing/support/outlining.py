"""Clicks and real cases for the outlining tests and benchmark."""

import numpy as np

from RadReceptorLogic.imaging.geometry import place
from RadReceptorLogic.imaging.reading import open_case

REAL_MASKS = {"ucsf-br-06": "mask_ftv_largest.nii.gz", "duke-153": "mask_threshold_derived.nii.gz"}


def real_case(data, name):
    folder = data / "images" / name
    return open_case(dce=sorted(folder.glob("dce*.nii.gz")), mask=folder / REAL_MASKS[name])


def clicks(outline, count, seed=0):
    """LPS points: `count` random voxels of the outline, then its six outermost ones."""
    placed = place(outline, outline)
    voxels = np.argwhere(placed.inside) + placed.start
    chosen = [*np.random.default_rng(seed).choice(len(voxels), count), *voxels.argmin(axis=0), *voxels.argmax(axis=0)]
    return [outline.TransformIndexToPhysicalPoint(voxel[::-1].tolist()) for voxel in voxels[chosen]]


def centre(outline):
    return np.array(outline.TransformContinuousIndexToPhysicalPoint([(size - 1) / 2 for size in outline.GetSize()]))
