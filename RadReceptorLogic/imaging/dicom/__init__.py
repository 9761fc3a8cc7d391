"""Reading DICOM studies. Import this package only when there is DICOM to read: pydicom takes a while to load."""

from RadReceptorLogic.imaging.dicom.choice import Choice, choose_series
from RadReceptorLogic.imaging.dicom.found import FoundSeries, phase_times_s
from RadReceptorLogic.imaging.dicom.loading import load_series
from RadReceptorLogic.imaging.dicom.study import Study, open_study, scan_study, series_at

__all__ = [
    "Choice",
    "FoundSeries",
    "Study",
    "choose_series",
    "load_series",
    "open_study",
    "phase_times_s",
    "scan_study",
    "series_at",
]
