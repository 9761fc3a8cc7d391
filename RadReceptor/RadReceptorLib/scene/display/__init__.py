"""This package decides what the views show: images, overlays, legends and tables."""
