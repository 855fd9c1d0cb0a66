"""The radiomics engine: numba kernels count, and NumPy formulas follow IBSI."""
