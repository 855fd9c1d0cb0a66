"""IBSI 2's filters. Each reads the scan round the lesion, and pads only past the scan's own edge."""
