# Type checkers and editors read here the names that __init__.py loads on first use.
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

__version__: str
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
