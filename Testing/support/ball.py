"""A small noisy image with a bright ball of 455 voxels, the starting point for hard inputs."""

import numpy as np
import SimpleITK as sitk


def as_image(voxels, spacing=(1.0, 1.0, 2.0), origin=(0.0, 0.0, 0.0)):
    image = sitk.GetImageFromArray(voxels.astype(np.uint8) if voxels.dtype == bool else voxels)
    image.SetSpacing(spacing)
    image.SetOrigin(origin)
    return image


def ball_voxels(radius_mm=6, centre=(8, 16, 16)):
    k, j, i = np.indices((16, 32, 32))
    return (2 * (k - centre[0])) ** 2 + (j - centre[1]) ** 2 + (i - centre[2]) ** 2 <= radius_mm**2


def ball(seed=0):
    """Return the image and its mask: 32 x 32 x 16 voxels of 1 x 1 x 2 mm, N(100, 20) around N(300, 40)."""
    inside, random = ball_voxels(), np.random.default_rng(seed)
    voxels = np.where(inside, random.normal(300, 40, inside.shape), random.normal(100, 20, inside.shape))
    return as_image(voxels), as_image(inside)
