"""This package turns a feature table and its labels into the rows that a model is fitted or judged on."""
