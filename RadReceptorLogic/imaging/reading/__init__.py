"""Reading a case from NRRD, NIfTI, MetaImage and DICOM files."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.files import PathLike
from RadReceptorLogic.imaging.adc import with_adc
from RadReceptorLogic.imaging.case import Case, Lesion, Series
from RadReceptorLogic.imaging.reading import names as naming
from RadReceptorLogic.imaging.reading.case_folder import CaseFiles, find_case_files, telling_name
from RadReceptorLogic.imaging.reading.frame_labels import numbers_in, stated_b_values, stated_times_s
from RadReceptorLogic.imaging.reading.lesion_files import read_folder_masks, read_masks
from RadReceptorLogic.imaging.reading.volume_file import VolumeFile, check_size, read_frames, volume_stem, volume_suffix
from RadReceptorLogic.imaging.sequences import SEQUENCES, SequenceName
from RadReceptorLogic.imaging.series import checked_times_s, make_series

if TYPE_CHECKING:
    from RadReceptorLogic.imaging.reading.dicom import Choice

Paths = PathLike | Sequence[PathLike] | None
Numbers = Sequence[float] | None


def read_image(path: PathLike, role: str = "the image") -> sitk.Image:
    """One 3D image, from a file or from a folder with one DICOM series."""
    if volume_suffix(path):
        frames = VolumeFile.open(path, role).frames()
    else:
        frames = list(_read_dicom([path], None, role).frames)
    if len(frames) != 1:
        raise InputError(
            f"There are {len(frames)} frames in {role}, not one 3D image. Choose a phase, or give it as DCE or DWI."
        )
    return frames[0]


def read_series(paths: Paths, sequence: SequenceName, times_s: Numbers = None, b_values: Numbers = None) -> Series:
    """One sequence, from 3D or 4D files in order, or from DICOM. Given times and b-values replace the files' own."""
    return _read_series(_listed(paths), sequence, times_s, b_values)[0]


def read_lesions(path: PathLike, reference: sitk.Image | None = None) -> tuple[Lesion, ...]:
    """Every label or segment of a mask. An RTSTRUCT needs `reference`, the image that it was drawn on."""
    return read_masks([path], [] if reference is None else [reference])


def read_case(
    dce: Paths = (),
    t2: Paths = None,
    dwi: Paths = (),
    adc: Paths = None,
    mask: Paths = None,
    times_s: Numbers = None,
    b_values: Numbers = None,
    last_phase: int | None = None,
) -> Case:
    """A case from named files. ADC is computed if it is absent and DWI has b-values.

    With `last_phase`, the files of later DCE phases are checked by their headers, but not read.
    """
    images: dict[SequenceName, Paths] = {"T2WI": t2, "DCE": dce, "DWI": dwi, "ADC": adc}
    read = _read_images(images, times_s, b_values, last_phase)
    return _case(read, lambda frames: read_masks(_listed(mask), frames))


def read_case_folder(
    folder: PathLike,
    *,
    images: Mapping[SequenceName, Paths] | None = None,
    mask: Paths = None,
    times_s: Numbers = None,
    b_values: Numbers = None,
    last_phase: int | None = None,
    series_numbers: Mapping[SequenceName, Sequence[int]] | None = None,
    show_choice: Callable[["Choice"], None] = lambda choice: None,
) -> Case:
    """A case from a folder of files named by their sequence, or from a DICOM study.

    `images` and `mask` take the place of what the folder holds. `series_numbers` corrects the guess among DICOM series.
    """
    files = find_case_files(folder)
    given = {sequence: paths for sequence, paths in (images or {}).items() if paths}
    if not times_s and (times_file := Path(folder, "times.txt")).is_file():
        times_s = numbers_in(times_file, "times.txt")
    _check_phases(files.images.get("DCE", []) if "DCE" not in given else [])
    read = _read_images({**files.images, **given}, times_s, b_values, last_phase)
    dicom_masks: list[Path] = []
    if not read and any(map(volume_suffix, files.unknown)):
        raise InputError("The files' names say no sequence. Name them dce0, dce1, t2, dwi_b800, adc and mask.")
    if not files.images or series_numbers:
        from RadReceptorLogic.imaging.reading import dicom

        study = dicom.open_study(folder, "the case's folder")
        choice = dicom.choose_series(study.series, {**(series_numbers or {}), **dict.fromkeys(given, ())})
        show_choice(choice)
        read |= {name: (dicom.load_series(found, name, times_s, b_values), False) for name, found in choice.items()}
        dicom_masks = study.masks
    if mask:
        return _case(read, lambda frames: read_masks(_listed(mask), frames))
    return _case(read, lambda frames: _folder_lesions(files, dicom_masks, frames))


def _case(
    read: Mapping[SequenceName, tuple[Series, bool]], lesions_on: Callable[[list[sitk.Image]], tuple[Lesion, ...]]
) -> Case:
    if not read:
        raise InputError("No DCE, T2WI, DWI or ADC image was given or recognised. Say which image is which.")
    series = {sequence: read[sequence][0] for sequence in SEQUENCES if sequence in read}
    frames = [frame for name in sorted(series, key=lambda name: name != "DCE") for frame in series[name].frames]
    return with_adc(Case(series, lesions_on(frames), synthetic=all(marked for _, marked in read.values())))


def _read_images(
    images: Mapping[SequenceName, Paths], times_s: Numbers, b_values: Numbers, last_phase: int | None
) -> dict[SequenceName, tuple[Series, bool]]:
    return {
        name: _read_series(_listed(paths), name, times_s, b_values, last_phase)
        for name, paths in images.items()
        if paths
    }


def _read_series(
    paths: list[Path], sequence: SequenceName, times_s: Numbers, b_values: Numbers, last_phase: int | None = None
) -> tuple[Series, bool]:
    """The series, and whether all its files are marked as synthetic."""
    if not any(map(volume_suffix, paths)):
        return _read_dicom(paths, sequence, f"the {sequence} image", times_s, b_values), False
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError(f"One file is given twice for {sequence}. Give each image once.")
    if sequence == "DCE":
        paths = _undo_alphabetical_order(paths)
    roles = [f"{sequence} file {number}" for number in range(1, len(paths) + 1)]
    files = list(map(VolumeFile.open, paths, roles if len(paths) > 1 else [f"the {sequence} image"]))
    largest = max(files, key=lambda file: file.size[0] * file.size[1] * file.size[2])
    check_size(sequence, largest.size, sum(file.frame_count for file in files))
    if sequence == "DWI":
        b_values = b_values or stated_b_values(files)
    times_s = times_s or stated_times_s(files)
    if sequence == "DCE" and last_phase is not None and all(file.frame_count == 1 for file in files):
        times_s = checked_times_s(times_s, len(files))[: last_phase + 1] if times_s else None
        files = files[: last_phase + 1]
    series = make_series(read_frames(files), sequence, times_s, b_values)
    return series, all(file.synthetic for file in files)


def _read_dicom(
    paths: Sequence[PathLike],
    sequence: SequenceName | None,
    role: str,
    times_s: Numbers = None,
    b_values: Numbers = None,
) -> Series:
    from RadReceptorLogic.imaging.reading import dicom

    return dicom.load_series(dicom.series_at(paths, sequence, role), sequence, times_s, b_values)


def _folder_lesions(files: CaseFiles, dicom_masks: list[Path], frames: list[sitk.Image]) -> tuple[Lesion, ...]:
    """A study's own DICOM segmentations often mark breast or gland, so only segments named as lesions count."""
    if files.masks or not dicom_masks:
        return read_folder_masks(files, frames)
    if len(dicom_masks) > 1:
        raise InputError(f"The study has {len(dicom_masks)} segmentations. Name the one to use as the mask.")
    return tuple(
        one for one in read_masks(dicom_masks, frames) if one.kind == "node" or naming.names_a_lesion(one.name)
    )


def _check_phases(paths: Sequence[Path]) -> None:
    names = [telling_name(path) for path in paths]
    if names and naming.is_post_contrast(names[0]):
        raise InputError("The case's folder has no pre-contrast DCE phase. Add it, with 'pre' in its name.")
    if len(set(names)) < len(names):
        raise InputError("The case's folder has a DCE phase in two formats. Keep one file for each phase.")


def _undo_alphabetical_order(paths: list[Path]) -> list[Path]:
    """A shell expands dce*.nii to dce1, dce10, dce2, and puts post before pre."""
    names = [volume_stem(path) for path in paths]
    if names == sorted(names) and len(set(names)) == len(names) and naming.differ_by_phase_alone(names):
        return [paths[index] for index in naming.phase_order(names)]
    return paths


def _listed(paths: Paths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else list(map(Path, paths or ()))
