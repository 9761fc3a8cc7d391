"""Feature names in a radiologist's words."""

import re

from RadReceptorLogic.features.clinical_form import CLINICAL_VARIABLES
from RadReceptorLogic.features.names import DEFAULT_FEATURES, SHAPE_FAMILIES
from RadReceptorLogic.models.inputs import is_size

_SHAPE_LABELS = {"VoxelVolume": "Volume", "Maximum3DDiameter": "Maximum diameter"}
_SIZE_UNITS = {"mm³": r"(Volume|S[14]\)?)$", "mm²": r"(Area|Surface|S3\)?)$"}
_SPELLED_OUT = {
    "Id": "homogeneity ID",
    "Idm": "homogeneity IDM",
    "Idn": "homogeneity IDN",
    "Idmn": "homogeneity IDMN",
    "Imc1": "information correlation 1",
    "Imc2": "information correlation 2",
    "MCC": "maximal correlation",
    "10Percentile": "10th percentile",
    "90Percentile": "90th percentile",
}


def feature_label(column: str) -> str:
    """For ``T2WI.wavelet-LHL_glcm_Correlation``, "T2WI texture: correlation (GLCM, wavelet LHL)"."""
    key, _, name = column.partition(".")
    if key == "clinical":
        return CLINICAL_VARIABLES.get(name, name)
    if key == "chicago":
        from RadReceptorLogic.features.dce.names import CHICAGO_FEATURES

        return f"{CHICAGO_FEATURES.get(name, 'Feature')} ({name})"
    parts = re.fullmatch(rf"([^_]+)_({'|'.join(DEFAULT_FEATURES)})_(\w+)", name or key)
    if parts is None:
        return column
    band, family, feature = parts.groups()
    words = _SPELLED_OUT.get(feature) or re.sub(r"(?<=[a-z])(?=[A-Z\d])|(?<=\dD)(?=[A-Z])", " ", feature).lower()
    words = re.sub(r"(\d)d", r"\1D", words).replace("non uni", "non-uni").replace("gray", "grey")
    if family in SHAPE_FAMILIES:
        return _SHAPE_LABELS.get(feature, words[0].upper() + words[1:])
    sequence = re.sub(r"^DCE(\d+)$", r"DCE phase \1", key) if name else ""
    filtered = re.sub(r"^log-sigma-(\d+)-(\d+)-mm-3D$", r"LoG \1.\2 mm", band).replace("-", " ")
    group, method = ("signal", "") if family == "firstorder" else ("texture", family.upper())
    remarks = ", ".join(remark for remark in (method, filtered) if remark not in ("", "original"))
    subject = f"{sequence} {group}" if sequence else group.capitalize()
    return f"{subject}: {words} ({remarks})" if remarks else f"{subject}: {words}"


def value_label(column: str) -> str:
    """The label beside a value: a size has its unit."""
    unit = next((unit for unit, ending in _SIZE_UNITS.items() if re.search(ending, column)), "mm")
    return f"{feature_label(column)}, {unit}" if is_size(column) else feature_label(column)
