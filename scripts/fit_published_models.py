"""Write the papers' own models: four receptor signatures refitted on TCGA, and the Ki-67 Rad-score as published.

    python scripts/fit_published_models.py TABLES

TABLES holds tcga/radiomics.csv and tcga/labels.csv.
"""

import re
import sys
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from imblearn.over_sampling import SMOTE
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import GaussianNB

from RadReceptorLogic.features.measure import source_key
from RadReceptorLogic.features.protocol import load_protocol
from RadReceptorLogic.features.source import Source
from RadReceptorLogic.imaging.sequences import SEQUENCES
from RadReceptorLogic.models.card import card_text
from RadReceptorLogic.models.classifiers import Logistic, from_sklearn
from RadReceptorLogic.models.inputs import Input
from RadReceptorLogic.models.model import save_model
from RadReceptorLogic.models.normalisers import NormaliserKind, Quantiles, fit_normaliser
from RadReceptorLogic.models.schema import Model, Population, assemble_model, usual_target
from RadReceptorLogic.resources import resource
from RadReceptorLogic.training import statistics
from RadReceptorLogic.training.site_fitting import REPEATS, folds
from RadReceptorLogic.training.validation import validation_record


class Signature(NamedTuple):
    target: str
    codes: tuple[str, str]
    normaliser: NormaliserKind
    estimator: Any
    published_auc: float


FOREST = RandomForestClassifier(100, min_samples_leaf=5, random_state=0)
SIGNATURES = (
    Signature("ER", ("T11", "S2"), "whitening", FOREST, 0.86),
    Signature("PR", ("E4", "T5"), "quantile", GaussianNB(), 0.93),
    Signature("HER2", ("T8", "K6"), "whitening", FOREST, 0.91),
    Signature("TN", ("T11", "G2"), "whitening", FOREST, 0.91),
)
ON_OTHER_SCALES = ["M2", "M3", "T7"]
"""RadReceptor's values of these lie far from the table's, and whitening would mix that error into every feature."""
RECEPTOR_CREDIT = (
    'Signature: "The Impact of Normalization Approaches to Automatically Detect Radiogenomic Phenotypes Characterizing '
    'Breast Cancer Receptors Status". Data: the TCGA-BRCA features of Morris, Giger et al. '
    "(TCIA, doi:10.7937/K9/TCIA.2014.8SIPIY6G, CC BY 3.0), with TCGA's labels."
)

RAD_SCORE_INTERCEPT = 1.1998
RAD_SCORE_TERMS = (
    (-0.0348, "ADC", "wavelet-LLH_gldm_SmallDependenceLowGrayLevelEmphasis"),
    (-0.3029, "DCE", "wavelet-HLL_gldm_SmallDependenceLowGrayLevelEmphasis"),
    (0.3678, "DCE", "wavelet-HHH_gldm_DependenceNonUniformity"),
    (0.2167, "T2WI", "wavelet-LHL_glcm_Correlation"),
    (0.3736, "T2WI", "wavelet-LHH_glcm_Imc2"),
    (0.6594, "T2WI", "wavelet-LHH_gldm_DependenceVariance"),
    (0.5211, "T2WI", "wavelet-LHH_glrlm_LongRunLowGrayLevelEmphasis"),
    (0.6672, "T2WI", "wavelet-HLH_glcm_Correlation"),
    (0.1984, "T2WI", "wavelet-HLH_glrlm_LongRunEmphasis"),
    (-0.2013, "T2WI", "wavelet-HHH_firstorder_Mean"),
    (0.2827, "T2WI", "wavelet-HHH_glcm_Idn"),
)


def fit(signature: Signature, codes: list[str], matrix: np.ndarray, labels: np.ndarray) -> Model:
    """The paper's steps: normalise all features, keep two, balance the classes by SMOTE, and fit."""
    normaliser = fit_normaliser(signature.normaliser, matrix)
    selected = np.array([codes.index(code) for code in signature.codes])
    if isinstance(normaliser, Quantiles):  # Once the reference is known, the others need not be measured.
        normaliser = normaliser.changed(quantiles=normaliser.quantiles[selected])
        codes, matrix, selected = list(signature.codes), matrix[:, selected], np.arange(2)
    balanced = SMOTE(random_state=0).fit_resample(normaliser.apply(matrix)[:, selected], labels)
    target = usual_target(signature.target)
    return assemble_model(
        [f"chicago.{code}" for code in codes],
        matrix,
        {"chicago": Source(kind="chicago", aligned=False)},
        name=f"paper-{target.name.lower()}",
        title=f"{target.positive.rstrip('+')} from DCE (reproduction)",
        description="A published signature, refitted. Its two features were chosen on these same patients, so even "
        "our cross-validated AUC is optimistic. The training values came from other software than RadReceptor, and "
        "whether the model transfers to RadReceptor's values is unvalidated. M2, M3 and T7, whose scales are known to "
        "differ, are left out of the normaliser.",
        credit=RECEPTOR_CREDIT,
        target=target,
        population=Population(text="Biopsy-proven invasive breast cancer, before treatment"),
        reproduction=True,
        published_auc=signature.published_auc,
        takes_logs=False,
        normaliser=normaliser,
        selected=selected,
        classifier=from_sklearn(clone(signature.estimator).fit(*balanced)),
    )


def signature_model(tables: Path, signature: Signature) -> Model:
    table = pd.read_csv(tables / "tcga/radiomics.csv", index_col=0)
    table = table.rename(columns=lambda column: re.findall(r"\((\w+)\)", column)[-1]).drop(columns=ON_OTHER_SCALES)
    codes = list(table)
    known = pd.read_csv(tables / "tcga/labels.csv", index_col=0)[signature.target].dropna()
    matrix, labels = table.loc[known.index].to_numpy(), known.to_numpy(bool)
    scores = np.empty((REPEATS, len(labels)))
    for repeat, train, test in folds(labels, np.arange(len(labels)), seed=0):
        model = fit(signature, codes, matrix[train], labels[train])
        scores[repeat, test] = model.scores(matrix[test][:, [codes.index(item.name) for item in model.inputs]])
    volume_auc = statistics.auc(labels, matrix[:, codes.index("S1")])
    record = validation_record(
        labels, scores, cohort="TCGA", method="cross-validation", volume_auc=max(volume_auc, 1 - volume_auc)
    )
    return fit(signature, codes, matrix, labels).changed(validations=[record])


def rad_score_model() -> Model:
    protocol = load_protocol("ki67").as_dict()
    sources = [
        Source(kind="radiomics", sequence=sequence, phase=SEQUENCES[sequence].usual_frame, protocol=protocol)
        for _, sequence, _ in RAD_SCORE_TERMS
    ]
    return Model(
        name="paper-ki67",
        title="Ki-67 from the published Rad-score",
        description="The paper's 11 terms and coefficients, for Ki-67 of 14% or more. They take z-scores whose means "
        "and deviations are unpublished, as are the extraction settings, for which the ki67 protocol stands in.",
        credit='Rad-score: "Machine Learning with Multiparametric MRI-based Radiomics Models for Preoperative '
        'Prediction of Ki-67 Status in Luminal Breast Cancer".',
        target=usual_target("Ki67"),
        population=Population(
            text="Biopsy-proven luminal (ER+ or PR+), HER2-negative, unifocal masses",
            excludes=[{"HER2": True}, {"ER": False, "PR": False}],
        ),
        reproduction=True,
        published_auc=0.92,
        sources={source_key(source): source for source in sources},
        inputs=[
            Input(source=source_key(one), name=term[2]) for one, term in zip(sources, RAD_SCORE_TERMS, strict=True)
        ],
        normaliser=None,
        classifier=Logistic(coefficients=[term[0] for term in RAD_SCORE_TERMS], intercept=RAD_SCORE_INTERCEPT),
    )


if __name__ == "__main__":
    for model in (*(signature_model(Path(sys.argv[1]), signature) for signature in SIGNATURES), rad_score_model()):
        save_model(model, resource("Models", f"{model.name}.json"), replace=True)
        print(card_text(model), end="\n\n")
