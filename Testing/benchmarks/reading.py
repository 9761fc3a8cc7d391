"""Reading the real case's DCE against SimpleITK's own readers, and a large DICOM study, in CPU time.

python Testing/benchmarks/reading.py DATA [CHECKOUT]

With another checkout of this project, the large study is also opened with that one's code.
"""

import os
import subprocess
import sys
import tarfile
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import pydicom
import SimpleITK as sitk

from RadReceptorLogic.imaging.reading import read_series

LARGE_STUDY_FILES = 5040
TIMED_OPENING = """
import sys, time
import pydicom
from RadReceptorLogic.imaging.reading import read_case_folder
start = time.process_time()
read_case_folder(sys.argv[1])
print(time.process_time() - start)
"""


def itk_files(paths):
    return [sitk.ReadImage(path) for path in paths]


def itk_dicom(paths):
    """It sorts the slices, but does not tell the phases apart."""
    return sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(paths[0])))


def write_large_study(source, folder):
    """File the real series, and beside it copies that are marked as subtractions, so that only their headers count."""
    datasets = [pydicom.dcmread(path) for path in source.iterdir()]
    folder.mkdir()
    for number in range(LARGE_STUDY_FILES // len(datasets)):
        series_uid = pydicom.uid.generate_uid()
        for index, dataset in enumerate(datasets):
            dataset.update({"SeriesInstanceUID": series_uid, "SOPInstanceUID": pydicom.uid.generate_uid()})
            if number:
                dataset.update({"SeriesNumber": 100 + number, "ImageType": ["DERIVED", "SECONDARY", "SUBTRACTION"]})
            dataset.save_as(folder / f"{number}-{index}.dcm")


def opening_s(study, checkout):
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    command = [sys.executable, "-c", TIMED_OPENING, str(study)]
    return min(float(subprocess.check_output(command, cwd=checkout, env=environment)) for _ in range(2))


def main(data, checkout=None):
    case = Path(data, "images", "ucsf-br-06")
    sitk.ProcessObject.SetGlobalWarningDisplay(False)
    print("| Input | RadReceptor | SimpleITK | Speed-up |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, tarfile.open(case / "dicom.tar.xz") as archive:
        archive.extractall(folder, filter="data")
        (series,) = Path(folder).glob("*/*orig")
        inputs = {
            "3 .nii.gz files": (sorted(case.glob("dce*")), itk_files, time.perf_counter),
            "180 DICOM files, CPU": ([series], itk_dicom, time.process_time),
        }
        for name, (paths, peer, clock) in inputs.items():
            readers = (partial(read_series, paths, "DCE"), partial(peer, paths))
            ours, theirs = (min(timeit.repeat(read, timer=clock, number=1, repeat=5)) for read in readers)
            print(f"| {name} | {ours * 1e3:.0f} ms | {theirs * 1e3:.0f} ms | {theirs / ours:.1f}x |", flush=True)
        write_large_study(series, large := Path(folder, "large"))
        ours = opening_s(large, Path(__file__).resolve().parents[2])
        print(f"\n{LARGE_STUDY_FILES:,} DICOM files: {ours:.1f} s of CPU")
        if checkout:
            theirs = opening_s(large, Path(checkout).resolve())
            print(f"The other checkout: {theirs:.1f} s, of which that is {ours / theirs:.0%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
