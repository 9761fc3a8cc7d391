import errno
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from RadReceptorLogic.errors import InputError, OutputExists
from RadReceptorLogic.features.source import Source
from RadReceptorLogic.imaging.phantom.cohort import cohort_case, write_cohort
from RadReceptorLogic.imaging.reading import read_case_folder
from RadReceptorLogic.jobs.batch import run_batch
from RadReceptorLogic.jobs.prediction import predict_case
from RadReceptorLogic.jobs.training import TrainingSummary, train
from RadReceptorLogic.models.model import load_model
from RadReceptorLogic.models.prediction.verdict import verdict
from RadReceptorLogic.outputs import Outputs
from RadReceptorLogic.progress import Cancelled
from RadReceptorLogic.reports.study.document import part_files
from RadReceptorLogic.training.recipe import CrossValidation, load_recipe
from support.breastdcedl import convert_slices
from support.formats import fields
from support.planted import node_table, planted_matrix, sequence_table
from support.table_sources import write_sources

SMALL_RECIPE = Path(__file__).parents[1] / "formats" / "recipe-v1.yaml"


def quick(name, **changes):
    return load_recipe(name).changed(validation=CrossValidation(folds=3, repeats=1), **changes)


def trained(folder, frame, target, recipe, **options):
    frame.to_csv(folder / "table.csv", index=False)
    summary = train(folder / "table.csv", folder / "out", "patient", target, recipe=recipe, jobs=1, **options)
    assert set(part_files(folder / "out", "study")) == set(folder.glob("out/*/study-*.*"))
    return summary


def table_of(folder, name):
    return pd.read_csv(folder / "out" / "tables" / f"study-{name}.csv")


def prediction(case, model):
    result = predict_case(case, [model], "kernels", stability=False)
    return result["lesions"][0]["predictions"][0]


def test_the_command_writes_the_same_private_self_contained_files_for_the_same_seed(cli, tmp_path):
    matrix, labels = planted_matrix(40, 3, 2)
    frame = pd.DataFrame(matrix, columns=["<script>a$x^$", "+b", "c"])
    frame = frame.assign(patient=[f"Müller {row}" for row in range(40)], ER=np.where(labels, "Positive", "neg"))
    frame.to_excel(tmp_path / "Jane Doe.xlsx", index=False)
    frame[::-1].to_csv(tmp_path / "Jane Doe.csv", index=False, sep=";")
    written = []
    for name in ("Jane Doe.csv", "Jane Doe.csv", "Jane Doe.xlsx"):
        out = tmp_path / f"out{len(written)}"
        result = cli(
            "train", tmp_path / name, "--id", "Patient", "--target", "er", "--recipe", SMALL_RECIPE, "--out", out
        )
        assert "Validated AUC" in result.output
        written.append({path.name: path.read_text("utf-8") for path in out.rglob("*.*")})
    assert written[0] == written[1]
    summary, page = json.loads(written[0]["summary.json"]), written[0]["report.html"]
    assert (
        summary["auc"] == json.loads(written[2]["summary.json"])["auc"] == load_model(out / "model.json").validation.auc
    )
    assert {"study-roc.svg", "study-calibration.svg", "study-decision-curve.svg", "study-tripod.csv"} < set(written[0])
    assert not re.search(
        r"Müller|Jane Doe|<script", "".join(text for name, text in written[0].items() if name.endswith(("html", "svg")))
    )
    assert not re.search(r"Müller|Jane Doe", "".join(written[0].values()))
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)', page))
    assert "'+b" in written[0]["study-features.csv"]


def test_only_a_finished_run_that_is_told_to_replaces_the_earlier_model(cli, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "model.json").write_text("earlier")

    def cancel(share, text):
        if share > 0.5:
            raise Cancelled

    with pytest.raises(Cancelled):
        trained(tmp_path, sequence_table(30, 2), "Ki67", quick("default"), replace=True, progress=cancel)
    command = "train", tmp_path / "table.csv", "--id", "patient", "--out", tmp_path / "out", "--target"
    result = cli(*command, "Ki76", "--replace")
    assert (result.exit_code, "Did you mean 'Ki67'" in result.output) == (1, True)
    assert "--replace" in cli(*command, "Ki67").stderr
    assert [path.read_text() for path in (tmp_path / "out").iterdir()] == ["earlier"]
    assert cli(*command, "Ki67", "--replace", "--recipe", SMALL_RECIPE).exit_code == 0
    assert load_model(tmp_path / "out" / "model.json").target.name == "Ki67"


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.filterwarnings("ignore:The DataFrame has columns from batch")
def test_a_study_changes_as_one_and_spares_the_users_files(tmp_path, monkeypatch):
    def run(**options):
        train(sequence_table(30, 2), tmp_path, "patient", "Ki67", recipe=SMALL_RECIPE, **options)

    def full_disk(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    own = dict.fromkeys(["figures/roc.svg", "figures/study-flow.svg", "tables/study-mine.csv", "notes.txt"], b"mine")
    before = own | {"figures/study-gini.svg": b"stale", "figures/study-roc.svg": b"earlier"}
    for name, content in before.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    with pytest.raises(OutputExists):
        run(progress=lambda share, text: pytest.fail("The refusal came after the work had begun."))
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(Outputs, "csv", full_disk)
        run(replace=True)
    assert contents(tmp_path) == before
    run(replace=True)
    after = contents(tmp_path)
    assert own.items() < after.items() and "figures/study-gini.svg" not in after
    assert b"<svg" in after["figures/study-roc.svg"]


def test_a_summary_keeps_the_fields_of_version_1(tmp_path):
    sample = json.loads(SMALL_RECIPE.with_name("summary-v1.json").read_text())
    trained(tmp_path, sequence_table(30, 2), "Ki67", SMALL_RECIPE)
    assert fields(sample) <= fields(json.loads((tmp_path / "out" / "summary.json").read_text()))


def test_an_icc_table_filters_under_a_recipe_that_has_no_cut_off_of_its_own(tmp_path):
    frame = sequence_table(30, 2)
    stable = [name for name in frame if name.startswith("ADC")]
    pd.DataFrame({"feature": stable}).to_csv(tmp_path / "stable.csv", index=False)
    summary = trained(tmp_path, frame, "Ki67", quick("default", minimum_icc=None), icc=tmp_path / "stable.csv")
    assert set() < set(summary["features"]) <= set(stable)


def test_texture_that_only_mirrors_size_is_shown_beside_volume(tmp_path):
    random, radius = np.random.default_rng(0), np.linspace(4, 15, 60)
    columns = {
        "original_shape_VoxelVolume": 4.19 * radius**3,
        "original_glrlm_RunLengthNonUniformity": radius**3 * random.normal(1, 0.05, 60),
        "original_glcm_Contrast": random.random(60),
    }
    frame = pd.DataFrame(columns).assign(patient=range(60), large=(radius > 9).astype(int))
    summary = trained(tmp_path, frame, "large", quick("default"))
    assert summary["volume_auc"] > 0.99
    assert "not shown to differ from volume alone" in summary["conclusion"]
    with_volume = table_of(tmp_path, "features").set_index("Feature")["Spearman with volume"]
    assert (
        with_volume["original_glrlm_RunLengthNonUniformity"] > 0.95 > 0.3 > abs(with_volume["original_glcm_Contrast"])
    )


def test_the_receptor_recipe_shows_what_choosing_on_the_test_set_adds(data, tmp_path):
    folder, recipe = data / "tables/tcga", quick("receptors", normalisers=["none", "whitening"], subsets=[2])
    summary = train(
        folder / "radiomics.csv", tmp_path / "out", "CLID", "ER", folder / "labels.csv", recipe, clinical=["site"]
    )
    assert len(table_of(tmp_path, "test-set")) == 6
    assert set(part_files(tmp_path / "out", "study")) == set(tmp_path.glob("out/*/*"))
    assert summary["test_set"]["auc_if_chosen_on_it"] >= summary["test_set"]["auc"]
    assert table_of(tmp_path, "baseline")["Test"].dropna().tolist() == ["Fisher", "rank-sum"]
    assert table_of(tmp_path, "normalisers")["Features that agree"].tolist()[0] == 36
    assert (tmp_path / "out/figures/study-bland-altman.svg").is_file()


def test_the_ki67_recipe_finds_the_telling_sequence_and_builds_a_nomogram(tmp_path):
    frame = sequence_table(110, 6)
    summary = trained(tmp_path, frame, "Ki67", quick("ki67"), clinical=["age_years", "spiculated_margin"])
    assert summary["auc"] > 0.85
    signatures = table_of(tmp_path, "signatures")
    areas = signatures["Test AUC"].str[:4].astype(float).groupby(signatures["Signature"], sort=False).mean()
    assert list(areas.index) == ["T2WI", "DCE", "DWI", "ADC", "All sequences", "Clinical", "Combined"]
    assert (len(signatures), len(table_of(tmp_path, "delong"))) == (28, 21)
    assert areas["T2WI"] > 0.8 > areas[["DCE", "DWI", "ADC"]].max()

    model, terms = load_model(tmp_path / "out/model.json"), table_of(tmp_path, "rad-score")
    assert [axis.label for axis in model.nomogram][:2] == ["Rad-score", "Age, years"]
    rad_score = (
        (frame[terms["Feature"]].to_numpy() - terms.iloc[:, 2].to_numpy())
        / terms["b"].to_numpy()
        @ terms["Coefficient"]
    )
    assert (rad_score.min(), rad_score.max()) == pytest.approx((model.nomogram[0].lowest, model.nomogram[0].highest))


def nodes_recipe(**changes):
    return quick("nodes", analysis=load_recipe("nodes").analysis.model_copy(update=changes))


def test_the_node_recipe_can_conclude_that_no_stable_model_exists(tmp_path):
    frame = node_table(0, n_features=4)
    pd.DataFrame({"feature": frame.columns[6:], "icc": [0.95, 0.85, 0.5, 0.5]}).to_csv(
        tmp_path / "icc.csv", index=False
    )
    recipe = nodes_recipe(splits=2, icc_cutoffs=[0.8, 0.99])
    summary = trained(tmp_path, frame, "metastasis", recipe, clinical=["age", "histology"], icc=tmp_path / "icc.csv")
    assert "No stable model exists" in summary["conclusion"]
    model = load_model(tmp_path / "out/model.json")
    assert (model.population.lesion_kind, verdict(model, 0.9).status) == ("node", "withheld")
    splits = table_of(tmp_path, "splits")
    assert splits["Variant"].unique().tolist() == ["Radiomics", "ICC > 0.80", "50 voxels or more", "Clinical"]
    assert splits["Model"].unique().tolist() == ["1a", "1b", "2a", "2b"]
    assert splits[splits["Variant"] == "ICC > 0.80"]["Features"].max() <= 2
    assert table_of(tmp_path, "gini")["Gini importance"].sum() == pytest.approx(1)


def test_the_node_recipe_finds_a_stable_model_where_there_is_one(tmp_path):
    summary = trained(tmp_path, node_table(3, n_features=4), "metastasis", nodes_recipe(splits=3, minimum_voxels=None))
    assert summary["stable"]
    assert table_of(tmp_path, "split-selection").iloc[0].tolist() == ["1a", "T2WI.original_glcm_F0", 1]


def test_a_generated_cohort_goes_from_images_to_predictions_on_new_cases(tmp_path):
    write_cohort(tmp_path / "cases", 40)
    run_batch(tmp_path / "cases", tmp_path, jobs=1)
    labels = tmp_path / "cases/labels.csv"
    summary = train(tmp_path / "features.csv", tmp_path / "out", "patient", "label", labels, quick("default"))
    assert summary["synthetic"]
    assert summary["auc"] > 0.75 > summary["volume_auc"]
    shown = [prediction(cohort_case(index, seed=1)[0], tmp_path / "out/model.json") for index in range(8)]
    assert all(each["synthetic"] for each in shown)
    assert np.mean([each["score"] for each in shown[1::2]]) > np.mean([each["score"] for each in shown[::2]]) + 0.15


def test_real_slices_go_from_images_to_a_model_that_measures_them_alike(data, tmp_path):
    cases = convert_slices(data / "images/breastdcedl-slices", tmp_path / "cases", every=12)
    # The outlines are boxes, and one slice shows hardly any enhancement.
    run_batch(tmp_path / "cases", tmp_path, protocol="breast-mri-2d", jobs=1, accept_outlines=True, accept_phases=True)
    labels = tmp_path / "cases/labels.csv"
    summary = train(tmp_path / "features.csv", tmp_path / "out", "patient", "HR", labels, quick("default"))
    assert (summary["patients"], summary["synthetic"]) == (45, False)
    result = predict_case(read_case_folder(cases[0]), [tmp_path / "out/model.json"], feature_protocol="breast-mri-2d")[
        "lesions"
    ][0]
    row = pd.read_csv(tmp_path / "features.csv", index_col="patient").loc[cases[0].name, summary["features"]]
    assert [result["features"][name] for name in row.index] == pytest.approx(row.tolist(), rel=1e-6)
    assert result["predictions"][0]["auc"] == summary["auc"]


def test_a_frame_of_a_batch_gives_the_model_of_its_file_or_says_what_is_lost(tmp_path):
    frame = sequence_table(30, 2).drop(columns="spiculated_margin").assign(date=range(20200101, 20200131))
    frame.to_csv(tmp_path / "features.csv", index=False)
    write_sources(tmp_path / "features.csv", {"T2WI": Source(kind="radiomics", sequence="T2WI", protocol={})}, True)
    frame, recipe = pd.read_csv(tmp_path / "features.csv", index_col="patient"), quick("default")
    from_file = train(tmp_path / "features.csv", tmp_path / "file", "patient", "Ki67", recipe=recipe)
    from_frame = train(frame, tmp_path / "frame", "patient", "Ki67", frame[["Ki67"]], recipe, sources=tmp_path)
    assert from_file["synthetic"] and from_frame["synthetic"]
    assert (from_frame["auc"], from_frame["features"]) == (from_file["auc"], from_file["features"])
    assert from_file.keys() == TrainingSummary.__required_keys__
    with pytest.warns(UserWarning, match="Give sources="):
        bare = train(frame, tmp_path / "bare", "patient", "Ki67", recipe=recipe, features="*")
    assert "Give sources=" in bare["notes"][0] and bare["left_out"]["date"] == "excluded"


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"feature": ["a"]}, "Did you mean 'features'"), ({"kind": "cyst"}, "tumour, node"), ({"sources": "."}, "batch")],
)
def test_a_wrong_option_is_named(tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        train(sequence_table(30, 2), tmp_path / "out", "patient", "Ki67", **options)
    assert not (tmp_path / "out").exists()
