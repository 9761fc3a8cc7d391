"""The statistics of validation: discrimination, calibration and net benefit. Labels are 0 and 1."""

from RadReceptorLogic.training.statistics.calibration import (
    calibration_curve,
    calibration_line,
    fit_calibration,
    rate_interval,
)
from RadReceptorLogic.training.statistics.decisions import call_metrics, decision_curve, youden_threshold
from RadReceptorLogic.training.statistics.roc import auc, compare_aucs, delong

__all__ = [
    "auc",
    "calibration_curve",
    "calibration_line",
    "call_metrics",
    "compare_aucs",
    "decision_curve",
    "delong",
    "fit_calibration",
    "rate_interval",
    "youden_threshold",
]
