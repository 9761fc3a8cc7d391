"""The apparent diffusion coefficient, in 1e-6 mm2/s."""

from dataclasses import replace
from functools import reduce
from weakref import WeakKeyDictionary

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.case import Case, Series
from RadReceptorLogic.imaging.geometry import image_at
from RadReceptorLogic.imaging.regridding import on_grid_of
from RadReceptorLogic.imaging.series import make_series

UNITS = {"mm2/s": 1e6, "1e-3 mm2/s": 1e3, "1e-6 mm2/s": 1.0}
PLAUSIBLE_ADC = (100, 4000)
"""A lesion's median lies in this range, in 1e-6 mm2/s."""

_computed: WeakKeyDictionary[Series, Series] = WeakKeyDictionary()


def with_adc(case: Case) -> Case:
    """Compute an ADC map for a case that has none, but has DWI at two or more known b-values."""
    dwi = case.series.get("DWI")
    if "ADC" in case.series or dwi is None or len(set(dwi.b_values or ())) < 2:
        return case
    if dwi not in _computed:
        _computed[dwi] = Series((adc_from_dwi(dwi),), b_values=dwi.b_values)
    return replace(case, series={**case.series, "ADC": _computed[dwi]})


def adc_from_dwi(dwi: Series) -> sitk.Image:
    """Compute minus the least-squares slope of ln S on b. It is NaN where a signal is not positive."""
    dwi = make_series(dwi.frames, "DWI", b_values=dwi.b_values)
    b_values = np.array(dwi.b_values or ())
    if len(b_values) < 2:
        raise InputError("ADC needs DWI at two or more b-values. Give one b-value for each DWI image, or an ADC map.")
    centred = b_values - b_values.mean()
    weights = -1e6 * centred / (centred @ centred)
    terms = (weight * _log_signal(frame, dwi.frames[0]) for weight, frame in zip(weights, dwi.frames, strict=True))
    return image_at(reduce(np.add, terms).astype(np.float32), dwi.frames[0])


def _log_signal(frame: sitk.Image, reference: sitk.Image) -> np.ndarray:
    signal = sitk.GetArrayFromImage(on_grid_of(frame, reference)).astype(float)
    return np.log(np.where(signal > 0, signal, np.nan))


def adc_unit_factor(lesion_values: np.ndarray) -> tuple[float, str]:
    """Find the factor that brings a map to 1e-6 mm2/s by a lesion's median, and word a note that says so."""
    finite = lesion_values[np.isfinite(lesion_values)]
    median = float(np.median(finite)) if finite.size else np.nan
    for unit, factor in UNITS.items():
        if PLAUSIBLE_ADC[0] <= median * factor <= PLAUSIBLE_ADC[1]:
            return factor, f"The ADC map is taken to be in {unit}, from the lesion's median of {median:.4g}."
    raise InputError(
        f"The lesion's median ADC of {median:.4g} fits none of the units {', '.join(UNITS)}. "
        "Check that the image is an ADC map and that the outline lies on the lesion."
    )
