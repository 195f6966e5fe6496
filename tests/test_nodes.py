import numpy as np
import pytest

import rse
from rse.nodes import normalise


def test_cutting_at_a_depth_is_growing_to_it(table, same_tree):
    data = table(0, 80, gaps=True)
    whole = rse.RSETreeClassifier(lam=0.2).fit(*data).tree_
    shallow = rse.RSETreeClassifier(lam=0.2, max_depth=2).fit(*data).tree_
    assert len(shallow) < len(whole)
    same_tree(whole.cut(whole.depth >= 2), shallow)


def test_vim_subtracts_both_childrens_penalties():
    tree = rse.RSETreeClassifier(lam=0.3, penalty_scale=None)
    nodes = tree.fit([[1], [2], [3], [10], [12]], list("aaabb")).tree_
    assert nodes.vim() == pytest.approx([12 / 25 - 0.3 * 2 / 3 - 0.3 * 1, 0, 0])


def test_normalising_keeps_the_ranking_of_negative_scores():
    assert normalise(np.array([-1.0, -3.0])).tolist() == [-0.25, -0.75]
    assert normalise(np.zeros(2)).tolist() == [0, 0]
