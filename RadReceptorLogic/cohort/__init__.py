"""Measuring every case of a cohort, in parallel and resumably."""
