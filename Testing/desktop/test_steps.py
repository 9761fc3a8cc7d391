"""Every step of the panel, by mouse, in the real application."""

from dataclasses import replace

import numpy as np
import slicer

from RadReceptorLib.scene.display import views
from RadReceptorLogic.imaging.phantom import breast_phantom
from RadReceptorLogic.models.prediction.appearance import COLOURS, category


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
