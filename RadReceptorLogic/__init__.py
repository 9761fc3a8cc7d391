"""Radiomic features, predictions and models for breast MRI. This is research software, not a medical device.

>>> from RadReceptorLogic import predict_case
>>> result = predict_case("case")
>>> result["lesions"][0]["predictions"][0]["headline"]

Each name loads on first use, so importing the package is instant.
"""

from importlib import import_module

__version__ = "0.2.0"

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
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]
