"""This package holds everything that is fitted to training rows."""
