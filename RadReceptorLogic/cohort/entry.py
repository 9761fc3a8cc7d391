"""One case of a cohort, before it is read."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.features.clinical_form import FIELDS, parse_answers
from RadReceptorLogic.features.settings import ExtractionSettings
from RadReceptorLogic.imaging.case import Case, Lesion
from RadReceptorLogic.imaging.dynamics.lesion_phases import covered_placement
from RadReceptorLogic.imaging.geometry import cropped_outline
from RadReceptorLogic.imaging.reading import open_case
from RadReceptorLogic.imaging.reading.case_folder import files_behind
from RadReceptorLogic.imaging.reading.lesion_files import marked_as_nodes, with_label
from RadReceptorLogic.imaging.reading.names import guess_kind, phase_order
from RadReceptorLogic.imaging.reading.volumes.formats import volume_stem
from RadReceptorLogic.imaging.reading.volumes.frame_labels import parse_numbers
from RadReceptorLogic.imaging.sequences import SEQUENCES, SequenceName

PLAIN_IMAGE: SequenceName = "T2WI"
"""An image of unstated sequence is put here, since T2WI too is one frame that is measured as it is."""
LABEL_ROLES = ("label", "label_channel")
FILE_ROLES = ("folder", "image", *SEQUENCES, "mask", "readers", *(f"{name} mask" for name in SEQUENCES))


@dataclass(frozen=True)
class Entry:
    patient: str
    position: str
    """Messages refer to the case by this, since its ID may be a patient's name."""
    base: Path
    cells: Mapping[str, tuple[str, ...]]
    """These hold the text of the manifest's columns, by role. Paths start from `base`.

    A data set's layout may add `regions` ("1 2=name" for each lesion), a `session`, and the `problem` with its files.
    """

    cohort_ids: frozenset[str] = frozenset()
    """These are the IDs of all the cohort's cases."""

    def read(self, with_form: bool = False, last_phase: int | None = None) -> Case:
        """Open the case, with the lesions that the row chooses."""
        if "problem" in self.cells:
            raise InputError(self.cells["problem"][0])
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
            accept_phases="accept_phases" in self.cells,
            last_phase=last_phase,
        )
        if case.identity.dicom_id != self.patient and case.identity.dicom_id in self.cohort_ids:
            raise InputError(
                "The DICOM images carry the patient ID of another case of this cohort, so the two may be swapped. "
                "Correct the IDs or the paths, or use IDs that differ from all of DICOM's."
            )
        if not case.lesions:
            raise InputError("The case has no mask. Add one, with 'mask' in its name, or name it in the manifest.")
        answers = {name: self.cells[name][0] for name in FIELDS if with_form and name in self.cells}
        return replace(case, lesions=self._chosen(case), clinical=parse_answers(answers))

    def with_labels_of(self, settings: ExtractionSettings) -> "Entry":
        """Take a protocol's label and label_channel, unless the row has its own."""
        stated = {name: (str(getattr(settings, name)),) for name in LABEL_ROLES if name in settings.model_fields_set}
        return replace(self, cells={**stated, **self.cells})

    def accepting_phases(self) -> "Entry":
        """Let the case be opened even if its DCE phases are in doubt. It is then stored apart from the strict one."""
        return replace(self, cells={**self.cells, "accept_phases": ()})

    def file_states(self) -> list[tuple[str, int, int, int]]:
        """List the name, size and times of every file that may be read. One of them changes with the content."""
        given = [path for role in FILE_ROLES for cell in self.cells.get(role, ()) for path in self._expand(cell)]
        files = dict.fromkeys(file for path in given for file in files_behind(path))
        states = ((str(file), file.stat()) for file in files)
        return [(name, state.st_size, state.st_mtime_ns, state.st_ctime_ns) for name, state in states]

    def _chosen(self, case: Case) -> tuple[Lesion, ...]:
        lesions = case.lesions
        if self.cells.keys() & LABEL_ROLES:
            lesions = with_label(lesions, self._whole_number("label", 1), self._whole_number("label_channel", 0))
        elif "regions" in self.cells:
            lesions = _regions(case, self.cells["regions"])
        if "session" in self.cells:
            lesions = tuple(replace(one, name=f"{one.name} ({self.cells['session'][0]})") for one in lesions)
        kind = self.cells.get("kind", ("tumour",))[0].casefold()
        if kind not in ("tumour", "tumor", "node", "lymph node"):
            raise InputError("The row's kind is unknown. Write 'tumour' or 'node'.")
        nodes = ["all"] if kind.endswith("node") else _split(self.cells.get("node_labels", ("",))[0], ";|,")
        return marked_as_nodes(lesions, nodes)

    def _whole_number(self, role: str, default: int) -> int:
        numbers = parse_numbers(self.cells[role][0].replace(",", ".")) if role in self.cells else [float(default)]
        if len(numbers) != 1 or not numbers[0].is_integer():
            raise InputError(f"The row's {role} is not a whole number. Give the mask's value, or leave it empty.")
        return int(numbers[0])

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
        if not (numbers := parse_numbers(self.cells[role][0].replace("|", " ").strip("[]()"))):
            raise InputError(f"The row's {role} are not numbers. Write them like 0 90 180.")
        return numbers


def _regions(case: Case, regions: tuple[str, ...]) -> tuple[Lesion, ...]:
    """Name a mask's labels as a data set does. A region of several labels is one lesion."""
    lesions, grid = [], case.frame(case.lead)
    for region in regions:
        labels, _, name = region.partition("=")
        parts = [one for one in case.lesions if str(one.label) in labels.split()]
        if not parts:
            continue
        outline = parts[0].outline
        if len(parts) > 1:
            inside = np.zeros(grid.GetSize()[::-1], bool)
            for part in parts:
                placed = covered_placement(part.outline, grid, "the image")
                inside[placed.box] |= placed.inside
            outline = cropped_outline(inside, grid)
        lesions.append(replace(parts[0], id=labels, name=name, outline=outline, kind=guess_kind(name)))
    if not lesions:
        raise InputError("The mask holds none of the labels that the data set names as lesions. Check dataset.json.")
    return tuple(lesions)


def _split(cell: str, separators: str) -> list[str]:
    return [part.strip() for part in re.split(f"[{separators}]", cell) if part.strip()]
