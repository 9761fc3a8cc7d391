"""This package reads and edits the current case in the scene: its images, lesions, readings and entries."""
