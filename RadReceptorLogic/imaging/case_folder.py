"""Which file of a case's folder is what, judged by its name."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.files import PathLike
from RadReceptorLogic.imaging.case import SEQUENCES, SequenceName
from RadReceptorLogic.imaging.guess import guess_sequence, is_mask, named_sequence, phase_order
from RadReceptorLogic.imaging.volume_file import volume_stem, volume_suffix

_READER = re.compile(r"(?:reader|rater|observer|reading)[\W_]*(\d+)", re.IGNORECASE)


@dataclass(frozen=True)
class CaseFiles:
    images: dict[SequenceName, list[Path]]
    masks: list[Path] = field(default_factory=list)
    """Candidates for the main outline."""
    own_masks: dict[SequenceName, Path] = field(default_factory=dict)
    other_readings: list[Path] = field(default_factory=list)


def find_case_files(folder: PathLike) -> CaseFiles:
    """Sort the NRRD, NIfTI and MetaImage files of a folder. Nothing is read."""
    if not Path(folder).is_dir():
        raise InputError("The case's folder was not found. Check its name.")
    paths = [path for path in Path(folder).iterdir() if volume_suffix(path) and not path.name.startswith(".")]
    paths = [paths[index] for index in phase_order([volume_stem(path) for path in paths])]
    images = {
        sequence: found
        for sequence in SEQUENCES
        if (found := [path for path in paths if guess_sequence(_name(path)) == sequence])
    }
    masks = [path for path in paths if is_mask(_name(path))]
    others = [path for path in masks if (reader := _READER.search(path.name)) and int(reader[1]) > 1]
    masks = [path for path in masks if path not in others]
    named = {sequence: path for path in masks if (sequence := named_sequence(_name(path)))}
    plain = [path for path in masks if path not in named.values()]
    if not plain and named:
        plain = [named.pop("DCE" if "DCE" in named else next(iter(named)))]
    return CaseFiles(images, plain, named, others)


def _name(path: Path) -> str:
    """The name without the folder's, which is often put in front and may resemble a sequence: B012_T2.nii."""
    return volume_stem(path).removeprefix(path.absolute().parent.name + "_")
