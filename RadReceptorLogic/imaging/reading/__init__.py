"""Reading a case from NRRD, NIfTI, MetaImage and DICOM files.

Slicer's process imports this package, so pydicom and nibabel are imported only where a file is read.
"""

from RadReceptorLogic.imaging.reading.images import read_image, read_series
from RadReceptorLogic.imaging.reading.lesion_files import read_lesions
from RadReceptorLogic.imaging.reading.opening import open_case, survey_case

read_case_folder = open_case

__all__ = ["open_case", "read_case_folder", "read_image", "read_lesions", "read_series", "survey_case"]
