"""From a case to feature values: protocols, PyRadiomics, the kernels and DCE features."""
