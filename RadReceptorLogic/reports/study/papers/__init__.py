"""The sections of the three papers' analyses, and the radiogenomics report."""
