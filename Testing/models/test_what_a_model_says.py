import numpy as np
import pytest
from scipy.special import logit
from sklearn.ensemble import RandomForestClassifier

from RadReceptorLogic.features.source import Measurement, Source
from RadReceptorLogic.models.classifiers import from_sklearn
from RadReceptorLogic.models.explanation.nomogram import with_nomogram
from RadReceptorLogic.models.feature_titles import feature_label, value_label
from RadReceptorLogic.models.inputs import is_size
from RadReceptorLogic.models.normalisers import fit_normaliser
from RadReceptorLogic.models.prediction.objections import model_objection
from RadReceptorLogic.models.prediction.scoring import predict
from RadReceptorLogic.models.prediction.subtype import st_gallen_subtype
from RadReceptorLogic.models.schema import Calibration
from support.toy_model import toy_model, toy_record

CLINICAL = {"clinical": Source(kind="clinical")}
THREE = ["clinical.a", "clinical.b", "clinical.c"]


def predicted(model, *values):
    names = [item.name for item in model.inputs]
    return predict(model, dict.fromkeys(model.sources, Measurement(dict(zip(names, values, strict=True)))))


def test_a_calibrated_model_with_a_threshold_calls_and_shows_its_own_probability():
    high, low = predicted(toy_model(), 1000 * np.e), predicted(toy_model(), 1000 / np.e)
    assert (high["status"], high["level"], high["short"]) == ("call", "above", "ER+ (82%)")
    assert (low["level"], low["short"]) == ("below", "ER− (ER+ 18%)")
    assert high["rate"] == pytest.approx(1 / (1 + np.exp(-1.5)))
    assert "AUC 0." in high["validation"]


@pytest.mark.parametrize(
    "fields",
    [
        {"validations": [toy_record(slope=0.4)]},
        {"validations": [toy_record(slope=2)]},
        {"validations": [toy_record(slope=0.4, external=True), toy_record()]},
        {"validations": [toy_record(with_calls=False)]},
        {"threshold": None},
    ],
)
def test_any_other_model_shows_only_the_rate_seen_at_similar_scores(fields):
    model = toy_model(**fields)
    low, middle, high = (predicted(model, 1000 * np.exp(z)) for z in (-3.5, -0.1, 3.5))
    assert [one["level"] for one in (low, middle, high)] == ["below", "near", "above"]
    assert (high["status"], high["short"]) == ("tendency", "ER+ more likely than base rate")
    assert high["rate"] == model.validation.bands[-1].rate < high["score"]
    assert f"{high['score']:.0%}" not in high["detail"] + high["headline"]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"validations": [toy_record(slope=0)]}, "no better than chance"),
        ({"validations": [toy_record(), toy_record(slope=-1, external=True)]}, "no better than chance"),
        ({"validations": [toy_record(slope=0)], "reproduction": True}, "no better than chance"),
        ({"validations": []}, "not validated"),
        ({"stable": False}, "no stable model"),
        ({"normaliser": None}, "not fitted to your site"),
    ],
)
def test_a_model_without_good_validation_is_withheld(fields, cause):
    assert model_objection(toy_model(**fields)).cause == cause


def test_a_reproduction_gives_a_score_alone_until_a_site_validates_it():
    before = predicted(toy_model(reproduction=True), 1000)
    assert (before["status"], before["level"], before["rate"]) == ("score", None, None)
    assert before["short"] == "ER+ score 0.50 (reproduction)"
    assert predicted(toy_model(reproduction=True, validations=[toy_record(external=True)]), 1000)["status"] == "call"


@pytest.mark.parametrize("takes_logs", [True, False])
@pytest.mark.parametrize(("z", "withheld"), [(3.9, False), (-3.9, False), (4.1, True), (-4.1, True), (-np.inf, True)])
def test_a_size_is_withheld_beyond_four_deviations_of_its_logarithm(takes_logs, z, withheld):
    prediction = predicted(toy_model(takes_logs=takes_logs), 1000 * np.exp(z))
    assert (prediction["status"] == "withheld") is withheld
    assert ("Volume lies" in prediction["detail"]) is withheld
    assert (prediction["score"] is None) is withheld


def test_a_rare_yes_is_not_out_of_range():
    model = toy_model(["clinical.invasion"], np.arange(50)[:, np.newaxis] == 0, CLINICAL)
    assert predicted(model, 1)["status"] == "call"


def test_usual_values_in_a_combination_that_whitening_blows_up_are_withheld():
    matrix = np.random.default_rng(0).normal(size=(50, 3)) @ [[1, 1, 0], [0, 0.01, 0], [0, 0, 1]]
    model = toy_model(THREE, matrix, CLINICAL, normaliser=fit_normaliser("whitening", matrix))
    assert predicted(model, 1, 1, 0)["status"] == "call"
    assert predicted(model, 1, -1, 0)["headline"] == "Withheld: outside training range"


def test_a_regressions_contributions_add_up_to_its_log_odds_above_the_typical_case():
    model = toy_model(
        THREE, [[-1] * 3, [0] * 3, [1] * 3], CLINICAL, [1, -2, 0.5], calibration=Calibration(intercept=1, slope=2)
    )
    prediction = predicted(model, 1, 1, 0.5)
    assert [(one["feature"], one["contribution"]) for one in prediction["contributions"]] == [
        ("clinical.b", -4),
        ("clinical.a", 2),
        ("clinical.c", 0.5),
    ]
    assert logit(prediction["score"]) == pytest.approx(1 - 4 + 2 + 0.5)


def test_a_forests_leading_feature_is_the_one_that_decides():
    matrix = np.random.default_rng(0).normal(size=(200, 3))
    forest = RandomForestClassifier(20, random_state=0).fit(matrix, matrix[:, 1] > 1)
    model = toy_model(
        THREE, matrix, CLINICAL, classifier=from_sklearn(forest), normaliser=fit_normaliser("none", matrix)
    )
    leading = predicted(model, 0.5, 2, 0.5)["contributions"][0]
    assert (leading["feature"], leading["value"]) == ("clinical.b", 2)
    assert leading["contribution"] > 2


def test_nomogram_points_by_hand():
    matrix = [[-1] * 3, [0] * 3, [1] * 3]
    model = with_nomogram(
        toy_model(THREE, matrix, CLINICAL, [1, 1, -0.5]), matrix, {"Rad-score": THREE[:2], "C": THREE[2:]}
    )
    axes = {one["label"]: (one["value"], one["points"]) for one in predicted(model, 1, 0, -1)["contributions"]}
    assert axes == {"Rad-score": (1, 75), "C": (-1, 25)}


@pytest.mark.parametrize(
    ("biopsy", "subtype"),
    [
        ({"ER": True, "HER2": False, "Ki67": False}, "Luminal A"),
        ({"ER": False, "PR": True, "HER2": False, "Ki67": True}, "Luminal B, HER2-negative"),
        ({"ER": True, "HER2": True}, "Luminal B, HER2-positive"),
        ({"ER": False, "PR": False, "HER2": True}, "HER2-positive, non-luminal"),
        ({"ER": False, "PR": False, "HER2": False}, "Triple-negative"),
        ({"ER": True, "HER2": False}, None),
        ({"ER": False, "HER2": False}, None),
        ({}, None),
    ],
)
def test_biopsy_results_give_a_subtype_when_they_leave_only_one(biopsy, subtype):
    assert st_gallen_subtype(biopsy) == (subtype and f"{subtype} (by biopsy)")


def test_only_a_stable_and_undisputed_call_completes_a_subtype():
    biopsy = {"ER": True, "HER2": False}
    high = {"target": "Ki67", "status": "call", "level": "above", "stability": None}
    overruled = [high | {"target": "HER2"}, high | {"target": "TN"}, high | {"target": "Node"}]
    assert st_gallen_subtype(biopsy, [high, *overruled]) == (
        "Luminal B, HER2-negative (Ki-67 predicted from MRI, the rest by biopsy)"
    )
    assert st_gallen_subtype(biopsy, [high | {"status": "tendency"}]) is None
    assert st_gallen_subtype(biopsy, [high | {"stability": {"stable": False}}]) is None
    assert st_gallen_subtype(biopsy, [high, high | {"level": "below"}]) is None


@pytest.mark.parametrize(
    ("column", "label", "size"),
    [
        ("DCE0.original_shape_VoxelVolume", "Volume", True),
        ("original_shape_Maximum2DDiameterRow", "Maximum 2D diameter row", True),
        ("DCE1.original_shape_SurfaceVolumeRatio", "Surface volume ratio", False),
        ("T2WI.wavelet-LHL_glcm_Correlation", "T2WI texture: correlation (GLCM, wavelet LHL)", False),
        ("DCE1.log-sigma-3-0-mm-3D_firstorder_Mean", "DCE phase 1 signal: mean (LoG 3.0 mm)", False),
        ("chicago.S2", "Effective diameter (S2)", True),
        ("clinical.age_years", "Age, years", False),
        ("Ratio (T11=0.5)", "Ratio (T11=0.5)", False),
    ],
)
def test_features_get_plain_labels_and_sizes_are_recognised(column, label, size):
    assert (feature_label(column), is_size(column)) == (label, size)


def test_a_size_shown_with_its_value_has_its_unit():
    names = "VoxelVolume", "SurfaceArea", "MinorAxisLength", "SurfaceVolumeRatio"
    labels = [value_label(f"DCE0.original_shape_{name}") for name in names] + [value_label("chicago.S1")]
    assert [label.partition(", ")[2] for label in labels] == ["mm³", "mm²", "mm", "", "mm³"]
