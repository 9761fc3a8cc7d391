"""Programs that follow the manual of version 0.1.0 keep working. These are its Python examples, as it gave them."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk
from sklearn.naive_bayes import GaussianNB

import RadReceptorLogic.jobs.batch
from RadReceptorLogic import extract_features
from RadReceptorLogic.agreement.consensus import consensus_outline
from RadReceptorLogic.agreement.overlap import compare_outlines, disagreement_image
from RadReceptorLogic.agreement.review import findings
from RadReceptorLogic.features.dce import measure_chicago
from RadReceptorLogic.features.measure import default_sources
from RadReceptorLogic.features.protocol import load_protocol
from RadReceptorLogic.features.source import Source
from RadReceptorLogic.features.voxel_map import voxel_map
from RadReceptorLogic.imaging.enhancement import lesion_curve
from RadReceptorLogic.imaging.outlining import prepare_outline
from RadReceptorLogic.imaging.phantom import breast_phantom, write_case
from RadReceptorLogic.imaging.phantom.cohort import cohort_case
from RadReceptorLogic.imaging.reading import read_case_folder
from RadReceptorLogic.imaging.registration import carry_outline
from RadReceptorLogic.jobs.agreement import add_reading, evaluate_study
from RadReceptorLogic.jobs.prediction import predict_case
from RadReceptorLogic.jobs.training import train
from RadReceptorLogic.models.classifiers import from_sklearn
from RadReceptorLogic.models.model import load_model, save_model
from RadReceptorLogic.models.normalisers import fit_normaliser
from RadReceptorLogic.models.schema import assemble_model, usual_target


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_case_is_written_read_measured_and_predicted():
    write_case(breast_phantom(seed=1, heterogeneity=0.9, diameter_mm=30, shape="rim", compact=True), "case")
    case = read_case_folder("case")
    assert (case.series["DCE"].times_s[0], [lesion.kind for lesion in case.lesions]) == (0, ["tumour"])

    image, mask = sitk.ReadImage("case/t2.nrrd"), sitk.ReadImage("case/mask.seg.nrrd")
    features = extract_features(image, mask, "breast-mri", engine="auto")
    assert features["original_glcm_Contrast"] > 0
    assert features.engine == "pyradiomics"
    assert "another grid" in features.notes[0]

    t2 = default_sources(case, "breast-mri")[0]
    entropy = voxel_map(case, case.lesions[0], t2, "original_glcm_JointEntropy")
    assert np.nanmax(sitk.GetArrayViewFromImage(entropy)) > 0
    assert "initial rise" in lesion_curve(case, case.lesions[0])["text"]
    assert list(measure_chicago(case, case.lesions[0], ["K1", "T11"]).values) == ["K1", "T11"]

    prediction = predict_case(read_case_folder("case"), ["size-er"])["lesions"][0]["predictions"][0]
    assert "base rate" in prediction["headline"]
    assert "Duke" in prediction["validation"]


def test_outlines_are_made_carried_and_compared():
    case = breast_phantom(compact=True)
    outliner = prepare_outline(case, "DCE", point_lps_mm=(86, -43, 1))
    tight, usual, generous = (outliner.outline(sensitivity) for sensitivity in (0.3, 0.5, 0.7))
    on_dwi = carry_outline(usual, case.frame("DCE", 1), case.frame("DWI", -1), register=True)
    assert on_dwi.GetSpacing() == case.frame("DWI").GetSpacing()
    assert isinstance(findings(case, case.lesions[0]), list)
    assert compare_outlines(usual, case.lesions[0].outline).dice > 0.8
    assert set(np.unique(sitk.GetArrayFromImage(disagreement_image([tight, usual, generous])))) == {0, 1, 2}
    assert compare_outlines(consensus_outline([tight, usual, generous], "staple"), usual).dice > 0.9


def test_readings_make_an_agreement_study():
    for number in range(5):
        case, _ = cohort_case(number, second_reader=True)
        lesion = case.lesions[0]
        add_reading("study", case, lesion, f"case-{number}", "Reader A", protocol="shape")
        add_reading("study", case, replace(lesion, outline=lesion.other_readings[0]), f"case-{number}", "Reader B")
    result = evaluate_study("study", "inter", cutoff=0.8)
    assert "5" in result["text"]
    assert result["stable_features"]


def test_ones_own_classifier_is_stored():
    labels = np.arange(60) % 2
    entropy = np.random.default_rng(0).normal(4 + 0.3 * labels, 0.3)[:, np.newaxis]
    normaliser = fit_normaliser("z-score", entropy)
    fitted = GaussianNB().fit(normaliser.apply(entropy), labels)
    model = assemble_model(
        ["DCE1.original_firstorder_Entropy"],
        entropy,
        {"DCE1": Source(kind="radiomics", sequence="DCE", phase=1, protocol=load_protocol("breast-mri").as_dict())},
        log=[False],
        name="entropy",
        title="ER from entropy",
        target=usual_target("ER"),
        synthetic=True,
        normaliser=normaliser,
        classifier=from_sklearn(fitted),
    )
    save_model(model, "entropy.json")
    expected = fitted.predict_proba(normaliser.apply(np.array([[4.4]])))[:, 1]
    assert load_model("entropy.json").scores([[4.4]]) == pytest.approx(expected)


def test_a_cohort_is_measured():
    write_case(cohort_case(0)[0], "cohort/case-1")
    RadReceptorLogic.jobs.batch.run_batch("cohort", "measured")
    assert pd.read_csv("measured/features.csv")["patient"].tolist() == ["case-1"]


def test_a_model_is_trained():
    patients, label = [f"p{number}" for number in range(40)], np.arange(40) % 2
    values = np.random.default_rng(0).normal(2 * label, 1)
    pd.DataFrame({"patient": patients, "T2WI.mean": values, "ADC.mean": values[::-1]}).to_csv(
        "features.csv", index=False
    )
    pd.DataFrame({"patient": patients, "label": label}).to_csv("labels.csv", index=False)
    summary = train("features.csv", "t2-model", "patient", "label", labels="labels.csv", features=["T2WI.*"])
    assert 0.5 < summary["auc_interval"][0] <= summary["auc"]
    assert "volume_auc" in summary
    assert Path("t2-model/model.json").is_file()
