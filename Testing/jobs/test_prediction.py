import json
from dataclasses import replace

import numpy as np
import pytest

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.features.clinical_form import case_of
from RadReceptorLogic.features.protocol import load_protocol
from RadReceptorLogic.features.source import Source
from RadReceptorLogic.imaging.case import Case, Lesion, Series
from RadReceptorLogic.imaging.phantom import breast_phantom
from RadReceptorLogic.imaging.reading import open_case
from RadReceptorLogic.jobs.model_list import list_models
from RadReceptorLogic.jobs.prediction import predict_case
from RadReceptorLogic.models.model import save_model
from RadReceptorLogic.models.schema import Population, SiteCorrection
from RadReceptorLogic.progress import Cancelled
from support.ball import as_image, ball, ball_voxels
from support.toy_model import toy_model

IMAGE, MASK = ball()
CASE = Case({"DCE": Series((IMAGE, IMAGE))}, (Lesion("1", "Ball", MASK),))


def texture_model(bin_width=25, sequence="DCE", **fields):
    source = Source(kind="radiomics", sequence=sequence, protocol={"setting": {"binWidth": bin_width}})
    return toy_model(["S.original_glcm_Contrast"], [[-50], [0], [50]], {"S": source}, **fields)


def predictions(case, *models, **options):
    return predict_case(case, models, **{"stability": False} | options)["lesions"][0]["predictions"]


def with_outlines(*outlines):
    return replace(CASE, lesions=tuple(Lesion(str(n), "Tumor", as_image(one)) for n, one in enumerate(outlines)))


def test_a_lesion_gets_its_size_and_the_models_score_by_hand():
    lesion = predict_case(CASE, [toy_model()], stability=False)["lesions"][0]
    assert (lesion["volume_mm3"], lesion["engines"]) == (910, ["pyradiomics"])
    assert lesion["predictions"][0]["score"] == pytest.approx(1 / (1 + 0.91**-1.5))


def test_the_default_models_are_the_size_baselines_and_the_result_is_strict_json():
    result = json.loads(json.dumps(predict_case(CASE), allow_nan=False))
    found = result["lesions"][0]["predictions"]
    assert [one["target"] for one in found] == ["ER", "PR", "HER2", "TN", "Node"]
    assert all(one["status"] == "tendency" and one["stability"] and "AUC" in one["validation"] for one in found)


def test_a_preview_has_the_same_scores_from_the_kernels_and_nothing_extra():
    models = [toy_model(), texture_model()]
    preview = predict_case(CASE, models, preview=True, feature_protocol="breast-mri")
    lesion = preview["lesions"][0]
    assert (preview["preview"], lesion["engines"], len(lesion["features"])) == (True, ["kernels"], 3)
    assert [one["stability"] for one in lesion["predictions"]] == [None, None]
    scores = [one["score"] for one in predictions(CASE, *models)]
    assert [one["score"] for one in lesion["predictions"]] == pytest.approx(scores)


def test_a_feature_protocol_adds_its_features_on_every_sequence():
    case = breast_phantom(compact=True)
    features = predict_case(case, engine="kernels", stability=False, feature_protocol="breast-mri")["lesions"][0][
        "features"
    ]
    names = load_protocol("breast-mri").feature_names()
    assert all(features[f"{key}.{name}"] is not None for key in ("T2WI", "DCE1", "DWI", "ADC") for name in names)


def test_models_with_other_settings_for_one_feature_each_get_their_own_value():
    lesion = predict_case(CASE, [texture_model(25), texture_model(50)], stability=False)["lesions"][0]
    fine, coarse = (one["contributions"][0]["value"] for one in lesion["predictions"])
    assert fine == pytest.approx(4 * coarse, rel=0.15)
    assert [lesion["features"][f"S.original_glcm_Contrast{number}"] for number in ("", " (2)")] == [fine, coarse]
    assert [one["model"] for one in lesion["predictions"]] == ["toy", "toy-2"]


def test_a_tumour_model_never_meets_a_node_nor_a_node_model_a_tumour():
    case = replace(CASE, lesions=(*CASE.lesions, Lesion("2", "Node", MASK, "node")))
    result = predict_case(
        case, [toy_model(), toy_model(population=Population(lesion_kind="node"))], stability=False, accept_outlines=True
    )
    assert [
        [one["short"] for one in lesion["predictions"] if one["score"] is None] for lesion in result["lesions"]
    ] == [
        ["ER withheld: not a lymph node"],
        ["ER withheld: not a tumour"],
    ]
    assert [[one["status"] for one in lesion["predictions"]] for lesion in result["lesions"]] == [
        ["call", "withheld"],
        ["withheld", "call"],
    ]


def test_a_synthetic_model_is_applied_to_phantoms_alone():
    model = toy_model(synthetic=True)
    assert predictions(CASE, model)[0]["headline"] == "Withheld: for phantoms only"
    assert predictions(replace(CASE, synthetic=True), model)[0]["status"] == "call"


@pytest.mark.parametrize(
    ("biopsy", "cause"),
    [
        ({"HER2": True}, "The biopsy shows HER2+."),
        ({"ER": False, "PR": False}, "The biopsy shows ER− and PR−."),
        ({"ER": False}, "normaliser is unpublished"),
        ({"ER": True, "HER2": False}, "normaliser is unpublished"),
    ],
)
def test_the_rad_score_is_withheld_outside_its_population_and_until_it_is_fitted(biopsy, cause):
    prediction = predictions(replace(CASE, biopsy=biopsy), "paper-ki67")[0]
    assert prediction["status"] == "withheld"
    assert cause in prediction["detail"]


def test_a_missing_sequence_a_table_model_and_an_unnamed_site_do_not_stop_another_model():
    sites = dict.fromkeys("AB", SiteCorrection(scale=[1], shift=[0]))
    models = texture_model(sequence="T2WI"), toy_model(["x"]), toy_model(harmonisation=sites), toy_model()
    found = predictions(CASE, *models, stability=True)
    assert [one["headline"] for one in found[:3]] == [
        "Withheld: missing input",
        "Withheld: table model",
        "Withheld: site needed",
    ]
    assert "no T2WI image" in found[0]["detail"]
    assert found[3]["score"] == predictions(CASE, models[2], site="B")[0]["score"] > 0


def test_a_broken_model_file_is_a_problem_without_its_path_and_the_others_go_on(tmp_path):
    broken, good = tmp_path / "Jane.json", tmp_path / "Jane 2.json"
    broken.write_text("{")
    save_model(toy_model(["clinical.age_years"], sources={"clinical": Source(kind="clinical")}), good)
    result = predict_case(CASE, [broken, "size-er", good], stability=False)
    assert [one["model"] for one in result["lesions"][0]["predictions"]] == ["size-er", "toy"]
    assert result["problems"][0].startswith("Model 1 was left out. The model file is not valid JSON")
    assert "Jane" not in json.dumps(result)
    listed = list_models([broken, good])
    assert "not valid JSON" in listed[-2]["problem"]
    assert listed[-1]["form_fields"] == ["age_years"]


def test_a_model_takes_answers_from_the_clinical_form():
    model = toy_model(["clinical.age_years"], [[40], [50], [60]], {"clinical": Source(kind="clinical")})
    assert predictions(CASE, model)[0]["headline"] == "Withheld: missing input"
    assert predictions(replace(CASE, clinical={"age_years": 50}), model)[0]["score"] == 0.5


def test_lesions_of_no_one_or_four_voxels_get_their_count_and_the_others_go_on():
    outlines = np.zeros((3, 16, 32, 32), bool)
    outlines[1, 8, 16, 16] = outlines[2, 8, 16, 14:18] = True
    *bad, good = predict_case(with_outlines(*outlines, ball_voxels()), [toy_model()])["lesions"]
    for lesion, count in zip(bad, ("0 voxels", "1 voxel", "4 voxels"), strict=True):
        assert lesion["predictions"][0]["status"] == "withheld"
        assert count in lesion["predictions"][0]["detail"]
    assert good["predictions"][0]["status"] == "call"


def test_no_3d_model_is_applied_to_one_slice():
    case = with_outlines(ball_voxels(10) & (np.arange(16) == 8)[:, np.newaxis, np.newaxis])
    assert all("2D" in one["detail"] and one["score"] is None for one in predictions(case, "size-er", texture_model()))


def test_a_lesion_partly_outside_one_sequence_gets_no_prediction_from_the_rest_of_it():
    case = replace(CASE, series={**CASE.series, "T2WI": Series((IMAGE[:16],))})
    cut, whole = predictions(case, texture_model(sequence="T2WI"), texture_model())
    assert (cut["status"], whole["status"]) == ("withheld", "call")
    assert "% of the lesion lies outside T2WI" in cut["detail"]


@pytest.mark.parametrize(("image", "bin_width"), [(as_image(ball_voxels() * 300.0), 25), (IMAGE, 5000)])
def test_a_lesion_of_one_grey_level_withholds_texture_but_not_size(image, bin_width):
    texture, size = predictions(replace(CASE, series={"DCE": Series((image,))}), texture_model(bin_width), toy_model())
    assert (texture["headline"], size["status"]) == ("Withheld: unusable input", "call")


def test_a_call_on_its_threshold_is_shown_as_unstable_on_the_overlay():
    prediction = predictions(CASE, toy_model(), stability=True)[0]
    assert not prediction["stability"]["stable"]
    assert prediction["short"].endswith("unstable")


def test_a_call_and_the_biopsy_give_a_tumours_subtype():
    case = replace(CASE, biopsy={"HER2": True})
    subtype = predict_case(case, [toy_model(threshold=0.1)], stability=False)["lesions"][0]["subtype"]
    assert subtype == "Luminal B, HER2-positive (ER predicted from MRI, the rest by biopsy)"


def test_one_biopsy_is_not_spread_over_several_tumours():
    case = replace(CASE, lesions=(CASE.lesions[0], replace(CASE.lesions[0], id="2")), biopsy={"HER2": True})
    with pytest.raises(InputError, match="describe one tumour"):
        predict_case(case)


def test_a_node_shares_the_biopsy_of_the_only_tumour():
    tumour = replace(CASE.lesions[0], biopsy={"HER2": True})
    node = replace(CASE.lesions[0], id="2", kind="node")
    assert case_of(replace(CASE, lesions=(tumour, node)), node).biopsy == {"HER2": True}
    assert case_of(replace(CASE, lesions=(tumour, CASE.lesions[0], node)), node).biopsy == {}


def test_progress_rises_and_can_cancel():
    shares = []
    predict_case(with_outlines(ball_voxels(), ball_voxels(7)), progress=lambda share, text: shares.append(share))
    assert shares == sorted(shares) and 0.5 < shares[-1] < 1

    def cancel(share, text):
        raise Cancelled

    with pytest.raises(Cancelled):
        predict_case(CASE, progress=cancel)


def test_a_case_without_a_lesion_is_refused():
    with pytest.raises(InputError, match="no outlined lesion"):
        predict_case(replace(CASE, lesions=()))


def test_a_signature_scores_a_real_case_as_a_reproduction(data):
    folder = data / "images/duke-153"
    case = open_case(
        dce=sorted(folder.glob("dce*")), mask=folder / "mask_threshold_derived.nii.gz", times=range(0, 600, 120)
    )
    prediction = predictions(case, "paper-pr")[0]
    assert (prediction["status"], prediction["level"], prediction["rate"]) == ("score", None, None)
    assert "reproduction" in prediction["short"]
