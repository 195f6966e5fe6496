"""Notebook 17: trees that pick a column by a quick score, and search only that one."""
