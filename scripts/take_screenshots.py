"""Make the manual's pictures from the phantom, in the desktop Slicer that RADRECEPTOR_SLICER names.

The screen must hold 1500 x 900 pixels. The report's picture needs Chromium on the PATH.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
IMAGES = ROOT / "docs" / "images"
REPORT = IMAGES / "report.html"


def print_page(page: Path, picture: Path) -> None:
    options = ["--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking", "--hide-scrollbars"]
    options += ["--disable-component-update", "--disable-sync"]
    options += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    with tempfile.TemporaryDirectory() as profile:
        options += [f"--user-data-dir={profile}", "--window-size=1000,1330", f"--screenshot={picture}"]
        subprocess.run(["chromium", *options, str(page)], check=True, capture_output=True)


def take_pictures(desktop: Any, tmp_path: Path) -> None:
    """Go through the steps. This runs inside Slicer, as a desktop test does."""
    import slicer

    from RadReceptorLogic.imaging.phantom.cohort import cohort_case
    from support.looks import set_theme

    logic = desktop.logic

    def take(step: str, name: str = "") -> None:
        desktop.step(step)
        desktop.screenshot(IMAGES / f"{name or step.lower()}.png")

    desktop.resize(1500, 900)
    for number in range(8):
        desktop.open(cohort_case(number, second_reader=True)[0])
        logic.readings.add(logic.lesions.segmentation, "Reader 1")
        logic.study.add_readings(tmp_path / "study", f"case-{number}").result()
    slicer.mrmlScene.Clear(0)
    desktop.click("openPhantom")
    logic.readings.add(logic.lesions.segmentation, "Reader 1")
    logic.set(reader="Reader 1")
    take("Images")
    take("Outline")
    desktop.step("Check")
    for name in ("accept", "compare", "curve"):
        desktop.click(name)
    take("Check")
    logic.models.tick(["size-er", "size-pr", "size-her2", "size-tn", "size-node"])
    desktop.click("next")
    desktop.click("card0_2")
    take("Predict")
    logic.export.report(REPORT, "size-her2", replace=True).result()
    desktop.step("Study")
    desktop.click("iccStudy")
    os.chdir(tmp_path)
    desktop.type("iccFolder", "study")
    desktop.click("icc")
    take("Study")
    os.chdir(ROOT)
    set_theme("Dark Slicer")
    desktop.resize(1366, 700)
    take("Predict", "dark")


def main() -> None:
    sys.path.insert(0, str(ROOT / "Testing"))
    from support.desktop_session import VARIABLE, DesktopSession

    if not os.environ.get(VARIABLE):
        sys.exit(f"Set {VARIABLE} to desktop Slicer's executable.")
    session = DesktopSession()
    try:
        if problems := session.run(Path(__file__).resolve(), take_pictures.__name__)["problems"]:
            sys.exit("\n".join(problems))
        print_page(REPORT, IMAGES / "report.png")
    finally:
        session.close()
        REPORT.unlink(missing_ok=True)


if __name__ == "__main__":
    main()
