"""Reading and writing the JSON model file. Reading runs no code, and trusts nothing in the file."""

import hashlib
import json
import re
from functools import lru_cache
from typing import Any

import numpy as np

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.features.protocol import load_protocol
from RadReceptorLogic.features.source import sources_of_version_1
from RadReceptorLogic.files import PathLike
from RadReceptorLogic.models.schema import Model
from RadReceptorLogic.outputs import writing
from RadReceptorLogic.resources import read_resource
from RadReceptorLogic.versioned import checked_record, current_fields

MODEL_FORMAT = "radreceptor-model"
MODEL_VERSION = 2
FEATURE_DEFINITIONS = "pyradiomics-3.0+radreceptor-1"
"""Changes whenever a feature's value does."""

LARGEST_FILE_MB = 64
DEEPEST_NESTING = 20
MOST_VALUES = 5_000_000
MOST_FIELDS = 500_000

_ROLE = "the model file"
_REMEDY = "Get an unchanged copy of the model.json that training wrote, or train it again."
_JSON_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_ON_ONE_LINE = ("conditions", "harmonisation", "normaliser", "selected", "classifier", "fitted_cases")


def load_model(name_or_path: Model | PathLike) -> Model:
    """Load a model. Reading a model file runs no code.

    Parameters
    ----------
    name_or_path
        A shipped model's name (`radreceptor models` lists them), or the path of a model file. A file that has changed
        since the last call is read anew. A `Model` is returned as it is.

    Returns
    -------
    Model
        An immutable record. `columns` names its inputs, `validations` holds every validation that it has had, and
        `scores(matrix)` scores rows of raw inputs.

    Examples
    --------
    >>> from RadReceptorLogic import load_model
    >>> load_model("size-er").target.name
    'ER'
    """
    if isinstance(name_or_path, Model):
        return name_or_path
    return _parse(read_resource("Models", name_or_path, LARGEST_FILE_MB * 1000))


def save_model(model: Model, path: PathLike, replace: bool = False) -> None:
    """Write a model file. A file with other content gives way only to `replace`."""
    with writing(replace) as outputs:
        outputs.text(path, model_text(model))


def model_text(model: Model) -> str:
    """The model as the JSON of its file, with the long lists of numbers on one line each."""
    content = model.model_dump(mode="json")
    header = {
        "format": MODEL_FORMAT,
        "version": MODEL_VERSION,
        "feature_definitions": FEATURE_DEFINITIONS,
        "settings_digest": _settings_digest(content["sources"]),
    }
    fields = (
        f'"{key}": ' + json.dumps(value, ensure_ascii=False, indent=None if key in _ON_ONE_LINE else 1)
        for key, value in (header | content).items()
    )
    text = "{\n " + ",\n".join(fields).replace("\n", "\n ") + "\n}\n"
    _check_limits(text.encode())
    return text


@lru_cache(maxsize=16)
def _parse(raw: bytes) -> Model:
    """The cache is keyed by the file's content, so it notices any change."""
    _check_limits(raw)
    try:
        content = json.loads(raw)
    except (ValueError, RecursionError):
        raise InputError(f"The model file is not valid JSON; it may be cut short. {_REMEDY}") from None
    fields = current_fields(content, MODEL_FORMAT, MODEL_VERSION, _ROLE, _REMEDY, {1: _from_version_1})
    if fields.pop("feature_definitions", None) != FEATURE_DEFINITIONS:
        raise InputError(
            f"The model was trained on other feature definitions than this version's ({FEATURE_DEFINITIONS}). "
            "Extract the cohort and train it again with this version."
        )
    if fields.pop("settings_digest", None) != _settings_digest(content.get("sources")):
        raise InputError(f"The model file's extraction settings are not those that it was trained with. {_REMEDY}")
    model = checked_record(Model, fields, _ROLE, _REMEDY)
    _check_sources(model)
    return model


def _from_version_1(fields: dict[str, Any]) -> dict[str, Any]:
    """Version 1 took the DCE phases as acquired, and recorded no conditions."""
    return fields | {"sources": sources_of_version_1(fields["sources"]), "conditions": {}}


def _check_sources(model: Model) -> None:
    for key, names in model.names_by_source().items():
        source = model.sources[key]
        if source.kind != "radiomics":
            continue
        if source.sequence is None or source.protocol is None:
            raise InputError(f"The model file does not say how its features are measured. {_REMEDY}")
        try:
            given = load_protocol(source.protocol).plan(names).names
        except InputError:
            raise InputError(f"The model's extraction settings are not ones that this version has. {_REMEDY}") from None
        if len(given) < len(names):
            raise InputError(f"The model needs a feature that its own extraction settings do not give. {_REMEDY}")


def _check_limits(raw: bytes) -> None:
    """Judge by the punctuation alone, before any of it is turned into objects."""
    too_large = len(raw) > LARGEST_FILE_MB * 10**6 or raw.count(b",") > MOST_VALUES
    if too_large or sum(map(raw.count, (b"[", b"{", b":", b'"'))) > 4 * MOST_FIELDS:
        raise InputError(
            f"The model is too large: a file may hold {LARGEST_FILE_MB} MB, {MOST_VALUES:,} numbers and "
            f"{MOST_FIELDS:,} fields. Train it with fewer features or trees."
        )
    brackets = _JSON_STRING.sub(b"", raw).translate(None, bytes(set(range(256)) - set(b"[]{}")))
    opening = np.isin(np.frombuffer(brackets, np.uint8), list(b"[{"))
    if np.cumsum(opening.astype(np.int8) * 2 - 1, dtype=np.int32).max(initial=0) > DEEPEST_NESTING:
        raise InputError(f"The model file is nested over {DEEPEST_NESTING} levels deep. {_REMEDY}")


def _settings_digest(sources: Any) -> str:
    """The same for any JSON spelling of the same settings, such as 25 and 25.0."""
    canonical = json.loads(json.dumps(sources), parse_int=float)
    return hashlib.sha256(json.dumps(canonical, sort_keys=True).encode()).hexdigest()[:16]
