"""Feature names in a radiologist's words."""

import re

from RadReceptorLogic.features.clinical_form import CLINICAL_VARIABLES
from RadReceptorLogic.features.names import DEFAULT_FEATURES, SHAPE_FAMILIES

_SHAPE_LABELS = {"VoxelVolume": "Volume", "Maximum3DDiameter": "Maximum diameter"}
_FAMILY_WORDS = {"glcm": "texture", "gldm": "dependence", "glrlm": "runs", "glszm": "zones", "ngtdm": "neighbourhood"}
_SPELLED_OUT = {
    "Id": "homogeneity (ID)",
    "Idm": "homogeneity (IDM)",
    "Idn": "homogeneity (IDN)",
    "Idmn": "homogeneity (IDMN)",
    "Imc1": "information correlation 1",
    "Imc2": "information correlation 2",
    "MCC": "maximal correlation",
    "10Percentile": "10th percentile",
    "90Percentile": "90th percentile",
}


def feature_label(column: str) -> str:
    """For ``T2WI.wavelet-LHL_glcm_Correlation``, "T2WI texture: correlation (wavelet LHL)"."""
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
    words = re.sub(r"(\d)d", r"\1D", words)
    if family in SHAPE_FAMILIES:
        return _SHAPE_LABELS.get(feature, words[0].upper() + words[1:])
    sequence = re.sub(r"^DCE(\d+)$", r"DCE phase \1", key) if name else ""
    filtered = re.sub(r"^log-sigma-(\d+)-(\d+)-mm-3D$", r"LoG \1.\2 mm", band).replace("-", " ")
    label = f"{sequence} {_FAMILY_WORDS.get(family, 'signal')}: {words}".strip()
    return label if band == "original" else f"{label} ({filtered})"
