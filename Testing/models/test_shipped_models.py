import runpy
from pathlib import Path

import numpy as np
import pytest

from RadReceptorLogic.imaging.phantom import breast_phantom
from RadReceptorLogic.imaging.phantom.cohort import cohort_case
from RadReceptorLogic.jobs.model_list import list_models
from RadReceptorLogic.jobs.prediction import predict_case
from RadReceptorLogic.models.model import load_model
from RadReceptorLogic.training.statistics import auc

SCRIPTS = Path(__file__).parents[2] / "scripts"


@pytest.mark.parametrize(("name", "duke_auc"), {"er": 0.63, "pr": 0.63, "her2": 0.62, "tn": 0.58, "node": 0.68}.items())
def test_a_size_model_rests_on_its_external_auc_and_gives_a_tendency(name, duke_auc):
    entry = next(entry for entry in list_models() if entry["name"] == f"size-{name}")
    assert (entry["default"], entry["status"], entry["uses_texture"]) == (True, "tendency", False)
    assert entry["validation"].startswith(f"AUC {duke_auc} (")
    assert all(words in entry["card"] for words in ("size baseline", "TCGA, cross", "Duke, external", "slope", "CC BY"))


def test_the_script_gives_the_shipped_size_model(data):
    fitted = runpy.run_path(SCRIPTS / "fit_size_models.py")["size_model"](data / "tables", "ER")
    shipped, volumes = load_model("size-er"), [[500], [5000], [50_000]]
    assert fitted.sources == shipped.sources
    assert fitted.scores(volumes) == pytest.approx(shipped.scores(volumes), abs=1e-3)
    assert [one.auc for one in fitted.validations] == pytest.approx([one.auc for one in shipped.validations], abs=5e-3)


@pytest.mark.parametrize(
    ("name", "codes", "normaliser", "classifier", "published"),
    [
        ("paper-er", ["T11", "S2"], "whitening", "forest", "0.86"),
        ("paper-pr", ["E4", "T5"], "quantile", "naive-bayes", "0.93"),
        ("paper-her2", ["T8", "K6"], "whitening", "forest", "0.91"),
        ("paper-tn", ["T11", "G2"], "whitening", "forest", "0.91"),
    ],
)
def test_a_signature_is_the_papers_and_is_not_ticked(name, codes, normaliser, classifier, published):
    model, entry = load_model(name), next(entry for entry in list_models() if entry["name"] == name)
    assert [model.inputs[position].name for position in model.classifier_inputs] == codes
    assert (model.normaliser.kind, model.classifier.kind) == (normaliser, classifier)
    assert (entry["default"], entry["status"]) == (False, "score")
    assert f"The paper's AUC: {published}" in entry["card"]
    assert "TCGA, cross-validation" in entry["card"]


def test_the_rad_score_has_the_papers_eleven_terms():
    model = load_model("paper-ki67")
    assert [item.source for item in model.inputs] == ["ADC", "DCE1", "DCE1"] + ["T2WI"] * 8
    log_odds = 1.1998 - 0.0348 - 0.3029 + 0.3678 + 0.2167 + 0.3736 + 0.6594 + 0.5211 + 0.6672 + 0.1984 - 0.2013 + 0.2827
    assert model.classify(np.ones((1, 11))) == pytest.approx(1 / (1 + np.exp(-log_odds)))


def test_the_demo_model_still_tells_new_phantoms_apart():
    cases, labels = zip(*(cohort_case(index, seed=7) for index in range(30)), strict=True)
    results = [predict_case(case, ["demo-texture"], preview=True) for case in cases]
    scores = np.array([result["lesions"][0]["predictions"][0]["score"] for result in results], float)
    shown = ~np.isnan(scores)
    assert shown.mean() > 0.9
    assert auc(np.array(labels)[shown], scores[shown]) > 0.75


def test_the_demo_model_calls_a_whole_phantom_and_says_that_it_is_synthetic():
    demo = predict_case(breast_phantom(heterogeneity=0.85), preview=True)["lesions"][0]["predictions"][0]
    assert (demo["model"], demo["status"], demo["level"], demo["synthetic"]) == ("demo-texture", "call", "above", True)
    assert "synthetic" in demo["title"]
    assert demo["validation"].startswith("Synthetic")
    assert {one["feature"].partition(".")[0] for one in demo["contributions"]} == {"T2WI", "DCE1", "DWI", "ADC"}
