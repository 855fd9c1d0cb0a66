"""The multi-objective search for a radiomics SVM, on any feature table."""
