"""Notebook 16: the kinds of useless column that each criterion favours."""
