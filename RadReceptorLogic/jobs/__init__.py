"""Whole tasks, from files to files. The command line, the worker and Python users all call these."""
