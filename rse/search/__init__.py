"""Tuning: methods, sweeps, scores, optimisers and the estimator that joins them."""

from rse.search.estimator import RSESearchCV

__all__ = ["RSESearchCV"]  # stored pickles look for it here
