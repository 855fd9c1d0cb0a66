"""Synthetic cohorts with a known signal, for the demo and for tests."""
