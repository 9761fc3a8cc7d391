"""The process that computes for the panel, and what crosses to it."""
