import csv
import json

import numpy as np
import pytest
import slicer

from RadReceptorLogic.features.source import Source
from RadReceptorLogic.models.model import save_model
from RadReceptorLogic.models.prediction.appearance import BLUE, ORANGE
from RadReceptorLogic.resources import resource
from support.ball import ball_voxels
from support.toy_model import toy_model


@pytest.fixture
def real_case(viewer, data):
    folder = data / "images" / "ucsf-br-06"
    paths = [*sorted(folder.glob("dce*.nii.gz")), folder / "mask_ftv_largest.nii.gz"]
    viewer.answering(" ".join(f'"{path}"' for path in paths)).click("openFiles")
    return folder


def test_one_click_shows_validated_predictions_on_the_real_lesion(viewer, real_case, cli):
    assert viewer.pixels_of(BLUE) == 0
    viewer.click("next")

    card = viewer.text("card0_0")
    assert "AUC 0.63" in card
    assert "Volume" in card
    assert all(viewer.is_shown(f"card0_{index}") for index in range(5))
    assert all(viewer.pixels_of(BLUE, view) > 150 for view in viewer.window.slices)
    printed = cli(
        "predict", "--dce", *sorted(real_case.glob("dce*")), "--mask", real_case / "mask_ftv_largest.nii.gz", "--json"
    )
    ours, theirs = (result["lesions"][0]["predictions"] for result in (viewer.logic.result, json.loads(printed.stdout)))
    assert [one["score"] for one in ours] == pytest.approx([one["score"] for one in theirs], rel=1e-9)

    viewer.click("card0_2")  # a large tumour is more often HER2-positive
    assert viewer.pixels_of(ORANGE) > 150
    assert viewer.pixels_of(BLUE) == 0
    viewer.wait_until(
        lambda: (np.diff(viewer.window.three_d.pixels()[:, :300].astype(int)[..., ::2]) < -60).sum() > 500
    )
    viewer.click("overlay")
    assert viewer.pixels_of(ORANGE) == 0


def test_every_view_labels_the_lesion_with_the_models_validation(viewer):
    viewer.open_ball()
    viewer.click("next")
    labels = slicer.util.getNodes("RadReceptor labels*").values()
    assert len(labels) == 4
    assert all("AUC 0.63" in node.GetNthControlPointLabel(0) for node in labels)

    axial = slicer.util.getNode(f"RadReceptor labels {viewer.axial.node.GetID()}")
    viewer.scroll()
    assert axial.GetNthControlPointPositionWorld(0)[2] == pytest.approx(viewer.axial.logic.GetSliceOffset())
    viewer.axial.logic.SetSliceOffset(0)
    assert axial.GetNumberOfControlPoints() == 0


def test_a_click_on_a_card_jumps_to_its_lesion(viewer):
    viewer.open_ball()
    viewer.click("next")
    viewer.axial.logic.SetSliceOffset(0)
    viewer.click("card0_1")
    assert viewer.axial.logic.GetSliceOffset() == pytest.approx(16)


def test_predicting_leaves_the_users_nodes_as_they_are(viewer):
    viewer.open_ball()
    segmentation = viewer.logic.lesions.segmentation
    nodes = [*viewer.logic.images.nodes(), segmentation]
    watched = [*nodes, *(node.GetDisplayNode() for node in nodes), segmentation.GetSegmentation()]
    before = [one.GetMTime() for one in watched]
    viewer.click("next")
    assert viewer.logic.result
    assert [one.GetMTime() for one in watched] == before


@pytest.mark.parametrize("change", ["outline", "image", "position", "kind", "biopsy", "phases"])
def test_any_change_withdraws_the_result_at_once(viewer, change):
    viewer.open_ball()
    viewer.click("next")
    logic, overlay = viewer.logic, slicer.util.getNode("RadReceptor prediction")
    volume = logic.images.reference()
    assert overlay.GetDisplayVisibility()
    match change:
        case "outline":
            viewer.set_voxels(ball_voxels(5))
        case "image":
            slicer.util.arrayFromVolume(volume)[8, 16, 16] += 1
            slicer.util.arrayFromVolumeModified(volume)
        case "position":
            volume.SetOrigin(1, 0, 0)
        case "kind":
            logic.lesions.set_kind("ball", "node")
        case "biopsy":
            logic.entries.set_biopsy("ball", ER=False)
        case "phases":
            logic.images.assign("DCE", logic.images.assigned("DCE")[::-1])
    assert logic.result is None
    viewer.settle()
    assert not overlay.GetDisplayVisibility()
    assert not viewer.is_shown("card0_0")
    assert "no longer hold" in viewer.text("resultState")
    assert logic.feature_table.node.GetNumberOfRows() == 0


def test_undoing_an_edit_brings_the_result_back(viewer):
    viewer.open_ball()
    result = viewer.logic.predict().result()
    viewer.set_voxels(ball_voxels(5))
    viewer.settle()
    viewer.set_voxels(ball_voxels())
    assert viewer.logic.result == result


def test_live_mode_follows_the_last_of_several_edits_as_a_preview(viewer):
    viewer.open_ball()
    viewer.step("Predict")
    viewer.click("live")
    for radius in (5, 7, 8):
        viewer.set_voxels(ball_voxels(radius))
        viewer.pause(1)
    viewer.settle()
    result = viewer.logic.result
    assert result["preview"]
    assert result["lesions"][0]["volume_mm3"] == pytest.approx(2 * ball_voxels(8).sum())
    assert "Preview" in viewer.text("resultState")
    assert "preview" in slicer.util.getNode("RadReceptor labels 3D").GetNthControlPointLabel(0)
    assert not viewer.is_shown("report")


def test_features_reach_a_table_and_a_csv_in_which_names_stay_text(viewer, tmp_path):
    viewer.open_ball()
    viewer.logic.lesions.rename("ball", "=<b>SUM(A1)</b> $x$")
    viewer.click("next")
    table = viewer.logic.feature_table.node
    values = {table.GetCellText(row, 0): table.GetCellText(row, 1) for row in range(table.GetNumberOfRows())}
    assert float(values["DCE1.original_shape_VoxelVolume"]) == pytest.approx(910, rel=0.1)  # on the protocol's grid
    assert len(values) >= 107
    from PySide6 import QtCore, QtWidgets

    naming = [one for one in viewer.window.findChildren(QtWidgets.QLabel) if "SUM(A1)" in one.text()]
    assert {one.textFormat() for one in naming} == {QtCore.Qt.PlainText}

    viewer.answering(tmp_path / "out.csv").click("csv")
    (row,) = csv.DictReader((tmp_path / "out.csv").open())
    assert row["lesion"].startswith("'=")
    assert set(values) <= set(row)


def test_one_bad_lesion_or_model_does_not_stop_the_others(viewer, tmp_path):
    viewer.open_ball()
    viewer.logic.lesions.add()
    mine = tmp_path / "mine.json"
    mine.write_bytes(resource("Models", "size-er.json").read_bytes())
    viewer.logic.models.add_file(mine).result()
    mine.write_text("{")
    viewer.click("next")
    assert "Model 6 was left out" in viewer.text("resultState")
    assert "AUC 0.63" in viewer.text("card0_0")
    assert "0 voxels" in viewer.text("card1_0")


def test_a_users_model_file_is_added_and_a_broken_one_refused(viewer, tmp_path):
    viewer.open_ball()
    viewer.step("Predict")
    viewer.click("models")
    (tmp_path / "broken.json").write_text("[]")
    viewer.answering(tmp_path / "broken.json").click("addModel")
    assert "model" in viewer.text("message")
    assert not viewer.logic.settings.model_files

    model = json.loads(resource("Models", "size-er.json").read_text()) | {"name": "mine", "title": "My own"}
    (tmp_path / "mine.json").write_text(json.dumps(model))
    viewer.answering(tmp_path / "mine.json").click("addModel")
    viewer.click("model0")
    viewer.click("models")
    viewer.click("next")
    names = [one["model"] for one in viewer.logic.result["lesions"][0]["predictions"]]
    assert names == ["size-pr", "size-her2", "size-tn", "size-node", "mine"]


def test_the_synthetic_model_is_offered_for_the_phantom_alone(viewer, phantom):
    viewer.open(phantom)
    viewer.click("next")
    assert "Synthetic" in viewer.text("banner")
    assert "Synthetic" in viewer.text("card0_0")
    assert "synthetic" in slicer.util.getNode("RadReceptor labels 3D").GetNthControlPointLabel(0)

    viewer.open_ball()
    assert "demo-texture" not in [model["name"] for model in viewer.logic.models.load().result()]
    assert viewer.text("banner") == ""


def test_an_influence_map_is_drawn_for_a_texture_model_only_and_goes_with_an_edit(viewer, phantom):
    viewer.open(phantom)
    viewer.click("next")
    viewer.click("card0_1")
    assert not viewer.is_shown("influence")
    viewer.click("card0_0")
    plain = viewer.axial.pixels().copy()
    viewer.click("influence")
    assert "not a map of" in viewer.logic.maps.caption
    assert (viewer.axial.pixels() != plain).any(axis=2).sum() > 1000
    viewer.set_voxels(np.roll(viewer.voxels(), 1, axis=2), viewer.logic.lesions.ids()[0])
    viewer.settle()
    assert viewer.logic.maps.shown is None
    assert viewer.axial.logic.GetForegroundLayer().GetVolumeNode() is None


def test_a_texture_map_covers_the_lesion(viewer):
    viewer.open_ball()
    viewer.step("Predict")
    viewer.click("texture")
    viewer.choose("textureFeature", "GLCM Contrast")
    viewer.click("textureMap")
    viewer.click("texture")
    node = viewer.axial.logic.GetForegroundLayer().GetVolumeNode()
    shown = slicer.util.arrayFromVolume(node) >= node.GetDisplayNode().GetLowerThreshold()
    assert shown.sum() * np.prod(node.GetSpacing()) == pytest.approx(910, rel=0.1)


def test_the_report_has_the_pictures_validation_and_review_but_no_markup_from_names(viewer, phantom, tmp_path):
    viewer.open(phantom)
    lesion_id = viewer.logic.lesions.ids()[0]
    viewer.logic.lesions.rename(lesion_id, "<script>x</script>")
    viewer.click("next")
    viewer.logic.lesions.review(lesion_id, True, "R1")
    viewer.answering(tmp_path / "report.html").click("report")
    page = (tmp_path / "report.html").read_text()
    assert page.count("data:image/png") == 2
    assert "<script>" not in page
    for expected in (
        "&lt;script&gt;",
        "AUC 0.63",
        "accepted by R1",
        "Synthetic phantom",
        "For research only",
        "SimpleITK",
    ):
        assert expected in page


def test_a_withheld_prediction_shows_its_reason_alone_and_predict_turns_to_a_lesion_that_has_one(viewer):
    viewer.open_ball()
    viewer.step("Outline")
    viewer.click("addLesion")
    viewer.choose("kind", "Lymph node")
    viewer.set_voxels(ball_voxels(3, (8, 4, 4)), viewer.logic.lesions.ids()[1])
    viewer.click("next")
    assert viewer.window.panel.context.lesion_id == "ball"
    assert viewer.text("card1_0").startswith("ER withheld")
    labels = slicer.util.getNode("RadReceptor labels 3D")
    assert ["AUC" in labels.GetNthControlPointLabel(index) for index in range(2)] == [True, False]

    viewer.logic.models.tick(["paper-ki67"])
    viewer.settle()
    assert "former choice of models" in viewer.text("resultState")
    viewer.click("next")
    assert viewer.text("resultState") == ""
    legend = slicer.vtkSlicerColorLogic.GetColorLegendDisplayNode(slicer.util.getNode("RadReceptor legend"))
    assert not legend.GetVisibility()


def test_each_tumour_has_its_own_biopsy_and_form_and_shares_the_age(viewer, tmp_path):
    rows = [[40, 0], [50, 1], [60, 0], [55, 1]]
    model = toy_model(["clinical.age_years", "clinical.invasion"], rows, {"clinical": Source(kind="clinical")})
    save_model(model, tmp_path / "form.json")
    viewer.open_ball()
    logic = viewer.logic
    viewer.set_voxels(ball_voxels(3, (8, 4, 4)), logic.lesions.add())
    logic.lesions.review(logic.lesions.ids()[1], True, "AB")  # It does not enhance.
    logic.models.add_file(tmp_path / "form.json").result()
    viewer.step("Predict")
    viewer.type("age_years", 50)
    viewer.choose("invasion", "Yes")
    viewer.click("biopsy")
    for target in ("ER", "PR", "HER2"):
        viewer.choose(f"biopsy{target}", "Negative")
    viewer.click("biopsy")
    viewer.click("next")
    first, second = logic.result["lesions"]
    assert (first["subtype"], second["subtype"]) == ("Triple-negative (by biopsy)", None)
    assert first["predictions"][-1]["stability"]["stable"]
    assert "is not answered" in second["predictions"][-1]["detail"]

    viewer.choose("described", "Tumour 2")
    assert viewer.text("age_years") == "50"
    viewer.find("invasion").setCurrentText("No")
    viewer.click("next")
    assert [one["features"]["clinical.invasion"] for one in logic.result["lesions"]] == [1, 0]


def test_without_a_table_view_the_features_are_shown_in_the_panel(viewer):
    viewer.open_ball()
    viewer.click("next")
    viewer.click("showFeatures")
    table = viewer.find("featureTable")
    values = {table.item(row, 0).text(): table.item(row, 1).data(0) for row in range(table.rowCount())}
    assert values["DCE1.original_shape_VoxelVolume"] == 910
    viewer.click("showFeatures")
    assert not viewer.is_shown("featureTable")
