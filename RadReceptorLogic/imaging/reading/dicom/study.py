"""Finding the series in a folder of DICOM files."""

import itertools
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.files import PathLike
from RadReceptorLogic.imaging.reading.dicom.choice import acquisition_order, guess_series
from RadReceptorLogic.imaging.reading.dicom.found import FoundSeries, found_series
from RadReceptorLogic.imaging.reading.dicom.planes import MAX_PLANES, Layout, Plane, Tags, headers, parsing, planes_in
from RadReceptorLogic.imaging.reading.volume_file import existing, sentence_case
from RadReceptorLogic.imaging.sequences import SequenceName
from RadReceptorLogic.progress import Progress, silent

MASK_MODALITIES = ("SEG", "RTSTRUCT")


@dataclass(frozen=True)
class Examination:
    series: list[FoundSeries]
    masks: list[Path]
    """DICOM SEG and RTSTRUCT files."""


def scan_study(source: PathLike | Iterable[PathLike], progress: Progress = silent) -> list[FoundSeries]:
    """The image series in a folder and its subfolders, or in a list of files, in the order of their acquisition."""
    return open_study(source, progress=progress).series


def open_study(
    source: PathLike | Iterable[PathLike], role: str = "the study", progress: Progress = silent
) -> Examination:
    """Read headers only, and guess each series' part."""
    paths = _files([source] if isinstance(source, str | os.PathLike) else source, role)
    groups: dict[tuple[object, ...], tuple[Tags, list[Plane]]] = {}
    masks, studies, count = [], set(), 0
    with parsing(role):
        for done, (path, dataset) in enumerate(headers(paths)):
            progress(done / len(paths), "Reading DICOM headers")
            if dataset.get("Modality") in MASK_MODALITIES:
                masks.append(path)
                continue
            for plane in planes_in(path, dataset):
                studies.add((dataset.get("StudyInstanceUID"), dataset.get("PatientID")))
                _check_one_study(len(studies), count := count + 1, role)
                key = (dataset.get("SeriesInstanceUID"), plane.component, _rounded(plane.layout))
                groups.setdefault(key, (Tags(dataset, plane.index), []))[1].append(plane)
        if not groups:
            raise InputError(
                f"{sentence_case(role)} cannot be read: it holds no DICOM image. "
                "Give a folder of DICOM files, or an NRRD, NIfTI or MetaImage file."
            )
        found = sorted((found_series(planes, tags) for tags, planes in groups.values()), key=acquisition_order)
        found = [replace(one, number=number) for number, one in enumerate(found, 1)]
        guesses = {one.number: sequence for sequence, series in guess_series(found).items() for one in series}
    return Examination([replace(one, guess=guesses.get(one.number)) for one in found], masks)


def series_at(paths: Sequence[PathLike], sequence: SequenceName | None, role: str) -> list[FoundSeries]:
    """A sequence's series: one in each folder, in the order given, or else those guessed among all."""
    if all(Path(path).is_dir() for path in paths):
        studies = [open_study(path, role).series for path in paths]
        if all(len(found) == 1 for found in studies):
            if len({found.tags.get("StudyInstanceUID") for (found,) in studies}) > 1:
                raise InputError(f"The folders of {role} are from different examinations. Give one examination's.")
            return [found for (found,) in studies]
        found = studies[0] if len(paths) == 1 else open_study(paths, role).series
    else:
        found = open_study(paths, role).series
        if len(paths) == 1 and found[0].size[2] == 1:
            raise InputError(f"What was given as {role} is a single DICOM slice. Give the folder of its series.")
    chosen = found if len(found) == 1 else [one for one in found if sequence and one.guess == sequence]
    if not chosen:
        raise InputError(
            f"There are {len(found)} DICOM series where {role} should be, and it is unclear which to use. "
            "Give the folder of one series, or open the whole study and choose."
        )
    return chosen


def _files(sources: Iterable[PathLike], role: str) -> list[Path]:
    paths = (existing(source, role) for source in sources)
    inside = (file for path in paths for file in (path.rglob("*") if path.is_dir() else [path]) if file.is_file())
    files = sorted(itertools.islice(inside, MAX_PLANES + 1))
    _check_one_study(1, len(files), role)
    return files


def _check_one_study(studies: int, images: int, role: str) -> None:
    if studies > 1:
        raise InputError(f"There is more than one examination in {role}. Give the folder of one examination.")
    if images > MAX_PLANES:
        raise InputError(f"There are over {MAX_PLANES:,} images in {role}, the limit. Give one examination's folder.")


def _rounded(layout: Layout) -> tuple[float, ...]:
    """Slices of one stack can differ in their last digits."""
    return layout.columns, layout.rows, *np.round([*layout.orientation, *layout.pixel_spacing_mm], 2).tolist()
