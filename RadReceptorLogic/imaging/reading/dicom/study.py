"""Finding the series in DICOM files, folders, a zip file or a DICOMDIR."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import pydicom

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.files import PathLike
from RadReceptorLogic.imaging.reading.dicom.choice import Choice, choose_series
from RadReceptorLogic.imaging.reading.dicom.dynamic import quick_starts_s
from RadReceptorLogic.imaging.reading.dicom.files import PIXEL_DATA, Header
from RadReceptorLogic.imaging.reading.dicom.found import ACQUIRED, FoundSeries, found_series, slabs, started_s
from RadReceptorLogic.imaging.reading.dicom.planes import (
    MAX_PLANES,
    Layout,
    Plane,
    Tags,
    identity_in,
    parsing,
    planes_in,
)
from RadReceptorLogic.imaging.reading.study_files import Unpacked, is_dicom, is_dicomdir, is_zip
from RadReceptorLogic.imaging.reading.volumes.volume_file import existing, files_under, no_images
from RadReceptorLogic.imaging.sequences import SequenceName
from RadReceptorLogic.progress import Progress, silent

MASK_CLASSES = ("1.2.840.10008.5.1.4.1.1.66.4", "1.2.840.10008.5.1.4.1.1.66.7", "1.2.840.10008.5.1.4.1.1.481.3")
"""These are the SOP classes of a SEG, a label-map SEG and an RTSTRUCT."""
CUT_SHORT = "One of its files is damaged, cut short or empty. Export it again."
ODD_GEOMETRY = "One of its files states a position, pixel size or scale that makes no sense. Export it again."


@dataclass(frozen=True)
class Examination:
    series: list[FoundSeries]
    """The image series stand in the order of their acquisition."""
    masks: list[Path]
    """These are the SEG and RTSTRUCT files, which may be damaged."""
    notes: tuple[str, ...] = ()
    """Each tells of files that were passed over."""
    guess: Choice = field(default_factory=Choice)


def scan_study(sources: Iterable[PathLike], role: str = "the study", progress: Progress = silent) -> Examination:
    """Read the headers of one examination's files and folders, and guess which series is which sequence."""
    examination = _without_strays(scan_files(sources, role, progress), role)
    guess = choose_series(examination.series)
    used = {one.number: sequence for sequence, found in guess.series.items() for one in found}
    series = [replace(one, guess=used.get(one.number)) for one in examination.series]
    return replace(examination, series=series, guess=guess)


def scan_files(sources: Iterable[PathLike], role: str, progress: Progress = silent) -> Examination:
    """Find the series and masks in files and folders, whoever they belong to. Other files are passed over."""
    places = [existing(source, role) for source in sources]
    archives = {place: Unpacked(place) for place in places if is_zip(place)}
    places = [archives[one].folder if one in archives else one.parent if is_dicomdir(one) else one for one in places]
    inside = (file for place in places for file in files_under(place))
    paths = sorted(set(itertools.islice(inside, 2 * MAX_PLANES + 1)), key=str)
    _check_count(len(paths), role)
    scan = _Scan(role)
    with parsing(role):
        for done, path in enumerate(paths):
            progress(done / len(paths), "Reading DICOM headers")
            if is_dicom(path) and not is_dicomdir(path):
                scan.add(path)
        found = _in_acquisition_order(scan.series())
        quick_s = quick_starts_s(found)
    kept = tuple(archives.values())
    series = [replace(one, number=number, archives=kept, quick_starts_s=quick_s) for number, one in enumerate(found, 1)]
    notes = (f"{scan.unreadable} damaged DICOM file(s) were passed over.",) if scan.unreadable else ()
    return Examination(series, list(scan.masks.values()), notes)


@dataclass
class _Scan:
    """What the files that were read so far hold."""

    role: str
    groups: dict[tuple[object, ...], tuple[Tags, list[Plane]]] = field(default_factory=dict)
    masks: dict[str, Path] = field(default_factory=dict)
    seen: set[tuple[object, ...]] = field(default_factory=set)
    spoiled: dict[tuple[object, ...], str] = field(default_factory=dict)
    """These images could not be used, each for its reason. A whole copy may still turn up."""
    planes: int = 0
    unreadable: int = 0

    def add(self, path: Path) -> None:
        try:
            header = Header(path)
            tags = Tags(header)
        except (MemoryError, PermissionError):
            raise
        except Exception:  # pydicom fails in many ways on a damaged file.
            self._add_damaged(path)
            return
        kind = tags.get("MediaStorageSOPClassUID", "SOPClassUID")
        if kind in MASK_CLASSES:
            self.masks.setdefault(tags.get("SOPInstanceUID", default=str(path)), path)
        elif tags.get("SeriesInstanceUID", "Rows") is not None:
            self._add_image(header, tags)
        elif kind == pydicom.uid.MRImageStorage:
            self.unreadable += 1

    def _add_damaged(self, path: Path) -> None:
        try:
            kind = pydicom.filereader.read_file_meta_info(path).MediaStorageSOPClassUID
        except Exception:  # Not even the start of the file is whole.
            kind = None
        if kind in MASK_CLASSES:
            self.masks[str(path)] = path
        else:
            self.unreadable += 1

    def _add_image(self, header: Header, tags: Tags) -> None:
        series = _series_key(tags)
        instance = series, *map(tags.get, ("SOPInstanceUID", "InstanceNumber", "ImagePositionPatient"))
        if instance in self.seen:
            return
        pixels = header.pixels
        lacks_pixels = PIXEL_DATA not in header.elements and tags.get("SOPClassUID") == pydicom.uid.MRImageStorage
        if lacks_pixels or (pixels and pixels.value_tell + pixels.length > header.size):
            self.spoiled[instance] = CUT_SHORT
            return
        try:
            planes = list(itertools.islice(planes_in(header, tags), MAX_PLANES + 1))
        except (ValueError, TypeError, IndexError):
            self.spoiled[instance] = ODD_GEOMETRY
            return
        self.seen.add(instance)
        self.planes += len(planes)
        _check_count(self.planes, self.role)
        for plane in planes:
            key = series, plane.component, _rounded(plane.layout)
            if key not in self.groups:
                self.groups[key] = Tags(header.dataset, plane.index), []
            self.groups[key][1].append(plane)

    def series(self) -> list[FoundSeries]:
        whole = {instance[:2] for instance in self.seen}
        problems = {key[0]: why for key, why in self.spoiled.items() if key[:2] not in whole}
        found = []
        for (series, *_), (tags, planes) in self.groups.items():
            for slab in slabs(planes):
                one = found_series(slab, tags)
                found.append(replace(one, problem=problems[series]) if series in problems else one)
        listed = {key[0] for key in self.groups}
        self.unreadable += sum(key[0] not in listed and why == CUT_SHORT for key, why in self.spoiled.items())
        return found


def _series_key(tags: Tags) -> tuple[object, ...]:
    return tags.get("PatientID"), tags.get("StudyInstanceUID"), tags.get("SeriesInstanceUID", "SeriesNumber")


def _in_acquisition_order(found: Iterable[FoundSeries]) -> list[FoundSeries]:
    """Sort series by their starts. One that states none follows the series that the scanner numbered before it."""
    by_number = sorted(found, key=lambda one: one.scanner_number)
    starts_s, start_s = {}, 0.0
    for one in by_number:
        starts_s[one] = start_s = started_s(one.stacks[0], ACQUIRED) or start_s
    return sorted(by_number, key=starts_s.__getitem__)


def _without_strays(examination: Examination, role: str) -> Examination:
    """Refuse two examinations, but pass over other examinations' single images and those of other modalities."""
    owners = {one: identity_in(one.tags.dataset) for one in examination.series}
    keys = {one: (owner.id, owner.examination) for one, owner in owners.items()}
    if len(set(keys.values())) < 2:
        return examination
    volumes = {key for one, key in keys.items() if one.size[2] > 1 and one.tags.get("Modality", default="MR") == "MR"}
    if len(volumes) != 1:
        raise InputError(f"There is more than one examination in {role}. Give the folder of one examination.")
    own = [one for one, key in keys.items() if key in volumes]
    note = f"{len(keys) - len(own)} series of another examination, none of them an MRI volume, were passed over."
    series = [replace(one, number=number) for number, one in enumerate(own, 1)]
    return replace(examination, series=series, notes=(*examination.notes, note))


def series_at(paths: Sequence[Path], sequence: SequenceName | None, role: str) -> list[FoundSeries]:
    """Find a sequence's series: one in each folder, in the order given, or else those guessed among all."""
    if len(paths) > 1 and all(path.is_dir() for path in paths):
        in_each = [_without_strays(scan_files([path], role), role).series for path in paths]
        if all(len(found) == 1 for found in in_each):
            return [found for (found,) in in_each]
    study = scan_study(paths, role)
    found = study.series
    if not found:
        raise (
            InputError(f"There is no whole DICOM image in {role}. {study.notes[0]}") if study.notes else no_images(role)
        )
    if len(paths) == 1 and found[0].files == list(paths) and found[0].size[2] == 1:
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


@lru_cache(maxsize=256)
def _rounded(layout: Layout) -> tuple[float, ...]:
    """Slices of one stack can differ in their last digits."""
    return layout.columns, layout.rows, *np.round([*layout.orientation, *layout.pixel_spacing_mm], 2).tolist()
