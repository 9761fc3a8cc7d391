"""Making a case of what a caller gives: a case or its folder, an image or its file, and a mask or its file."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.files import PathLike
from RadReceptorLogic.imaging.case import Case, Lesion, Series
from RadReceptorLogic.imaging.reading import survey_case
from RadReceptorLogic.imaging.reading.case_folder import NOTES_KEY, Paths, listed, sort_case_files
from RadReceptorLogic.imaging.reading.images import load_files, load_image
from RadReceptorLogic.imaging.reading.mask_geometry import placed_layers
from RadReceptorLogic.imaging.reading.masks import MAKING_TAG, lesions_in, making_in
from RadReceptorLogic.imaging.reading.names import guess_sequence
from RadReceptorLogic.imaging.reading.volumes.volume_file import check_size, volume_stem, volume_suffix
from RadReceptorLogic.imaging.sequences import SEQUENCES, SequenceName

CaseLike: TypeAlias = Case | PathLike
MaskLike: TypeAlias = sitk.Image | Paths
PLAIN_IMAGE: SequenceName = "T2WI"
"""An image of unstated sequence is held as this one, which is measured and outlined as it is."""


def given_case(case: CaseLike, mask: MaskLike = None, with_lesions: bool = True) -> Case:
    """Open a case if its folder is given. A mask takes the place of the case's own lesions."""
    if isinstance(case, str | os.PathLike):
        if isinstance(mask, str | os.PathLike):  # Where each breast has its own series, the mask tells the side.
            return given_case(survey_case(case, mask=mask).certain_case(), None, with_lesions)
        case = survey_case(case, with_lesions=with_lesions and mask is None).certain_case()
    elif not isinstance(case, Case):
        raise InputError(f"The case is of type {type(case).__name__}. Give its folder, or what `open_case` returned.")
    if not case.series:
        raise InputError("The case has no image. Load at least one sequence.")
    if mask is not None:
        case = replace(case, lesions=_given_lesions(mask, case))
    if with_lesions and not case.lesions:
        raise InputError("The case has no outlined lesion. Give a mask, or outline a lesion.")
    return case


def single_image_case(image: object, sequence: SequenceName | None) -> Case | None:
    """Make a case of one image, its file or its DICOM folder.

    Return None for anything else, such as a case or a folder of files named by their sequence.
    """
    if isinstance(image, sitk.Image):
        return Case({sequence or PLAIN_IMAGE: Series(_frames(image))})
    if not isinstance(image, str | os.PathLike) or sort_case_files(list(Path(image).glob("*"))).images:
        return None
    # DWI is ordered by b-value, as in a whole case. Other frames stay as they are stored.
    loaded = load_files(listed(image), "DWI", None, None) if sequence == "DWI" else load_image(image, sequence)
    at_hand = Case({sequence or PLAIN_IMAGE: loaded.series}, synthetic=loaded.synthetic, identity=loaded.identity)
    return survey_case(onto=at_hand).certain_case()


def is_adc_map(image: object) -> bool:
    """Tell whether a whole case would take this file, or this folder's one DICOM series, for its ADC map."""
    if not isinstance(image, str | os.PathLike):
        return False
    if volume_suffix(image):
        return guess_sequence(volume_stem(Path(image))) == "ADC"
    from RadReceptorLogic.imaging.reading import dicom

    return all(series.guess == "ADC" for series in dicom.series_at(listed(image), None, "the image"))


def is_folder(given: object) -> bool:
    """Tell whether something is the path of a folder."""
    return isinstance(given, str | os.PathLike) and Path(given).is_dir()


def given_sequence(sequence: object) -> SequenceName | None:
    """Take a sequence's name, or that of its option, in any letter case."""
    if sequence is None:
        return None
    for name, kind in SEQUENCES.items():
        if isinstance(sequence, str) and sequence.lower() in (name.lower(), kind.option):
            return name
    raise InputError(f"There is no such sequence. Give one of {', '.join(SEQUENCES)} as `sequence`.")


def mask_layers(mask: sitk.Image) -> list[sitk.Image]:
    """Split a mask into its layers. A Slicer segmentation has several where its segments overlap."""
    _check_image(mask, "the mask")
    if mask.GetDimension() != 3:
        raise InputError("The mask is 4D. Give one 3D label image, or the mask's file.")
    if "vector" not in mask.GetPixelIDTypeAsString():
        return [mask]
    return [sitk.VectorIndexSelectionCast(mask, layer) for layer in range(mask.GetNumberOfComponentsPerPixel())]


def _given_lesions(mask: MaskLike, case: Case) -> tuple[Lesion, ...]:
    if isinstance(mask, sitk.Image):
        header = {key: mask.GetMetaData(key) for key in mask.GetMetaDataKeys()}
        case.identity.check_outline_mark(header.get(NOTES_KEY, ""), "the mask")
        lesions = lesions_in(placed_layers(mask_layers(mask), case), header)
        if not lesions:
            raise InputError("The mask is empty: it has 0 voxels. Outline the lesion first.")
        if MAKING_TAG in header:
            return tuple(replace(lesion, making=making_in(header[MAKING_TAG])) for lesion in lesions)
        return lesions
    paths: Sequence[Any] = mask if isinstance(mask, list | tuple) else [mask]
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        raise InputError(
            f"The mask is of type {type(mask).__name__}. Give its file, or a SimpleITK image, which knows its position."
        )
    return survey_case(onto=replace(case, lesions=()), mask=paths).certain_case().lesions


def _frames(image: sitk.Image) -> tuple[sitk.Image, ...]:
    _check_image(image, "the image")
    if "vector" in image.GetPixelIDTypeAsString():
        raise InputError(
            "The image holds colour or several values a voxel. Give its file, or one phase in grey values."
        )
    if image.GetDimension() == 3:
        return (image,)
    return tuple(image[:, :, :, phase] for phase in range(image.GetSize()[3]))


def _check_image(image: sitk.Image, role: str) -> None:
    if image.GetDimension() not in (3, 4):
        raise InputError(f"{role.capitalize()} is {image.GetDimension()}D. Give a 3D volume.")
    check_size(role, image.GetSize()[:3], *image.GetSize()[3:])
    kind = image.GetPixelIDTypeAsString()
    if "complex" in kind or "label" in kind:
        raise InputError(f"{role.capitalize()} holds complex values or label objects. Give it in grey values.")
