"""Predictions, and the files made from them."""

from RadReceptorLogic.features.measure import warm_up
from RadReceptorLogic.jobs.prediction import list_models, predict_case, write_features

__all__ = ["list_models", "predict_case", "warm_up", "write_features"]
