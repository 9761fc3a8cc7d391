"""The alignment of DCE phases on the real cases, with known shifts in random directions.

python Testing/benchmarks/motion.py DATA [SEED]
"""

import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from RadReceptorLogic.imaging.dynamics.lesion_phases import LesionPhases
from support.motion import REAL_MASKS, around_lesion, moved


def main(data, seed="2"):
    random = np.random.default_rng(int(seed))
    print("| Case | Own motion | Error of the shift: median, largest | Largest error of the curve | Unaligned | CPU |")
    print("|---|---|---|---|---|---|")
    for name in REAL_MASKS:
        case = around_lesion(Path(data), name)
        (lesion,), series = case.lesions, case.series["DCE"]
        still = LesionPhases.of(replace(case, series={"DCE": replace(series)}), lesion)
        start = time.process_time()
        own_mm, seconds, errors = max(still.motion.distances_mm), time.process_time() - start, []
        for distance_mm in range(1, 7):
            for phase in (0, 1, len(series.frames) - 1):
                shift_mm = random.normal(size=3)
                shift_mm *= distance_mm / np.linalg.norm(shift_mm)
                shaken = moved(case, {phase: shift_mm})
                aligned, acquired = (LesionPhases.of(shaken, lesion, aligned) for aligned in (True, False))
                missed_mm = aligned.motion.shifts_mm - still.motion.shifts_mm
                missed_mm[phase] -= shift_mm
                curves = [one.curves.mean(axis=0) / still.curves.mean(axis=0) - 1 for one in (aligned, acquired)]
                errors.append([np.linalg.norm(missed_mm, axis=1).max(), *np.abs(curves).max(axis=1)])
        shift, curve, unaligned = np.transpose(errors)
        print(
            f"| {name} | {own_mm:.1f} mm | {np.median(shift):.2f}, {shift.max():.2f} mm | {curve.max():.1%} "
            f"| {unaligned.max():.0%} | {seconds * 1e3:.0f} ms |"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
