"""What is withheld or listed because of the outline, the order and times of the phases, or the field of view."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk

from RadReceptorLogic import InputError, extract_features, load_model, predict_case, run_batch, train, validate
from RadReceptorLogic.cohort.table_sources import read_sources
from RadReceptorLogic.features.conditions import Conditions
from RadReceptorLogic.features.protocol import load_protocol
from RadReceptorLogic.features.source import Source
from RadReceptorLogic.imaging.case import Case, Lesion, Series
from RadReceptorLogic.jobs.exporting import export_case
from RadReceptorLogic.models.model import model_text
from RadReceptorLogic.models.prediction.result import migrated_result
from support.ball import as_image, ball, ball_voxels
from support.dce_case import uniform_case
from support.formats import fields
from support.motion import moved
from support.toy_model import toy_model

FORMATS = Path(__file__).parents[1] / "formats"
MEAN = "original_firstorder_Mean"
PROTOCOL = {
    "imageType": {"Original": {}},
    "featureClass": {"shape": ["VoxelVolume"], "firstorder": ["Mean"]},
    "setting": {"normalize": True},
}
QUICK = {"engine": "kernels", "stability": False}


def noisy_case(seed=0, radius_mm=6, levels=(100, 300, 280), times_s=(0, 90, 300)):
    inside, random = ball_voxels(radius_mm), np.random.default_rng(seed)
    frames = tuple(as_image(np.where(inside, level, 100) + random.normal(0, 5, inside.shape)) for level in levels)
    return Case({"DCE": Series(frames, times_s)}, (Lesion("1", "Tumour", as_image(inside)),))


def write_cohort(folder, cases):
    rows = []
    for number, case in enumerate(cases):
        (folder / str(number)).mkdir()
        images = {f"dce{phase}": frame for phase, frame in enumerate(case.series["DCE"].frames)}
        images |= dict.fromkeys(["mask", "mask_reader2"], case.lesions[0].outline)
        for name, image in images.items():
            sitk.WriteImage(image, folder / str(number) / f"{name}.nrrd")
        times = " ".join(map(str, case.series["DCE"].times_s))
        rows.append({"patient": number, "folder": folder / str(number), "times": times, "ER": number % 2})
    return pd.DataFrame(rows)


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    """24 sound cases, in which the odd ones enhance more; then one with a late phase, and one outlined beside it."""
    folder = tmp_path_factory.mktemp("cohort")
    cases = [noisy_case(n, 5 + n / 12, (100, 180 + 120 * (n % 2), 280), (0, 80 + n, 300)) for n in range(24)]
    beside = Lesion("1", "Tumour", as_image(ball_voxels(4, (8, 6, 6))))
    cases += [noisy_case(times_s=(0, 280, 400)), replace(noisy_case(), lesions=(beside,))]
    manifest = write_cohort(folder, cases)
    return manifest, folder / "out", run_batch(manifest, folder / "out", PROTOCOL, jobs=1)


def texture_model(**fields):
    source = Source(kind="radiomics", sequence="DCE", phase=1, protocol=load_protocol(PROTOCOL).as_dict())
    model = toy_model([f"DCE1.{MEAN}"], [[0], [5], [10]], {"DCE1": source}, **fields)
    return model.with_conditions({"DCE1": Conditions.of(noisy_case(), source)})


def headline(case, model, **options):
    return predict_case(case, [model], **QUICK | options)["lesions"][0]["predictions"][0]["headline"]


@pytest.mark.parametrize("preview", [False, True])
def test_an_outline_with_a_serious_finding_gets_no_prediction_until_it_is_accepted(preview):
    beside = Lesion("1", "Tumour", as_image(ball_voxels(4, (8, 6, 6))))
    case = replace(noisy_case(), lesions=(beside,))
    assert headline(case, toy_model(), preview=preview) == "Withheld: outline in doubt"
    assert headline(case, toy_model(), preview=preview, accept_outlines=True).startswith("Call")
    assert headline(replace(case, lesions=(replace(beside, accepted=True),)), toy_model()).startswith("Call")


def test_an_accepted_outline_with_a_serious_finding_is_never_called_stable(tmp_path):
    case, model = noisy_case(), toy_model(matrix=200 * np.exp([[-1.5], [0], [1.5]]))
    assert predict_case(case, [model], "kernels")["lesions"][0]["predictions"][0]["stability"]["stable"]
    twice = replace(case, lesions=(case.lesions[0], replace(case.lesions[0], id="2", name="Copy")))
    result = predict_case(twice, [model], "kernels", accept_outlines=True)
    assert not result["lesions"][1]["predictions"][0]["stability"]["stable"]
    export_case(twice, result, report=tmp_path / "report.html")
    assert "Stable" not in (tmp_path / "report.html").read_text("utf-8").split("<section>")[2]


def test_findings_of_a_version_1_result_are_not_serious():
    stored = json.loads((FORMATS / "result-v1.json").read_bytes())
    stored["lesions"][0]["findings"] = [{"code": "holes", "text": "It has a hole."}]
    assert migrated_result(stored)["lesions"][0]["findings"][0]["serious"] is False


@pytest.mark.parametrize(("time_s", "withheld"), [(29, True), (30, False), (150, False), (151, True)])
def test_a_model_is_withheld_on_a_phase_far_from_its_own(time_s, withheld):
    found = headline(noisy_case(times_s=(0, time_s, 300)), texture_model())
    assert (found == "Withheld: phase at another time") == withheld


def test_unknown_times_are_noted_and_phases_out_of_order_are_withheld_even_if_accepted():
    (lesion,) = predict_case(noisy_case(times_s=None), [texture_model()], **QUICK)["lesions"]
    assert lesion["predictions"][0]["status"] == "call" and "no times" in " ".join(lesion["notes"])
    swapped = noisy_case(levels=(300, 100, 280))
    assert headline(swapped, texture_model(), accept_outlines=True) == "Withheld: phases out of order"
    assert headline(swapped, toy_model(), accept_outlines=True).startswith("Call")


def test_the_command_stops_at_swapped_phases_and_its_json_withholds_every_prediction(cli, tmp_path):
    write_cohort(tmp_path, [noisy_case(levels=(300, 100, 280))])
    run = cli("predict", "--study", tmp_path / "0", "--json")
    assert run.exit_code == 1 and "--accept-phases" in run.stderr
    predictions = json.loads(run.stdout)["lesions"][0]["predictions"]
    assert {one["headline"] for one in predictions} == {"Withheld: phases in doubt"}


def test_a_cropped_image_is_withheld_but_one_stored_along_other_axes_is_not():
    def changed(change):
        case = noisy_case()
        return replace(case, series={"DCE": Series(tuple(map(change, case.series["DCE"].frames)))})

    assert headline(changed(lambda image: image[6:27]), texture_model()) == "Withheld: other field of view"
    turned = changed(lambda image: sitk.PermuteAxes(image[:30], (2, 0, 1)))
    found = Conditions.of(turned, texture_model().sources["DCE1"])
    assert found.field_of_view_mm == ((30, 30), (32, 32), (32, 32))


@pytest.mark.parametrize("protocol", ["breast-mri", "nodes"])
def test_exactly_the_features_that_cropping_changes_keep_the_field_of_view(protocol):
    image, mask = ball()
    whole, cropped = (extract_features(one, mask, protocol, "kernels") for one in (image, image[6:27, 6:27, 3:14]))
    source = Source(kind="radiomics", sequence="T2WI", protocol=load_protocol(protocol).as_dict())
    conditions = Conditions(field_of_view_mm=[(32, 32)] * 3)
    changed = {name for name in whole if whole[name] != pytest.approx(cropped[name], rel=1e-6)}
    assert changed == {name for name in whole if conditions.bearing_on(source, [name])}
    assert (whole.notes, "cropped" in cropped.notes[0]) == ((), True)


def test_batch_lists_doubts_and_training_says_what_it_leaves_out_and_keeps_the_conditions(cohort, tmp_path):
    manifest, out, summary = cohort
    problems = pd.read_csv(out / "problems.csv")
    assert set(zip(problems["patient"], problems["columns"], strict=True)) == {(24, "DCE1"), (25, "outline_doubts")}
    assert summary["in_doubt"] == 1 and "in doubt: 1" in summary["text"] and "field of view: 1" in summary["text"]
    stable = pd.DataFrame({"feature": [f"DCE1.{MEAN}"]})
    trained = train(summary["table"], tmp_path, "patient", "ER", manifest[["patient", "ER"]], jobs=1, icc=stable)
    assert trained["patients"] == 25 and any("Left out: 1" in note for note in trained["notes"])
    assert read_sources(summary["table"]).conditions["DCE1"].time_s == (82, 102)
    assert load_model(tmp_path / "model.json").conditions == read_sources(summary["table"]).conditions


def test_accepted_rows_are_validated_on_with_a_note_and_widen_the_models_conditions(cohort, tmp_path):
    manifest, _, _ = cohort
    model = texture_model().changed(conditions={"DCE1": Conditions(time_s=(200, 200))})
    summary = run_batch(manifest, tmp_path, models=[model], accept_outlines=True, jobs=1)
    assert pd.read_csv(tmp_path / "problems.csv")["problem"].str.contains("200 s in the cases of the model").sum() == 25
    result = validate(model, summary["table"], tmp_path / "new.json", "patient", "ER", manifest[["patient", "ER"]])
    assert result["patients"] == 26 and any("were accepted" in note for note in result["notes"])
    assert load_model(tmp_path / "new.json").conditions["DCE1"].time_s == (82, 200)


def test_batch_checks_copied_second_readings_on_perturbed_outlines(cohort):
    _, _, summary = cohort
    rows = pd.read_csv(summary["icc"]).set_index("feature")
    assert "25 of 25 cases are near copies" in summary["text"] and set(rows["dice"]) == {1}
    assert rows["icc"].max() < 1 and set(rows["note"]) == {"On perturbed outlines."}


def test_a_model_of_version_1_takes_the_phases_as_acquired_and_refuses_an_aligned_table(cohort, tmp_path):
    old = load_model(FORMATS / "model-v1-kinetic.json")
    case, _ = uniform_case()
    shaken = moved(case, {1: (0, 0, 4)})
    overlap = (ball_voxels() & ball_voxels(centre=(8, 16, 20))).sum() / 455
    (lesion,) = predict_case(shaken, [old], accept_outlines=True, **QUICK)["lesions"]
    assert lesion["features"][old.columns[0]] == pytest.approx(150 * overlap, abs=0.5)
    with pytest.raises(InputError, match="phase alignments"):
        run_batch(cohort[0], tmp_path, "shape", clinical=True, models=[old])
    assert load_model("paper-er").takes("chicago", Source(kind="chicago"))


def test_the_samples_of_version_2_open_and_have_the_fields_that_are_written_today(cohort):
    sample = FORMATS / "model-v2.json"
    assert load_model(sample).conditions["DCE1"].time_s == (90, 90)
    assert fields(json.loads(sample.read_bytes())) == fields(json.loads(model_text(texture_model())))
    assert read_sources(FORMATS / "table-2.csv") == read_sources(cohort[2]["table"])


def test_a_file_named_adc_is_measured_in_its_unit_without_being_told(tmp_path):
    image, mask = ball()
    for name in ("breast_ADC", "image"):
        sitk.WriteImage(image * 4e-6, tmp_path / f"{name}.nrrd")
    named, unnamed = (extract_features(tmp_path / f"{name}.nrrd", mask) for name in ("breast_ADC", "image"))
    assert named == extract_features(image * 4e-6, mask, sequence="ADC") and named[MEAN] > 1000
    assert "--sequence ADC" in unnamed.notes[0]
