"""Reading DICOM studies. Import this package only when there is DICOM to read: pydicom takes a while to load."""

from RadReceptorLogic.imaging.reading.dicom.choice import Choice, choose_series
from RadReceptorLogic.imaging.reading.dicom.found import FoundSeries, phase_times
from RadReceptorLogic.imaging.reading.dicom.loading import load_series
from RadReceptorLogic.imaging.reading.dicom.planes import identity_in
from RadReceptorLogic.imaging.reading.dicom.source import measured_frame
from RadReceptorLogic.imaging.reading.dicom.study import Examination, scan_files, scan_study, series_at

__all__ = [
    "Choice",
    "Examination",
    "FoundSeries",
    "choose_series",
    "identity_in",
    "load_series",
    "measured_frame",
    "phase_times",
    "scan_files",
    "scan_study",
    "series_at",
]
