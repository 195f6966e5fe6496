"""A file of methods as a user would write it, with twins of SE and GN."""

import numpy as np

import rse


def shannon(left, right):
    total = 0.0
    for counts in (left, right):
        present = counts[counts > 0]
        total -= (present * np.log(present / present.sum())).sum()
    return total / (left.sum() + right.sum())


def gini(counts):
    return 1 - ((counts / counts.sum()) ** 2).sum()


split = rse.Method("split", criterion=shannon)
entropy = rse.Method("entropy", criterion=gini)
tuned = rse.Method("tuned", bounds={"lam": (0, 1)})
