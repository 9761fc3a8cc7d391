"""HTML reports, plots and DICOM export."""
