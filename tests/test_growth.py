import pytest

import rse
from rse.splits import Split

SAMPLE = rse.Sample.of([[0], [1], [2], [3]], [0, 1, 0, 1])


def test_the_callback_decides_each_node_depth_first():
    seen = []

    def halve(node):
        seen.append(node.rows.tolist())
        return Split(0, node.rows.mean()) if 0 in node.rows else None

    nodes = rse.grow(SAMPLE, halve)
    assert seen == [[0, 1, 2, 3], [0, 1], [2, 3]]
    assert nodes.n_rows.tolist() == [4, 2, 1, 1, 2]
    assert nodes.impurity == pytest.approx([0.5, 0.5, 0, 0, 0.5])


def test_a_split_that_divides_nothing_is_refused():
    with pytest.raises(ValueError, match="leaves a child empty"):
        rse.grow(SAMPLE, lambda node: Split(0, 9.0))
