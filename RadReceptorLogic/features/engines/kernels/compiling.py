"""How kernels are compiled, and the records into which they write their features.

A kernel's large working arrays come from its caller: numpy asks for huge memory pages, which fill faster than numba's.
"""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import event
from numba.misc.appdirs import user_cache_dir

Record = Any
"""A record is one element of a structured array. Its fields start at 0, and a kernel sets them by name."""
WINDOWS_PATH_LIMIT, CACHE_NAME_LENGTH = 259, 110
"""The latter is the most that numba adds to the path of a kernel's folder, while it writes the cache."""


def kernel(function: Callable[..., Any], fastmath: set[str] | bool = False) -> Callable[..., Any]:
    """Compile on first use. The cache lies beside the source or, if it cannot, in the user's cache folder."""
    options = {"fastmath": fastmath, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    chosen = numba.config.CACHE_DIR
    if not chosen and len(str(Path(function.__code__.co_filename).parent)) + CACHE_NAME_LENGTH > WINDOWS_PATH_LIMIT:
        numba.config.CACHE_DIR = user_cache_dir("numba", appauthor=False)  # Slicer's extensions lie that deep.
    try:
        return numba.njit(function, cache=True, **options)
    except RuntimeError:  # Neither can be written.
        return numba.njit(function, **options)
    finally:
        numba.config.CACHE_DIR = chosen


def summing_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a kernel whose sums may be reordered, so that they run in vector registers."""
    return kernel(function, fastmath={"reassoc", "contract", "nsz"})


def record_type(names: Sequence[str]) -> np.dtype:
    return np.dtype([(name, float) for name in names])


def averaged(records: np.ndarray, names: Sequence[str]) -> dict[str, float]:
    """Average each field over the records, of which there is usually one for each direction."""
    if len(records) < 2:
        return dict(zip(names, records.item(), strict=True)) if len(records) else {}
    sums = np.add.reduce(records.view(float).reshape(len(records), -1))
    return dict(zip(names, (sums / len(records)).tolist(), strict=True))


class _FirstCompilation(event.Listener):
    announced = False

    def on_start(self, started: event.Event) -> None:
        if not self.announced and started.data["dispatcher"].py_func.__module__.startswith(__package__):
            self.announced = True
            logging.getLogger(__name__).warning("Compiling the feature kernels. This takes a few seconds, once.")

    def on_end(self, ended: event.Event) -> None:
        """Do nothing; numba requires this method of every listener."""


event.register("numba:compile", _FirstCompilation())
