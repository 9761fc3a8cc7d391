import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from RadReceptorLogic import InputError
from RadReceptorLogic.agreement.overlap import compare_outlines
from RadReceptorLogic.cohort.agreement_study import StoredOutline
from RadReceptorLogic.imaging.case import Case, Lesion, Making, Series
from RadReceptorLogic.jobs.agreement import add_reading, describe_study, evaluate_study, remove_reading
from support.ball import as_image, ball
from support.formats import fields

PROTOCOL = {"imageType": {"Original": {}}, "featureClass": {"shape": ["VoxelVolume"]}}
VOLUME = "T2WI.original_shape_VoxelVolume"
SAMPLE = Path(__file__).parents[1] / "formats" / "agreement-study-1"


def read(
    folder, case, reader, length, repeat=1, protocol=PROTOCOL, kind="tumour", case_id=None, making=None, **options
):
    """Add a bar of 2 x 2 x `length` voxels."""
    study = Case({"T2WI": Series((ball(case)[0],))})
    lesion = Lesion("1", kind, as_image(np.ones((2, 2, length), bool)), kind, making=making or Making())
    return add_reading(folder, study, lesion, case_id or f"Müller/{case}", reader, repeat, protocol, **options)


@pytest.fixture
def study(tmp_path):
    """Reader B outlines 5 voxels longer than reader A, who repeats exactly."""
    for case in range(1, 11):
        read(tmp_path, case, "A", case + 1)
        read(tmp_path, case, "A", case + 1, repeat=2)
        read(tmp_path, case, "B", case + 6, protocol=None)
    return tmp_path


def test_readings_gathered_case_by_case_give_inter_and_intra_observer_iccs(study):
    inter, intra, both = (evaluate_study(study, comparison) for comparison in ("inter", "intra", "both"))
    assert (inter["rows"][0]["icc"], inter["stable_features"]) == (pytest.approx(55 / 130), [])
    assert (inter["near_copies"], intra["near_copies"], intra["dice"]) == (0, 10, 1)
    assert both["rows"][0]["icc"] == inter["rows"][0]["icc"] < intra["rows"][0]["icc"] < 1
    assert evaluate_study(study, form="ICC(3,1)", cutoff=0.9)["stable_features"] == [VOLUME]
    assert Path(intra["csv"]).read_text().splitlines()[1].startswith(f"{VOLUME},0.")
    assert Path(intra["plot"]).read_bytes().startswith(b"\x89PNG")
    assert json.loads(json.dumps(both, allow_nan=False)) == both


def test_the_studys_own_icc_table_is_refreshed_only_while_it_is_unedited(study):
    table = Path(evaluate_study(study)["csv"])
    evaluate_study(study, cutoff=0.4)
    assert ",0.4,True," in table.read_text()
    table.write_text("mine")
    with pytest.raises(InputError, match="--replace"):
        evaluate_study(study)
    assert table.read_text() == "mine"


def test_of_two_first_readings_at_once_one_fixes_the_protocol(tmp_path):
    def other_reader_comes_first(share, text):
        read(tmp_path, 1, "B", 4, protocol="shape")

    with pytest.raises(InputError, match="another protocol"):
        read(tmp_path, 1, "A", 4, progress=other_reader_comes_first)
    assert [reading["reader"] for reading in describe_study(tmp_path)["readings"]] == ["B"]


def test_single_readings_a_passing_third_reader_and_nodes_are_left_out(study):
    read(study, 11, "A", 20)
    read(study, 1, "C", 20)
    read(study, 1, "A", 30, kind="node")
    read(study, 1, "B", 30, kind="node")
    result = evaluate_study(study)
    assert (result["cases"], result["left_out"], result["rows"][0]["icc"]) == (10, 1, pytest.approx(55 / 130))
    assert "Readers: A, B." in result["text"]
    assert "too few cases: 1 of the readings" in result["text"]


def test_a_reading_is_replaced_only_on_request_and_can_be_removed(tmp_path):
    read(tmp_path, 1, "A", 4)
    assert len(read(tmp_path, 1, " a ", 4)["readings"]) == 1
    with pytest.raises(InputError, match="already has another outline"):
        read(tmp_path, 1, "A", 5)
    read(tmp_path, 1, "A", 5, replace=True)
    (path,) = (tmp_path / "readings").iterdir()
    assert json.loads(path.read_text(encoding="utf-8"))["values"] == {VOLUME: 40}
    assert remove_reading(tmp_path, "Müller/1", "tumour", "A")["readings"] == []


def test_another_patient_or_protocol_under_the_same_study_is_refused(tmp_path):
    read(tmp_path, 1, "A", 4)
    with pytest.raises(InputError, match="other images under this case ID"):
        read(tmp_path, 2, "B", 4, case_id="Müller/1")
    with pytest.raises(InputError, match="another protocol"):
        read(tmp_path, 1, "B", 4, protocol="breast-mri")
    assert len(describe_study(tmp_path)["readings"]) == 1


def test_an_outline_that_cannot_be_measured_leaves_no_trace(tmp_path):
    case, lesion = Case({"T2WI": Series((ball()[0],))}), Lesion("1", "Tumour", ball()[1])
    with pytest.raises(InputError, match="0 voxels"):
        add_reading(tmp_path, case, replace(lesion, outline=lesion.outline * 0), "1", "A")
    with pytest.raises(InputError, match="case ID"):
        add_reading(tmp_path, case, lesion, " ", "A")
    assert list(tmp_path.iterdir()) == []


def test_a_study_without_pairs_says_what_to_add(tmp_path):
    with pytest.raises(InputError, match="no agreement study"):
        evaluate_study(tmp_path)
    read(tmp_path, 1, "A", 4)
    with pytest.raises(InputError, match="second reader"):
        evaluate_study(tmp_path)
    with pytest.raises(InputError, match="repeat readings"):
        evaluate_study(tmp_path, "intra")


def test_a_study_of_version_1_opens_from_the_command_line(cli, tmp_path):
    result = cli("icc", SAMPLE, "--out", tmp_path / "icc.csv")
    assert "3 cases have 2 readings each" in result.output
    assert f"{VOLUME},0.6666666" in (tmp_path / "icc.csv").read_text()  # lengths 2, 3, 4 against 3, 4, 5
    assert "Dice between readings: not recorded" in result.output and "6 not recorded" in result.output


def test_a_study_of_version_2_opens_and_has_the_fields_that_are_written_today(tmp_path):
    sample = SAMPLE.with_name("agreement-study-2")
    result = evaluate_study(sample, out=tmp_path / "icc.csv")
    assert (result["rows"][0]["icc"], result["dice"]) == (pytest.approx(2 / 3), pytest.approx(6 / 7))
    assert result["making"] == "3 by one click, unedited; 3 by a box, 20% edited on average"
    read(tmp_path, 1, "A", 4)
    stored, written = (json.loads(next(one.glob("readings/*")).read_bytes()) for one in (sample, tmp_path))
    assert fields(stored) == fields(written)


def test_dice_and_the_making_of_each_outline_stand_beside_the_iccs(tmp_path):
    for case in (1, 2, 3):
        read(tmp_path, case, "A", case + 1, making=Making("hand"))
        read(tmp_path, case, "B", case + 2, making=Making("click", case / 10))
    result = evaluate_study(tmp_path, plot=tmp_path / "icc.svg")
    assert sorted(one["dice"] for one in result["lesions"]) == pytest.approx([4 / 5, 6 / 7, 8 / 9])
    assert "by one click, 30% edited" in [one["making"] for one in describe_study(tmp_path)["readings"]]
    for shown in (result["text"], Path(result["csv"]).read_text(), Path(result["plot"]).read_text()):
        assert "0.857" in shown and "3 by hand" in shown


def test_on_copied_outlines_only_a_feature_that_withstands_perturbation_passes(tmp_path):
    protocol = PROTOCOL | {"featureClass": {"shape": ["VoxelVolume"], "firstorder": ["Minimum"]}}
    k, j, i = np.indices((16, 32, 32))
    for number, radius in enumerate((4, 5, 6, 7, 8, 9, 10, 11)):
        inside = (2 * (k - 8)) ** 2 + (j - 16) ** 2 + (i - 16) ** 2 <= radius**2
        case = Case({"T2WI": Series((as_image(np.where(inside, 300.0 + number, 100)),))})
        for reader in "AB":
            add_reading(tmp_path, case, Lesion("1", "Tumour", as_image(inside)), str(number), reader, protocol=protocol)
    result = evaluate_study(tmp_path)
    assert (result["near_copies"], result["stable_features"]) == (8, [VOLUME])
    assert "near copies" in result["text"] and "perturbed" in result["rows"][0]["note"]


def test_copied_readings_of_version_1_pass_nothing_until_they_are_added_again(tmp_path):
    for case in (1, 2, 3):
        for reader in "AB":
            read(tmp_path, case, reader, 9 * case)
    for path in tmp_path.glob("readings/*"):
        stored = json.loads(path.read_bytes())
        kept = {key: stored[key] for key in stored.keys() - {"making", "outline", "perturbed"}}
        path.write_text(json.dumps(kept | {"version": 1}))
    result = evaluate_study(tmp_path, cutoff=0.1)
    assert (result["stable_features"], result["dice"]) == ([], None) and "No agreement is shown" in result["text"]
    for case in (1, 2, 3):
        read(tmp_path, case, "B", 9 * case)
    assert evaluate_study(tmp_path, cutoff=0.1)["stable_features"] == [VOLUME]


@pytest.mark.parametrize("seed", range(5))
def test_a_stored_outline_comes_back_with_the_same_voxels_in_the_same_place(seed):
    outline = as_image(np.pad(np.random.default_rng(seed).random((3, 4, 5)) < 0.5, 2), origin=(3.0, -7.5, 1.0))
    outline.SetDirection((0, 1, 0, 0, 0, -1, -1, 0, 0))
    stored = StoredOutline.model_validate_json(StoredOutline.of(outline).model_dump_json())
    assert compare_outlines(outline, stored.image()).dice == 1


@pytest.mark.parametrize(("old", "new", "cause"), [('"version": 1', '"version": 3', "newer"), ("{", "[", "damaged")])
@pytest.mark.parametrize("pattern", ["study.json", "readings/*"])
def test_a_newer_or_damaged_file_is_refused(tmp_path, pattern, old, new, cause):
    path = next(shutil.copytree(SAMPLE, tmp_path / "study").glob(pattern))
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=cause):
        evaluate_study(tmp_path / "study")
