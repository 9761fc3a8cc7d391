"""Whose images a case holds. Slicer's process imports this file."""

import hashlib
import json
import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypedDict

import numpy as np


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
    name: str = ""
    """This is DICOM's patient name, or the name of the folder of plain files. Only the banner shows it."""
    examination: str = ""
    """This is DICOM's study instance UID."""
    folder: str = ""
    """The images were opened from this folder."""

    def reference(self) -> CaseReference:
        """Return the part that may leave the application."""
        return CaseReference(id=self.id, date=self.date)

    def file_name(self, ending: str) -> str:
        """Suggest a file name such as UCSF-BR-06_1987-04-28_report.html."""
        parts = [re.sub(r"[^\w-]+", "-", part).strip("-")[:64] for part in (self.id, self.date)]
        return "_".join([*filter(None, parts), ending])


def id_of_plain_files(folder_name: str, first_digest: str) -> str:
    """Choose the ID of a case without DICOM headers, given the digest of its leading image.

    Folders are often named after the patient. So the name serves only if it reads as a code, with a number and at
    most one word, such as duke-153. Any other case gets a code from its voxels.
    """
    words = re.findall(r"[^\W\d_]{3,}", folder_name)
    is_code = folder_name.isascii() and len(words) <= 1 and re.search(r"\d", folder_name)
    return folder_name if is_code else f"case-{first_digest[:8]}"


def digest(*parts: object) -> str:
    """Condense JSON values into a short text that changes whenever they do."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


def rounded_grid(index_to_lps: np.ndarray, shape: Iterable[int]) -> list[object]:
    """Describe a grid to a thousandth of a millimetre. The offset keeps round figures away from a rounding edge."""
    return [np.floor(index_to_lps[:3] * 1000 + 0.4137).astype(int).tolist(), list(shape)]


def voxel_digest(voxels: np.ndarray, index_to_lps: np.ndarray) -> str:
    """Condense one image's voxels and their position. Saved scenes hold such digests, so the method is fixed."""
    return digest(rounded_grid(index_to_lps, voxels.shape), zlib.crc32(np.ascontiguousarray(voxels).data))
