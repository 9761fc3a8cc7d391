"""Reading one sequence from plain files or from DICOM, with what its files say about whose it is."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.files import PathLike
from RadReceptorLogic.imaging.case import Series
from RadReceptorLogic.imaging.identity import Identity
from RadReceptorLogic.imaging.reading import names as naming
from RadReceptorLogic.imaging.reading.case_folder import (
    Paths,
    folder_content,
    listed,
    sort_case_files,
    telling_name,
    times_beside,
)
from RadReceptorLogic.imaging.reading.volumes.frame_labels import PhaseTimes, stated_b_values, stated_times
from RadReceptorLogic.imaging.reading.volumes.volume_file import (
    VolumeFile,
    check_size,
    read_frames,
    volume_stem,
    volume_suffix,
)
from RadReceptorLogic.imaging.sequences import SequenceName
from RadReceptorLogic.imaging.series import checked_times_s, make_series

if TYPE_CHECKING:
    from RadReceptorLogic.imaging.reading.dicom import FoundSeries

Numbers = Sequence[float] | None


@dataclass(frozen=True)
class Loaded:
    """A sequence, and where it comes from."""

    series: Series
    identity: Identity
    """For plain files, this holds the folder alone."""
    synthetic: bool = False


def read_image(path: PathLike, role: str = "the image") -> sitk.Image:
    """Read one 3D image, from a file or from a folder with one DICOM series."""
    frames = load_image(path, None, role).series.frames
    if len(frames) != 1:
        raise InputError(
            f"There are {len(frames)} frames in {role}, not one 3D image. Choose a phase, or give it as DCE or DWI."
        )
    return frames[0]


def load_image(path: PathLike, sequence: SequenceName | None, role: str = "the image") -> Loaded:
    """Read one file's frames as they are stored, or a DICOM folder's only series or that of the given sequence."""
    if volume_suffix(path):
        file = VolumeFile.open(path, role)
        return Loaded(Series(tuple(read_frames([file]))), Identity(folder=str(listed(path)[0].parent)), file.synthetic)
    from RadReceptorLogic.imaging.reading import dicom

    return load_dicom(dicom.series_at(listed(path), sequence, role), sequence, None, None)


def read_series(paths: Paths, sequence: SequenceName, times_s: Numbers = None, b_values: Numbers = None) -> Series:
    """Read one sequence from 3D or 4D files in order, or from DICOM. Given times and b-values replace the files'."""
    return load_files(listed(paths), sequence, times_s, b_values).series


def load_files(
    paths: list[Path], sequence: SequenceName, times_s: Numbers, b_values: Numbers, last_phase: int | None = None
) -> Loaded:
    """Read a sequence's files or folders. DCE files after `last_phase` are checked by their headers, but not read."""
    if not any(map(volume_suffix, paths)):
        from RadReceptorLogic.imaging.reading import dicom

        return load_dicom(dicom.series_at(paths, sequence, f"the {sequence} image"), sequence, times_s, b_values)
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError(f"One file is given twice for {sequence}. Give each image once.")
    roles = [f"{sequence} file {number}" for number in range(1, len(paths) + 1)]
    if sequence == "DCE":
        paths = in_phase_order(paths)
    files = list(map(VolumeFile.open, paths, roles if len(paths) > 1 else [f"the {sequence} image"]))
    largest = max(files, key=lambda file: file.size[0] * file.size[1] * file.size[2])
    check_size(sequence, largest.size, sum(file.frame_count for file in files))
    if sequence == "DCE":
        series = _dce_of(files, times_s, last_phase)
    else:
        b_values = b_values or (stated_b_values(files) if sequence == "DWI" else None)
        series = make_series(read_frames(files), sequence, None, b_values)
    return Loaded(series, Identity(folder=str(paths[0].parent)), all(file.synthetic for file in files))


def _dce_of(files: list[VolumeFile], times_s: Numbers, last_phase: int | None) -> Series:
    """Read DCE files. The times that they record outrank their order."""
    stated = stated_times(files)
    one_each = all(file.frame_count == 1 for file in files)
    if stated and one_each and len(set(stated.times_s)) == len(files):
        files = [files[index] for index in sorted(range(len(files)), key=stated.times_s.__getitem__)]
        stated = PhaseTimes(tuple(sorted(stated.times_s)))
    given = times_s or times_beside([file.path for file in files])
    times = PhaseTimes(tuple(given)) if given else stated
    checked_s = checked_times_s(times.times_s, sum(file.frame_count for file in files)) if times else None
    frames = read_frames(files[: last_phase + 1] if last_phase is not None and one_each else files)
    return Series(tuple(frames), checked_s and checked_s[: len(frames)], times_note=times.note if times else "")


def load_unnamed(path: Path) -> Loaded:
    """Read a file whose sequence is not known."""
    return load_image(path, None, "an image whose name tells no sequence")


def load_dicom(
    found: Sequence["FoundSeries"], sequence: SequenceName | None, times_s: Numbers, b_values: Numbers
) -> Loaded:
    """Read the DICOM series that together hold a sequence."""
    from RadReceptorLogic.imaging.reading import dicom

    identities = [dicom.identity_in(one.tags.dataset) for one in found]
    check_one_examination(identities, f"The series of {sequence}")
    folders = {path.parent for one in found for path in one.files}
    folder = os.path.commonpath([one for one in folders if one.anchor == found[-1].files[0].anchor])
    if sequence == "DCE":
        times_s = times_s or times_beside([Path(folder)])
    return Loaded(dicom.load_series(found, sequence, times_s, b_values), replace(identities[0], folder=folder))


def check_one_examination(identities: Sequence[Identity], subject: str) -> None:
    for one in identities:
        if any(one.is_other_patient(other) or one.is_other_examination(other) for other in identities):
            raise InputError(f"{subject} are from different examinations or patients. Give one examination's images.")


def in_phase_order(paths: list[Path]) -> list[Path]:
    """Put DCE files in order where the order given cannot be meant.

    That is a shell's alphabetical order (dce1, dce10, dce2; post, pre), and any order against names that say when
    (3min, early) or against the times.txt of the files' folder.
    """
    names = [volume_stem(path) for path in paths]
    if len(paths) < 2 or len(set(names)) < len(names) or not all(map(volume_suffix, paths)):
        return paths
    is_alphabetical = names == sorted(names)
    is_told = is_alphabetical or naming.tell_times(names)
    if (is_told and naming.differ_by_phase_alone(names)) or _are_timed_beside(paths):
        return [paths[index] for index in naming.phase_order(names)]
    return paths


def _are_timed_beside(paths: list[Path]) -> bool:
    run = _run_beside(paths[0])
    return set(paths) <= set(run) and len(times_beside(run) or ()) == len(run)


def _run_beside(path: Path) -> list[Path]:
    """List the DCE files of a file's folder."""
    return sort_case_files(folder_content(path.parent)).images.get("DCE", []) if path.is_file() else []


def naming_problem(paths: list[Path], are_picked: bool) -> str | None:
    """Say why the names of DCE files, in phase order, make no whole run. The user may pick some of a folder's."""
    names = [telling_name(path) for path in paths if volume_suffix(path)]
    if len(names) < 2 or len(set(names)) < len(names):
        return None
    if any(naming.is_derived(name) for name in names) and not all(naming.is_derived(name) for name in names):
        return "A DCE file is named as a subtraction or a map. Use the original phases only."
    if naming.are_of_two_runs(names):
        return "The DCE files are named as two runs, as of two patients or visits. Put each in its own folder."
    if are_picked and set(paths) != set(_run_beside(paths[0])):
        return None
    if naming.repeated_phase(names):
        return "Two DCE files are named for the same phase, as a phase and its processed copy are. Keep one of each."
    if any(map(naming.keeps_fat, names)) and not all(map(naming.keeps_fat, names)):
        return "Only some of the DCE files are named as lacking fat suppression. Use the phases of one dynamic run."
    if naming.unplaced_phase(names):
        return "A DCE file's name gives it no place among the phases. Number it, or move it out of the folder."
    if (missing := naming.missing_phase(names)) is not None:
        return f"The DCE files' numbers skip {missing}, so later phases would be taken for earlier ones. Add that file."
    return None
