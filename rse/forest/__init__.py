"""Trees made from many trees."""

from rse.forest.bagging import RSEForestClassifier

__all__ = ["RSEForestClassifier"]  # stored pickles look for it here
