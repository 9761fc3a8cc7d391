"""The real DCE cases, and known motion between a case's phases."""

from dataclasses import replace

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic import open_case
from RadReceptorLogic.imaging.dynamics.motion import widened
from RadReceptorLogic.imaging.geometry import image_at, place

REAL_MASKS = {
    "duke-153": "mask_threshold_derived.nii.gz",
    "ucsf-br-06": "mask_ftv_largest.nii.gz",
    "tcga-ao-a03m": "mask_derived.seg.nrrd",
}


def around_lesion(data, name):
    """A real case cut down to 25 mm around its lesion, with a phase every 90 s."""
    folder = data / "images" / name
    case = open_case(dce=sorted(folder.glob("dce*.nii.gz")), mask=folder / REAL_MASKS[name])
    grid, series = case.frame("DCE"), case.series["DCE"]
    box = widened(place(case.lesions[0].outline, grid).box, 25 / np.array(grid.GetSpacing()[::-1]), grid)
    start = tuple(axis.start for axis in box)
    frames = tuple(image_at(sitk.GetArrayFromImage(one)[box].astype(np.float32), one, start) for one in series.frames)
    return replace(case, series={"DCE": replace(series, frames=frames, times_s=tuple(range(0, 90 * len(frames), 90)))})


def moved(case, shifts_mm):
    """Move the tissue in some phases, by millimetres along k, j and i, with ITK's splines."""
    frames = list(case.series["DCE"].frames)
    for phase, shift_mm in shifts_mm.items():
        back = -np.reshape(frames[phase].GetDirection(), (3, 3)) @ np.array(shift_mm[::-1], float)
        frames[phase] = sitk.Resample(frames[phase], sitk.TranslationTransform(3, back.tolist()), sitk.sitkBSpline)
    return replace(case, series={**case.series, "DCE": replace(case.series["DCE"], frames=tuple(frames))})
