"""The kernels as an engine: what they cover, and running them side by side. numba loads only when it is needed."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache, partial

from RadReceptorLogic.features.engines.diameter import longest_diameter_mm, only_sizes, voxel_volume_mm3
from RadReceptorLogic.features.engines.region import Region
from RadReceptorLogic.features.engines.steps import Outcome
from RadReceptorLogic.features.names import OPTIONAL_FEATURES
from RadReceptorLogic.features.protocol import Plan, Wanted
from RadReceptorLogic.features.settings import ExtractionSettings

_IMAGE_TYPES = ("Original", "Wavelet", "LoG")
_FIXED_SETTINGS = {"distances": (1,), "symmetricalGLCM": True, "weightingNorm": None, "gldm_a": 0}


def uncovered(plan: Plan, settings: ExtractionSettings) -> str | None:
    """Name the first thing in a plan that the kernels cannot do."""
    if settings.resegmentRange:
        return "resegmentRange"
    if "shape2D" in plan.shape:
        return "shape2D"
    for band in plan.bands:
        if band.image_type not in _IMAGE_TYPES:
            return f"{band.image_type} image"
        for name, value in _FIXED_SETTINGS.items():
            if getattr(band.settings, name) != value:
                return name
    for wanted in (plan.shape, *plan.bands.values()):
        for family, optional in OPTIONAL_FEATURES.items():
            for feature in optional:
                if feature in wanted.get(family, ()):
                    return feature
    return None


def compute(region: Region, plan: Plan) -> Outcome:
    """Each band is measured by one thread from start to end, so the number of threads changes no value."""
    outcome = Outcome()
    tasks: list[Callable[[], None]] = [partial(_shape, region, plan.shape, outcome)] if plan.shape else []
    if plan.bands:
        from RadReceptorLogic.features.engines.kernels.bands import band_tasks

        tasks += band_tasks(region, plan, outcome)
    _run(tasks)
    return outcome


def _shape(region: Region, wanted: Wanted, outcome: Outcome) -> None:
    inside, spacing_mm, names = region.placed.inside, region.volume.spacing_mm, wanted["shape"]
    values = {"VoxelVolume": voxel_volume_mm3(inside, spacing_mm)}
    if "Maximum3DDiameter" in names:
        values["Maximum3DDiameter"] = longest_diameter_mm(inside, spacing_mm)
    if not only_sizes(wanted):
        from RadReceptorLogic.features.engines.kernels import shape

        values |= shape.features(inside, spacing_mm, names)
    outcome.values.update({name: values[feature] for feature, name in names.items()})


def _run(tasks: list[Callable[[], None]]) -> None:
    waiting, helpers = iter(tasks), []
    if len(tasks) > 1:
        import numba

        # numba's count respects the process's CPU affinity, and NUMBA_NUM_THREADS, which joblib sets in its workers.
        threads = numba.config.NUMBA_NUM_THREADS
        helpers = [_pool(os.getpid(), threads).submit(_work_through, waiting) for _ in tasks[1:threads]]
    try:
        _work_through(waiting)
    finally:
        tasks.clear()  # After a failure, this stops the helpers.
        # They read the caller's image, so none may outlive the call.
        started = [helper for helper in helpers if not helper.cancel()]
        wait(started)
    for helper in started:
        helper.result()


@cache
def _pool(process_id: int, threads: int) -> ThreadPoolExecutor:
    """Keep one pool in each process, since starting a thread takes a tenth of a small lesion's time."""
    return ThreadPoolExecutor(threads)


def _work_through(waiting: Iterator[Callable[[], None]]) -> None:
    for task in waiting:
        task()
