"""Compiled layers for the CPU, which are loaded only when one runs there."""
