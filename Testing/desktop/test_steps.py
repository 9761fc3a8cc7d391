"""Every step of the panel, by mouse, in the real application."""

from dataclasses import replace

import ctk
import numpy as np
import slicer

from RadReceptorLib.scene.display import views
from RadReceptorLogic.imaging.phantom import breast_phantom
from RadReceptorLogic.models.prediction.appearance import COLOURS, category
from support.looks import pixels


def test_three_clicks_lead_from_an_unsegmented_study_to_a_prediction(desktop):
    phantom = breast_phantom(1, heterogeneity=0.9, compact=True)
    desktop.open(replace(phantom, lesions=()))
    truth = views.points_ras(phantom.lesions[0].outline)
    views.jump_to(phantom.lesions[0].outline)
    desktop.click("next")
    desktop.drag(desktop.pixel_of(truth.mean(axis=0)))
    found_mm3 = desktop.voxels().sum() * np.prod(desktop.logic.images.reference().GetSpacing())
    assert 0.75 < found_mm3 / (len(truth) * np.prod(phantom.lesions[0].outline.GetSpacing())) < 1.25
    desktop.click("next")
    assert "AUC" in desktop.text("card0_0")
    assert desktop.pixels_of(COLOURS[category(desktop.logic.result["lesions"][0]["predictions"][0])]) > 50
    assert not slicer.util.getNodes("Lesion")


def drawn_colour(desktop):
    return COLOURS[category(desktop.logic.result["lesions"][0]["predictions"][0])]


def test_the_overlay_follows_its_eye_in_data_and_never_comes_back_stale(desktop):
    desktop.open_ball()
    desktop.click("next")
    colour, tree = drawn_colour(desktop), slicer.mrmlScene.GetSubjectHierarchyNode()
    item = tree.GetItemByDataNode(slicer.util.getNode("RadReceptor prediction"))
    eye = slicer.qSlicerSubjectHierarchyPluginHandler.instance().getOwnerPluginForSubjectHierarchyItem(item)
    for is_shown in (False, True):
        eye.setDisplayVisibility(item, is_shown)
        desktop.settle()
        assert desktop.find("overlay").isChecked() == is_shown
        assert (desktop.pixels_of(colour) > 20) == is_shown
        assert slicer.util.getNode("RadReceptor labels 3D").GetDisplayVisibility() == is_shown
    desktop.set_voxels(np.roll(desktop.voxels(), 2, axis=2))
    desktop.settle()
    eye.setDisplayVisibility(item, True)
    desktop.settle()
    assert desktop.pixels_of(colour) == 0


def test_show_3d_shows_the_lesion_before_and_after_a_prediction(desktop):
    def yellow_pixels():
        view = slicer.app.layoutManager().threeDWidget(0).threeDView()
        view.forceRender()
        red, green, blue = pixels(ctk.ctkWidgetsUtils.grabWidget(view)).T
        return ((green > blue + 40) & (abs(red - green) < 20)).sum()

    desktop.open_ball()
    desktop.step("Outline")
    assert yellow_pixels() == 0
    desktop.click("Show3DButton")
    assert yellow_pixels() > 100
    desktop.click("next")
    assert yellow_pixels() < 20
    desktop.click("overlay")
    assert yellow_pixels() > 100


def test_the_curve_is_shown_in_the_plot_view_with_its_notes_until_the_outline_changes(desktop):
    layouts = slicer.app.layoutManager()
    former = layouts.layout
    desktop.open_ball()
    desktop.step("Check")
    desktop.click("curve")
    view = layouts.plotWidget(0)
    chart = view.mrmlPlotViewNode().GetPlotChartNode()
    assert view.isVisible()
    plotted = slicer.util.arrayFromTableColumn(chart.GetPlotSeriesNode().GetTableNode(), "Enhancement, %")
    after = slicer.util.arrayFromVolume(desktop.logic.images.assigned("DCE")[1])[desktop.voxels() > 0].mean()
    assert np.allclose(plotted, [0, after - 100], atol=0.01)  # The signal is 100 before contrast.
    notes = desktop.logic.maps.plotted()["notes"]
    assert notes
    for note in notes:
        assert note in desktop.text("curveText")
        assert note in " ".join(chart.GetXAxisTitle().split())
    desktop.set_voxels(np.roll(desktop.voxels(), 2, axis=2))
    desktop.settle()
    assert not slicer.util.getNodesByClass("vtkMRMLPlotChartNode")
    assert layouts.layout == former


def test_a_button_shows_the_feature_table(desktop):
    layouts = slicer.app.layoutManager()
    former = layouts.layout
    desktop.open_ball()
    desktop.click("next")
    desktop.click("showFeatures")
    assert layouts.tableWidget(0).isVisible()
    table = layouts.tableWidget(0).tableView().mrmlTableNode()
    cells = {table.GetCellText(row, 0): table.GetCellText(row, 1) for row in range(table.GetNumberOfRows())}
    assert float(cells["DCE1.original_shape_VoxelVolume"]) == 910
    desktop.click("showFeatures")
    assert layouts.layout == former


def test_check_maps_and_exports_on_the_demo(desktop, tmp_path):
    desktop.click("openPhantom")
    desktop.step("Check")
    desktop.type("reviewer", "Reader 1")
    for name in ("accept", "compare"):
        desktop.click(name)
        assert not desktop.text("message")
    for kind in ("Subtraction", "Percent", "SER"):
        desktop.choose("enhancementMap", kind)
        assert views.composite_nodes()[0].GetForegroundVolumeID() == slicer.util.getNode("RadReceptor map").GetID()
    desktop.click("next")
    desktop.click("influence")
    assert desktop.logic.maps.shown == "influence"
    desktop.click("texture")
    desktop.click("textureMap")
    desktop.click("texture")
    assert desktop.logic.maps.shown == "texture"
    desktop.click("hideMap")
    assert desktop.pixels_of(drawn_colour(desktop)) > 50
    desktop.answering(tmp_path / "report.html").click("report")
    assert "AUC" in (tmp_path / "report.html").read_text(encoding="utf-8")
    (tmp_path / "features.csv").write_text("mine")
    desktop.answering(tmp_path / "features.csv", "Replace").click("csv")
    desktop.wait_until(lambda: desktop.text("message") == "Features saved.")
    assert "VoxelVolume" in (tmp_path / "features.csv").read_text(encoding="utf-8")


def test_a_blinded_reading_hides_the_biopsy(desktop):
    desktop.open_ball()
    desktop.step("Predict")
    desktop.click("biopsy")
    desktop.choose("biopsyER", "Positive")
    desktop.logic.readings.add(desktop.logic.lesions.segmentation, "First")
    desktop.logic.readings.start("Second")
    desktop.step("Predict")
    assert not desktop.is_shown("biopsy")
    assert not desktop.is_shown("biopsyER")
    desktop.logic.readings.finish()
    desktop.settle()
    desktop.click("biopsy")


def test_an_overlay_and_a_table_that_were_deleted_in_data_come_back(desktop):
    desktop.open_ball()
    desktop.click("next")
    tree = slicer.mrmlScene.GetSubjectHierarchyNode()
    for name in ("RadReceptor prediction", "RadReceptor features"):
        tree.RemoveItem(tree.GetItemByName(name))
    desktop.click("next")
    assert desktop.pixels_of(drawn_colour(desktop)) > 20
    assert desktop.logic.feature_table.node.GetNumberOfRows() > 100


def test_a_filled_outline_does_not_tint_the_overlay_and_gets_its_filling_back(desktop, tmp_path):
    desktop.open_ball()
    desktop.logic.lesions.segmentation.GetDisplayNode().SetVisibility2DFill(True)
    desktop.click("next")
    assert slicer.util.saveScene(str(tmp_path / "scene.mrb"))
    slicer.mrmlScene.Clear(0)
    slicer.util.loadScene(str(tmp_path / "scene.mrb"))
    desktop.settle()
    display = desktop.logic.lesions.segmentation.GetDisplayNode()
    assert not display.GetVisibility2DFill()
    desktop.click("overlay")
    assert display.GetVisibility2DFill()
    desktop.click("overlay")
    slicer.mrmlScene.RemoveNode(desktop.logic.lesions.segmentation)
    desktop.settle()
