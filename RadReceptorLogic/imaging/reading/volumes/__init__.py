"""This package reads image files other than DICOM into frames, with the times and b-values that they state."""
