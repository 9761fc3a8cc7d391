"""Reading the real case's DCE, against SimpleITK's own readers.

python Testing/benchmarks/reading.py DATA
"""

import sys
import tarfile
import tempfile
import timeit
from functools import partial
from pathlib import Path

import SimpleITK as sitk

from RadReceptorLogic.imaging.reading import read_series


def itk_files(paths):
    return [sitk.ReadImage(path) for path in paths]


def itk_dicom(paths):
    """It sorts the slices, but does not tell the phases apart."""
    return sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(paths[0])))


def main(data):
    case = Path(data, "images", "ucsf-br-06")
    sitk.ProcessObject.SetGlobalWarningDisplay(False)
    print("| Input | RadReceptor | SimpleITK | Speed-up |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, tarfile.open(case / "dicom.tar.xz") as archive:
        archive.extractall(folder, filter="data")
        inputs = {
            "3 .nii.gz files": (sorted(case.glob("dce*")), itk_files),
            "180 DICOM files": (list(Path(folder).glob("*/*orig")), itk_dicom),
        }
        for name, (paths, peer) in inputs.items():
            readers = (partial(read_series, paths, "DCE"), partial(peer, paths))
            ours, theirs = (min(timeit.repeat(read, number=1, repeat=5)) for read in readers)
            print(f"| {name} | {ours * 1e3:.0f} ms | {theirs * 1e3:.0f} ms | {theirs / ours:.1f}x |")


if __name__ == "__main__":
    main(*sys.argv[1:])
