"""The models on offer, and those that a prediction is to use."""

import os
from collections.abc import Iterable

import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.features.clinical_form import FORM
from RadReceptorLogic.files import PathLike
from RadReceptorLogic.imaging.case import Case
from RadReceptorLogic.models.card import card_text
from RadReceptorLogic.models.model import load_model
from RadReceptorLogic.models.prediction.result import ModelEntry
from RadReceptorLogic.models.prediction.scoring import model_digest, uses_texture
from RadReceptorLogic.models.prediction.verdict import status_of
from RadReceptorLogic.models.prediction.wording import validation_line
from RadReceptorLogic.models.schema import Model
from RadReceptorLogic.resources import shipped

DEFAULT_MODELS = ("size-er", "size-pr", "size-her2", "size-tn", "size-node")
PHANTOM_MODEL = "demo-texture"
ModelChoices = Model | PathLike | Iterable[Model | PathLike] | None


def list_models(extra_paths: Iterable[PathLike] = ()) -> list[ModelEntry]:
    """List the shipped models, and then the given files. A file that cannot be read is listed with its problem."""
    names = dict.fromkeys([PHANTOM_MODEL, *DEFAULT_MODELS, *shipped("Models"), *map(str, extra_paths)])
    return [_entry(name) for name in names]


def model_card(name_or_path: PathLike) -> str:
    """Describe a model: whom it is for, what it measures, and every validation that it has had."""
    return card_text(load_model(name_or_path))


def chosen_models(case: Case, choices: ModelChoices) -> tuple[list[Model], list[str]]:
    """Load the chosen or the default models under distinct names, and word a problem for each that fails."""
    if choices is None:
        choices = (PHANTOM_MODEL, *DEFAULT_MODELS) if case.synthetic else DEFAULT_MODELS
    if isinstance(choices, Model | str | os.PathLike):
        choices = [choices]
    elif isinstance(choices, sitk.Image) or not isinstance(choices, Iterable):
        raise InputError("The models are not names, files or loaded models. To give an outline, name it as `mask`.")
    models: dict[str, Model] = {}
    problems = []
    for number, choice in enumerate(choices, 1):
        try:
            model = load_model(choice)
        except InputError as error:
            problems.append(f"Model {number} was left out. {error}")
            continue
        while model.name in models:
            model = model.model_copy(update={"name": f"{model.name}-{number}"})
        models[model.name] = model
    return list(models.values()), problems


def _entry(name: str) -> ModelEntry:
    try:
        model = load_model(name)
    except InputError as error:
        return {"name": name, "title": "Unreadable model", "digest": "", "problem": str(error)}
    clinical = {item.name for item in model.inputs if model.sources[item.source].kind == "clinical"}
    return {
        "name": name,
        "model": model.name,
        "title": model.title,
        "digest": model_digest(model),
        "target": model.target.name,
        "lesion_kind": model.population.lesion_kind,
        "default": name in (PHANTOM_MODEL, *DEFAULT_MODELS),
        "synthetic": model.synthetic,
        "status": status_of(model),
        "uses_texture": uses_texture(model),
        "form_fields": [one.name for one in FORM if one.name in clinical],
        "sites": list(model.harmonisation),
        "validation": validation_line(model),
        "card": card_text(model),
    }
