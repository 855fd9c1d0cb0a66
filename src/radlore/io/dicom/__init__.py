"""DICOM: series, structure sets, segmentations and registrations in; structure sets and reports out."""
