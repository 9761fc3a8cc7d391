"""PyRadiomics on the whole image, as its users call it: the reference for both engines."""

import logging
import math
import warnings

from radiomics.featureextractor import RadiomicsFeatureExtractor

ALL_BANDS = {"Original": {}, "Wavelet": {}}


def whole_image_features(image, mask, parameters):
    logging.getLogger("radiomics").setLevel(logging.ERROR)
    extractor = RadiomicsFeatureExtractor({"setting": {}} | parameters, additionalInfo=False)
    with warnings.catch_warnings(action="ignore"):
        values = {name: float(value) for name, value in extractor.execute(image, mask).items()}
    return {name: value for name, value in values.items() if not math.isnan(value)}


def differences(found, expected):
    """The features that are on one side only, or differ by more than 1e-6 relative and 1e-9 absolute."""
    return {
        name: (found.get(name), expected.get(name))
        for name in {*found, *expected}
        if not math.isclose(found.get(name, math.nan), expected.get(name, math.nan), rel_tol=1e-6, abs_tol=1e-9)
    }
