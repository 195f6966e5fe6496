"""Experiments. Each returns tidy tables and draws nothing."""
