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


def gini_rule(node):
    def score(candidates):
        left, right = candidates.left, candidates.right
        n_left, n_right = left.sum(axis=1), right.sum(axis=1)
        return (n_left * rse.gini(left) + n_right * rse.gini(right)) / (n_left + n_right)

    return node.best(score)


split = rse.Method("split", criterion=shannon)
entropy = rse.Method("entropy", criterion=gini)
tuned = rse.Method("tuned", bounds={"lam": (0, 1)})
rule = rse.Method("my rule", choose_split=gini_rule)
my_se = rse.Method("my SE", criterion=shannon)
my_gn = rse.Method("my GN", criterion=gini)
