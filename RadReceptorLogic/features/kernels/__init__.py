"""PyRadiomics' features, compiled with numba. Definitions follow Zwanenburg et al. 2020 (IBSI) and PyRadiomics' manual.

numba renews a kernel's cache only when the kernel's own file changes. So a kernel never uses a kernel or a constant
of another file; what it needs from elsewhere comes as an argument. Indices are unsigned, which spares numba's test for
negative ones.
"""
