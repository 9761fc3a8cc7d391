import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.features.measure import measure
from RadReceptorLogic.imaging.phantom.cohort import cohort_case
from RadReceptorLogic.jobs.prediction import predict_case
from RadReceptorLogic.jobs.site import ValidationSummary, recalibrate, validate
from RadReceptorLogic.models.model import load_model, save_model
from RadReceptorLogic.models.schema import SiteCorrection
from support.table_sources import write_sources
from support.toy_model import SHAPE, VOLUME, toy_model


def cohort(size=600, slope=0.6, shift=1.0):
    """True log odds are `slope` * z + `shift`, where the toy model takes 1.5 z."""
    random = np.random.default_rng(0)
    z = random.normal(size=size)
    labels = np.where(random.random(size) < expit(slope * z + shift), "Positive", "neg")
    return pd.DataFrame({"patient": [f"P{n}" for n in range(size)], VOLUME: 1000 * np.exp(z), "ER": labels})


@pytest.fixture
def run(tmp_path):
    def run(job, table, model=None, target="ER", sources=None, synthetic=False, **options):
        if not isinstance(model, str):
            save_model(model or toy_model(), model := tmp_path / "model.json", replace=True)
        table.to_csv(tmp_path / "table.csv", index=False)
        if sources:
            write_sources(tmp_path / "table.csv", sources, synthetic)
        summary = job(model, tmp_path / "table.csv", tmp_path / "new.json", "patient", target, **options)
        return summary, load_model(tmp_path / "new.json")

    return run


def test_validation_leaves_the_scores_and_takes_the_calls_of_a_model_that_is_not_calibrated_there(run):
    table = cohort()
    summary, model = run(validate, table, cohort="St Elsewhere")
    assert summary["auc"] == pytest.approx(roc_auc_score(table.ER == "Positive", table[VOLUME]))
    assert summary["calibration_slope"] == pytest.approx(0.6 / 1.5, abs=0.12)
    assert summary["status"] == "tendency"
    assert "Toy, held-out" in summary["card"] and "St Elsewhere, external validation" in summary["card"]
    assert model.scores([[2000]]) == toy_model().scores([[2000]])


def test_recalibration_finds_the_sites_line_and_earns_calls(run):
    summary, model = run(recalibrate, cohort(2000))
    assert (model.calibration.slope, model.calibration.intercept) == pytest.approx((0.4, 1.0), abs=0.1)
    assert (summary["status"], len(model.validations)) == ("call", 2)
    assert model.classifier == toy_model().classifier


@pytest.mark.parametrize("slope", [0, -1.5])
def test_recalibration_rescues_neither_a_useless_model_nor_a_reversed_one(run, slope):
    assert run(recalibrate, cohort(200, slope, 0))[0]["status"] == "withheld"


def test_a_model_is_never_validated_on_cases_that_it_was_fitted_on(run):
    _, fitted = run(recalibrate, cohort().head(200))
    with pytest.raises(InputError, match="fitted on"):
        run(validate, cohort().head(200), fitted, replace=True)
    assert run(validate, cohort(), fitted, replace=True)[0]["patients"] == pytest.approx(400, abs=2)


def test_nodes_gaps_and_copies_are_left_out_with_a_note(run):
    table = cohort(100).assign(kind=["node"] * 5 + ["tumour"] * 95)
    table.loc[5:7, VOLUME] = np.nan
    summary, _ = run(validate, pd.concat([table, table.tail(2)]), sources={"DCE0": SHAPE})
    assert (summary["cases"], len(summary["notes"])) == (92, 3)


@pytest.mark.parametrize(
    ("table", "options", "cause"),
    [
        (cohort(20), {}, "too few"),
        (cohort().rename(columns={VOLUME: "size"}), {}, "no column for the model's input"),
        (cohort(), {"columns": {"nope": VOLUME}}, "no input 'nope'"),
        (cohort().assign(**{VOLUME: lambda table: table[VOLUME] / 1000}), {}, "units"),
        (cohort().rename(columns={"ER": "HER2 status"}), {"target": "HER2 status"}, "predicts ER"),
        (cohort(), {"sources": {"DCE0": SHAPE.model_copy(update={"protocol": {}})}}, "other settings"),
        (cohort(), {"model": toy_model(synthetic=True), "sources": {"DCE0": SHAPE}}, "fitted on phantoms"),
        (cohort(), {"model": toy_model(normaliser=None)}, "recalibrate"),
    ],
)
def test_a_table_that_does_not_suit_the_model_is_refused_and_nothing_is_written(run, tmp_path, table, options, cause):
    with pytest.raises(InputError, match=cause):
        run(validate, table, **options)
    assert not (tmp_path / "new.json").exists()


def test_only_a_model_file_is_overwritten(run, tmp_path):
    (tmp_path / "new.json").write_text("labels")
    with pytest.raises(InputError, match="not a model file"):
        run(validate, cohort(), replace=True)
    assert (tmp_path / "new.json").read_text() == "labels"


def test_an_earlier_model_is_replaced_only_on_request(run):
    run(validate, cohort(), cohort="First")
    with pytest.raises(InputError, match="--replace"):
        run(validate, cohort(), cohort="Second")
    assert "Second" in run(validate, cohort(), cohort="Second", replace=True)[0]["card"]


def test_a_category_of_a_table_model_is_read_from_its_words(run):
    table = cohort(100, shift=0).assign(Margin=lambda table: np.where(table.ER == "neg", "Smooth", "Spiculated"))
    assert run(validate, table, toy_model(["Margin = spiculated"], [[0], [0], [1], [1]]))[0]["auc"] == 1


def test_a_harmonising_model_learns_a_new_sites_correction(run):
    sites = dict.fromkeys("AB", SiteCorrection(scale=[1], shift=[0]))
    table = cohort().assign(**{VOLUME: lambda table: table[VOLUME] * 300})
    with pytest.raises(InputError, match="Choose one of A, B"):
        run(validate, table, toy_model(harmonisation=sites))
    _, model = run(recalibrate, table, toy_model(harmonisation=sites), cohort="C")
    assert list(model.harmonisation) == ["C"]
    assert model.prepared([[300_000]]) == pytest.approx(np.log(1000), abs=0.1)


def test_one_step_fits_the_rad_score_to_a_site_and_it_then_predicts(run):
    published, rows = load_model("paper-ki67"), []
    for index in range(36):
        case = cohort_case(index)[0]
        rows.append({})
        for key, names in published.names_by_source().items():
            values = measure(case, case.lesions[0], published.sources[key], names, "kernels").values
            rows[-1] |= {f"{key}.{name}": value for name, value in values.items()}
    table = pd.DataFrame(rows)[published.columns]
    rad_score = ((table - table.mean()) / table.std()) @ published.classifier.coefficients
    table = table.assign(patient=table.index, Ki67=np.where(rad_score > rad_score.median(), "30%", "5%"))
    table["HER2"] = ["3+"] * 2 + ["0"] * 34

    summary, model = run(recalibrate, table, "paper-ki67", "Ki67", published.sources, synthetic=True)
    assert (summary["patients"], model.synthetic) == (34, True)
    assert summary["auc"] > 0.9
    assert model.normaliser.centre == pytest.approx(table[published.columns][2:].mean().to_numpy())
    case = cohort_case(int(rad_score[2:].idxmax()))[0]
    fitting, excluded = (
        predict_case(replace(case, biopsy={"HER2": her2}), [model], preview=True)["lesions"][0]["predictions"][0]
        for her2 in (False, True)
    )
    assert (fitting["level"], excluded["status"]) == ("above", "withheld")


@pytest.mark.parametrize("target", ["PR", "TN"])
def test_a_signature_is_carried_over_to_values_on_another_scale(run, data, target):
    features = pd.read_csv(data / "tables/tcga/radiomics.csv", index_col=0)
    labels = pd.read_csv(data / "tables/tcga/labels.csv", index_col=0)[target]
    features = features[labels.reindex(features.index).notna()]
    table, name = (features * 50).join(labels).reset_index(names="patient"), f"paper-{target.lower()}"
    with pytest.raises(InputError, match="recalibrate"):
        run(validate, table, name, target)
    _, model = run(recalibrate, table, name, target)
    inputs = np.column_stack([features.filter(like=f"({item.name})").iloc[:, -1] for item in model.inputs])
    np.testing.assert_allclose(model.normalised(inputs * 50), load_model(name).normalised(inputs), atol=1e-5)


def test_the_command_validates_on_a_real_table_with_its_own_column_names(cli, data, tmp_path):
    duke = data / "tables/duke"
    arguments = ["size-node", duke / "features.csv.gz", "--labels", duke / "labels.csv", "--id", "Patient ID"]
    arguments += ["--target", "node_positive", "--column", "original_shape_VoxelVolume=Volume_cu_mm_Tumor"]
    summary = json.loads(cli("validate", *arguments, "--out", tmp_path / "node.json", "--json").stdout)
    assert round(summary["auc"], 2) == 0.68
    assert "recalibrated, cross-validation" in cli("recalibrate", *arguments, "--out", tmp_path / "site.json").stdout


def test_a_model_and_a_frame_serve_like_their_files(run, tmp_path):
    from_files, model = run(validate, cohort(), sources={"DCE0": SHAPE})
    frame, sources = cohort().set_index("patient"), tmp_path / "table.sources.json"
    assert validate(toy_model(), frame, tmp_path / "b.json", "patient", "ER", sources=sources) == from_files
    assert load_model(load_model(tmp_path / "b.json")) == model
    assert from_files.keys() == ValidationSummary.__required_keys__
