"""One case of a cohort, before it is read."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.features.clinical_form import FIELDS, parse_answers
from RadReceptorLogic.imaging.case import Case, Lesion
from RadReceptorLogic.imaging.reading import read_case, read_case_folder
from RadReceptorLogic.imaging.reading.case_folder import CaseFiles
from RadReceptorLogic.imaging.reading.frame_labels import parse_numbers
from RadReceptorLogic.imaging.reading.lesion_files import marked_as_nodes, read_folder_masks
from RadReceptorLogic.imaging.reading.names import phase_order
from RadReceptorLogic.imaging.reading.volume_file import volume_stem
from RadReceptorLogic.imaging.sequences import SEQUENCES, SequenceName

PLAIN_IMAGE: SequenceName = "T2WI"
"""Where an image of unstated sequence is put: like T2WI, it is one frame that is measured as it is."""
FILE_ROLES = ("folder", "image", *SEQUENCES, "mask", "readers", *(f"{name} mask" for name in SEQUENCES))
COMPANION_ENDINGS = (".bval", ".raw", ".zraw", ".raw.gz")
"""Files that are read along with an image of the same name."""


@dataclass(frozen=True)
class Entry:
    patient: str
    position: str
    """How messages refer to the case, since its ID may be a patient's name."""
    base: Path
    cells: Mapping[str, tuple[str, ...]]
    """The text of the manifest's columns, by role. Paths start from `base`."""

    def read(self, with_form: bool = False, last_phase: int | None = None) -> Case:
        images = {name: self._paths(name) for name in SEQUENCES}
        images[PLAIN_IMAGE] += self._paths("image")
        masks, times_s, b_values = self._paths("mask"), self._numbers("times"), self._numbers("b_values")
        if folders := self._paths("folder"):
            case = read_case_folder(
                folders[0], images=images, mask=masks, times_s=times_s, b_values=b_values, last_phase=last_phase
            )
        else:
            case = read_case(
                images["DCE"], images["T2WI"], images["DWI"], images["ADC"], masks, times_s, b_values, last_phase
            )
        if not case.lesions:
            raise InputError("The case has no mask. Add one, with 'mask' in its name, or name it in the manifest.")
        answers = {name: self.cells[name][0] for name in FIELDS if with_form and name in self.cells}
        return replace(case, lesions=self._chosen(self._with_more_outlines(case)), clinical=parse_answers(answers))

    def file_states(self) -> list[tuple[str, int, int, int]]:
        """Every input's name, size and times, one of which changes whenever its content does."""
        given = [path for role in FILE_ROLES for cell in self.cells.get(role, ()) for path in self._expand(cell)]
        states = ((str(file), file.stat()) for path in given for file in _files_of(path) if file.is_file())
        return [(name, state.st_size, state.st_mtime_ns, state.st_ctime_ns) for name, state in states]

    def _with_more_outlines(self, case: Case) -> tuple[Lesion, ...]:
        own = {name: paths[0] for name in SEQUENCES if (paths := self._paths(f"{name} mask"))}
        if not (readers := self._paths("readers")) and not own:
            return case.lesions
        if len(self._paths("mask")) != 1:
            raise InputError("Further masks must be paired with one main mask. Name exactly one in the column 'mask'.")
        frames = [series.frames[0] for series in case.series.values()]
        paired = read_folder_masks(CaseFiles({}, self._paths("mask"), own, readers, []), frames)
        return tuple(replace(full, kind=plain.kind) for full, plain in zip(paired, case.lesions, strict=True))

    def _chosen(self, lesions: tuple[Lesion, ...]) -> tuple[Lesion, ...]:
        for label in self.cells.get("label", ()):
            lesions = tuple(lesion for lesion in lesions if lesion.id == label.removesuffix(".0"))
            if not lesions:
                raise InputError("The mask does not hold the row's label. Correct the label, or leave it empty.")
        kind = self.cells.get("kind", ("tumour",))[0].casefold()
        if kind not in ("tumour", "tumor", "node", "lymph node"):
            raise InputError("The row's kind is unknown. Write 'tumour' or 'node'.")
        nodes = ["all"] if kind.endswith("node") else _split(self.cells.get("node_labels", ("",))[0], ";|,")
        return marked_as_nodes(lesions, nodes)

    def _paths(self, role: str) -> list[Path]:
        cells = self.cells.get(role, ())
        if role == "DCE" and not all(cells[: sum(map(bool, cells))]):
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


def _files_of(path: Path) -> Iterator[Path]:
    if path.is_dir():
        yield from sorted(file for file in path.rglob("*") if not file.name.startswith("."))
    else:
        yield path
        yield from (path.with_name(volume_stem(path) + ending) for ending in COMPANION_ENDINGS)
