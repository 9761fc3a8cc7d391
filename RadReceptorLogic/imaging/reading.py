"""Reading a case from files."""

import os
from collections.abc import Sequence
from dataclasses import replace

import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.files import PathLike
from RadReceptorLogic.imaging.adc import with_adc
from RadReceptorLogic.imaging.case import Case, Lesion, SequenceName, Series
from RadReceptorLogic.imaging.case_folder import find_case_files
from RadReceptorLogic.imaging.frame_labels import stated_b_values, stated_times_s
from RadReceptorLogic.imaging.masks import lesions_in
from RadReceptorLogic.imaging.series import make_series
from RadReceptorLogic.imaging.volume_file import VolumeFile, read_frames

Paths = PathLike | Sequence[PathLike] | None
Numbers = Sequence[float] | None


def read_image(path: PathLike, role: str = "the image") -> sitk.Image:
    frames = VolumeFile.open(path, role).frames()
    if len(frames) != 1:
        raise InputError(
            f"There are {len(frames)} frames in {role}, and one 3D image is needed. Give it as DCE or DWI."
        )
    return frames[0]


def _listed(paths: Paths) -> list[PathLike]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths or ())


def _read(paths: Paths, sequence: SequenceName, times_s: Numbers, b_values: Numbers) -> tuple[Series, bool]:
    files = [VolumeFile.open(path, f"{sequence} file {number}") for number, path in enumerate(_listed(paths), 1)]
    frames = [frame for frames in read_frames(files) for frame in frames]
    series = make_series(frames, sequence, times_s or stated_times_s(files), b_values or stated_b_values(files))
    return series, all(file.synthetic for file in files)


def read_series(paths: Paths, sequence: SequenceName, times_s: Numbers = None, b_values: Numbers = None) -> Series:
    return _read(paths, sequence, times_s, b_values)[0]


def read_lesions(path: PathLike, reference: sitk.Image | None = None) -> tuple[Lesion, ...]:
    file = VolumeFile.open(path, "the mask")
    return lesions_in(file.frames(), file.header)


def read_case(
    dce: Paths = (),
    t2: Paths = None,
    dwi: Paths = (),
    adc: Paths = None,
    mask: Paths = None,
    times_s: Numbers = None,
    b_values: Numbers = None,
) -> Case:
    given: dict[SequenceName, Paths] = {"T2WI": t2, "DCE": dce, "DWI": dwi, "ADC": adc}
    read = {sequence: _read(paths, sequence, times_s, b_values) for sequence, paths in given.items() if paths}
    if not read:
        raise InputError("No image was given. Give at least one of DCE, T2WI, DWI and ADC.")
    lesions = tuple(lesion for path in _listed(mask) for lesion in read_lesions(path))
    series = {sequence: one for sequence, (one, _) in read.items()}
    return with_adc(Case(series, lesions, synthetic=all(mark for _, mark in read.values())))


def read_case_folder(folder: PathLike) -> Case:
    files = find_case_files(folder)
    images = files.images
    case = read_case(images.get("DCE"), images.get("T2WI"), images.get("DWI"), images.get("ADC"), files.masks)
    others = [{lesion.id: lesion.outline for lesion in read_lesions(path)} for path in files.other_readings]
    lesions = [replace(one, other_readings=tuple(o[one.id] for o in others if one.id in o)) for one in case.lesions]
    return replace(case, lesions=tuple(lesions))
