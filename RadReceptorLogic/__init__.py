"""Radiomic features, predictions and models for breast MRI. This is research software, not a medical device.

>>> from RadReceptorLogic import predict_case
>>> result = predict_case("case")
>>> result["lesions"][0]["predictions"][0]["headline"]

Each name loads on first use, so importing the package is instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

__all__ = [
    "Case",
    "InputError",
    "export_case",
    "extract_features",
    "load_model",
    "open_case",
    "outline_lesion",
    "predict_case",
    "recalibrate",
    "run_batch",
    "train",
    "validate",
]

if TYPE_CHECKING:
    from RadReceptorLogic.errors import InputError
    from RadReceptorLogic.imaging.case import Case
    from RadReceptorLogic.imaging.reading import open_case
    from RadReceptorLogic.jobs.batch import run_batch
    from RadReceptorLogic.jobs.exporting import export_case
    from RadReceptorLogic.jobs.extraction import extract_features
    from RadReceptorLogic.jobs.outlining import outline_lesion
    from RadReceptorLogic.jobs.prediction import predict_case
    from RadReceptorLogic.jobs.site import recalibrate, validate
    from RadReceptorLogic.jobs.training import train
    from RadReceptorLogic.models.model import load_model
else:
    _HOMES = {
        "InputError": "errors",
        "Case": "imaging.case",
        "open_case": "imaging.reading",
        "run_batch": "jobs.batch",
        "export_case": "jobs.exporting",
        "extract_features": "jobs.extraction",
        "outline_lesion": "jobs.outlining",
        "predict_case": "jobs.prediction",
        "recalibrate": "jobs.site",
        "validate": "jobs.site",
        "train": "jobs.training",
        "load_model": "models.model",
    }

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, *(name for name in globals() if name.startswith("__"))]
