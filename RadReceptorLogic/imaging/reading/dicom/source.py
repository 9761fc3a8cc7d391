"""Finding the DICOM images that a case was measured on, for an export to refer to."""

from collections.abc import Iterator

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.case import Case
from RadReceptorLogic.imaging.reading.case_folder import Paths, listed
from RadReceptorLogic.imaging.reading.dicom.found import FoundSeries, Frame
from RadReceptorLogic.imaging.reading.dicom.loading import load_frame, load_series
from RadReceptorLogic.imaging.reading.dicom.planes import identity_in, parsing
from RadReceptorLogic.imaging.reading.dicom.study import scan_files
from RadReceptorLogic.imaging.reading.volumes.volume_file import itk_silenced
from RadReceptorLogic.imaging.regridding import same_grid

ROLE = "the source study"
SAME_PLACE_VOXELS = 0.25
"""Readers derive the slice spacing in different ways, so their grids drift apart a little."""


def measured_frame(case: Case, study: Paths) -> tuple[FoundSeries, Frame]:
    """Find the first DCE phase after contrast in a study, or without DCE the first image of the leading sequence.

    UIDs narrow the search where the case has them, but only equal voxels at the same place prove a source.
    """
    found = scan_files([path for path in listed(study) if path.exists()], ROLE).series
    if not found:
        raise InputError("A DICOM export refers to DICOM images, and none were found. Give the case's DICOM study.")
    series = case.series[case.lead]
    # Sizes are measured on the first frame's grid, so the second serves only if it shares that.
    index = 1 if case.lead == "DCE" and len(series.frames) > 1 and same_grid(*series.frames[:2]) else 0
    measured = sitk.DICOMOrient(series.frames[index])
    candidates = [
        one
        for one in found
        if not one.problem
        and sorted(one.size) == sorted(measured.GetSize())
        and (not series.series_uids or one.uid == series.series_uids[index])
        and not case.identity.is_other_patient(identity_in(one.tags.dataset))
        and not case.identity.is_other_examination(identity_in(one.tags.dataset))
    ]
    with parsing(ROLE), itk_silenced():
        sources = [
            (one, stack)
            for one in candidates
            for stack, image in _frames(one)
            if _equal(image, measured, bool(stack[0].gain))
        ]
    if not sources:
        raise InputError(
            "The DICOM study does not hold the images that were measured, so nothing was exported. "
            "Give the study that this case was opened from."
        )
    if len({identity_in(one.tags.dataset).examination for one, _ in sources}) > 1:
        raise InputError("The measured images are filed under several examinations. Give the folder of the right one.")
    return sources[0]


def _frames(found: FoundSeries) -> Iterator[tuple[Frame, sitk.Image]]:
    for stack in found.stacks:
        yield stack, load_frame(stack, found)
    if found.b_values:  # A case holds the mean of the frames that share a b-value.
        yield found.stacks[0], load_series(found, "DWI").frames[0]


def _equal(image: sitk.Image, measured: sitk.Image, has_gain: bool) -> bool:
    """Compare an image with an oriented one.

    Slicer may have loaded the slices in the opposite order, and a Philips phase is brought to the first one's gain.
    """
    oriented = sitk.DICOMOrient(image)
    if not same_grid(oriented, measured, SAME_PLACE_VOXELS):
        return False
    ours, theirs = sitk.GetArrayViewFromImage(oriented), sitk.GetArrayViewFromImage(measured)
    factor = theirs.max() / ours.max() if has_gain and ours.max() else 1
    return np.allclose(ours * factor, theirs, rtol=1e-5, atol=0)
