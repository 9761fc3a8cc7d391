"""Real studies' series lists, written as tiny DICOM studies, and the guess on them against the table's labels.

Names, numbers, frame counts and their order are real. The other headers follow from each series' kind, and the images
are flat, so that the choice gets no help from voxels. The labels are model-labelled by rules.
"""

import csv
import re
from collections import Counter, defaultdict

import numpy as np
import pydicom

from RadReceptorLogic.jobs.opening import list_series
from support.dicom_study import write_series

TUNING = ("acrin_6698", "duke_breast_cancer_mri", "ispy1")
"""The rules were made on these collections. The others are held out."""
LABELS = {"DCE": "dce", "T2WI": "t2wi_any_of", "DWI": "dwi_any_of", "ADC": "adc_any_of"}
ORIENTATIONS = {"ax": [1, 0, 0, 0, 1, 0], "sag": [0, 1, 0, 0, 0, -1], "cor": [1, 0, 0, 0, 0, -1]}
SETTINGS = ("RepetitionTime", "EchoTime", "FlipAngle", "ScanningSequence", "ScanOptions")
CONTRASTS = {
    ("gre", "dce-copy", "sub-unnamed"): (5, 2, 10, "GR", "FS"),
    ("vfa",): (5, 2, 20, "GR", "FS"),
    ("t2", "t2-part", "t2-copy"): (4000, 80, 90, "SE"),
    ("t1",): (500, 10, 90, "SE"),
    ("dwi", "adc"): (6000, 70, 90, "EP"),
    ("loc",): (100, 2),
}


def patterns(data):
    with (data / "tables/series/patterns.csv").open(encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


def write_pattern(folder, pattern):
    """Write a series for each entry, a minute a frame, so that the listing numbers them as the table does."""
    minute = 0
    for entry in pattern["series"].split("|"):
        number, name, frames, matrix, plane, kind = re.fullmatch(
            r"(.*?);(.*);.*?;(\d+);(\d+);(\w+);(.*)", entry
        ).groups()
        count, width = int(frames), max(int(matrix) // 16, 2)
        tags = next((dict(zip(SETTINGS, row, strict=False)) for kinds, row in CONTRASTS.items() if kind in kinds), {})
        if kind.endswith("-copy") or kind in ("sub-unnamed", "derived", "map", "adc"):
            tags["ImageType"] = ["DERIVED", "SECONDARY", "SUBTRACTION" if kind == "derived" else "OTHER"]
        each = {"AcquisitionTime": [f"{6 + m // 60:02}{m % 60:02}00" for m in range(minute, minute + count)]}
        if kind == "dwi":
            each["DiffusionBValue"] = [100 * n for n in range(count)] if count > 1 else [800 if "800" in name else 0]
        minute += count
        tags |= {"SeriesNumber": int(float(number or 0)), "ImageOrientationPatient": ORIENTATIONS[plane]}
        flat = np.full((count, 1, width, width), 100, np.int16)
        with pydicom.config.disable_value_validation():
            write_series(
                folder,
                name,
                flat,
                each,
                Manufacturer=pattern["manufacturer"],
                SpecificCharacterSet="ISO_IR 192",
                **tags,
            )


def verdicts(folder, pattern):
    """Judge the guess for each labelled sequence as right, asks (nothing is chosen) or wrong."""
    write_pattern(folder, pattern)
    listing = list_series(folder).series
    judged = {}
    for sequence, column in LABELS.items():
        if pattern[column] not in ("", "?"):
            wanted = set(map(int, pattern[column].split()))
            chosen = {one["number"] for one in listing if one["sequence"] == sequence}
            is_right = chosen == wanted if sequence == "DCE" else chosen <= wanted
            judged[sequence] = "asks" if not chosen else "right" if is_right else "wrong"
    return judged


def tally(folder, chosen):
    """Count the studies with each verdict, by sequence."""
    counts = defaultdict(Counter)
    for number, pattern in enumerate(chosen):
        for sequence, verdict in verdicts(folder / str(number), pattern).items():
            counts[sequence][verdict] += int(pattern["studies"])
    return counts
