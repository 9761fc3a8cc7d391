"""Running many fits, on several cores when that pays, with the same numbers either way."""

import time
import warnings
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import sklearn
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import ThreadpoolController

from RadReceptorLogic.processes import in_processes
from RadReceptorLogic.progress import Progress, silent

WORTH_STARTING_PROCESSES_S = 10.0
Result = TypeVar("Result")


@dataclass(frozen=True)
class Runner:
    """Runs a study's tasks and reports their progress."""

    jobs: int | None = None
    """This many cores are used, or all of them."""
    progress: Progress = silent

    def map(self, function: Callable[..., Result], tasks: Sequence[tuple[Any, ...]], text: str) -> list[Result]:
        """Return the result for each task, in order. Processes start only once the rest looks slow enough."""
        results: list[Result] = []
        waiting, left_s = list(tasks), 0.0
        while waiting and (self.jobs == 1 or left_s <= WORTH_STARTING_PROCESSES_S):
            self.progress(len(results) / len(tasks), text)
            start = time.perf_counter()
            results.append(_quietly(function, *waiting.pop(0)))
            # The first task also loads libraries, so it says little about the others.
            left_s = time.perf_counter() - start
            if len(results) > 1:
                left_s *= len(waiting) - 1
        if waiting:
            with closing(in_processes(_quietly, [(function, *task) for task in waiting], self.jobs or -1)) as running:
                for result in running:
                    results.append(result)
                    self.progress(len(results) / len(tasks), text)
        return results


def _quietly(function: Callable[..., Result], *arguments: Any) -> Result:
    """Use one thread, so that sums do not depend on the machine. A fit that does not converge just scores badly."""
    with (
        _thread_pools().limit(limits=1),
        sklearn.config_context(assume_finite=True, skip_parameter_validation=True),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        warnings.simplefilter("ignore", RuntimeWarning)
        return function(*arguments)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
