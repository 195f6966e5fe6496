"""A fitted tree in other forms: rules, JSON and scikit-learn's."""
