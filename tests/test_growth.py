import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import rse
from rse import criterion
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


def root_of(tree):
    return tree.tree_.feature[0]


def searched(X, y, **kind):
    search = rse.RSESearchCV("gn", cv=2, max_depth=1, random_state=0, **kind).fit(X, y)
    return search.best_score_, root_of(search.best_estimator_)


#: What each estimator makes of two columns, of which the first gives the class.
OUTCOMES = {
    "tree": lambda X, y, **kind: root_of(rse.RSETreeClassifier(**kind).fit(X, y)),
    "forest": lambda X, y, **kind: root_of(
        rse.RSEForestClassifier(1, max_features=2, random_state=0, **kind).fit(X, y).estimators_[0]
    ),
    "distilled": lambda X, y, **kind: rse.export_text(
        rse.RSEDistilledTreeClassifier(
            max_leaf_nodes=2, teacher=LogisticRegression(), random_state=0, **kind
        ).fit(X, y)
    ),
    "search": searched,
    "sweep": lambda X, y, **kind: rse.sweep(X, y, [{}], cv=2, max_depth=1, **kind).tolist(),
}


@pytest.mark.parametrize("estimator", OUTCOMES)
def test_an_edit_to_the_criterion_shows_with_the_plain_grower_alone(monkeypatch, estimator):
    y = np.arange(40) % 2
    X = np.c_[y, np.arange(40) // 2 % 2]
    outcome = OUTCOMES[estimator]
    usual = outcome(X, y)
    assert outcome(X, y, grower="plain") == usual
    mean = criterion.weighted_mean
    monkeypatch.setattr(criterion, "weighted_mean", lambda *arguments: -mean(*arguments))
    assert outcome(X, y, grower="plain") != usual
    assert outcome(X, y) == usual
    with pytest.raises(ValueError, match="grower"):
        outcome(X, y, grower="python")


def gini_of_five_or_more(counts):
    return rse.gini(counts) if counts.sum() >= 5 else np.inf


def gini_of_a_split_of_five_or_more(left, right):
    return left.sum() * gini_of_five_or_more(left) + right.sum() * gini_of_five_or_more(right)


@pytest.mark.parametrize("function", [gini_of_five_or_more, gini_of_a_split_of_five_or_more])
def test_an_infinite_score_forbids_a_split(table, function):
    X, y = table(0, n_rows=80, gaps=True)
    forbidding = rse.RSETreeClassifier(criterion=function, grower="plain").fit(X, y)
    limited = rse.RSETreeClassifier(min_samples_leaf=5, grower="plain").fit(X, y)
    assert forbidding.get_n_leaves() > 3
    np.testing.assert_array_equal(forbidding.apply(X), limited.apply(X))


def test_a_root_with_no_allowed_split_is_a_leaf():
    tree = rse.RSETreeClassifier(criterion=gini_of_five_or_more, grower="plain")
    tree.fit(SAMPLE.X, SAMPLE.y)
    assert tree.get_n_leaves() == 1
    assert tree.feature_importances_.tolist() == [0]


@pytest.mark.parametrize("value", [-np.inf, np.nan])
def test_no_other_score_may_be_infinite(value):
    tree = rse.RSETreeClassifier(criterion=lambda counts: value, grower="plain")
    with pytest.raises(ValueError, match=f"it gave {value}"):
        tree.fit(SAMPLE.X, SAMPLE.y)
