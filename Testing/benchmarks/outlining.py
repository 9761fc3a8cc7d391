"""Dice and time of outlining from one click, on phantoms of a chosen seed and on the two real cases."""

import sys
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from RadReceptorLogic import InputError
from RadReceptorLogic.agreement.overlap import compare_outlines
from RadReceptorLogic.imaging.outlining import prepare_outline
from RadReceptorLogic.imaging.phantom import breast_phantom
from support.outlining import REAL_MASKS, clicks, real_case

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
SHAPES = ("lobulated", "rim", "spiculated", "vessel")


def trial(case, sequence, point):
    """Dice, which is 0 for a refusal, and the seconds for the click and for a move of the slider."""
    start = time.perf_counter()
    try:
        outliner = prepare_outline(case, sequence, point)
    except InputError:
        return 0, time.perf_counter() - start, 0
    prepared = time.perf_counter()
    outline = outliner.outline()
    done = time.perf_counter()
    return compare_outlines(outline, case.lesions[0].outline).dice, done - start, done - prepared


def report(title, sequence, trials, target):
    dice, click_s, slider_s = np.transpose(trials)
    print(
        f"| {title} | {sequence} | {len(dice)} | {np.median(dice):.2f} | {dice.min():.2f} "
        f"| {np.mean(dice >= target):.0%} reach {target:.2f} | {click_s.max():.2f} | {1000 * slider_s.max():.0f} |",
        flush=True,
    )


def main(seed):
    print("| Lesions | Sequence | Clicks | Median Dice | Worst | Share | Slowest click, s | Slowest slider, ms |")
    print("|---|---|---|---|---|---|---|---|")
    random = np.random.default_rng(seed)
    for low_mm, high_mm in [(8, 15), (15, 50)]:
        trials = {"DCE": [], "T2WI": [], "DWI": []}
        for shape in SHAPES * 4:
            diameter_mm, heterogeneity = random.uniform(low_mm, high_mm), random.uniform(0.1, 0.9)
            case = breast_phantom(
                int(random.integers(2**62)), shape=shape, diameter_mm=diameter_mm, heterogeneity=heterogeneity
            )
            for sequence, found in trials.items():
                found += [trial(case, sequence, point) for point in clicks(case.lesions[0].outline, 2, seed)[:3]]
        for sequence, found in trials.items():
            report(f"16 phantoms, {low_mm} to {high_mm} mm", sequence, found, 0.85)
    for name in REAL_MASKS if DATA.is_dir() else ():
        case = real_case(DATA, name)
        report(name, "DCE", [trial(case, "DCE", point) for point in clicks(case.lesions[0].outline, 44, seed)], 0.8)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 0)
