"""Importing studies into Slicer's DICOM database, and loading them as its browser does."""

from contextlib import contextmanager

import numpy as np
import slicer
from DICOMLib import DICOMUtils
from pydicom.uid import generate_uid

from support.dicom_study import DYNAMIC, write_series

SHAPE = (16, 40, 40)
LESION_RAS = (-30, -50, 46)
LESION = np.linalg.norm((np.indices(SHAPE).T - (8, 20, 20)) * (2, 1.5, 1), axis=-1).T <= 7


@contextmanager
def database_with(folder, home):
    with DICOMUtils.TemporaryDICOMDatabase(str(home / "database")) as database:
        DICOMUtils.importDicom(str(folder), database)
        yield database


def series_of(study_uid, modality="MR"):
    database = slicer.dicomDatabase
    return [uid for uid in database.seriesForStudy(study_uid) if database.fieldForSeries("Modality", uid) == modality]


def load(desktop, series_uids, form=None):
    """Load series as Slicer chooses to, or in the `form` of a "Sequence", a "MultiVolume" or a "Scalar" volume."""
    desktop.answerer.stop()  # Slicer shows its progress in a dialog.
    if form is None:
        DICOMUtils.loadSeriesByUID(list(series_uids))
    else:
        name = "DICOMScalarVolumePlugin" if form == "Scalar" else "MultiVolumeImporterPlugin"
        plugin = slicer.modules.dicomPlugins[name]()
        found = plugin.examine([slicer.dicomDatabase.filesForSeries(uid) for uid in series_uids])
        found = [one for one in found if getattr(one, "loadAsVolumeSequence", False) == (form == "Sequence")]
        plugin.load(max(found, key=lambda one: (len(one.files), one.confidence)))
    desktop.answerer.start()
    desktop.settle()


def phases(seed=0):
    """Noisy tissue, and a ball in it that enhances by 150% and then by 100%."""
    random = np.random.default_rng(seed)
    return [(200 * (1 + rise * LESION) + random.normal(0, 8, SHAPE)).astype(np.int16) for rise in (0, 1.5, 1)]


def write_study(folder, patient_id, date="20200304", seed=0):
    """Write a study with a series for each DCE phase, a T2WI, and DWI with two directions. Return its UID."""
    uid, images = generate_uid(), phases(seed)
    whose = {"PatientID": patient_id, "PatientName": f"Doe^{patient_id}", "StudyInstanceUID": uid, "StudyDate": date}
    whose |= {"FrameOfReferenceUID": generate_uid()}
    for number, (name, time) in enumerate([("dyn pre", "100000"), ("dyn post", "100200"), ("dyn post", "100400")]):
        tags = {"SeriesNumber": 5 + number, "AcquisitionTime": time, **DYNAMIC, **whose}
        write_series(folder, name, [images[number]], **tags)
    spin_echo = {"RepetitionTime": 4000, "EchoTime": 90, "ScanningSequence": "SE"}
    write_series(folder, "t2 tse", [images[1] + 50], SeriesNumber=2, AcquisitionTime="095000", **spin_echo, **whose)
    weighted = [images[0] * 4, images[0] * 2, images[0]]
    each = {"DiffusionBValue": [0, 800, 800], "AcquisitionTime": ["095500", "095510", "095520"]}
    write_series(folder, "ep2d_diff", weighted, each, SeriesNumber=3, ScanningSequence="EP", **whose)
    return uid
