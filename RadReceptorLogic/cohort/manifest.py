"""The cases of a cohort, from a manifest, a known data set's layout or a folder with one folder a case."""

import os
import re
from dataclasses import replace
from pathlib import Path

import pandas as pd

from RadReceptorLogic.cohort.entry import Entry
from RadReceptorLogic.cohort.layouts import cases_in_layout
from RadReceptorLogic.cohort.store import STORE_FOLDER
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.features.clinical_form import FIELDS
from RadReceptorLogic.files import PathLike
from RadReceptorLogic.imaging.reading import names as naming
from RadReceptorLogic.imaging.reading.volumes.formats import volume_stem, volume_suffix
from RadReceptorLogic.imaging.sequences import SEQUENCES
from RadReceptorLogic.tables.reading import folded, read_table
from RadReceptorLogic.tables.text import TableLike

ROLE = "the manifest"
NO_ID = "The manifest has no column that names the patient. Call it 'patient', or name it with --id."
ID_COLUMNS = (
    "patient", "patientid", "id", "case", "caseid", "subject", "subjectid", "participantid", "pid", "casename",
)  # fmt: skip
COLUMNS = {
    "folder": r"folder|study",
    "image": r"image",
    "T2WI": r"t2|t2w|t2wi",
    "DCE": r"dce(pre|post|early|mid|late|delayed|phase)?(contrast)?\d*",
    "DWI": r"dwib?\d*",
    "ADC": r"adc",
    "mask": r"(tumou?r|lesion)?(mask|segmentation)(reader)?1?",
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
    "label_channel": r"labelchannel",
} | {name: name.replace("_", "") for name in FIELDS}
"""A column's name matches one of these, in lower case and without punctuation or a closing 'path' or 'file'."""
OTHER_NAMES = {
    "DCE": r"(t1)?(pre|post|phase)(contrast)?\d*",
    "image": r"img|images|volume|scan|channel0",
    "mask": r"seg|roi|voi|masks|labels?|labelmap|gt|groundtruth|annotation",
}
"""Other tools call the columns so. These words may head other things too, and count only above the names of files."""
IMAGES = ("folder", "image", *SEQUENCES)


def list_cases(cohort: TableLike, out: PathLike, id_column: str | None = None) -> list[Entry]:
    """List a cohort's cases without reading them. A batch's results are no case, even in the cohort's folder."""
    if isinstance(cohort, pd.DataFrame):
        entries = _from_manifest(cohort, Path.cwd(), id_column)
    elif not isinstance(cohort, str | os.PathLike):
        raise InputError("The cohort must be one folder of cases, a manifest, or a DataFrame with a row for each case.")
    elif (path := Path(cohort).expanduser().resolve()).is_dir():
        entries = _from_folder(path, Path(out).resolve())
    else:
        entries = _from_manifest(path, path.parent, id_column)
    ids = frozenset(entry.patient for entry in entries if entry.patient)
    return [replace(entry, cohort_ids=ids) for entry in entries]


def _from_folder(cohort: Path, out: Path) -> list[Entry]:
    if entries := cases_in_layout(cohort):
        return entries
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
    table = read_table(manifest, id_column, role=ROLE, as_text=True).fillna("")
    columns = _columns(table.drop(columns=id_column or []))
    if id_column is None and not columns["image"]:
        raise InputError(NO_ID)
    _check_columns(columns)
    patients = table[id_column] if id_column else _named_by_images(list(table[columns["image"][0]]))

    entries: list[Entry] = []
    rows: dict[str, int] = {}
    for row, patient, cells in zip(table.index, patients, table.to_dict("records"), strict=True):
        filled = {role: tuple(map(cells.get, names)) for role, names in columns.items() if any(map(cells.get, names))}
        if (first := rows.setdefault(f"{folded(patient)}{filled}", row)) != row:
            raise InputError(f"Rows {first} and {row} of the manifest are the same case. Delete one.")
        entries.append(Entry(patient, f"Row {row}", base, filled))
    return entries


def _columns(table: pd.DataFrame) -> dict[str, list[str]]:
    """Find the columns of each role."""
    columns = {role: [name for name in table if re.fullmatch(pattern, _key(name))] for role, pattern in COLUMNS.items()}
    files = [name for name in table if any(volume_suffix(cell) or re.search(r"\.dcm$", cell) for cell in table[name])]
    for role, pattern in OTHER_NAMES.items():
        rivals = {"DCE": ("DCE", "image"), "image": IMAGES, "mask": ("mask",)}[role]
        if not any(columns[other] for other in rivals):
            columns[role] = [name for name in files if re.fullmatch(pattern, _key(name))]
    if columns["image"] and any(re.fullmatch(r"channel[1-9]\d*", _key(name)) for name in files):
        raise InputError("The manifest has several channels. Name their columns by sequence: dce0, dce1, t2 and so on.")
    taken = {name for names in columns.values() for name in names}
    columns["DCE"] = _phase_columns(columns["DCE"], [name for name in files if name not in taken])
    # In PyRadiomics' files, Label is the mask's value. Anywhere else it is the outcome, or the mask itself.
    if not (columns["image"] or columns["label_channel"]) or columns["label"] == columns["mask"]:
        columns["label"] = []
    return columns


def _phase_columns(found: list[str], others: list[str]) -> list[str]:
    """Put the phases' columns in order, with those that are spelled as freely as files are, such as post_90s."""
    if not found:
        return []
    phases = found + [
        name
        for name in others
        if naming.guess_sequence(name) == "DCE" or any(naming.is_phase_beside(name, phase) for phase in found)
    ]
    if phases != found and (naming.repeated_phase(phases) or naming.unplaced_phase(phases)):
        raise InputError(
            "The names of the manifest's DCE columns do not tell their order. Call them dce0, dce1 and so on, "
            "from the pre-contrast phase, and rename any other."
        )
    return [phases[index] for index in naming.phase_order(phases)]


def _named_by_images(cells: list[str]) -> list[str]:
    """PyRadiomics' files need no ID. A case is then named by its image's file, or else by that file's folder."""
    paths = [cell.replace("\\", "/") for cell in cells]
    for names in ([volume_stem(path) for path in paths], [Path(path).parent.name for path in paths]):
        if all(names) and len(set(names)) == len(set(paths)):
            return names
    raise InputError(NO_ID)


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
