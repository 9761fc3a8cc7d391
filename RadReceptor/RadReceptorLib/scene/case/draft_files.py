"""Drafts on disk: a private folder for each, with draft.json and one small file for each outline."""

import json
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import NotRequired, TypedDict, cast

import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.case import Lesion, LesionKind
from RadReceptorLogic.imaging.sequences import SequenceName
from RadReceptorLogic.imaging.writing import write_image
from RadReceptorLogic.outputs import writing
from RadReceptorLogic.scratch import locked
from RadReceptorLogic.versioned import current_fields

DRAFT_FORMAT, DRAFT_VERSION = "radreceptor-draft", 1
OUTLINE_ENDING = ".seg.nrrd"
CLOSED_KEPT_DAYS = 30


class DraftLesion(TypedDict):
    """A lesion, with each outline named by its digest."""

    id: str
    name: str
    kind: LesionKind
    outline: str
    own_outlines: dict[SequenceName, str]
    biopsy: dict[str, bool]
    clinical: dict[str, float]
    making: NotRequired[list[str]]
    """These are the segment's tags that record how its outline was made."""


class DraftReading(TypedDict):
    """A segmentation, with the attributes that hold its reader and its reviews."""

    name: str
    attributes: dict[str, object]
    lesions: list[DraftLesion]


class Work(TypedDict):
    """All that the user has drawn and entered for a case."""

    readings: list[DraftReading]
    facts: dict[str, object]
    labels: dict[SequenceName, list[float]]


class OpeningStep(TypedDict, total=False):
    """One thing that the user did to bring a case's images into the scene. It has one of these keys."""

    folder: str
    files: list[str]
    added: list[str]
    series: dict[SequenceName, list[int]]


class DraftContent(TypedDict):
    """The content of draft.json, beside its format and version."""

    key: str
    case_id: str
    opened_by: list[OpeningStep]
    closed: bool
    """This stays False if the application ends without closing the case."""
    chosen: int | None
    blinded: bool
    work: Work


@dataclass(frozen=True)
class Draft:
    """Unsaved work on one case."""

    folder: Path
    content: DraftContent
    written_s: float

    def lesion(self, stored: DraftLesion) -> Lesion:
        """Read a lesion's outlines."""
        own = {sequence: self._outline(name) for sequence, name in stored["own_outlines"].items()}
        outline = self._outline(stored["outline"])
        return Lesion(
            stored["id"],
            stored["name"],
            outline,
            stored["kind"],
            own,
            clinical=stored["clinical"],
            biopsy=stored["biopsy"],
        )

    def _outline(self, name: str) -> sitk.Image:
        try:
            return sitk.ReadImage(str(self.folder / f"{name}{OUTLINE_ENDING}"))
        except RuntimeError:
            raise InputError(
                "An outline of the unsaved work is damaged or gone. Discard it, and outline anew."
            ) from None


def claim(folder: Path) -> ExitStack:
    """Mark a draft as one that is being worked on, until the returned stack is closed or the process ends."""
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    held = ExitStack()
    held.enter_context(locked(_lock_of(folder), wait=False))
    return held


def _lock_of(folder: Path) -> Path:
    """One lock serves all the drafts that one application wrote while a case was current."""
    return folder.with_name(f"{folder.name.rpartition('-')[2]}.lock")


def write_draft(folder: Path, content: DraftContent, outlines: Mapping[str, sitk.Image]) -> Iterator[None]:
    """Write the outlines that are new, pausing after each, and then the file that lists them."""
    paths = {folder / f"{name}{OUTLINE_ENDING}": outline for name, outline in outlines.items()}
    for path, outline in paths.items():
        if not path.exists():
            with writing() as outputs:
                write_image(outputs, outline, path, compress=True)
            yield
    with writing(replace=True) as outputs:
        outputs.json(folder / "draft.json", {"format": DRAFT_FORMAT, "version": DRAFT_VERSION, **content})
        for unused in set(folder.glob(f"*{OUTLINE_ENDING}")).difference(paths):
            outputs.remove(unused)


def read_drafts(home: Path, key: str = "*") -> list[Draft]:
    """List the drafts of one case or of all, newest first, but none that is being worked on or is a later release's."""
    drafts = []
    for path in home.glob(f"{key}-*/draft.json"):
        try:
            claim(path.parent).close()
            fields = current_fields(json.loads(path.read_bytes()), DRAFT_FORMAT, DRAFT_VERSION, "a draft", "")
            draft = Draft(path.parent, cast(DraftContent, fields), path.stat().st_mtime)
        except (OSError, ValueError):
            continue
        if draft.content["closed"] and time.time() - draft.written_s > CLOSED_KEPT_DAYS * 86_400:
            remove_draft(draft.folder)
        else:
            drafts.append(draft)
    return sorted(drafts, key=lambda draft: -draft.written_s)


def remove_draft(folder: Path) -> None:
    """Delete a draft, if it is there."""
    shutil.rmtree(folder, ignore_errors=True)
