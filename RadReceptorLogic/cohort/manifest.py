"""The cases of a cohort, from a manifest or from a folder with one folder a case."""

import re
from pathlib import Path

import pandas as pd

from RadReceptorLogic.cohort.entry import Entry
from RadReceptorLogic.cohort.store import STORE_FOLDER
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.features.clinical_form import FIELDS
from RadReceptorLogic.files import PathLike
from RadReceptorLogic.imaging.reading.names import phase_order
from RadReceptorLogic.imaging.sequences import SEQUENCES
from RadReceptorLogic.tables.reading import folded, read_table
from RadReceptorLogic.tables.text import TableLike

ROLE = "the manifest"
ID_COLUMNS = ("patient", "patientid", "id", "case", "caseid", "subject", "subjectid")
COLUMNS = {
    "folder": r"folder|study",
    "image": r"image",
    "T2WI": r"t2|t2w|t2wi",
    "DCE": r"dce(pre|post|early|late|phase)?\d*",
    "DWI": r"dwib?\d*",
    "ADC": r"adc",
    "mask": r"(mask|segmentation)(reader)?1?",
    "readers": r"(mask|segmentation)(reader)?([2-9]|1\d)",
    "T2WI mask": r"maskt2(wi?)?|t2(wi?)?mask",
    "DCE mask": r"maskdce|dcemask",
    "DWI mask": r"maskdwi|dwimask",
    "ADC mask": r"maskadc|adcmask",
    "times": r"(dce)?timess?",
    "b_values": r"bvalues",
    "kind": r"kind",
    "node_labels": r"nodelabels",
    "label": r"label",
} | {name: name.replace("_", "") for name in FIELDS}
"""A column's name matches one of these, in lower case and without punctuation or a closing 'path' or 'file'."""
IMAGES = ("folder", "image", *SEQUENCES)


def list_cases(cohort: TableLike, out: PathLike, id_column: str | None = None) -> list[Entry]:
    """List a cohort's cases without reading them. A batch's results are no case, even in the cohort's folder."""
    if isinstance(cohort, pd.DataFrame):
        return _from_manifest(cohort, Path.cwd(), id_column)
    path = Path(cohort).resolve()
    return _from_folder(path, Path(out).resolve()) if path.is_dir() else _from_manifest(path, path.parent, id_column)


def _from_folder(cohort: Path, out: Path) -> list[Entry]:
    folders = [path for path in sorted(cohort.iterdir()) if path.is_dir() and not path.name.startswith((".", "__"))]
    folders = [path for path in folders if path not in (out, *out.parents) and not (path / STORE_FOLDER).exists()]
    if not folders:
        raise InputError("The cohort's folder has no folders in it. Put each case in its own, or give a manifest.")
    return [
        Entry(folder.name, f"Folder {number}", cohort, {"folder": (folder.name,)})
        for number, folder in enumerate(folders, 1)
    ]


def _from_manifest(manifest: TableLike, base: Path, id_column: str | None) -> list[Entry]:
    if id_column is None:
        spellings = {_key(name): name for name in read_table(manifest, role=ROLE, as_text=True)}
        id_column = next((spellings[key] for key in ID_COLUMNS if key in spellings), None)
    if id_column is None:
        raise InputError("The manifest has no column that names the patient. Call it 'patient', or name it with --id.")
    table = read_table(manifest, id_column, role=ROLE, as_text=True).fillna("")
    patients = table.pop(id_column)
    columns = {role: [name for name in table if re.fullmatch(pattern, _key(name))] for role, pattern in COLUMNS.items()}
    columns["DCE"] = [columns["DCE"][index] for index in phase_order(columns["DCE"])]
    _check_columns(columns)
    if not columns["image"]:
        del columns["label"]  # In PyRadiomics' files it is the mask's value; anywhere else it is the outcome.

    entries: list[Entry] = []
    rows: dict[str, int] = {}
    for row, patient, cells in zip(table.index, patients, table.to_dict("records"), strict=True):
        filled = {role: tuple(map(cells.get, names)) for role, names in columns.items() if any(map(cells.get, names))}
        if (first := rows.setdefault(f"{folded(patient)}{filled}", row)) != row:
            raise InputError(f"Rows {first} and {row} of the manifest are the same case. Delete one.")
        entries.append(Entry(patient, f"Row {row}", base, filled))
    return entries


def _check_columns(columns: dict[str, list[str]]) -> None:
    images = [role for role in IMAGES if columns[role]]
    if not images or not (columns["mask"] or columns["folder"]):
        raise InputError(
            "The manifest does not say where images and masks are. "
            "Give it a column 'folder', or 'mask' and any of 'dce', 't2', 'dwi' and 'adc'."
        )
    if "image" in images and len(images) > 1:
        raise InputError("The manifest has a column 'image' beside those of sequences. Name it by its sequence too.")
    for role, names in columns.items():
        if len(names) > 1 and role not in ("DCE", "DWI", "readers"):
            raise InputError(f"The manifest's columns {names[0]!r} and {names[1]!r} mean the same. Keep one.")


def _key(name: str) -> str:
    return re.sub(r"(?<=.)(paths?|files?|filenames?)$", "", re.sub(r"[\W_]", "", folded(name)))
