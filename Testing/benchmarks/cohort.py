"""`radreceptor batch` beside PyRadiomics' own batch command: whole processes, on all cores, from one manifest.

The cases are 448 x 448 x 150 volumes with a 25 mm lesion, measured for 851 features. Manifest rows take turns among
a few files, which are in the system's file cache for both programs. PyRadiomics needs about 5 GB a core.
"""

import contextlib
import json
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import psutil
import SimpleITK as sitk

from RadReceptorLogic.features.measure import warm_up
from RadReceptorLogic.outputs import writing

PLAIN, PACKED = ".nii", "-packed.nii.gz"  # Asked for x.nii.gz, ITK reads x.nii if that exists.
CORES, FILES = joblib.cpu_count(), 2
PYRADIOMICS_COMMAND = "from radiomics.scripts import parse_args; parse_args()"
PROTOCOL = {"imageType": {"Original": {}, "Wavelet": {}}, "setting": {"binWidth": 25}}


def write_inputs(folder):
    (folder / "protocol.json").write_text(json.dumps(PROTOCOL))
    k, j, i = np.ogrid[:150, :448, :448]
    for number in range(FILES):
        inside = (k - 70) ** 2 + (0.75 * (j - 150)) ** 2 + (0.75 * (i - 120 - 200 * number)) ** 2 <= 12.5**2
        noise = np.random.default_rng(number).standard_normal(inside.shape, np.float32)
        voxels = np.where(inside, 600 + 120 * noise, 200 + 40 * noise).astype(np.int16)
        for name, array in (("image", voxels), ("mask", inside.astype(np.uint8))):
            image = sitk.GetImageFromArray(array)
            image.SetSpacing((0.75, 0.75, 1))
            for ending in (PLAIN, PACKED):
                sitk.WriteImage(image, folder / f"{name}{number}{ending}")


def manifest(folder, cases, ending):
    rows = [
        {"ID": case, "Image": f"image{case % FILES}{ending}", "Mask": f"mask{case % FILES}{ending}"}
        for case in range(cases)
    ]
    with writing(replace=True) as outputs:
        outputs.csv(folder / "manifest.csv", rows)
    return folder / "manifest.csv"


def run(*arguments):
    """The seconds, and the peak of the memory of the process and its children together, in MB."""
    start, peak = time.perf_counter(), 0
    with psutil.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                peak = max(peak, sum(one.memory_info().rss for one in (process, *process.children(recursive=True))))
            time.sleep(0.1)
    return time.perf_counter() - start, peak / 1e6


def ours(folder, cases, ending):
    out = folder / f"out-{cases}{ending}"
    options = ["--protocol", folder / "protocol.json", "--out", out]
    seconds, peak_mb = run("-m", "RadReceptorLogic", "batch", manifest(folder, cases, ending), *options)
    table = pd.read_csv(out / "features.csv").iloc[:, 4:]
    assert table.shape == (cases, 851)
    return seconds, peak_mb, table


def pyradiomics(folder):
    """One command a core, at once: its --jobs hands out ten cases at a time, and would leave cores idle here."""

    def one_case(core):
        options = ["--param", folder / "protocol.json", "--format", "csv", "--out", folder / f"peer{core}.csv"]
        return run("-c", PYRADIOMICS_COMMAND, path, *options, "--verbosity", 2)

    path = manifest(folder, 1, PLAIN)
    with ThreadPoolExecutor(CORES) as threads:
        seconds, peaks_mb = np.transpose(list(threads.map(one_case, range(CORES))))
    return seconds.mean(), peaks_mb.sum(), pd.read_csv(folder / "peer0.csv")


def reading_alone(folder, cases):
    paths = [folder / f"{name}{case % FILES}{PACKED}" for case in range(cases) for name in ("image", "mask")]
    start = time.perf_counter()
    with ThreadPoolExecutor(CORES) as threads:
        list(threads.map(lambda path: sitk.ReadImage(path).GetSize(), paths))
    return time.perf_counter() - start


def main(folder):
    write_inputs(folder)
    warm_up()
    peer_s, peer_mb, peer = pyradiomics(folder)

    def report(title, cases, seconds, peak_mb=None):
        ratio, memory = (cases / seconds) / (CORES / peer_s), f"{peak_mb:,.0f}" if peak_mb else ""
        print(f"| {title} | {cases} | {60 * cases / seconds:,.1f} | {ratio:.0f}x | {memory} |", flush=True)

    print(
        f"| On {CORES} cores | Cases | Cases a minute | Against PyRadiomics | Peak memory, MB |\n|---|---|---|---|---|"
    )
    report("PyRadiomics, uncompressed", CORES, peer_s, peer_mb)
    for cases, ending in [(30, PLAIN), (200, PLAIN), (100, PACKED)]:
        seconds, peak_mb, table = ours(folder, cases, ending)
        np.testing.assert_allclose(table[:1], peer[table.columns], rtol=1e-6, atol=1e-9)
        report(f"RadReceptor, {'compressed' if ending == PACKED else 'uncompressed'}", cases, seconds, peak_mb)
    report("SimpleITK reading the compressed files alone", 100, reading_alone(folder, 100))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
