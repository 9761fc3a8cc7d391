"""This package follows a DCE run over time: whether its phases are sound, their motion, and a lesion's curve."""
