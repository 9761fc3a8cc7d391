"""Make the manual's pictures from the phantom. The report's needs Chromium on the PATH."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from RadReceptorLib.viewer.launch import prepare
from RadReceptorLogic.imaging.phantom.cohort import cohort_case

ROOT = Path(__file__).resolve().parents[1]
IMAGES = ROOT / "docs" / "images"


def print_page(page: Path, picture: Path) -> None:
    options = ["--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking", "--hide-scrollbars"]
    options += ["--disable-component-update", "--disable-sync", f"--user-data-dir={page.parent / 'browser'}"]
    options += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = ["chromium", *options, "--window-size=1000,1330", f"--screenshot={picture}", str(page)]
    subprocess.run(command, check=True, capture_output=True)


def main(folder: Path) -> None:
    prepare(on_screen=False)
    sys.path.insert(0, str(ROOT / "Testing"))
    from RadReceptorLib.viewer.window import Window
    from support.driver import Driver

    window = Window()
    window.show()
    viewer, logic = Driver(window), window.logic

    def take(step: str) -> None:
        viewer.step(step)
        (IMAGES / f"{step.lower()}.png").write_bytes(window.screenshot())

    for number in range(8):
        viewer.open(cohort_case(number, second_reader=True)[0])
        logic.readings.add(logic.lesions.segmentation, "Reader 1")
        logic.study.add_readings(folder / "study", f"case-{number}").result()
    sys.modules["slicer"].mrmlScene.Clear(0)
    viewer.click("openPhantom")
    logic.readings.add(logic.lesions.segmentation, "Reader 1")
    logic.set(reader="Reader 1")
    take("Images")
    take("Outline")
    viewer.step("Check")
    for name in ("accept", "compare", "curve"):
        viewer.click(name)
    take("Check")
    logic.models.tick(["size-er", "size-pr", "size-her2", "size-tn", "size-node"])
    viewer.click("next")
    viewer.click("card0_2")
    take("Predict")
    logic.export.report(folder / "report.html", "size-her2").result()
    print_page(folder / "report.html", IMAGES / "report.png")
    viewer.step("Study")
    viewer.click("iccStudy")
    os.chdir(folder)
    viewer.type("iccFolder", "study")
    viewer.click("icc")
    take("Study")
    logic.close()
    os.chdir(ROOT)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
