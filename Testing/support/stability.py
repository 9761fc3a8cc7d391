"""The stability estimate of single lesions beside the true ICC of their cohort, for a test and a benchmark."""

import numpy as np

from RadReceptorLogic.agreement.icc import icc
from RadReceptorLogic.agreement.variation import Variation
from RadReceptorLogic.features.protocol import load_protocol
from RadReceptorLogic.features.source import Source
from RadReceptorLogic.imaging.phantom.cohort import cohort_case
from RadReceptorLogic.models.explanation.stability import estimate_icc
from RadReceptorLogic.models.inputs import is_size, logged


def estimated_and_true_iccs(cases, seed, protocol="breast-mri", perturbations=30):
    """Each lesion's estimates, and ICC(2,1) between the phantoms' two readers, who err in a way of their own."""
    loaded = load_protocol(protocol)
    source, names = Source(kind="radiomics", sequence="DCE", phase=1, protocol=loaded.as_dict()), loaded.feature_names()
    on_log, readings, perturbed = list(map(is_size, names)), [], []
    for index in range(cases):
        case, _ = cohort_case(index, seed, second_reader=True)
        variation = Variation(case, case.lesions[0], perturbations)
        readings.append(logged(variation.read(source, names), on_log))
        perturbed.append(logged(variation.perturbed(source, names), on_log))
    ratings = np.swapaxes(readings, 0, 1)
    training_sd = ratings[0].std(axis=0, ddof=1)
    estimates = [estimate_icc(own, read[:1], training_sd) for own, read in zip(perturbed, readings, strict=True)]
    return np.array(estimates), icc(ratings).value
