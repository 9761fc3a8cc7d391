"""The functions that the panel may have the worker run.

Slicer's process cannot import them, because it lacks their libraries. So there each name is a stand-in, which a type
checker sees as the function itself, and only the worker looks the function up.
"""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from RadReceptorLogic.jobs.agreement import add_reading, evaluate_study
    from RadReceptorLogic.jobs.batch import run_batch
    from RadReceptorLogic.jobs.checking import (
        add_part,
        carry,
        compare,
        consensus_outline,
        cut_at_neck,
        findings,
        grow,
        hold,
        joined,
        largest_part,
        share_out,
        smoothed,
        warm_up,
    )
    from RadReceptorLogic.jobs.exporting import export_case
    from RadReceptorLogic.jobs.maps import enhancement, influence, plotted_curve, texture
    from RadReceptorLogic.jobs.model_list import list_models
    from RadReceptorLogic.jobs.opening import (
        list_series,
        phase_doubts,
        selected_sequences,
        survey_addition,
        survey_case,
        survey_phantom,
    )
    from RadReceptorLogic.jobs.prediction import predict_case
    from RadReceptorLogic.jobs.site import recalibrate, validate
    from RadReceptorLogic.jobs.training import table_columns, train

TASKS = {
    "agreement": ("add_reading", "evaluate_study"),
    "batch": ("run_batch",),
    "checking": (
        "add_part",
        "carry",
        "compare",
        "consensus_outline",
        "cut_at_neck",
        "findings",
        "grow",
        "hold",
        "joined",
        "largest_part",
        "share_out",
        "smoothed",
        "warm_up",
    ),
    "exporting": ("export_case",),
    "maps": ("enhancement", "influence", "plotted_curve", "texture"),
    "model_list": ("list_models",),
    "opening": (
        "list_series",
        "phase_doubts",
        "selected_sequences",
        "survey_addition",
        "survey_case",
        "survey_phantom",
    ),
    "prediction": ("predict_case",),
    "site": ("recalibrate", "validate"),
    "training": ("table_columns", "train"),
}
"""These are the functions above, by their module of `jobs`."""
_MODULES = {name: f"RadReceptorLogic.jobs.{module}" for module, names in TASKS.items() for name in names}


def function_of(task: str) -> Callable[..., Any]:
    """Import the function that a task stands for."""
    return getattr(import_module(_MODULES[task]), task)


def _stand_in(task: str) -> Callable[..., Any]:
    def run_here(*arguments: Any, **keywords: Any) -> Any:
        return function_of(task)(*arguments, **keywords)

    run_here.__name__ = task
    return run_here


globals().update({task: _stand_in(task) for task in _MODULES})
