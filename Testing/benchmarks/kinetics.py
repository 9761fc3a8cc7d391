"""All 36 Chicago features, the curve and the maps, on phantoms and on the real cases.

python Testing/benchmarks/kinetics.py [DATA]
"""

import sys
import timeit
from functools import partial
from pathlib import Path

import SimpleITK as sitk

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from RadReceptorLogic.features.dce import measure_chicago
from RadReceptorLogic.imaging.enhancement import enhancement_map, lesion_curve
from RadReceptorLogic.imaging.phantom import breast_phantom
from support.dce_case import real_case

TARGET_S = 0.5


def cases(data):
    for diameter_mm in (10, 25, 54):
        yield f"Phantom, {diameter_mm} mm", breast_phantom(7, diameter_mm=diameter_mm)
    for name in ("duke-153", "ucsf-br-06") if data else ():
        yield name, real_case(Path(data), name)[0]


def main(data=None):
    print(f"| Case | Lesion voxels | 36 features | Share of {TARGET_S} s | Curve and FTV | SER map |")
    print("|---|---|---|---|---|---|")
    for name, case in cases(data):
        (lesion,) = case.lesions
        jobs = ((measure_chicago, lesion), (lesion_curve, lesion), (enhancement_map, "ser"))
        features, curve, ser = (min(timeit.repeat(partial(job, case, on), number=1, repeat=3)) for job, on in jobs)
        voxels = sitk.GetArrayViewFromImage(lesion.outline).sum()
        print(
            f"| {name} | {voxels:,} | {features * 1e3:.0f} ms | {features / TARGET_S:.0%} "
            f"| {curve * 1e3:.0f} ms | {ser * 1e3:.0f} ms |"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
