"""The Qt panel, one file a step. It uses only the calls that PythonQt and PySide6 share."""
