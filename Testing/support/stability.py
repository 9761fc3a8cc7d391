"""The stability estimate of single lesions beside the true ICC of their cohort, for a test and a benchmark."""

import numpy as np

from RadReceptorLogic.agreement.icc import icc
from RadReceptorLogic.agreement.variation import Variation
from RadReceptorLogic.features.protocol import load_protocol
from RadReceptorLogic.features.source import Source
from RadReceptorLogic.imaging.phantom.cohort import cohort_case
from RadReceptorLogic.models.inputs import is_size, logged
from RadReceptorLogic.models.stability import estimate_icc


def estimated_and_true_iccs(cases, seed, protocol="breast-mri", perturbations=30):
    """Each lesion's estimates, and ICC(2,1) between the phantoms' two readers, who err in a way of their own."""
    loaded = load_protocol(protocol)
    source, names = Source(kind="radiomics", sequence="DCE", phase=1, protocol=loaded.as_dict()), loaded.feature_names()
    on_log, readings, variances = list(map(is_size, names)), [], []
    for index in range(cases):
        case, _ = cohort_case(index, seed, second_reader=True)
        variation = Variation(case, case.lesions[0], perturbations)
        readings.append(logged(variation.read(source, names), on_log))
        variances.append(logged(variation.perturbed(source, names), on_log).var(axis=0, ddof=1))
    ratings = np.swapaxes(readings, 0, 1)
    return estimate_icc(np.array(variances), ratings[0].std(axis=0, ddof=1)), icc(ratings).value
