"""Which of a case's files is what. A name means the same in a folder, in a selection and as an option."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.files import PathLike
from RadReceptorLogic.imaging.reading import names as naming
from RadReceptorLogic.imaging.reading.frame_labels import b_values_file, numbers_in
from RadReceptorLogic.imaging.reading.volume_file import data_files, files_under, volume_stem, volume_suffix
from RadReceptorLogic.imaging.sequences import SequenceName, by_rank

Paths = PathLike | Iterable[PathLike] | None
TIMES_FILE = "times.txt"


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
    given = [paths] if isinstance(paths, str | os.PathLike) else [] if paths is None else paths
    return [Path(os.path.abspath(path)) for path in given if path]  # noqa: PTH100 - `resolve` follows links


def folder_content(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise InputError("The case's folder was not found. Check its name.")
    return sorted(folder.iterdir())


def sort_case_files(paths: Sequence[Path]) -> CaseFiles:
    """Sort files by their names, with each sequence's in order. Nothing is read."""
    files = CaseFiles(others=[path for path in paths if not volume_suffix(path)])
    volumes = [path for path in paths if volume_suffix(path) and not path.name.startswith(".")]
    names = list(map(telling_name, volumes))
    for index in naming.phase_order(names):
        if sequence := naming.guess_sequence(names[index]):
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
    preference = [None, *by_rank()]
    names = {path: telling_name(path) for path in paths}
    parts = {
        path: (naming.named_reader(name), preference.index(naming.named_sequence(name))) for path, name in names.items()
    }
    of_sequences: dict[SequenceName, list[Path]] = {}
    of_readers: dict[int, list[Path]] = {}
    main, unused = [], []
    for path, (reader, rank) in parts.items():
        alike = [parts[other] for other in parts if is_node_file(other) == is_node_file(path)]
        first_reader = 1 if has_main and min(alike) > (1, 0) else min(parts.values())[0]
        best_rank = min(one_rank for one_reader, one_rank in alike if one_reader == reader)
        sequence = preference[rank]
        if reader <= first_reader and sequence and (has_main or rank > best_rank):
            of_sequences.setdefault(sequence, []).append(path)
        elif reader <= first_reader:
            main.append(path)
        elif rank == best_rank:
            of_readers.setdefault(reader, []).append(path)
        else:
            unused.append(path)
    return MaskFiles(main, of_sequences, [of_readers[reader] for reader in sorted(of_readers)], unused)


def is_node_file(path: Path) -> bool:
    return naming.guess_kind(telling_name(path)) == "node"


def telling_name(path: Path) -> str:
    """Return a file's name without its folder's, which is often put in front and can mislead: LN07/LN07_mask.nii."""
    folder, stem = path.absolute().parent.name, volume_stem(path)
    rest = stem.removeprefix(folder)
    return rest[1:] if rest != stem and rest and not rest[0].isalnum() else stem


def folder_of(path: Path) -> Path:
    return path if path.is_dir() else path.parent


def check_phases(paths: Sequence[Path]) -> None:
    """Refuse DCE files whose names show that they are no whole run."""
    names = [telling_name(path) for path in paths if volume_suffix(path)]
    if names and naming.is_post_contrast(names[0]):
        raise InputError("There is no pre-contrast DCE phase at the start. Add it, with 'pre' in its name.")
    if len({(path.parent, volume_stem(path)) for path in paths}) < len(set(paths)):
        raise InputError("There is a DCE phase in two formats. Keep one file for each phase.")


def times_beside(phases: Sequence[Path]) -> list[float] | None:
    """Read the times.txt beside DCE files. If they are only some of their folder's phases, pick their times."""
    folder = folder_of(phases[0])
    if not (folder / TIMES_FILE).is_file():
        return None
    times_s = numbers_in(folder / TIMES_FILE, TIMES_FILE)
    run = sort_case_files(folder_content(folder)).images.get("DCE", [])
    if len(run) == len(times_s) and set(phases) < set(run):
        return [times_s[run.index(path)] for path in phases]
    return times_s


def files_behind(path: Path) -> Iterator[Path]:
    """List every file that opening a file or a folder may read."""
    yield from filter(Path.is_file, [path.parent / TIMES_FILE])
    for file in files_under(path):
        yield file
        if volume_suffix(file):
            yield from filter(Path.is_file, [b_values_file(file), *data_files(file)])
