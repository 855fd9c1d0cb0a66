"""Statistics that treat the patient as the unit."""
