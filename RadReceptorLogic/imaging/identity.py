"""Whose images a case holds. Slicer's process imports this file."""

import hashlib
import json
import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypedDict

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.geometry import index_to_lps
from RadReceptorLogic.imaging.preparation import memo_of, remembered

if TYPE_CHECKING:
    from RadReceptorLogic.imaging.case import Case


OUTLINE_MARK = "RadReceptor outlines of examination "


class CaseReference(TypedDict):
    """What a result, a report or a table says about its case. It holds no name, birth date or path."""

    id: str
    date: str


@dataclass(frozen=True)
class Identity:
    """The patient and the examination that a case belongs to. A field is empty where it is not known."""

    id: str = ""
    """This is DICOM's patient ID, or a code for plain files. Reports, tables and file names carry it."""
    date: str = ""
    """This is the day of the examination, as YYYY-MM-DD."""
    name: str = field(default="", repr=False)
    """This is DICOM's patient name, or the name of the folder of plain files. Only the banner shows it."""
    examination: str = ""
    """This is DICOM's study instance UID."""
    folder: str = field(default="", repr=False)
    """The images were opened from this folder."""
    dicom_id: str = ""
    """This is DICOM's patient ID, if the user's own ID for the case has taken its place."""

    def is_other_patient(self, other: "Identity") -> bool:
        """Tell whether DICOM gives the two different patient IDs. Plain files give none."""
        ours, theirs = (one.dicom_id or one.id for one in (self, other))
        return bool(self.examination and other.examination and ours and theirs and ours != theirs)

    def is_other_examination(self, other: "Identity") -> bool:
        """Tell whether DICOM files the two under different studies."""
        return bool(self.examination and other.examination and self.examination != other.examination)

    def outline_mark(self) -> str:
        """Return the note by which an outline remembers its DICOM examination. It does not tell whose that is."""
        return f"{OUTLINE_MARK}{digest(self.examination)}" if self.examination else ""

    def check_outline_mark(self, note: str, role: str) -> None:
        """Refuse an outline that RadReceptor made on another DICOM examination."""
        if self.examination and note.startswith(OUTLINE_MARK) and note != self.outline_mark():
            raise InputError(f"The outlines of {role} were made on another examination. Give those of these images.")

    def reference(self) -> CaseReference:
        """Return the part that may leave the application."""
        return CaseReference(id=self.id, date=self.date)

    def file_name(self, ending: str) -> str:
        """Suggest a file name such as UCSF-BR-06_1987-04-28_report.html."""
        parts = [re.sub(r"[^\w-]+", "-", part).strip("-")[:64] for part in (self.id, self.date)]
        return "_".join([*filter(None, parts), ending])


def id_of_plain_files(folder_name: str, first_digest: str) -> str:
    """Choose the ID of a case without DICOM headers, such as duke-153-3fa9c2, given the digest of its leading image.

    Many patients have a folder MR1, so the voxels always have a part in it. Folders are often named after the patient,
    so the name has a part only if it reads as a code: a number that is no year or date, and at most one word.
    """
    words = re.findall(r"[^\W\d_]{3,}", folder_name)
    has_year = re.search(r"(?<!\d)(19|20)\d\d(?!\d)|(?<!\d)(\d{6}|\d{8})(?!\d)|\d\d?\W\d\d?\W\d\d", folder_name)
    is_code = folder_name.isascii() and len(words) <= 1 and re.search(r"\d", folder_name) and not has_year
    return f"{folder_name}-{first_digest[:6]}" if is_code else f"case-{first_digest[:8]}"


def digest(*parts: object) -> str:
    """Condense JSON values into a short text that changes whenever they do."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


def rounded_grid(index_to_lps: np.ndarray, shape: Iterable[int]) -> list[object]:
    """Describe a grid to a thousandth of a millimetre. The offset keeps round figures away from a rounding edge."""
    return [np.floor(index_to_lps[:3] * 1000 + 0.4137).astype(int).tolist(), list(shape)]


def voxel_digest(voxels: np.ndarray, index_to_lps: np.ndarray) -> str:
    """Condense one image's voxels and their position. Saved scenes hold such digests, so the method is fixed."""
    return digest(rounded_grid(index_to_lps, voxels.shape), zlib.crc32(np.ascontiguousarray(voxels).data))


def image_digest(image: sitk.Image) -> str:
    """Return an image's `voxel_digest`. It is computed once, since a case's images are never changed."""

    def compute() -> str:
        voxels = sitk.GetArrayViewFromImage(image)
        if voxels.dtype in (np.int64, np.uint64):  # Slicer's scene holds these as floats.
            voxels = voxels.astype(float)
        return voxel_digest(voxels, index_to_lps(image))

    return remembered(memo_of(image), "digest", compute)


def images_digest(case: "Case") -> str:
    """Condense all of a case's images. The digest is the same whether they come from files or from Slicer's scene."""
    return digest({name: list(map(image_digest, series.frames)) for name, series in case.series.items()})
