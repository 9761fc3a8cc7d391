"""PyRadiomics' features, compiled with numba, after the definitions of IBSI (Zwanenburg et al. 2020) and PyRadiomics.

numba renews a kernel's cache only when the kernel's own file changes. So a kernel uses no kernel or constant of another
file, except in texture.py, whose kernel has a fingerprint of all these files in its signature.
Indices are unsigned where it matters, which spares numba's test for negative ones.
"""
