import numpy as np
import pandas as pd
import pytest

import rse
from rse.studies.attribute_selection import filters, voting


def test_normalising_divides_by_the_maximum_not_the_range():
    assert voting.normalise(np.array([2.0, 3.0, 8.0])).tolist() == [0, 1 / 8, 6 / 8]
    assert voting.normalise(np.array([-3.0, 1.0])).tolist() == [0, 4]


@pytest.mark.parametrize("scores", [[0.0, 0.0], [-2.0, -1.0], [-1.0, 1e-17]])
def test_a_filter_with_no_positive_score_abstains(scores):
    assert voting.normalise(np.array(scores)).tolist() == [0, 0]


def test_weights_can_turn_a_vote():
    # The variances are 4 and 1/4, and the class means lie 0 and 1 apart.
    X, y = np.array([[0, 0], [4, 0], [0, 1], [4, 1]]), np.array([0, 0, 1, 1])
    assert voting.vote({"variance": 1, "Separation Measure": 1})(X, y).tolist() == [15 / 16, 1]
    assert voting.vote({"variance": 1, "Separation Measure": 0.5})(X, y).tolist() == [15 / 16, 0.5]


@pytest.mark.parametrize("weights", [{}, {"varience": 1}])
def test_a_vote_needs_known_filters(weights):
    with pytest.raises(ValueError, match="one or more of .'variance'"):
        voting.vote(weights)


def test_groups():
    teams = voting.groups(pd.Series([1, 2, 3, 4, 5, 6, 7, 9, 9 + 1e-14], list("abcdefghi")))
    assert ["".join(team) for team in teams.values()] == ["higfedcba", "hig", "fed", "cba", "hea"]


@pytest.mark.parametrize("name", filters.FILTERS)
def test_with_one_usable_column_the_tree_is_carts(name, table, same_tree):
    X, y = table(0, n_rows=24)
    lopsided = np.r_[1.0, 1.0, np.zeros(22)]  # no split of it leaves three rows on each side
    sample = rse.Sample.of(np.c_[lopsided, X.whole - 9], y)
    cart = rse.grow(sample, rse.TwoTerm(), min_samples_leaf=3)
    assert len(cart) > 3
    same_tree(voting.grow_filtered(sample, filters.FILTERS[name], min_samples_leaf=3), cart)


def test_the_filter_picks_the_column_whatever_its_units():
    sample = rse.Sample.of([[0, 0], [400, 1], [600, 0], [1000, 1]], [0, 0, 1, 1])
    assert voting.grow_filtered(sample, filters.variance).split(0)[:2] == (1, 0.5)
    assert voting.grow_filtered(sample, filters.fisher_score).split(0)[:2] == (0, 500)


def test_levels_and_gaps_are_refused_by_name():
    X = pd.DataFrame({"a": [1, 2], "b": ["u", "v"], "c": [1, np.nan]})
    with pytest.raises(ValueError, match=r"unlike \['b', 'c'\]"):
        voting.grow_filtered(rse.Sample.of(X, [0, 1]), filters.variance)
