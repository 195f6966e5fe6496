import numpy as np

from rse.search.folds import make_folds


def test_thousands_of_groups_stay_whole_in_even_stratified_folds():
    groups = np.arange(20_000) // 2
    y = groups % 10 == 0
    for train, test in make_folds(5, y, y, groups):
        assert not set(groups[train]) & set(groups[test])
        assert abs(len(test) - 4000) <= 40
        assert abs(y[test].sum() - 400) <= 10
