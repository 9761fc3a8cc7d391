"""A mass with a lobe on a neck, and a separate focus, in 1 mm voxels. Points are RAS; all lie in the slice at 16 mm."""

import numpy as np

from RadReceptorLogic.imaging.case import Case, Lesion, Series
from support.ball import as_image

SHAPE = (32, 48, 64)
AT_MASS, AT_LOBE, AT_FOCUS, AT_NOTHING = (-18, -16, 16), (-36, -16, 16), (-18, -38, 16), (-52, -38, 16)


def sphere(centre_ras, radius_mm):
    k, j, i = np.indices(SHAPE)
    return (i + centre_ras[0]) ** 2 + (j + centre_ras[1]) ** 2 + (k - centre_ras[2]) ** 2 <= radius_mm**2


MASS, LOBE, FOCUS = sphere(AT_MASS, 8), sphere(AT_LOBE, 5), sphere(AT_FOCUS, 4)
NECK = np.zeros(SHAPE, bool)
NECK[15:18, 15:18, 18:36] = True
DUMBBELL = MASS | NECK | LOBE


def outline(voxels):
    return as_image(voxels, (1.0, 1.0, 1.0))


def foci_case(**lesions):
    """Everything enhances by 200%. The keywords give the lesions' IDs and voxels."""
    random = np.random.default_rng(0)
    frames = [random.normal(100 + gain * (DUMBBELL | FOCUS), 6).astype(np.float32) for gain in (0, 200)]
    found = tuple(Lesion(name, name.capitalize(), outline(voxels)) for name, voxels in lesions.items())
    return Case({"DCE": Series(tuple(map(outline, frames)))}, found)


def dice(one, other):
    return 2 * np.logical_and(one, other).sum() / (np.count_nonzero(one) + np.count_nonzero(other))
