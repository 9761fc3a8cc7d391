"""What the panel can ask of the worker, as "module.function": a module of this package, or else one of `jobs`."""

from importlib import import_module
from importlib.util import find_spec
from inspect import Parameter, signature
from typing import Any

from RadReceptorLogic.progress import Progress


def run(task: str, arguments: dict[str, Any], progress: Progress) -> Any:
    module, name = task.split(".")
    package = __name__ if find_spec(f"{__name__}.{module}") else "RadReceptorLogic.jobs"
    function = getattr(import_module(f"{package}.{module}"), name)
    parameters = signature(function).parameters.values()
    reports = any(one.name == "progress" or one.kind is Parameter.VAR_KEYWORD for one in parameters)
    return function(**arguments, **({"progress": progress} if reports else {}))
