"""Small DCE cases whose kinetics are known by hand, and the two real ones."""

import numpy as np

from RadReceptorLogic.imaging.case import Case, Lesion, Series
from RadReceptorLogic.imaging.reading import read_case
from support.ball import as_image, ball_voxels

WASHOUT, TIMES_S = (100, 250, 280, 240, 220), (0, 90, 180, 270, 360)


def case_of(phases, inside, times_s=None, spacing=(1.0, 1.0, 2.0)):
    """Return the case and its one lesion."""
    lesion = Lesion("1", "Lesion", as_image(inside, spacing))
    frames = tuple(as_image(np.asarray(phase, float), spacing) for phase in phases)
    return Case({"DCE": Series(frames, times_s)}, (lesion,)), lesion


def uniform_case(signal=WASHOUT, times_s=TIMES_S):
    """The ball of 455 voxels with one curve, in tissue that stays at 100."""
    return case_of([np.where(ball_voxels(), value, 100) for value in signal], ball_voxels(), times_s)


def real_case(data, name):
    mask, times_s = {"ucsf-br-06": ("mask_ftv_largest", (0, 407, 761)), "duke-153": ("mask_threshold_derived", None)}[
        name
    ]
    folder = data / "images" / name
    case = read_case(sorted(folder.glob("dce*.nii.gz")), mask=folder / f"{mask}.nii.gz", times_s=times_s)
    return case, case.lesions[0]
