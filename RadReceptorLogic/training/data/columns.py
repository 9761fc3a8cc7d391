"""Which columns of a table are features. One that may identify a patient or give the label away is none by default."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.tables.reading import find_column, folded, meant_as_numbers, numeric_columns
from RadReceptorLogic.training.data.clinical_columns import CLINICAL_PREFIX, MOST_CATEGORIES
from RadReceptorLogic.training.data.options import TableOptions
from RadReceptorLogic.training.statistics import auc
from RadReceptorLogic.training.statistics.univariate import is_coded

EITHER = "the table or the label sheet"
EXCLUDED, NOT_ASKED_FOR, LABEL_COPY = "excluded", "not asked for", "gives the label away"
CASE_COLUMNS = ("case", "date")
"""Our own tables say in these whose examination a row is. No pattern makes them features."""
RADIOMIC_NAME = re.compile(
    r"_(shape|shape2d|firstorder|glcm|gldm|glrlm|glszm|ngtdm)_|(^|\.|\()([kegms]\d|t\d\d?)\)?$|^clinical\."
)
"""PyRadiomics' names, the Chicago codes and our clinical variables, in lower case."""
IDENTIFIER_WORD = re.compile(
    r"ids?|[up]id|mrn|accession|index|idx|row|nr|no|num(ber)?|(patient|case|subject)(id)?|sample|lesion|unnamed|column"
    r"|date|dob|birth|year|fold|split|set|cohort|site|centre|center|batch|scanner|reader|voxels"
)
LABEL_WORD = re.compile(
    r"er|pg?r|hr|her2?|erbb2|tn(bc)?|triple|ki(67)?|mib1?|o?estrogen|progesterone|receptor|luminal|subtype|pam50|grade"
    r"|stag(e|ing)|p[nt]|nodes?|nodal|ln|lymph|metastas[ie]s|malignant|pcr|rcb|response|recurrence|survival|death|event"
    r"|os|[dr]fs|oncotype|mammaprint|allred|ihc|fish|labels?|target|outcome|class|status|diagnosis|truth"
)
MEASUREMENT_WORD = re.compile(r"vol(ume)?|diameter|size|area|axis|shape|enhancement|adc|intensity|entropy")
"""These make "lesion volume" or "node diameter" a measurement after all."""
VOLUME_NAMES = (
    r".*_shape_voxelvolume",
    r".*_shape_meshvolume",
    r"(.*[.(])?s1\)?",
    r"((tumou?r|tum|lesion|node)[ _]?)?vol(ume)?([ _(\[]+(mm3|mm\^3|ml|cc|cm3|cu_mm_tumor)[)\]]?)?",
    r".*_shape2d_pixelsurface",
)
FEWEST_ROWS_A_CATEGORY = 4
SLIPS = 0.05
"""A copy of the label may differ from it in this share of the smaller class."""
SEPARATING_AUC = 0.995


@dataclass(frozen=True)
class Roles:
    features: list[str]
    clinical: list[str]
    volume: str | None
    site: str | None
    left_out: dict[str, str]
    """The reason for each column that is no feature."""


def assign_roles(
    table: pd.DataFrame,
    own_columns: Iterable[str],
    target: str,
    labels: np.ndarray,
    source_keys: Collection[str],
    options: TableOptions,
) -> Roles:
    """`table` has the label sheet's columns too, but neither ID nor target. Features come from its own alone."""
    site, volume = options.get("site"), options.get("volume")
    site = find_column(table, site, EITHER) if site else None
    volume = find_column(table, volume, EITHER) if volume else volume_column(numeric_columns(table))
    wanted, wanted_clinical = _patterns(options.get("features")), _patterns(options.get("clinical"))
    excluded = matching(table, _patterns(options.get("exclude")))
    excluded += [name for name in table if folded(name) in CASE_COLUMNS]
    clinical = [*(name for name in table if name.startswith(CLINICAL_PREFIX)), *matching(table, wanted_clinical)]
    clinical = [name for name in dict.fromkeys(clinical) if name not in excluded]
    taken = {site, *clinical, *excluded}
    candidates = table[[name for name in own_columns if name in table and name not in taken]]
    features, left_out = choose_features(candidates, target, source_keys, wanted)
    named = {folded(name) for name in (*wanted, *wanted_clinical)}
    measured = {volume, *(name for name in table if folded(name) in named or _is_measured(name, source_keys))}
    copies = [name for name in (*features, *clinical) if gives_label_away(table[name], labels, name in measured)]
    features = [name for name in features if name not in copies]
    clinical = [name for name in clinical if name not in copies]
    left_out |= dict.fromkeys(copies, LABEL_COPY)
    if not features and not clinical:
        raise InputError("The table has no column of numbers that looks like a feature. Name them with --feature.")
    return Roles(features, clinical, volume, site, left_out | dict.fromkeys(excluded, EXCLUDED))


def choose_features(
    table: pd.DataFrame, target: str, source_keys: Collection[str], wanted: Sequence[str] = ()
) -> tuple[list[str], dict[str, str]]:
    """The feature columns, and the reason why each other column is none. `wanted` overrides the choice."""
    if wanted:
        chosen = set(matching(table, wanted))
        reasons = {name: NOT_ASKED_FOR for name in table if name not in chosen}
    elif source_keys:
        reasons = {name: "not measured by batch" for name in table if name.partition(".")[0] not in source_keys}
    else:
        reasons = {name: reason for name, column in table.items() if (reason := _doubt(name, column, target))}
        remaining = [name for name in table if name not in reasons]
        others = [name for name in remaining if not RADIOMIC_NAME.search(folded(name))]
        if len(others) < len(remaining) / 2:
            reasons |= dict.fromkeys(others, "not named like the table's radiomic features")
    return [name for name in table if name not in reasons], reasons


def matching(columns: Iterable[str], patterns: Sequence[str]) -> list[str]:
    """The columns that names or patterns with * stand for. Each must match some."""
    names, found = list(columns), []
    for pattern in patterns:
        glob = folded(pattern).replace("[", "[[]")
        found += [name for name in names if fnmatchcase(folded(name), glob)] or [find_column(names, pattern)]
    return list(dict.fromkeys(found))


def volume_column(columns: Iterable[str]) -> str | None:
    """The best-known name for a volume; DCE's first, as it has the finest grid."""
    names = {folded(name): name for name in sorted(columns, key=lambda name: not name.startswith("DCE"))}
    return next((name for usual in VOLUME_NAMES for key, name in names.items() if re.fullmatch(usual, key)), None)


def voxel_counts(table: pd.DataFrame) -> np.ndarray | None:
    """The voxels of each outline: from a column of counts, or from PyRadiomics' volume and energies."""
    numeric = {folded(name): column for name, column in table.items() if column.dtype.kind == "f"}
    for name, column in numeric.items():
        if name == "voxels" or name.endswith("mask-original_voxelnum"):
            return column.to_numpy()
    for prefix in (name.removesuffix("shape_voxelvolume") for name in numeric if name.endswith("shape_voxelvolume")):
        energy, total = (numeric.get(f"{prefix}firstorder_{name}") for name in ("energy", "totalenergy"))
        if energy is not None and total is not None:
            return (numeric[f"{prefix}shape_voxelvolume"] * energy / total).round().to_numpy()
    return None


def gives_label_away(column: pd.Series, labels: np.ndarray, measured: bool) -> bool:
    """Whether the column's few values each stand for a class, as a recoded label or a subtype does.

    Or whether a cut-off on it parts the classes, as on the percentage that the label was made from. A feature that is
    known to be `measured` on the image may do that.
    """
    known = column.notna().to_numpy()
    values, labels = column.to_numpy()[known], labels[known]
    smaller_class = np.bincount(labels, minlength=2).min()
    if smaller_class < FEWEST_ROWS_A_CATEGORY:
        return False
    codes, categories = pd.factorize(values)
    if len(categories) <= min(MOST_CATEGORIES, len(labels) / FEWEST_ROWS_A_CATEGORY):
        positives = np.bincount(codes, labels)
        return bool(np.minimum(positives, np.bincount(codes) - positives).sum() <= SLIPS * smaller_class)
    return not measured and column.dtype.kind == "f" and abs(auc(labels, values) - 0.5) >= SEPARATING_AUC - 0.5


def _patterns(given: str | Iterable[str] | None) -> list[str]:
    if given is None:
        return []
    return [given] if isinstance(given, str) else list(given)


def _is_measured(name: str, source_keys: Collection[str]) -> bool:
    """Whether `batch` or the column's name vouches that it was measured on the image."""
    return (
        name.partition(".")[0] in source_keys
        or bool(RADIOMIC_NAME.search(folded(name)))
        or any(map(MEASUREMENT_WORD.fullmatch, _words(name)))
    )


def _doubt(name: str, column: pd.Series, target: str) -> str | None:
    words = _words(name)
    if "diagnostics" in words:
        return "one of PyRadiomics' diagnostics"
    if RADIOMIC_NAME.search(folded(name)):
        return None
    if not any(map(MEASUREMENT_WORD.fullmatch, words)):
        if len(words) <= 3 and any(map(IDENTIFIER_WORD.fullmatch, words)):
            return "named like an identifier"
        target_words = _words(target)
        if any(map(LABEL_WORD.fullmatch, words)) or (target_words and target_words <= words):
            return "named like a label"
    if column.dtype.kind != "f":
        return None if meant_as_numbers(column) else "text"
    values = column.dropna().to_numpy()
    if is_coded(values):
        return "empty, constant or codes for categories"
    if (values % 1 == 0).all() and _counts_rows(values):
        return "numbered like an identifier"
    return None


def _words(name: str) -> set[str]:
    """The words of "PatientID", "ER_status" or "Ki-67 (%)"."""
    return set(re.findall(r"[a-z]+\d*|\d+", folded(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))))


def _counts_rows(values: np.ndarray) -> bool:
    """Whole numbers that only rise, or that are all different and fill their range."""
    distinct = len(np.unique(values)) == len(values)
    return bool(distinct and ((np.diff(values) > 0).all() or np.ptp(values) < 1.5 * len(values)))
