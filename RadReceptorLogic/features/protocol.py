"""A protocol: a PyRadiomics parameter file, optionally with preparation steps in front."""

import itertools
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from pydantic import ValidationError

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.features.names import DEFAULT_FEATURES, RETIRED_FEATURES, SHAPE_FAMILIES
from RadReceptorLogic.features.settings import ExtractionSettings, ImageType, ProtocolFile
from RadReceptorLogic.files import PathLike
from RadReceptorLogic.resources import read_resource

LARGEST_FILE_KB = 64
_REMEDY = "Correct it, or use a shipped protocol such as breast-mri."


@dataclass(frozen=True, eq=False)
class Band:
    """One image that features are measured on: the original, a wavelet band, a LoG scale, and so on."""

    name: str
    image_type: ImageType
    settings: ExtractionSettings
    sigma_mm: float = 0.0
    passes: tuple[str, ...] = ()
    """A wavelet band has these filters, one entry for each level, such as ("LLL", "HLH")."""


Wanted = dict[str, dict[str, str]]
"""For each family, this maps a wanted feature's short name to its full one."""


@dataclass(frozen=True, eq=False)
class Plan:
    """The features to compute, grouped by the work they share."""

    names: tuple[str, ...]
    shape: Wanted
    bands: dict[Band, Wanted]


class Protocol:
    """`load_protocol` makes a protocol and shares it between callers, so treat it as read-only."""

    def __init__(self, file: ProtocolFile) -> None:
        self._file = file
        self.preparation = file.preparation
        self.settings = file.setting
        self.voxel_settings = file.voxelSetting
        families = _families(file)
        shape = [(None, family) for family in SHAPE_FAMILIES if family in families]
        texture = itertools.product(_bands(file), [family for family in families if family not in SHAPE_FAMILIES])
        self._features: dict[str, tuple[Band | None, str, str]] = {
            f"{band.name if band else 'original'}_{family}_{feature}": (band, family, feature)
            for band, family in (*shape, *texture)
            for feature in families[family]
        }
        self._whole_plan = self.plan(self._features)

    def as_dict(self) -> dict[str, Any]:
        """Return the protocol as plain JSON values, which `load_protocol` accepts."""
        return self._file.model_dump(mode="json", exclude_unset=True)

    def feature_names(self) -> list[str]:
        return list(self._features)

    def plan(self, names: Iterable[str] | None = None) -> Plan:
        """Group the named features, or all. Names that the protocol does not give are left out."""
        if names is None:
            return self._whole_plan
        plan = Plan(tuple(name for name in names if name in self._features), {}, {})
        for name in plan.names:
            band, family, feature = self._features[name]
            wanted = plan.bands.setdefault(band, {}) if band else plan.shape
            wanted.setdefault(family, {})[feature] = name
        return plan


ProtocolLike = Protocol | PathLike | Mapping[str, Any]


def load_protocol(protocol: ProtocolLike) -> Protocol:
    """Take a shipped protocol's name, the path of a YAML or JSON file, or the content of one."""
    if isinstance(protocol, Protocol):
        return protocol
    if isinstance(protocol, str | os.PathLike):
        return _from_yaml(read_resource("Protocols", protocol, LARGEST_FILE_KB))
    try:
        text = json.dumps(protocol)
    except (TypeError, ValueError, RecursionError):
        raise InputError(f"The protocol holds something other than names, numbers and lists. {_REMEDY}") from None
    return _from_json(text)


@lru_cache(maxsize=32)
def _from_yaml(content: bytes) -> Protocol:
    from ruamel.yaml import YAML
    from ruamel.yaml.reader import ReaderError

    try:
        document = YAML(typ="safe", pure=True).load(content)
    except Exception as error:  # Beside YAMLError, bad tags, dates and nesting raise assorted built-in errors.
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}" if mark else ""
        if isinstance(error, ReaderError):
            where = f" at line {len(content[: error.position + 1].splitlines())}"
        elif (start := getattr(error, "context_mark", None)) and mark and start.line < mark.line:
            where += f", in what begins at line {start.line + 1}"
        raise InputError(f"The protocol file is not valid YAML or JSON in UTF-8{where}. {_REMEDY}") from None
    return _validated(document, content)


@lru_cache(maxsize=32)
def _from_json(text: str) -> Protocol:
    return _validated(json.loads(text))


def _validated(document: Any, content: bytes = b"") -> Protocol:
    if not isinstance(document, dict):
        raise InputError(f"The protocol has no sections such as setting, imageType or featureClass. {_REMEDY}")
    try:
        protocol = Protocol(ProtocolFile.model_validate(document))
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        where = ".".join(str(part)[:40] for part in first["loc"][:3] if "[" not in str(part))
        cause = "PyRadiomics has no such entry" if first["type"] == "extra_forbidden" else first["msg"]
        within = getattr(first.get("ctx", {}).get("error"), "within", ())
        line = _line_of(content, [*first["loc"], *within])
        raise InputError(
            f"The protocol is wrong{line} at {where}: {cause.removeprefix('Value error, ')}. {_REMEDY}"
        ) from None
    if not protocol.feature_names():
        has_log = "LoG" in (document.get("imageType") or ())
        line = _line_of(content, ["imageType", "LoG"] if has_log else ["featureClass"])
        raise InputError(
            f"The protocol gives no feature{line}: LoG needs a sigma, and shape2D needs force2D. {_REMEDY}"
        )
    return protocol


def _line_of(content: bytes, keys: Iterable[str | int]) -> str:
    """Word the line of a file to which a path of keys and indices leads, as far as it can be followed."""
    if not content:
        return ""
    from ruamel.yaml import YAML, MappingNode, ScalarNode, SequenceNode

    node = named = YAML(typ="safe", pure=True).compose(content)
    for key in keys:
        if isinstance(node, MappingNode):
            named, node = next((pair for pair in node.value if pair[0].value == str(key)), (named, node))
        elif isinstance(node, SequenceNode) and isinstance(key, int) and key < len(node.value):
            named = node = node.value[key]
    texts = "".join(one.value for one in (named, node) if isinstance(one, ScalarNode))
    quotes = ", which has typographic quotes in place of plain ones" if set(texts) & set("‘’“”„") else ""
    return f" (line {named.start_mark.line + 1}{quotes})"


def _families(file: ProtocolFile) -> dict[str, list[str]]:
    named = file.featureClass or dict.fromkeys(family for family in DEFAULT_FEATURES if family != "shape2D")
    return {
        family: [name for name in features or DEFAULT_FEATURES[family] if name not in RETIRED_FEATURES.get(family, ())]
        for family, features in named.items()
        if family != "shape2D" or file.setting.force2D
    }


def _bands(file: ProtocolFile) -> Iterator[Band]:
    for image_type, own in (file.imageType or {"Original": ExtractionSettings()}).items():
        settings = file.setting.model_copy(update={name: getattr(own, name) for name in own.model_fields_set})
        if image_type == "Wavelet":
            yield from _wavelet_bands(settings)
        elif image_type == "LoG":
            for sigma in settings.sigma:
                yield Band(f"log-sigma-{str(sigma).replace('.', '-')}-mm-3D", image_type, settings, sigma_mm=sigma)
        elif image_type == "LBP3D":
            for part in (*(f"m{level + 1}" for level in range(settings.lbp3DLevels)), "k"):
                yield Band(f"lbp-3D-{part}", image_type, settings)
        else:
            yield Band("lbp-2D" if image_type == "LBP2D" else image_type.lower(), image_type, settings)


def _wavelet_bands(settings: ExtractionSettings) -> Iterator[Band]:
    low, *details = map("".join, itertools.product("LH", repeat=len(settings.texture_axes)))
    for level, letters in (*itertools.product(range(1, settings.level + 1), details), (settings.level, low)):
        passes = (low,) * (settings.start_level + level - 1) + (letters,)
        yield Band(f"wavelet{level if level > 1 else ''}-{letters}", "Wavelet", settings, passes=passes)
