"""How long each action takes in the panel, and for how long it blocks the window: python Testing/benchmarks/panel.py

With --memory, it opens and closes 100 cases instead. All times include drawing the views.
"""

import sys
import tempfile
import time
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import psutil
import SimpleITK as sitk

from RadReceptorLib.viewer.launch import prepare
from RadReceptorLogic.imaging.case import Series
from RadReceptorLogic.imaging.phantom import breast_phantom, write_case

sys.path.insert(0, str(Path(__file__).parents[1]))
prepare(on_screen=False)

import slicer  # noqa: E402
from PySide6 import QtCore  # noqa: E402

from RadReceptorLib.scene.display import views  # noqa: E402
from RadReceptorLib.viewer.window import Window  # noqa: E402
from support.driver import Driver  # noqa: E402


def enlarged(case, size):
    """The case with its DCE resampled to this many voxels."""
    first = case.frame("DCE")
    spacing = np.multiply(first.GetSpacing(), first.GetSize()) / size
    frames = [
        sitk.Resample(frame, size, sitk.Transform(), sitk.sitkLinear, first.GetOrigin(), spacing.tolist())
        for frame in case.series["DCE"].frames
    ]
    return replace(case, series={**case.series, "DCE": Series(tuple(frames), case.series["DCE"].times_s)})


def timed(viewer, action):
    """Seconds until the action is done, and the longest pause between two turns of the window."""
    turns = [time.perf_counter()]
    heartbeat = QtCore.QTimer(interval=1)
    heartbeat.timeout.connect(lambda: turns.append(time.perf_counter()))
    heartbeat.start()
    action()
    viewer.settle()
    done = time.perf_counter()
    viewer.pause(500)  # the 3D surface follows later
    heartbeat.stop()
    assert "Choose" not in viewer.text("message") and not viewer.text("message").endswith("again."), viewer.text(
        "message"
    )
    return f"{done - turns[0]:.2f} s ({1000 * max(b - a for a, b in pairwise(turns)):.0f} ms)"


def stroke_to_overlay(viewer):
    """The median over strokes at the lesion's rim, until the axial view is drawn with the new prediction."""
    logic, times = viewer.logic, []
    viewer.step("Outline")
    logic.set(live=True)
    viewer.click("paint")
    viewer.axial.setAttribute(QtCore.Qt.WA_UnderMouse)
    overlay = slicer.util.getNode("RadReceptor prediction")
    points = views.points_ras(logic.lesions.lesion(logic.lesions.ids()[0]).outline)
    in_slice = points[np.abs(points[:, 2] - viewer.axial.logic.GetSliceOffset()) < 1]
    for angle in np.linspace(0, 2 * np.pi, 7, endpoint=False):
        outwards = np.array([np.cos(angle), np.sin(angle), 0])
        rim = in_slice[(in_slice @ outwards).argmax()] + outwards
        before, began = viewer.voxels().sum(), time.perf_counter()
        viewer.drag(viewer.pixel_of(rim), wait=False)
        assert not overlay.GetDisplayVisibility()
        viewer.wait_until(overlay.GetDisplayVisibility)
        viewer.axial.pixels()
        times.append(time.perf_counter() - began)
        assert logic.result["preview"] and viewer.voxels().sum() > before
        viewer.pause(300)
    logic.set(live=False)
    return f"{1000 * np.median(times):.0f} ms"


def actions(viewer, case, folder):
    logic, centre = viewer.logic, views.points_ras(case.lesions[0].outline).mean(axis=0)
    write_case(replace(case, lesions=()), folder)

    def lesion():
        return logic.lesions.ids()[0]

    steps = {
        "Open the study": lambda: logic.open.folder(folder),
        "Get ready to outline, while the user aims": logic.outlining.prepare,
        "Outline from a click": lambda: logic.outlining.outline(centre),
        "Move the slider": lambda: logic.outlining.tune(0.55),
        "Findings": lambda: logic.checks.findings(lesion()),
        "Predict, with stability and 428 features": viewer.window.panel.predict,
        "Influence map": lambda: logic.maps.influence(lesion(), "demo-texture"),
        "Texture map": lambda: logic.maps.texture(lesion(), "DCE", "original_glcm_Contrast"),
        "SER map": lambda: logic.maps.enhancement("ser"),
        "Curve": lambda: logic.maps.curve(lesion()),
        "Case report": lambda: logic.export.report(folder / "report.html"),
    }
    row = {name: timed(viewer, action) for name, action in steps.items()}
    logic.maps.hide()
    row["Stroke to overlay"] = stroke_to_overlay(viewer)
    slicer.mrmlScene.Clear(0)
    return row


def memory(viewer):
    print("| Cases opened, predicted and closed | Window, MB | Worker, MB |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        write_case(breast_phantom(), folder)
        for count in range(1, 101):
            viewer.logic.open.folder(folder).result()
            viewer.logic.predict("kernels").result()
            slicer.mrmlScene.Clear(0)
            viewer.settle()
            if count in (10, 50, 100):
                sizes = [psutil.Process(pid).memory_info().rss / 1e6 for pid in (None, viewer.logic.jobs.worker.pid)]
                print(f"| {count} | {sizes[0]:.0f} | {sizes[1]:.0f} |")


def speed(viewer):
    usual = breast_phantom(7, heterogeneity=0.8)
    cases = {"warm-up": breast_phantom(6, compact=True), "Small": breast_phantom(7, diameter_mm=15, compact=True)}
    cases |= {"Usual": usual, "Large": enlarged(usual, (448, 448, 150))}
    rows = {}
    for name, case in cases.items():
        with tempfile.TemporaryDirectory() as folder:
            rows[f"{name}: DCE {' x '.join(map(str, case.frame('DCE').GetSize()))}"] = actions(
                viewer, case, Path(folder)
            )
    names = list(rows)[1:]
    print(f"| Action: time (longest block) | {' | '.join(names)} |\n|---|---|---|---|")
    for action in rows[names[0]]:
        print(f"| {action} | {' | '.join(rows[name][action] for name in names)} |")


if __name__ == "__main__":
    window = Window()
    window.show()
    driver = Driver(window)
    window.logic.warm_up()
    driver.settle()
    (memory if "--memory" in sys.argv else speed)(driver)
    window.logic.close()
