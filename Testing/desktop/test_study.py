"""The Study step in the real application, whose workers take their libraries from the private folder."""

import csv
import json
import subprocess
from pathlib import Path

from RadReceptorLogic.imaging.phantom import breast_phantom

CASES = 30
START = """
import sys
sys.path[:0] = sys.argv[1:3]
from RadReceptorLogic.cli import main
from RadReceptorLogic.training import parallel
parallel.WORTH_STARTING_PROCESSES_S = 0
main(sys.argv[3:])
"""


def run_command(desktop, *arguments):
    """Run `radreceptor` with Slicer's Python and the private folder. Even the smallest training starts processes."""
    interpreter = desktop.logic.interpreter
    command = [interpreter.program, "-c", START, interpreter.packages, Path(__file__).parents[2], *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stderr


def test_from_a_folder_of_cases_to_a_prediction(desktop, tmp_path):
    cases, out = tmp_path / "cases", tmp_path / "out"
    run_command(desktop, "phantom", "--out", cases, "--cases", CASES + 1)
    unseen = (cases / f"phantom-{CASES + 1:03}").rename(tmp_path / "unseen")
    desktop.step("Study")
    desktop.answering(cases).click("casesBrowse")
    desktop.type("out", out)
    desktop.click("batch")
    assert len(list(csv.DictReader((out / "features.csv").read_text(encoding="utf-8").splitlines()))) == CASES
    desktop.type("labels", cases / "labels.csv")
    desktop.choose("target", "label")
    desktop.click("train")
    summary = json.loads((out / "model-label-default" / "summary.json").read_text(encoding="utf-8"))
    assert summary["conclusion"] in desktop.text("trainText")
    desktop.click("site")
    desktop.click("validate")
    assert "has no column" in desktop.text("message")  # The first model needs the size on another image.
    desktop.click("site")

    # The panel extracts on every core, but trains so few cases on one.
    options = ["--id", "patient", "--target", "label", "--labels", cases / "labels.csv", "--jobs", 2]
    run_command(desktop, "train", out / "features.csv", *options, "--out", tmp_path / "two")
    assert json.loads((tmp_path / "two" / "summary.json").read_text(encoding="utf-8"))["auc"] == summary["auc"]

    desktop.step("Images")
    desktop.answering(unseen).click("openFolder")
    desktop.click("next")
    assert desktop.logic.result["lesions"][0]["predictions"][-1]["auc"] == summary["auc"]
    for field in ("cases", "out", "labels", "table"):
        desktop.step("Study")
        desktop.type(field, "")


def test_readings_gathered_case_by_case_give_an_icc_table(desktop, tmp_path):
    desktop.step("Study")
    desktop.click("iccStudy")
    desktop.type("iccFolder", tmp_path)
    desktop.logic.set(protocol="shape")
    for seed in range(4):
        desktop.open(breast_phantom(seed, diameter_mm=12 + 4 * seed, compact=True, second_reader=True))
        desktop.logic.readings.add(desktop.logic.lesions.segmentation, "Reader 1")
        desktop.type("caseId", f"P{seed}")
        desktop.click("addReadings")
    desktop.click("icc")
    table = desktop.find("iccTable")
    iccs = {table.item(row, 0).text(): table.item(row, 1).data(0) for row in range(table.rowCount)}
    assert 0.5 < iccs["DCE1.shape_VoxelVolume"] < 1
    assert desktop.find("iccPlot").pixmap.width() == 350
    for field in ("iccFile", "iccFolder"):
        desktop.type(field, "")
    desktop.click("iccStudy")
