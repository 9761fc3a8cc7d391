"""Which of a case's files is what, judged by its name."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.files import PathLike
from RadReceptorLogic.imaging.reading.names import guess_sequence, is_mask, named_sequence, phase_order
from RadReceptorLogic.imaging.reading.volume_file import volume_stem, volume_suffix
from RadReceptorLogic.imaging.sequences import SEQUENCES, SequenceName

_READER = re.compile(r"(?:reader|rater|observer|reading)[\W_]*(\d+)", re.IGNORECASE)


@dataclass(frozen=True)
class CaseFiles:
    images: dict[SequenceName, list[Path]]
    masks: list[Path]
    """Candidates for the main outline."""
    own_masks: dict[SequenceName, Path]
    """Masks named for one sequence, such as mask_t2.nrrd."""
    other_readings: list[Path]
    """Masks named for a reader other than the first, such as mask_reader2.nrrd."""
    unknown: list[Path]
    """Volumes whose names say nothing, and any other file: possibly DICOM."""


def find_case_files(folder: PathLike) -> CaseFiles:
    if not Path(folder).is_dir():
        raise InputError("The case's folder was not found. Check its name.")
    return sort_case_files(path for path in Path(folder).iterdir() if not path.name.startswith("."))


def sort_case_files(files: Iterable[PathLike]) -> CaseFiles:
    """Sort NRRD, NIfTI and MetaImage files, with DCE phases in order. Nothing is read."""
    paths = list(map(Path, files))
    volumes = [path for path in paths if volume_suffix(path)]
    volumes = [volumes[index] for index in phase_order([telling_name(path) for path in volumes])]
    images = {
        sequence: found
        for sequence in SEQUENCES
        if (found := [path for path in volumes if guess_sequence(telling_name(path)) == sequence])
    }
    masks = [path for path in volumes if is_mask(telling_name(path))]
    drawn_on = {path: named_sequence(telling_name(path)) for path in masks}
    main = next((one for one in (None, "DCE", *SEQUENCES) if one in drawn_on.values()), None)
    later = [path for path in masks if (reader := _READER.search(path.name)) and int(reader[1]) > 1]
    first = [path for path in masks if path not in later]
    known = {*masks, *(path for found in images.values() for path in found)}
    return CaseFiles(
        images,
        masks=[path for path in first if drawn_on[path] == main],
        own_masks={sequence: path for path in first if (sequence := drawn_on[path]) and sequence != main},
        other_readings=[path for path in later if drawn_on[path] == main],
        unknown=[path for path in paths if path not in known],
    )


def telling_name(path: Path) -> str:
    """A file's name without its folder's, which is often put in front and can mislead: LN07/LN07_mask.nii."""
    return re.sub(rf"^{re.escape(path.absolute().parent.name)}[\W_]", "", volume_stem(path))
