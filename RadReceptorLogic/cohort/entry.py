"""One case of a cohort, before it is read."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.features.clinical_form import FIELDS, parse_answers
from RadReceptorLogic.imaging.case import Case, Lesion
from RadReceptorLogic.imaging.reading import open_case
from RadReceptorLogic.imaging.reading.case_folder import files_behind
from RadReceptorLogic.imaging.reading.frame_labels import parse_numbers
from RadReceptorLogic.imaging.reading.lesion_files import marked_as_nodes
from RadReceptorLogic.imaging.reading.names import phase_order
from RadReceptorLogic.imaging.reading.volume_file import volume_stem
from RadReceptorLogic.imaging.sequences import SEQUENCES, SequenceName

PLAIN_IMAGE: SequenceName = "T2WI"
"""An image of unstated sequence is put here, since T2WI too is one frame that is measured as it is."""
FILE_ROLES = ("folder", "image", *SEQUENCES, "mask", "readers", *(f"{name} mask" for name in SEQUENCES))


@dataclass(frozen=True)
class Entry:
    patient: str
    position: str
    """Messages refer to the case by this, since its ID may be a patient's name."""
    base: Path
    cells: Mapping[str, tuple[str, ...]]
    """These hold the text of the manifest's columns, by role. Paths start from `base`."""

    def read(self, with_form: bool = False, last_phase: int | None = None) -> Case:
        """Open the case, with the lesions that the row chooses."""
        images: dict[str, Any] = {kind.option: self._paths(name) for name, kind in SEQUENCES.items()}
        images[SEQUENCES[PLAIN_IMAGE].option] += self._paths("image")
        case = open_case(
            next(iter(self._paths("folder")), None),
            **images,
            mask=self._paths("mask"),
            reader_masks=self._paths("readers"),
            sequence_masks={name: self._paths(f"{name} mask") for name in SEQUENCES},
            times=self._numbers("times"),
            b_values=self._numbers("b_values"),
            case_id=self.patient,
            last_phase=last_phase,
        )
        if not case.lesions:
            raise InputError("The case has no mask. Add one, with 'mask' in its name, or name it in the manifest.")
        answers = {name: self.cells[name][0] for name in FIELDS if with_form and name in self.cells}
        return replace(case, lesions=self._chosen(case.lesions), clinical=parse_answers(answers))

    def file_states(self) -> list[tuple[str, int, int, int]]:
        """List the name, size and times of every file that may be read. One of them changes with the content."""
        given = [path for role in FILE_ROLES for cell in self.cells.get(role, ()) for path in self._expand(cell)]
        files = dict.fromkeys(file for path in given for file in files_behind(path))
        states = ((str(file), file.stat()) for file in files)
        return [(name, state.st_size, state.st_mtime_ns, state.st_ctime_ns) for name, state in states]

    def _chosen(self, lesions: tuple[Lesion, ...]) -> tuple[Lesion, ...]:
        if "label" in self.cells:
            lesions = tuple(lesion for lesion in lesions if lesion.id == self.cells["label"][0].removesuffix(".0"))
            if not lesions:
                raise InputError("The mask does not hold the row's label. Correct the label, or leave it empty.")
        kind = self.cells.get("kind", ("tumour",))[0].casefold()
        if kind not in ("tumour", "tumor", "node", "lymph node"):
            raise InputError("The row's kind is unknown. Write 'tumour' or 'node'.")
        nodes = ["all"] if kind.endswith("node") else _split(self.cells.get("node_labels", ("",))[0], ";|,")
        return marked_as_nodes(lesions, nodes)

    def _paths(self, role: str) -> list[Path]:
        cells = self.cells.get(role, ())
        if role == "DCE" and any(later and not earlier for earlier, later in pairwise(cells)):
            raise InputError("A DCE phase is missing before a later one. Fill in every phase, from the pre-contrast.")
        return [path for cell in cells for path in self._expand(cell)]

    def _expand(self, cell: str) -> list[Path]:
        """A cell is one path, several between semicolons, or a pattern with * in its file name."""
        if cell and os.path.exists(self.base / cell):  # noqa: PTH110 - Path.exists raises for an overlong name
            return [self.base / cell]
        paths: list[Path] = []
        for part in _split(cell, ";|"):
            path = self.base / part.replace("\\", "/")
            matches = sorted(path.parent.glob(re.sub(r"\*+", "*", path.name))) if "*" in path.name else []
            paths += [matches[index] for index in phase_order(list(map(volume_stem, matches)))] or [path]
        return paths

    def _numbers(self, role: str) -> list[float] | None:
        if role not in self.cells:
            return None
        if not (numbers := parse_numbers(self.cells[role][0].replace("|", " "))):
            raise InputError(f"The row's {role} are not numbers. Write them like 0 90 180.")
        return numbers


def _split(cell: str, separators: str) -> list[str]:
    return [part.strip() for part in re.split(f"[{separators}]", cell) if part.strip()]
