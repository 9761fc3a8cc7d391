"""A small, well calibrated model of lesion volume, to vary in tests."""

import numpy as np
from scipy.special import expit

from RadReceptorLogic.features.source import Source
from RadReceptorLogic.models.classifiers import Logistic
from RadReceptorLogic.models.normalisers import fit_normaliser
from RadReceptorLogic.models.schema import assemble_model, usual_target
from RadReceptorLogic.training.validation import validation_record

VOLUME = "DCE0.original_shape_VoxelVolume"
SHAPE = Source(
    kind="radiomics", sequence="DCE", protocol={"imageType": {"Original": {}}, "featureClass": {"shape": []}}
)


def toy_record(slope=1.0, external=False, size=1000, with_calls=True):
    """Validation on patients whose true log odds are `slope` times the model's."""
    random = np.random.default_rng(0)
    odds = random.normal(0, 1.5, size)
    labels, calls = random.random(size) < expit(slope * odds), odds >= 0 if with_calls else None
    return validation_record(
        labels, expit(odds), cohort="Toy", method="held-out test set", external=external, calls=calls
    )


def toy_model(columns=(VOLUME,), matrix=None, sources=None, coefficients=None, **fields):
    """Log odds are 1.5 z-scores of each input. By default that is the log volume, around 1,000 mm3."""
    if matrix is None:
        matrix = 1000 * np.exp([[-1.0], [0.0], [1.0]])
    matrix = np.asarray(matrix, float)
    draft = assemble_model(
        columns,
        matrix,
        sources or {"DCE0": SHAPE},
        name="toy",
        title="Toy",
        target=usual_target("ER"),
        normaliser=None,
        classifier=Logistic(coefficients=coefficients or [1.5] * len(columns), intercept=0),
        threshold=0.5,
        validations=[toy_record()],
    )
    return draft.changed(**{"normaliser": fit_normaliser("z-score", draft.unharmonised(matrix))} | fields)
