"""Finding the series in a folder of DICOM files."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pydicom

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.files import PathLike
from RadReceptorLogic.imaging.reading.dicom.choice import acquisition_order, guess_series
from RadReceptorLogic.imaging.reading.dicom.found import FoundSeries, found_series
from RadReceptorLogic.imaging.reading.dicom.planes import (
    MAX_PLANES,
    Layout,
    Plane,
    Tags,
    identity_in,
    parsing,
    planes_in,
)
from RadReceptorLogic.imaging.reading.volume_file import existing, files_under, no_images
from RadReceptorLogic.imaging.sequences import SequenceName
from RadReceptorLogic.progress import Progress, silent

MASK_CLASSES = ("1.2.840.10008.5.1.4.1.1.66.4", "1.2.840.10008.5.1.4.1.1.66.7", "1.2.840.10008.5.1.4.1.1.481.3")
"""These are the SOP classes of a SEG, a label-map SEG and an RTSTRUCT."""


@dataclass(frozen=True)
class Examination:
    series: list[FoundSeries]
    """The image series stand in the order of their acquisition."""
    masks: list[Path]
    """These are the SEG and RTSTRUCT files, which may be damaged."""


def scan_study(sources: Iterable[PathLike], role: str = "the study", progress: Progress = silent) -> Examination:
    """Read the headers of one examination's files and folders, and guess which series is which sequence."""
    examination = scan_files(sources, role, progress)
    identities = [identity_in(one.tags.dataset) for one in examination.series]
    if len({(one.id, one.examination) for one in identities}) > 1:
        raise InputError(f"There is more than one examination in {role}. Give the folder of one examination.")
    with parsing(role):
        guesses = {
            one.number: sequence for sequence, found in guess_series(examination.series).items() for one in found
        }
    return replace(examination, series=[replace(one, guess=guesses.get(one.number)) for one in examination.series])


def scan_files(sources: Iterable[PathLike], role: str, progress: Progress = silent) -> Examination:
    """Find the series and masks in files and folders, whoever they belong to. Other files are passed over."""
    inside = (file for source in sources for file in files_under(existing(source, role)))
    paths = sorted(itertools.islice(inside, MAX_PLANES + 1))
    _check_count(len(paths), role)
    groups: dict[tuple[object, ...], tuple[Tags, list[Plane]]] = {}
    masks: dict[str, Path] = {}
    seen, count = set(), 0
    with parsing(role):
        for done, path in enumerate(paths):
            progress(done / len(paths), "Reading DICOM headers")
            if not pydicom.misc.is_dicom(path):
                continue
            try:
                dataset = pydicom.dcmread(path, stop_before_pixels=True)
            except Exception:
                if pydicom.filereader.read_file_meta_info(path).MediaStorageSOPClassUID not in MASK_CLASSES:
                    raise
                masks[str(path)] = path
                continue
            if dataset.file_meta.get("MediaStorageSOPClassUID") in MASK_CLASSES:
                masks.setdefault(dataset.get("SOPInstanceUID", str(path)), path)
                continue
            series = tuple(str(dataset.get(key)) for key in ("PatientID", "StudyInstanceUID", "SeriesInstanceUID"))
            instance = (series, dataset.get("SOPInstanceUID"), dataset.get("InstanceNumber"))
            if instance in seen:
                continue
            seen.add(instance)
            for plane in planes_in(path, dataset):
                _check_count(count := count + 1, role)
                key = (series, plane.component, _rounded(plane.layout))
                groups.setdefault(key, (Tags(dataset, plane.index), []))[1].append(plane)
        found = sorted((found_series(planes, tags) for tags, planes in groups.values()), key=acquisition_order)
    return Examination([replace(one, number=number) for number, one in enumerate(found, 1)], list(masks.values()))


def series_at(paths: Sequence[Path], sequence: SequenceName | None, role: str) -> list[FoundSeries]:
    """Find a sequence's series: one in each folder, in the order given, or else those guessed among all."""
    if len(paths) > 1 and all(path.is_dir() for path in paths):
        in_each = [scan_study([path], role).series for path in paths]
        if all(len(found) == 1 for found in in_each):
            return [found for (found,) in in_each]
    found = scan_study(paths, role).series
    if not found:
        raise no_images(role)
    if len(paths) == 1 and paths[0].is_file() and found[0].size[2] == 1:
        raise InputError(f"What was given as {role} is a single DICOM slice. Give the folder of its series.")
    chosen = found if len(found) == 1 else [one for one in found if sequence and one.guess == sequence]
    if not chosen:
        raise InputError(
            f"There are {len(found)} DICOM series where {role} should be, and it is unclear which to use. "
            "Give the folder of one series, or open the whole study and choose."
        )
    return chosen


def _check_count(images: int, role: str) -> None:
    if images > MAX_PLANES:
        raise InputError(f"There are over {MAX_PLANES:,} images in {role}, the limit. Give one examination's folder.")


def _rounded(layout: Layout) -> tuple[float, ...]:
    """Slices of one stack can differ in their last digits."""
    return layout.columns, layout.rows, *np.round([*layout.orientation, *layout.pixel_spacing_mm], 2).tolist()
