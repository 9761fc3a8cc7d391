"""This package explains what drives a prediction, and checks whether it holds on other outlines."""
