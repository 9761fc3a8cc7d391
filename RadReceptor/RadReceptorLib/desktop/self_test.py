"""The module's self-test: the main job on the phantom, in whichever application hosts the logic."""

from unittest import TestCase

import numpy as np
import slicer

from RadReceptorLib.scene.console.logic import Logic


def predict_on_the_phantom(test: TestCase, logic: Logic) -> None:
    slicer.mrmlScene.Clear(0)
    logic.install_libraries().result()
    logic.open.phantom().result()
    test.assertEqual(logic.images.sequences(), ["DCE", "T2WI", "DWI", "ADC"])

    lesion = logic.predict().result()["lesions"][0]
    volume, segmentation = logic.images.reference(), logic.lesions.require()
    inside = slicer.util.arrayFromSegmentBinaryLabelmap(segmentation, lesion["id"], volume)
    test.assertAlmostEqual(lesion["volume_mm3"], inside.sum() * np.prod(volume.GetSpacing()), places=3)
    shown = [prediction for prediction in lesion["predictions"] if prediction["status"] != "withheld"]
    test.assertGreater(len(shown), 1)
    for prediction in shown:
        test.assertIn("AUC", prediction["validation"])
    overlay = slicer.util.getNode("RadReceptor prediction")
    test.assertTrue(overlay.GetDisplayVisibility())

    slicer.util.updateSegmentBinaryLabelmapFromArray(np.roll(inside, 2, axis=2), segmentation, lesion["id"], volume)
    test.assertIsNone(logic.result)
    test.assertFalse(overlay.GetDisplayVisibility())
