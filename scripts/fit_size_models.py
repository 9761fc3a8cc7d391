"""Fit the five size models on TCGA, then validate each once on Duke.

    python scripts/fit_size_models.py TABLES

TABLES holds tcga/radiomics.csv, tcga/labels.csv, duke/features.csv.gz and duke/labels.csv.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from RadReceptorLogic.features.protocol import load_protocol
from RadReceptorLogic.features.source import Source
from RadReceptorLogic.models.card import card_text
from RadReceptorLogic.models.classifiers import from_sklearn
from RadReceptorLogic.models.model import save_model
from RadReceptorLogic.models.normalisers import fit_normaliser
from RadReceptorLogic.models.schema import Model, Population, assemble_model, usual_target
from RadReceptorLogic.resources import resource
from RadReceptorLogic.training import statistics
from RadReceptorLogic.training.site_fitting import REPEATS, SiteCases, folds, validated
from RadReceptorLogic.training.validation import validation_record

COLUMNS = np.array(["DCE0.original_shape_VoxelVolume", "DCE0.original_shape_Maximum3DDiameter"])
TCGA_COLUMNS = ["Size/Lesion volume (S1)", "Maximum Diameter (S5)"]
DUKE_COLUMNS = ["Volume_cu_mm_Tumor", "TumorMajorAxisLength_mm"]
CANDIDATES = ([0], [1], [0, 1])
LABELS = {"ER": "ER", "PR": "PR", "HER2": "HER2", "TN": "Triple-negative", "node_positive": "Node status"}
CREDIT = (
    "Fitted on the TCGA-BRCA features of Morris, Giger et al. (TCIA, doi:10.7937/K9/TCIA.2014.8SIPIY6G, CC BY 3.0), "
    "with TCGA's labels. Validated on the Duke cohort of Saha et al. 2021 (TCIA, doi:10.7937/TCIA.e3sv-re93, "
    "CC BY-NC 4.0), of which only summary figures are kept."
)


def fit(target: str, sizes: np.ndarray, labels: np.ndarray, chosen: list[int]) -> Model:
    """A baseline gets no threshold, so that size alone never calls a receptor."""
    logs = np.log(sizes[:, chosen])
    normaliser = fit_normaliser("z-score", logs)
    regression = LogisticRegression().fit(normaliser.apply(logs), labels)
    return assemble_model(
        COLUMNS[chosen].tolist(),
        sizes[:, chosen],
        {"DCE0": Source(kind="radiomics", sequence="DCE", protocol=load_protocol("shape").as_dict())},
        name=f"size-{usual_target(target).name.lower()}",
        title=f"{LABELS[target]} from tumour size (baseline)",
        description="A size baseline: a logistic regression on the logarithm of the tumour's size. It sees no texture "
        "or enhancement, and says only how often tumours of this size had the result.",
        credit=CREDIT,
        target=usual_target(target),
        population=Population(text="Biopsy-proven invasive breast cancer, before treatment"),
        normaliser=normaliser,
        classifier=from_sklearn(regression),
    )


def choose(sizes: np.ndarray, labels: np.ndarray) -> list[int]:
    """Volume, unless another candidate beats it in cross-validation by more than one standard error."""
    scores = np.empty((len(CANDIDATES), REPEATS, len(labels)))
    for repeat, train, test in folds(labels, np.arange(len(labels)), seed=0):
        for index, chosen in enumerate(CANDIDATES):
            logs = np.log(sizes[:, chosen])
            normalised = fit_normaliser("z-score", logs[train]).apply(logs)
            regression = LogisticRegression().fit(normalised[train], labels[train])
            scores[index, repeat, test] = regression.predict_proba(normalised[test])[:, 1]
    aucs = [statistics.delong(labels, candidate) for candidate in scores]
    best = int(np.argmax([area.auc for area in aucs]))
    return CANDIDATES[best if aucs[best].auc > aucs[0].auc + aucs[best].variance ** 0.5 else 0]


def cross_validated(target: str, sizes: np.ndarray, labels: np.ndarray) -> Model:
    """The choice of features is repeated inside each fold."""
    scores = np.empty((REPEATS, len(labels)))
    for repeat, train, test in folds(labels, np.arange(len(labels)), seed=0):
        chosen = choose(sizes[train], labels[train])
        model = fit(target, sizes[train], labels[train], chosen)
        scores[repeat, test] = model.scores(sizes[test][:, chosen])
    record = validation_record(labels, scores, cohort="TCGA", method="cross-validation")
    return fit(target, sizes, labels, choose(sizes, labels)).changed(validations=[record])


def labelled(folder: Path, features: str, columns: list[str], target: str) -> tuple[np.ndarray, np.ndarray]:
    table = pd.read_csv(folder / features, index_col=0)[columns]
    table = table.join(pd.read_csv(folder / "labels.csv", index_col=0)[target]).dropna()
    return table[columns].to_numpy(), table[target].to_numpy(bool)


def size_model(tables: Path, target: str) -> Model:
    model = cross_validated(target, *labelled(tables / "tcga", "radiomics.csv", TCGA_COLUMNS, target))
    sizes, labels = labelled(tables / "duke", "features.csv.gz", DUKE_COLUMNS, target)
    return validated(
        model, SiteCases(sizes[:, np.isin(COLUMNS, model.columns)], labels, np.arange(len(labels)), name="Duke")
    )


if __name__ == "__main__":
    for label in LABELS:
        fitted = size_model(Path(sys.argv[1]), label)
        save_model(fitted, resource("Models", f"{fitted.name}.json"), replace=True)
        print(card_text(fitted), end="\n\n")
