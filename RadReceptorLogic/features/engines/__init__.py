"""Choosing between PyRadiomics and the kernels, and judging what either returns."""

import math

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.features.engines import pyradiomics_engine
from RadReceptorLogic.features.engines.kernels import engine as kernels_engine
from RadReceptorLogic.features.engines.steps import Prepared
from RadReceptorLogic.features.names import needs_contrast
from RadReceptorLogic.features.protocol import Plan
from RadReceptorLogic.features.settings import ExtractionSettings
from RadReceptorLogic.features.source import Measurement

ENGINES = ("auto", "pyradiomics", "kernels")


def check_engine(engine: str) -> None:
    if engine not in ENGINES:
        raise InputError(f"There is no engine {engine!r}. Choose one of {', '.join(ENGINES)}.")


def choose_engine(engine: str, plan: Plan, settings: ExtractionSettings) -> str:
    """Choose PyRadiomics for "auto", wherever it is installed, and for whatever the kernels do not cover."""
    uncovered = kernels_engine.uncovered(plan, settings)
    if (engine != "kernels" or uncovered) and pyradiomics_engine.pyradiomics():
        return "pyradiomics"
    if engine != "pyradiomics" and not uncovered:
        return "kernels"
    cause = f"the protocol's {uncovered}" if uncovered else "this engine"
    remedy = "leave that out" if uncovered else "use the kernels"
    raise InputError(
        f"PyRadiomics is needed for {cause}, but is not installed or fails to load. "
        f"Install it (`pip install pyradiomics-bhklab`, or SlicerRadiomics in Slicer), or {remedy}."
    )


def run_engine(engine: str, prepared: Prepared, plan: Plan, settings: ExtractionSettings) -> Measurement:
    if engine == "kernels":
        outcome = kernels_engine.compute(prepared.region, plan)
    else:
        outcome = pyradiomics_engine.compute(prepared.region, plan, settings)
    values = dict.fromkeys(plan.names, math.nan) | outcome.values
    missing = {}
    if not math.isfinite(sum(values.values())):
        undefined = "The feature is undefined for this lesion, whose voxels are too few or too scattered. Enlarge it."
        missing = {name: outcome.missing.get(name, undefined) for name in values if not math.isfinite(values[name])}
        values = {name: value for name, value in values.items() if name not in missing}

    degenerate: dict[str, str] = {}
    cause = "has one value throughout" if prepared.constant else "falls into one grey level"
    reason = f"The lesion {cause}, so it has no texture. Check the image, the outline and the protocol's bins."
    for band in plan.bands if prepared.constant else outcome.flat:
        names = (name for family in plan.bands[band].values() for name in family.values())
        degenerate |= {name: reason for name in names if name in values and needs_contrast(name)}
    if prepared.one_slice and not settings.force2D:
        reason = "The lesion lies in one slice, so it is 2D and no 3D model applies. Outline it on every slice."
        degenerate = dict.fromkeys(values, reason)
    return Measurement(values, missing, degenerate, engine, prepared.notes)
