"""Notebook 11: the main study, which tests the paper's claims by nested cross-validation."""
