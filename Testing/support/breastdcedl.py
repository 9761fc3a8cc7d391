"""Turns the BreastDCEDL slices (Fridman et al.) into a folder of cases: three single-slice phases and a box mask."""

import csv
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic.outputs import writing
from support.ball import as_image


def convert_slices(source, folder, every=1):
    """Write a folder for every `every`th patient, and labels.csv with patient, HR, HER2, TN and cohort."""
    with Path(source, "cases.csv").open(encoding="utf-8", newline="") as stream:
        cases = list(csv.DictReader(stream))[::every]
    for case in cases:
        _write_case(case, Path(source), Path(folder, case["pid"]))
    labels = [
        {"patient": case["pid"], "HR": case["hr"], "HER2": case["her2"]}
        | {"TN": int(case["label_name"] == "TripleNeg"), "cohort": case["cohort"]}
        for case in cases
    ]
    with writing(replace=True) as outputs:
        outputs.csv(Path(folder, "labels.csv"), labels)
    return [Path(folder, case["pid"]) for case in cases]


def _write_case(case, source, folder):
    """Red, green and blue are the pre-contrast, early and late phase. A box may reach beyond the picture."""
    colours = sitk.GetArrayFromImage(sitk.ReadImage(source / case["file"]))
    x, y, width, height = (int(case[f"bbox_{name}"]) for name in "xywh")
    box = np.zeros(colours.shape[:2], bool)
    box[max(y, 0) : y + height, max(x, 0) : x + width] = True
    spacing = (float(case["mm_per_px"]), float(case["mm_per_px"]), float(case["slice_thick"]))
    folder.mkdir(parents=True)
    slices = {f"dce{phase}": colours[..., phase] for phase in range(3)} | {"mask": box}
    for name, pixels in slices.items():
        sitk.WriteImage(as_image(pixels[np.newaxis], spacing), folder / f"{name}.nrrd")
