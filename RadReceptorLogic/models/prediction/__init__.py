"""This package turns measured features into a prediction, and decides what may be said of it."""
