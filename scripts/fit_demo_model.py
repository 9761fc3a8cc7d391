"""Fit the demo's texture model on generated phantoms, and test it on others.

python scripts/fit_demo_model.py
"""

from typing import get_args

import numpy as np
import SimpleITK as sitk
from sklearn.linear_model import LogisticRegression

from RadReceptorLogic.features.conditions import Conditions
from RadReceptorLogic.features.measure import default_sources, measure, source_key
from RadReceptorLogic.features.protocol import load_protocol
from RadReceptorLogic.imaging.case import Case
from RadReceptorLogic.imaging.phantom import Shape, breast_phantom
from RadReceptorLogic.imaging.phantom.cohort import HETEROGENEITY_SD, MEAN_HETEROGENEITY
from RadReceptorLogic.models.card import card_text
from RadReceptorLogic.models.classifiers import from_sklearn
from RadReceptorLogic.models.inputs import logged
from RadReceptorLogic.models.model import save_model
from RadReceptorLogic.models.normalisers import fit_normaliser
from RadReceptorLogic.models.schema import Model, Population, Target, assemble_model
from RadReceptorLogic.resources import resource
from RadReceptorLogic.training import statistics
from RadReceptorLogic.training.validation import validation_record

CASES_A_SET = 300
PROTOCOL = load_protocol("breast-mri")
# With a fixed number of grey levels these do not depend on the field of view, which is small in the training phantoms.
CANDIDATES = [name for name in PROTOCOL.feature_names() if "_glcm_" in name and not name.endswith("MCC")]


def phantom(index: int) -> Case:
    """Every shape and a wide range of sizes; odd indices are the heterogeneous class."""
    random = np.random.default_rng([1, index])
    return breast_phantom(
        int(random.integers(2**62)),
        heterogeneity=float(np.clip(random.normal(MEAN_HETEROGENEITY[index % 2], HETEROGENEITY_SD), 0, 1)),
        diameter_mm=random.uniform(14, 38),
        shape=random.choice(get_args(Shape), p=[0.7, 0.1, 0.1, 0.1]),
        compact=True,
    )


def demo_model() -> Model:
    sources = {source_key(source): source for source in default_sources(phantom(0), PROTOCOL)}
    features, volumes = [], []
    for case in map(phantom, range(2 * CASES_A_SET)):
        found = [measure(case, case.lesions[0], source, CANDIDATES, "kernels").values for source in sources.values()]
        features.append([[values[name] for name in CANDIDATES] for values in found])
        volumes.append(np.count_nonzero(sitk.GetArrayViewFromImage(case.lesions[0].outline)))
    (train, test), labels = np.split(np.array(features), 2), np.arange(CASES_A_SET) % 2

    strength = np.apply_along_axis(lambda values: abs(statistics.auc(labels, values) - 0.5), 0, train)
    best = strength.argmax(axis=1)
    train, test = (part[:, np.arange(len(sources)), best] for part in (train, test))
    on_log = (train > 0).all(axis=0).tolist()  # Several of these features have a long tail.
    normaliser = fit_normaliser("z-score", logged(train, on_log))
    model = assemble_model(
        [f"{key}.{CANDIDATES[index]}" for key, index in zip(sources, best, strict=True)],
        train,
        sources,
        on_log,
        name="demo-texture",
        title="Demo: tumour texture (synthetic)",
        description="For the demo alone. It tells phantoms generated with strong texture from those with weak texture, "
        "by one feature from each sequence. It says nothing about biology.",
        credit="RadReceptor's phantom generator.",
        target=Target(name="Demo", positive="Heterogeneous", negative="Homogeneous"),
        population=Population(text="Generated phantoms only"),
        synthetic=True,
        normaliser=normaliser,
        classifier=from_sklearn(LogisticRegression().fit(normaliser.apply(logged(train, on_log)), labels)),
    )
    threshold, scores = statistics.youden_threshold(labels, model.scores(train)), model.scores(test)
    record = validation_record(
        labels,
        scores,
        cohort="generated cohort",
        method="held-out test set",
        calls=scores >= threshold,
        volume_auc=statistics.auc(labels, volumes[CASES_A_SET:]),
    )
    conditions = {key: Conditions.of(phantom(0), source) for key, source in sources.items()}
    return model.changed(threshold=threshold, validations=[record]).with_conditions(conditions)


if __name__ == "__main__":
    fitted = demo_model()
    save_model(fitted, resource("Models", f"{fitted.name}.json"), replace=True)
    print(card_text(fitted))
