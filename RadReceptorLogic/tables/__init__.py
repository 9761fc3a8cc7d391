"""This package reads spreadsheets as people save them, and the labels in them."""
