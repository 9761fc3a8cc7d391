"""Small DCE cases whose kinetics are known by hand, and the two real ones."""

from dataclasses import replace

import numpy as np

from RadReceptorLogic.imaging.case import Case, Lesion, Series
from support import outlining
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
    case = outlining.real_case(data, name)
    timed = replace(case.series["DCE"], times_s=(0, 177, 531) if name == "ucsf-br-06" else None)
    return replace(case, series={"DCE": timed}), case.lesions[0]
