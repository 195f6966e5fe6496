"""Tuning: methods, sweeps, scores, optimisers and the estimator that joins them."""
