"""A small window on slicer-core and PySide6 that hosts the same panel as desktop Slicer."""
