"""Accuracy and CPU time of outlining from one click, and how often a good outline gets a serious finding.

Give any of `phantoms`, `cases`, `tuning` and `reporting` to measure only those. The last two are the halves of the
real slices. Change the method by what the tuning half shows, never by the reporting half.
"""

import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from RadReceptorLogic import InputError
from RadReceptorLogic.agreement.overlap import compare_outlines
from RadReceptorLogic.agreement.review import findings
from RadReceptorLogic.imaging.case import Lesion, Making
from RadReceptorLogic.imaging.outlining import prepare_outline
from RadReceptorLogic.imaging.phantom import breast_phantom
from support.outlining import REAL_MASKS, box_overlap, clicks, real_case, slice_case, slice_rows

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
SHAPES = ("lobulated", "rim", "spiculated", "vessel")


def trial(case, sequence, point, box=None):
    """The overlap, which is 0 for a refusal; the click's seconds; whether a finding is serious; the checks' seconds."""
    start = time.process_time()
    try:
        outline = prepare_outline(case, sequence, point).outline()
    except InputError:
        return 0, time.process_time() - start, False, 0
    outlined = time.process_time()
    found = findings(replace(case, lesions=()), Lesion("1", "Tumour", outline, making=Making("click")))
    checked = time.process_time()
    if box:
        overlap = box_overlap(outline, case.frame(sequence), box)
    else:
        overlap = compare_outlines(outline, case.lesions[0].outline).dice
    return overlap, outlined - start, any(finding["serious"] for finding in found), checked - outlined


def report(title, sequence, trials, target):
    overlap, click_s, is_doubted, check_s = np.transpose(trials)
    is_good = overlap >= target
    print(
        f"| {title} | {sequence} | {len(overlap)} | {np.median(overlap):.2f} | {overlap.min():.2f} "
        f"| {is_good.mean():.0%} reach {target:.2f} | {is_doubted[is_good].sum():.0f} | {click_s.max():.2f} "
        f"| {1000 * np.median(check_s):.0f} |",
        flush=True,
    )


def measure_phantoms():
    random = np.random.default_rng(0)
    for low_mm, high_mm in [(8, 15), (15, 50)]:
        trials = {"DCE": [], "T2WI": [], "DWI": []}
        for shape in SHAPES * 4:
            diameter_mm, heterogeneity = random.uniform(low_mm, high_mm), random.uniform(0.1, 0.9)
            case = breast_phantom(
                int(random.integers(2**62)), shape=shape, diameter_mm=diameter_mm, heterogeneity=heterogeneity
            )
            for sequence, found in trials.items():
                found += [trial(case, sequence, point) for point in clicks(case.lesions[0].outline, 2)[:3]]
        for sequence, found in trials.items():
            report(f"16 phantoms, {low_mm} to {high_mm} mm", sequence, found, 0.85)


def main(parts):
    print("| Lesions | Sequence | Clicks | Median | Worst | Share | Good but doubted | Slowest click, s | Checks, ms |")
    print("|---|---|---|---|---|---|---|---|---|")
    if "phantoms" in parts:
        measure_phantoms()
    if not DATA.is_dir():
        return
    for name in REAL_MASKS if "cases" in parts else ():
        case = real_case(DATA, name)
        report(name, "DCE", [trial(case, "DCE", point) for point in clicks(case.lesions[0].outline, 44)], 0.8)
    for half in ("tuning", "reporting"):
        if half in parts:
            slices = (slice_case(DATA, row) for row in slice_rows(DATA, half))
            report(f"Slices, {half} half", "DCE", [trial(case, "DCE", point, box) for case, box, point in slices], 0.5)


if __name__ == "__main__":
    main(sys.argv[1:] or ("phantoms", "cases", "tuning", "reporting"))
