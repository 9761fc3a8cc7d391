"""851 features, from images in memory, with nothing cached: the kernels against Pictologics and PyRadiomics.

    python Testing/benchmarks/extraction.py [--pyradiomics] [DATA_FOLDER]

Needs `pip install pictologics==0.9.0`, or with --pyradiomics compares with PyRadiomics on the whole image instead.
The features are the original image's and 8 coif1 bands', at a bin width of 25. DATA_FOLDER adds two real cases.
"""

import ctypes
import itertools
import logging
import math
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from RadReceptorLogic import extract_features

PARAMETERS = {"setting": {"binWidth": 25}, "imageType": {"Original": {}, "Wavelet": {}}}
PHANTOMS = [  # Size, spacing in mm, lesion voxels.
    ((256, 256, 50), (1.3, 1.3, 3.0), 1_400),
    ((640, 640, 50), (0.53, 0.53, 3.0), 9_800),
    ((448, 448, 150), (0.75, 0.75, 1.0), 15_000),
    ((448, 448, 150), (0.75, 0.75, 1.0), 198_000),
    ((448, 448, 150), (0.75, 0.75, 1.0), 1_980_000),
]
REAL_CASES = [
    ("ucsf-br-06", "dce1_early.nii.gz", "mask_ftv_largest.nii.gz"),
    ("duke-153", "dce1.nii.gz", "mask_threshold_derived.nii.gz"),
]


def phantom(size, spacing, count):
    """A ball of mottled tissue, about 30 grey levels wide, in noise."""
    random, shape = np.random.default_rng(0), size[::-1]
    radius_mm = (3 * count * math.prod(spacing) / (4 * math.pi)) ** (1 / 3)
    k, j, i = (
        np.square((np.arange(n, dtype="f") - n / 2.03) * step) for n, step in zip(shape, spacing[::-1], strict=True)
    )
    inside = k[:, None, None] + j[:, None] + i <= radius_mm**2
    voxels = random.standard_normal(shape, "f")
    box = ndimage.find_objects(inside.view(np.uint8))[0]
    mottle = ndimage.gaussian_filter(random.standard_normal(inside[box].shape), 1.5)
    voxels *= 40
    voxels += 200
    voxels[box] += inside[box] * (500 + 90 * mottle / mottle.std())
    images = sitk.GetImageFromArray(voxels), sitk.GetImageFromArray(inside.view(np.uint8))
    for image in images:
        image.SetSpacing(spacing)
    return images


def real_case(folder, image, mask):
    return sitk.ReadImage(folder / image, sitk.sitkFloat32), sitk.ReadImage(folder / mask, sitk.sitkUInt8)


def cases(folders):
    for size, spacing, count in PHANTOMS:
        yield "x".join(map(str, size)), partial(phantom, size, spacing, count)
    for folder, (name, image, mask) in itertools.product(folders, REAL_CASES):
        yield name, partial(real_case, Path(folder, "images", name), image, mask)


def pictologics_job(image, mask):
    """Its nearest equivalent: 1,044 IBSI features, on arrays of the type and order that it handles fastest."""
    import pictologics

    ours = extract_features(image, mask, PARAMETERS, "kernels")
    pipeline = pictologics.RadiomicsPipeline(load_standard=False)
    for band in ("original", *map("".join, itertools.product("LH", repeat=3))):
        wavelet = {"type": "wavelet", "wavelet": "coif1", "level": 1, "decomposition": band, "boundary": "periodic"}
        # It must be told where the bins start. Starting at the band's minimum gives it as few levels as we have.
        lowest = ours[("original" if band == "original" else f"wavelet-{band[::-1]}") + "_firstorder_Minimum"]
        families = ["intensity", "texture", *["morphology"] * (band == "original")]
        steps = [
            *[{"step": "filter", "params": wavelet}] * (band != "original"),
            {"step": "discretise", "params": {"method": "FBS", "bin_width": 25, "min_val": lowest}},
            {"step": "extract_features", "params": {"families": families}},
        ]
        pipeline.add_config(band, steps)
    voxels, inside = (
        pictologics.Image(array, image.GetSpacing()[::-1], (0, 0, 0))
        for array in (sitk.GetArrayFromImage(image).astype(float), sitk.GetArrayFromImage(mask))
    )
    return partial(pipeline.run, voxels, inside)


def median_seconds(jobs, budget_s=3.0):
    """Take turns, so that a busy machine slows each alike. The first turn is not counted."""
    turns, started = [], time.perf_counter()
    while len(turns) < 4 or time.perf_counter() - started < budget_s:
        turns.append([seconds(job) for job in jobs])
    return [statistics.median(times) for times in zip(*turns[1:], strict=True)]


def seconds(job):
    time.sleep(0.01)  # Lets the other program's threads stop spinning.
    started = time.perf_counter()
    job()
    return time.perf_counter() - started


def voxel_count(mask):
    return f"{np.count_nonzero(sitk.GetArrayViewFromImage(mask)):,}"


def against_pictologics(folders):
    print("| Volume | Lesion voxels | Pictologics | Kernels | Ratio |\n|---|---|---|---|---|")
    for name, make in cases(folders):
        image, mask = make()
        theirs = pictologics_job(image, mask)
        if any(values.isna().mean() > 0.1 for values in theirs().values()):
            sys.exit("Pictologics did not compute its features.")
        peer, ours = median_seconds([theirs, partial(extract_features, image, mask, PARAMETERS, "kernels")])
        print(f"| {name} | {voxel_count(mask)} | {peer * 1e3:.1f} ms | {ours * 1e3:.1f} ms | {peer / ours:.1f} |")


def time_and_memory(make, engine):
    """In a process of its own. Memory is the rise in its peak, which Linux lets a process reset."""
    from radiomics.featureextractor import RadiomicsFeatureExtractor

    logging.getLogger("radiomics").setLevel(logging.ERROR)
    extract = partial(extract_features, protocol=PARAMETERS, engine=engine)
    if engine is None:
        extract = RadiomicsFeatureExtractor(PARAMETERS).execute
    extract(*phantom((32, 32, 32), (1, 1, 1), 500))
    image, mask = make()
    ctypes.CDLL(None).malloc_trim(0)  # Or memory freed earlier would be used again, uncounted.
    Path("/proc/self/clear_refs").write_text("5")
    before = peak_mb()
    return voxel_count(mask), f"{seconds(partial(extract, image, mask)):.3f} s, {peak_mb() - before:,.0f} MB"


def peak_mb():
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def against_pyradiomics(folders):
    print("| Volume | Lesion voxels | PyRadiomics, whole image | PyRadiomics engine | Kernels |\n|---|---|---|---|---|")
    for name, make in cases(folders):
        if make.args == PHANTOMS[-1]:
            continue  # PyRadiomics takes minutes for its shape.
        with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
            results = list(pool.map(time_and_memory, [make] * 3, (None, "pyradiomics", "kernels")))
        print(f"| {name} | {results[0][0]} | {' | '.join(cost for _, cost in results)} |", flush=True)


if __name__ == "__main__":
    compare = against_pyradiomics if "--pyradiomics" in sys.argv else against_pictologics
    compare([argument for argument in sys.argv[1:] if not argument.startswith("--")])
