"""Running many fits, on several cores when that pays, with the same numbers either way."""

import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import joblib
import sklearn
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import ThreadpoolController

from RadReceptorLogic.progress import Progress, silent

WORTH_STARTING_PROCESSES_S = 10.0
Result = TypeVar("Result")


@dataclass(frozen=True)
class Runner:
    jobs: int | None = None
    """How many cores to use; all by default."""
    progress: Progress = silent

    def map(self, function: Callable[..., Result], tasks: Sequence[tuple[Any, ...]], text: str) -> list[Result]:
        results: list[Result] = []
        waiting, left_s = list(tasks), 0.0
        while waiting and (self.jobs == 1 or left_s <= WORTH_STARTING_PROCESSES_S):
            self.progress(len(results) / len(tasks), text)
            start = time.perf_counter()
            results.append(_quietly(function, *waiting.pop(0)))
            # The first task also loads libraries, so it says little about the others.
            left_s = (time.perf_counter() - start) * (len(waiting) - 1 if len(results) > 1 else 1)
        if waiting:
            parallel = joblib.Parallel(n_jobs=self.jobs or -1, return_as="generator")
            for result in parallel(joblib.delayed(_quietly)(function, *task) for task in waiting):
                results.append(result)
                self.progress(len(results) / len(tasks), text)
        return results


def _quietly(function: Callable[..., Result], *arguments: Any) -> Result:
    """One thread, so that sums do not depend on the machine. A candidate that does not converge just scores badly."""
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
