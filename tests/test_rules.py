"""Any rule for choosing a split. Three published ones are held to brute force on the raw rows."""

import math
import pickle
from collections import Counter

import numpy as np
import pytest
from sklearn.model_selection import cross_val_score
from users_methods import gini_rule

import rse
from rse.search.folds import make_folds
from rse.splits import Split

LEAST = 2


def information(candidates, entropy=rse.shannon):
    """The children's entropies, weighted by size."""
    n_left, n_right = candidates.left.sum(axis=1), candidates.right.sum(axis=1)
    total = n_left * entropy(candidates.left) + n_right * entropy(candidates.right)
    return total / (n_left + n_right)


def margin(node, bonus):
    """Prefer a threshold whose nearest values lie far apart."""

    def score(candidates):
        values = np.unique(node.column(candidates.feature))
        above = values.searchsorted(candidates.threshold)
        return information(candidates) - bonus * (values[above] - values[above - 1])

    return node.best(score)


def mdl(node):
    """Quinlan (1996): a threshold costs the log of the number to choose from, and must repay it."""
    before = rse.shannon(node.sample.counts(node.rows))

    def score(candidates):
        n_thresholds = len(np.unique(node.column(candidates.feature))) - 1
        gain = before - information(candidates) - np.log(n_thresholds) / len(node.rows)
        return np.where(gain > 1e-12, -gain, np.inf)

    return node.best(score)


def off_centred(node):
    """Lenca et al. (2008): an entropy of two classes that peaks at the training prior."""
    prior = node.sample.counts()[1] / node.sample.counts().sum()

    def entropy(counts):
        p = counts[:, 1] / counts.sum(axis=1)
        moved = np.interp(p, [0, prior, 1], [0, 0.5, 1])
        return rse.shannon(np.column_stack([moved, 1 - moved]))

    return node.best(lambda candidates: information(candidates, entropy))


def h(shares):
    return -sum(p * math.log(p) for p in shares if p > 0)


def shannon_of(labels):
    return h(n / len(labels) for n in Counter(labels).values())


def mean_of(entropy, left, right):
    return (len(left) * entropy(left) + len(right) * entropy(right)) / len(left + right)


def by_margin(left, right, low, high, values, prior):
    return mean_of(shannon_of, left, right) - 0.05 * (high - low)


def by_mdl(left, right, low, high, values, prior):
    cost = math.log(len(values) - 1) / len(left + right)
    gain = shannon_of(left + right) - mean_of(shannon_of, left, right) - cost
    return -gain if gain > 1e-12 else math.inf


def by_off_centred(left, right, low, high, values, prior):
    def entropy(labels):
        p = sum(labels) / len(labels)
        moved = p / (2 * prior) if p <= prior else (p + 1 - 2 * prior) / (2 * (1 - prior))
        return h([moved, 1 - moved])

    return mean_of(entropy, left, right)


def brute_force(rows, score, prior):
    """Each node's column and threshold, depth first, or None. A row ends in its class."""
    best = None
    least = math.inf
    for feature in range(len(rows[0]) - 1) if len({row[-1] for row in rows}) > 1 else ():
        values = sorted({row[feature] for row in rows})
        for low, high in zip(values, values[1:], strict=False):
            left = [row[-1] for row in rows if row[feature] <= low]
            right = [row[-1] for row in rows if row[feature] > low]
            if min(len(left), len(right)) >= LEAST:
                value = score(left, right, low, high, values, prior)
                if value < least - 1e-11:
                    least = value
                    best = feature, (low + high) / 2
    yield best
    if best:
        feature, threshold = best
        yield from brute_force([row for row in rows if row[feature] <= threshold], score, prior)
        yield from brute_force([row for row in rows if row[feature] > threshold], score, prior)


def splits_of(tree):
    nodes = tree.tree_
    return [None if nodes.is_leaf[i] else nodes.split(i)[:2] for i in range(len(nodes))]


@pytest.mark.parametrize(
    ("rule", "params", "score"),
    [
        (margin, {"bonus": 0.05}, by_margin),
        (mdl, None, by_mdl),
        (off_centred, None, by_off_centred),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_published_rules_equal_brute_force(rule, params, score, seed):
    rng = np.random.default_rng(seed)
    X = rng.integers([40, 12, 4], size=(120, 3))
    y = (X @ [0.1, 0.3, 1] + rng.normal(size=120) > 6.5).astype(int)
    tree = rse.RSETreeClassifier(choose_split=rule, criterion_params=params, min_samples_leaf=LEAST)
    expected = list(brute_force(np.c_[X, y].tolist(), score, y.mean()))
    assert splits_of(tree.fit(X, y)) == expected
    shannon = rse.RSETreeClassifier(r=1, min_samples_leaf=LEAST, grower="plain").fit(X, y)
    assert len(expected) > 3 and expected != splits_of(shannon)


@pytest.mark.parametrize("options", [{}, {"ccp_alpha": 0.02}, {"class_weight": "balanced"}])
def test_gini_as_a_rule_is_the_default_tree(table, same_tree, options):
    X, y = table(0, 80, gaps=True)
    rule = rse.RSETreeClassifier(choose_split=gini_rule, **options).fit(X, y)
    same_tree(rule.tree_, rse.RSETreeClassifier(**options).fit(X, y).tree_)


def test_a_rules_parameter_is_swept_and_tuned():
    X, y = rse.load_dataset("wine")
    folds = make_folds(3, X, y)
    bonuses = [-50, 0.1]
    trees = [
        rse.RSETreeClassifier(choose_split=margin, criterion_params={"bonus": b}, max_depth=2)
        for b in bonuses
    ]
    expected = [cross_val_score(tree, X, y, cv=folds) for tree in trees]
    found = rse.sweep(X, y, {"bonus": bonuses}, cv=folds, choose_split=margin, max_depth=2)
    np.testing.assert_allclose(found, expected)
    assert (found[0] != found[1]).any()
    method = rse.Method("margin", choose_split=margin, grid={"bonus": bonuses})
    search = rse.RSESearchCV(method, cv=folds, max_depth=2).fit(X, y)
    assert search.cv_results_["params"] == [{"bonus": bonus} for bonus in bonuses]
    assert search.best_score_ == pytest.approx(found.mean(axis=1).max())


def test_a_rules_tree_is_saved_and_opened(tmp_path):
    X, y = rse.load_dataset("iris")
    tree = rse.RSETreeClassifier(choose_split=rse.TwoTerm(lam=0.5)).fit(X, y)
    rse.export_json(tree, tmp_path / "tree.json")
    for copy in (rse.load_json(tmp_path / "tree.json"), pickle.loads(pickle.dumps(tree))):
        assert rse.export_text(copy) == rse.export_text(tree)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda node: 1 / 0, r"failed on a node of 6 rows: ZeroDivisionError.*\(line \d+, in "),
        (lambda node: (0, 2.5), r"returned \(0, 2.5\), but must return a rse.splits.Split"),
        (lambda node: 0, "returned 0, but must"),
        (lambda node: np.arange(2), "returned array"),
        (lambda node: Split(1, 2.5), "from 0 to 0"),
        (lambda node: Split("x0", 2.5), "a column's number"),
        (lambda node: Split(0, "2.5"), "threshold must be a number"),
        (lambda node: Split(0, np.nan), "leaves a child empty"),
        (lambda node: Split(0, 0.5), "below the limit on its size"),
        (lambda node: node.best(lambda c: 1.0), "3 splits need a score each"),
        (lambda node: node.best(lambda c: c.threshold * np.nan), "the score nan"),
    ],
)
def test_a_rule_that_goes_wrong_is_named(answer, cause):
    def my_rule(node):
        return answer(node)

    with pytest.raises(ValueError, match=f"the rule my_rule .*{cause}"):
        rse.RSETreeClassifier(choose_split=my_rule, min_samples_leaf=2).fit(
            np.arange(6)[:, None], [0, 1] * 3
        )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"lam": 0.5}, "which choose_split replaces"),
        ({"criterion": rse.gini}, "choose_split replaces criterion"),
        ({"criterion_params": {"a": 1}}, r"has \['a'\]"),
        ({"choose_split": margin}, "'bonus' needs a value"),
    ],
)
def test_what_a_rule_would_ignore_is_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        rse.RSETreeClassifier(**{"choose_split": mdl} | options).fit([[0], [1]], [0, 1])
