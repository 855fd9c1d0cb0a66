"""PyRadiomics 3.0.1's parameter files, conventions and column names, over the same kernels and formulas."""
