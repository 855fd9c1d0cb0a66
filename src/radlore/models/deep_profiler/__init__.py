"""Deep Profiler: time to failure from a CT and a tumour contour (Lou et al., Lancet Digital Health 2019)."""
