from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import spearmanr

from RadReceptorLogic.agreement import variation
from RadReceptorLogic.agreement.perturbation import perturbed_outlines
from RadReceptorLogic.imaging.case import Case, Lesion, Series
from RadReceptorLogic.imaging.geometry import place
from RadReceptorLogic.models.explanation.stability import check_stability
from support.ball import as_image, ball, ball_voxels
from support.stability import estimated_and_true_iccs
from support.toy_model import VOLUME, toy_model

IMAGE, MASK = ball()
CASE, LESION = Case({"DCE": Series((IMAGE,))}), Lesion("1", "Tumour", MASK)


def volume_model(typical_mm3, log_sd):
    return toy_model(matrix=typical_mm3 * np.exp([[-log_sd], [0], [log_sd]]))


def test_the_estimate_sets_the_outlines_variance_against_the_training_spread_on_the_log_scale():
    volumes = [place(outline, IMAGE).inside.sum() for outline in perturbed_outlines(MASK, within=[IMAGE])]
    (stability,) = check_stability(CASE, LESION, [volume_model(200, 1.5)])
    (feature,) = stability["features"]
    assert feature["icc_estimate"] == pytest.approx(1.5**2 / (1.5**2 + np.mean(np.log(np.divide(volumes, 455)) ** 2)))
    assert (stability["stable"], feature["feature"], feature["passes"]) == (True, VOLUME, True)
    log_odds = np.log(2 * np.array([min(volumes), max(volumes)]) / 200)
    assert stability["rate_range"] == pytest.approx(1 / (1 + np.exp(-log_odds)))
    assert "estimated" in stability["text"]


def test_a_feature_that_varies_less_between_patients_than_between_outlines_fails():
    (stability,) = check_stability(CASE, LESION, [volume_model(400, 0.25)])
    assert not stability["stable"]
    assert "1 of 1 features" in stability["text"] and "flips" not in stability["text"]


def test_a_call_at_the_threshold_flips_though_its_feature_passes():
    (stability,) = check_stability(CASE, LESION, [volume_model(910, 1.5)])
    assert (stability["stable"], stability["features"][0]["passes"]) == (False, True)
    assert "the call flips" in stability["text"]


def test_one_reader_who_disagrees_outweighs_thirty_close_perturbations():
    lesion = replace(LESION, other_readings=(as_image(ball_voxels(11)), MASK * 0))
    (stability,) = check_stability(CASE, lesion, [volume_model(200, 1.5)])
    variance = np.log(ball_voxels(11).sum() / 455) ** 2 / 2
    assert stability["features"][0]["icc_estimate"] == pytest.approx(1.5**2 / (1.5**2 + variance))
    assert not stability["stable"] and "2 readings" in stability["text"]


def test_a_reading_that_cannot_be_measured_makes_the_prediction_unstable():
    lesion = replace(LESION, other_readings=(as_image(ball_voxels(), origin=(500, 0, 0)),))
    (stability,) = check_stability(CASE, lesion, [volume_model(200, 1.5)])
    assert not stability["stable"] and "1 of the outlines cannot be measured" in stability["text"]


def test_a_feature_that_was_constant_in_training_never_passes():
    (stability,) = check_stability(CASE, LESION, [toy_model(matrix=[[200.0]] * 2)])
    assert (stability["features"][0]["icc_estimate"], stability["stable"]) == (None, False)


def test_the_sequences_own_outline_is_the_one_perturbed():
    own = Lesion("1", "Tumour", as_image(ball_voxels(3)), own_outlines={"DCE": MASK})
    models = [volume_model(200, 1.5)]
    assert check_stability(CASE, own, models) == check_stability(CASE, LESION, models)


def test_models_share_the_work_and_get_what_each_would_alone(monkeypatch):
    models, calls = [volume_model(200, 1.5), toy_model(["DCE0.original_shape_Maximum3DDiameter"])], []
    alone = [check_stability(CASE, LESION, [model])[0] for model in models]
    monkeypatch.setattr(variation, "perturbed_outlines", lambda *given: calls.append(1) or perturbed_outlines(*given))
    assert check_stability(CASE, LESION, models) == alone
    assert len(calls) == 1


def test_the_estimate_tracks_the_true_icc_of_a_generated_cohort():
    estimates, true = estimated_and_true_iccs(cases=24, seed=1, perturbations=8)
    typical = np.median(estimates, axis=0)
    assert spearmanr(typical, true).statistic > 0.7
    assert np.mean((typical > 0.75) == (true > 0.75)) > 0.75
