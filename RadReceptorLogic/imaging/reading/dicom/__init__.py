"""Reading DICOM studies. Import this package only when there is DICOM to read: pydicom takes a while to load."""

from RadReceptorLogic.imaging.reading.dicom.choice import Choice, choose_series
from RadReceptorLogic.imaging.reading.dicom.found import FoundSeries, phase_times_s
from RadReceptorLogic.imaging.reading.dicom.loading import load_series
from RadReceptorLogic.imaging.reading.dicom.study import Examination, open_study, scan_study, series_at

__all__ = [
    "Choice",
    "Examination",
    "FoundSeries",
    "choose_series",
    "load_series",
    "open_study",
    "phase_times_s",
    "scan_study",
    "series_at",
]
