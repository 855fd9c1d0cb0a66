"""Draws finished results; computes none."""
