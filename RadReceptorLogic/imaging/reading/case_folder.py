"""Which of a case's files is what. A name means the same in a folder, in a selection and as an option."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.files import PathLike
from RadReceptorLogic.imaging.reading import names as naming
from RadReceptorLogic.imaging.reading.volumes.formats import once_each, other_halves, volume_stem, volume_suffix
from RadReceptorLogic.imaging.reading.volumes.frame_labels import b_values_file, numbers_in
from RadReceptorLogic.imaging.reading.volumes.text_headers import data_files
from RadReceptorLogic.imaging.reading.volumes.volume_file import files_under, is_stray, read_header
from RadReceptorLogic.imaging.sequences import SEQUENCES, SequenceName, by_rank

Paths = PathLike | Iterable[PathLike] | None
TIMES_FILE = "times.txt"
IMAGE_ENDINGS = (".seg.nrrd", ".nrrd", ".nii.gz", ".nii", ".mha")
NOTES_KEY = "ITK_FileNotes"
"""This is the one header field that every format keeps."""
SIBLING_NOTE = "RadReceptor outlines of one sequence"


@dataclass(frozen=True)
class CaseFiles:
    """Files sorted by their names alone."""

    images: dict[SequenceName, list[Path]] = field(default_factory=dict)
    masks: list[Path] = field(default_factory=list)
    unnamed: list[Path] = field(default_factory=list)
    """These are volumes whose names tell neither a sequence nor a mask."""
    others: list[Path] = field(default_factory=list)
    """These are folders and files of other formats, which may be DICOM."""


@dataclass(frozen=True)
class MaskFiles:
    """Masks sorted by their part in a case."""

    main: list[Path]
    of_sequences: Mapping[SequenceName, list[Path]]
    """These were drawn for one sequence, as mask_t2.nrrd was."""
    of_readers: list[list[Path]]
    """These are the masks of each reader after the first, such as mask_reader2.nrrd."""
    unused: list[Path]
    """These are later readers' masks for single sequences, which nothing measures."""


def listed(paths: Paths) -> list[Path]:
    """Turn none, one or several paths into a list of absolute ones. Links keep their own names."""
    if paths is None:
        return []
    is_one = isinstance(paths, str | os.PathLike | sitk.Image) or not isinstance(paths, Iterable)
    given: list[Any] = [paths] if is_one else list(cast(Iterable[Any], paths))
    for path in given:
        if path is not None and not isinstance(path, str | os.PathLike):
            raise InputError(
                f"A path is needed, but a value of type {type(path).__name__} was given. Save an image to a file "
                "first, or pass it to `extract_features`; `predict_case` takes an outline as its `mask`."
            )
    # Unlike `resolve`, abspath does not follow links.
    return once_each([Path(os.path.abspath(os.path.expanduser(path))) for path in given if path])  # noqa: PTH100, PTH111


def folder_content(folder: Path) -> list[Path]:
    if folder.is_file():
        raise InputError("A file was given as the case's folder. Give its folder, or name the file as its sequence.")
    if not folder.is_dir():
        raise InputError("The case's folder was not found. Check its name.")
    return sorted(folder.iterdir())


def sort_case_files(paths: Sequence[Path]) -> CaseFiles:
    """Sort files by their names, with each sequence's in order. Pictures and meshes are passed over."""
    files = CaseFiles(others=[path for path in paths if not volume_suffix(path)])
    volumes = [path for path in once_each(paths) if volume_suffix(path) and not path.name.startswith(".")]
    volumes = _without_siblings([path for path in volumes if not is_stray(path)])
    names = list(map(telling_name, volumes))
    phases = [name for name in names if naming.guess_sequence(name) == "DCE"]
    for index in naming.phase_order(names):
        sequence = naming.guess_sequence(names[index])
        if not sequence and any(naming.is_phase_beside(names[index], phase) for phase in phases):
            sequence = "DCE"
        if sequence == "DWI" and naming.is_computed(names[index]):
            files.unnamed.append(volumes[index])
        elif sequence:
            files.images.setdefault(sequence, []).append(volumes[index])
        elif naming.is_mask(names[index]):
            files.masks.append(volumes[index])
        else:
            files.unnamed.append(volumes[index])
    return files


def sort_masks(paths: Sequence[Path], has_main: bool = False) -> MaskFiles:
    """Give each mask its part. Unless the case has its main outlines, the first reader's best masks are those.

    A mask that names no sequence is the best, and then one for the leading sequence. Tumours and lymph nodes may
    have been drawn on different sequences.
    """
    paths, preference = _without_siblings(paths), [None, *by_rank()]
    readers = {path: naming.named_reader(telling_name(path)) for path in paths}
    drawn_on = {path: naming.named_sequence(telling_name(path)) for path in paths}
    first_reader = 1 if has_main else min(readers.values(), default=1)
    of_sequences: dict[SequenceName, list[Path]] = {}
    of_readers: dict[int, list[Path]] = {}
    main, unused = [], []
    for path in paths:
        reader, sequence = readers[path], drawn_on[path]
        alike = [other for other in paths if (readers[other], is_node_file(other)) == (reader, is_node_file(path))]
        is_best = sequence == min((drawn_on[other] for other in alike), key=preference.index)
        if reader > first_reader and is_best:
            of_readers.setdefault(reader, []).append(path)
        elif reader > first_reader:
            unused.append(path)
        elif sequence and (has_main or not is_best):
            of_sequences.setdefault(sequence, []).append(path)
        else:
            main.append(path)
    return MaskFiles(main, of_sequences, [of_readers[reader] for reader in sorted(of_readers)], unused)


def sibling_paths(mask: Path) -> dict[SequenceName, Path]:
    """Name the files in which each sequence's own outlines are saved beside a mask: mask_t2.seg.nrrd, and so on."""
    for ending in IMAGE_ENDINGS:
        if mask.name.endswith(ending):
            stem = mask.name.removesuffix(ending)
            return {name: mask.with_name(f"{stem}_{kind.option}{ending}") for name, kind in SEQUENCES.items()}
    return {}


def is_saved_sibling(path: Path) -> bool:
    """Tell a sequence's outlines that we saved from another program's file of that name."""
    reader = read_header(path) if os.path.isfile(path) else None  # noqa: PTH113 - Path raises for an overlong name
    return bool(reader and reader.HasMetaDataKey(NOTES_KEY) and reader.GetMetaData(NOTES_KEY) == SIBLING_NOTE)


def saved_siblings(mask: Path) -> dict[SequenceName, Path]:
    """Find each sequence's own outlines that were saved with a mask. They are read wherever the mask is."""
    return {name: path for name, path in sibling_paths(mask).items() if is_saved_sibling(path)}


def _without_siblings(paths: Sequence[Path]) -> list[Path]:
    named = {sibling for path in paths for sibling in sibling_paths(path).values()}
    return [path for path in paths if not (path in named and is_saved_sibling(path))]


def is_node_file(path: Path) -> bool:
    """Tell whether a mask is named for lymph nodes. LN2 is a node, but LN07 or LN123 is a patient's code."""
    return naming.guess_kind(re.sub(r"(?i)ln[_-]?\d{2,}", "", telling_name(path))) == "node"


def telling_name(path: Path) -> str:
    """Return a file's name without its folder's, which is often put in front and can mislead: LN07/LN07_mask.nii."""
    return re.sub(rf"^{re.escape(path.absolute().parent.name)}[\W_]", "", volume_stem(path))


def check_phases(paths: Sequence[Path]) -> None:
    """Refuse DCE files whose names show that they are no whole run."""
    names = [telling_name(path) for path in paths if volume_suffix(path)]
    if names and naming.is_post_contrast(names[0]):
        raise InputError("There is no pre-contrast DCE phase at the start. Add it, with 'pre' in its name.")
    if len({(path.parent, volume_stem(path)) for path in paths}) < len(set(paths)):
        raise InputError("There is a DCE phase in two formats. Keep one file for each phase.")


def times_beside(phases: Sequence[Path]) -> list[float] | None:
    """Read the times.txt beside DCE files. If they are only some of their folder's phases, pick their times."""
    folder = phases[0] if phases[0].is_dir() else phases[0].parent
    if not (folder / TIMES_FILE).is_file():
        return None
    times_s = numbers_in(folder / TIMES_FILE, TIMES_FILE)
    run = sort_case_files(folder_content(folder)).images.get("DCE", [])
    if len(run) == len(times_s) and set(phases) < set(run):
        return [times_s[run.index(path)] for path in phases]
    return times_s


def files_behind(path: Path) -> Iterator[Path]:
    """List every file that opening a file or a folder may read."""
    if (path.parent / TIMES_FILE).is_file():
        yield path.parent / TIMES_FILE
    for file in files_under(path):
        yield file
        if volume_suffix(file) and os.access(file, os.R_OK):
            yield from filter(Path.is_file, [b_values_file(file), *data_files(file), *other_halves(file)])
            yield from saved_siblings(file).values()
