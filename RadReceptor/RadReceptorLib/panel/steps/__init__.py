"""This package holds the panel's five steps, and the boxes that they are made of."""
