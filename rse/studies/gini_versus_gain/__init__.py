"""Notebook 15: how often two criteria rank splits differently."""
