"""This package is the console API, which the panel also uses."""
