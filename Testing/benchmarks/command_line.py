"""Whole `radreceptor` processes, on small to ten-times inputs: python Testing/benchmarks/command_line.py DATA"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic.imaging.geometry import index_to_lps
from RadReceptorLogic.imaging.phantom import breast_phantom, write_case
from RadReceptorLogic.imaging.reading import read_lesions

RUNS = 3


def seconds(*arguments):
    times = []
    for _ in range(RUNS):
        began = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "RadReceptorLogic", *map(str, arguments)], check=True, capture_output=True
        )
        times.append(time.perf_counter() - began)
    return f"{np.median(times):.2f} s"


def column(phases, mask, folder):
    outline = read_lesions(mask)[0].outline
    inside = np.argwhere(sitk.GetArrayViewFromImage(outline))
    nearest = inside[np.linalg.norm(inside - inside.mean(axis=0), axis=1).argmin()]
    point, case = (index_to_lps(outline) @ [*nearest, 1])[:3], ["--dce", *phases, "--mask", mask]
    found = folder / "found.seg.nrrd"
    extract = ["extract", "--image", phases[1], "--mask", mask, "--protocol", "ki67", "--out", folder / "out.csv"]
    return {
        "Lesion voxels": f"{len(inside):,}",
        "`predict`, kernels": seconds("predict", *case, "--engine", "kernels"),
        "`predict`, PyRadiomics": seconds("predict", *case, "--engine", "pyradiomics"),
        "`predict --report`": seconds("predict", *case, "--report", folder / "report.html", "--replace"),
        "`extract`, 851 features, kernels": seconds(*extract, "--replace", "--engine", "kernels"),
        "`extract`, 851 features, PyRadiomics": seconds(*extract, "--replace", "--engine", "pyradiomics"),
        "`outline`": seconds("outline", "--dce", *phases, "--point", *point, "--out", found, "--replace"),
        "`kinetics`": seconds("kinetics", *case),
    }


def main(data, folder):
    columns = {}
    for name, diameter_mm, compact in (("Small phantom", 12, True), ("Usual", 25, False), ("Ten times", 54, False)):
        write_case(breast_phantom(11, diameter_mm=diameter_mm, compact=compact), folder / name)
        columns[name] = column(sorted((folder / name).glob("dce*")), folder / name / "mask.seg.nrrd", folder)
    real = data / "images" / "ucsf-br-06"
    columns["Real case"] = column(sorted(real.glob("dce*")), real / "mask_ftv_largest.nii.gz", folder)
    print(f"`--help`: {seconds('--help')}\n\n| | {' | '.join(columns)} |\n|---|---|---|---|---|")
    for row in columns["Real case"]:
        print(f"| {row} | {' | '.join(one[row] for one in columns.values())} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
