"""What the estimators share: scikit-learn's conventions for input, weights and prediction."""
