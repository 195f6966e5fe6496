"""A user's function gives what Python gives, and its parameters are its own."""

import importlib
import operator
import sys
import warnings
from dataclasses import dataclass
from functools import partial

import joblib
import numba
import numpy as np
import pytest

import rse
from rse import RSETreeClassifier as Tree
from rse.compiled import cfuncs
from rse.compiled.functions import CompiledFunction, SlowCriterionWarning

pytestmark = [pytest.mark.filterwarnings("error"), pytest.mark.slow]


def plain(tree, X, y):
    measure = tree.measure()
    return rse.grow(rse.Sample.of(X, y), measure, measure=measure, max_depth=tree.max_depth)


def havrda(counts, q=2):
    p = counts / counts.sum()
    return ((p**q).sum() - 1) / (2 ** (1 - q) - 1)


def power(counts, lam=0.9):
    p = counts / counts.sum()
    return (p**lam).sum() - 1


def renamed(counts, a=0.9):
    p = counts / counts.sum()
    return (p**a).sum() - 1


@pytest.mark.parametrize("params", [None, {"q": 2}])
def test_an_integer_parameter_is_pythons(table, same_tree, params):
    X, y = table(0, 80)
    expected = Tree(criterion=havrda, criterion_params={"q": 2.0}).fit(X, y).tree_
    tree = Tree(criterion=havrda, criterion_params=params)
    assert tree.measure().impurity(np.ones((1, 2))) == 1.0
    same_tree(tree.fit(X, y).tree_, expected)
    whole, real = (rse.sweep(X, y, {"q": q}, criterion=havrda, cv=3) for q in ([2, 3], [2.0, 3.0]))
    np.testing.assert_array_equal(whole, real)


def test_an_integer_can_still_be_an_index(table, same_tree):
    def against(counts, k):
        return counts[k] / counts.sum() * (1 - counts[k] / counts.sum())

    tree = Tree(criterion=against, criterion_params={"k": 1}, max_depth=3)
    same_tree(tree.fit(*table(0)).tree_, plain(tree, *table(0)))


def by_keyword(counts, *, q=3):
    return rse.tsallis(counts, q)


def by_square(counts):
    """A power of integers whose exponent cannot be negative."""
    return rse.gini(counts) + 1 / int(counts.sum()) ** 2


def rarely_by_pow(counts):
    is_rare = counts.sum() > 20 and counts[0] == counts[1]
    return rse.gini(counts) - (pow(int((counts > 0).sum()) + 1, -1) if is_rare else 0.0)


def by_pow_beside_a_huge_value(left, right):
    if min(left.sum(), right.sum()) < 5:
        return 1e9
    mean = (left.sum() * rse.gini(left) + right.sum() * rse.gini(right)) / (left + right).sum()
    return mean + 2 * pow(int((left > 0).sum()), -1)


@numba.njit
def sum_of_even(squares):
    return 0.0 if len(squares) == 0 else squares[0] + sum_of_odd(squares[1:])


@numba.njit
def sum_of_odd(squares):
    return 0.0 if len(squares) == 0 else squares[0] + sum_of_even(squares[1:])


def by_jitted_recursion(counts):
    return 1 - sum_of_even((counts / counts.sum()) ** 2)


@pytest.mark.parametrize(
    "criterion",
    [by_keyword, by_square, rarely_by_pow, by_pow_beside_a_huge_value, by_jitted_recursion],
)
def test_these_compile_and_give_the_plain_growers_tree(same_tree, criterion):
    X, y = rse.load_dataset("wine")
    X = X.iloc[:, :3]
    tree = Tree(criterion=criterion, max_depth=4).fit(X, y)
    same_tree(tree.tree_, plain(tree, X, y))


def by_classes(counts):
    return rse.gini(counts) + 2 ** (int((counts > 0).sum()) - 2)


def by_rows(counts):
    bonus = 2
    bonus **= min(0, int(counts.sum()) - 2)
    return rse.gini(counts) + 1 - bonus


def reciprocal(k):
    return k**-1


def rarely_by_a_helper(counts):
    return rse.gini(counts) - (reciprocal(int(counts[2]) + 2) if counts.sum() == 77 else 0.0)


def by_default(counts, square=lambda p: p * p):
    return 1 - square(counts / counts.sum()).sum()


STEPS = (lambda counts: counts / counts.sum(), lambda p: 1 - (p * p).sum())


def by_steps(counts):
    for step in STEPS:
        counts = step(counts)
    return counts


@dataclass(frozen=True)
class Costs:
    of_class: np.ndarray


COSTS = Costs(np.array([1.0, 2.0, 3.0]))


def by_costs(counts):
    return rse.gini(counts * COSTS.of_class)


def by_recursion(counts, total=0.0):
    total = total or counts.sum()
    return 1.0 if len(counts) == 0 else by_recursion(counts[1:], total) - (counts[0] / total) ** 2


@pytest.mark.parametrize(
    ("criterion", "cause"),
    [
        (by_classes, r"2\.0 \*\* k"),
        (by_rows, r"2\.0 \*\* k"),
        (rarely_by_a_helper, r"2\.0 \*\* k"),
        (by_default, ""),
        (by_steps, "STEPS"),
        (by_costs, "COSTS"),
        (by_recursion, "by_recursion is recursive"),
    ],
)
def test_these_run_plain_and_say_why_once(same_tree, criterion, cause):
    X, y = rse.load_dataset("wine")
    X = X.iloc[:, :2]
    with pytest.warns(SlowCriterionWarning, match=f"numba cannot compile it: .*{cause}") as seen:
        tree = Tree(criterion=criterion, max_depth=2).fit(X, y)
        rse.sweep(X, y, [{}], cv=2, criterion=criterion, max_depth=1)
    assert len(seen) == 1
    same_tree(tree.tree_, plain(tree, X, y))


def test_any_error_in_examining_a_function_gives_the_plain_grower(table, same_tree, monkeypatch):
    def unexamined(counts):
        return rse.gini(counts)

    monkeypatch.setattr(cfuncs, "_snapshot", lambda value: 1 / 0)
    with pytest.warns(SlowCriterionWarning, match="unexamined .* division by zero"):
        tree = Tree(criterion=unexamined).fit(*table(0))
    same_tree(tree.tree_, Tree().fit(*table(0)).tree_)


def test_the_warning_has_none_of_numbas_colours():
    error = Exception("\x1b[1mFailed in nopython mode\n\x1b[1m\x1b[1mUntyped name:\x1b[0m 'f'\n")
    assert cfuncs.fault_of(error) == "numba cannot compile it: Untyped name: 'f'"


# Compiled, `operator.pow(2, -1)` is 0, and only the check against Python can tell.
def odd_when_single(counts):
    return rse.gini(counts) + 1 - operator.pow(2, min(0, int(counts.sum()) - 2))


def odd_when_pure(counts):
    return rse.gini(counts) + operator.pow(2, int((counts > 0).sum()) - 2)


def odd_beside_a_huge_value(counts):
    if counts.sum() < 5:
        return 1e9
    return rse.gini(counts) + 2 * operator.pow(int((counts > 0).sum()), -1)


def odd_and_tiny(counts):
    return 1e-20 * odd_when_pure(counts)


def infinite_only_when_compiled(counts):
    try:
        return rse.gini(counts) + 1 / float(abs(counts.sum() - 40))
    except Exception:
        return 0.0


def overflowing(counts):
    n = int(counts.sum())
    return rse.gini(counts) + 1e-22 * n**10


def forgiving(counts):
    try:
        odds = float(counts.max()) / float(counts.sum() - counts.max())
        return odds / (1 + odds) ** 2
    except Exception:
        return 0.0


@pytest.mark.parametrize(
    "criterion",
    [
        odd_when_single,
        odd_when_pure,
        odd_beside_a_huge_value,
        odd_and_tiny,
        infinite_only_when_compiled,
        overflowing,
        forgiving,
    ],
)
def test_what_numba_computes_otherwise_runs_plain_and_says_so_once(same_tree, criterion):
    X, y = rse.load_dataset("wine")
    X = X.iloc[:, :2]
    shared = {"criterion": criterion, "max_depth": 3}
    forest = rse.RSEForestClassifier(2, random_state=0, **shared)
    with pytest.warns(SlowCriterionWarning, match="plain grower.* where Python gives") as seen:
        tree = Tree(**shared).fit(X, y)
        scores = rse.sweep(X, y, [{}], cv=2, **shared)
        votes = forest.fit(X, y).predict_proba(X)
    assert len(seen) == 1
    same_tree(tree.tree_, plain(tree, X, y))
    assert (scores == rse.sweep(X, y, [{}], cv=2, grower="plain", **shared)).all()
    assert (votes == forest.set_params(grower="plain").fit(X, y).predict_proba(X)).all()


def odd_entropy(counts):
    return rse.gini(counts) + operator.pow(2, -int(counts.sum() == 4))


def odd_score(left, right):
    return rse.gini(left) + rse.gini(right) + operator.pow(2, -int(left.sum() == 4))


def odd_on_levels(counts):
    return rse.gini(counts) + operator.pow(2, -int(len(counts) == 3))


def odd_spread(x, weight):
    return np.ptp(x) + operator.pow(2, -int(len(x) == 4))


@pytest.mark.parametrize(
    ("X", "setting"),
    [
        (np.arange(10.0), {"criterion": odd_entropy}),
        (np.arange(10.0), {"criterion": odd_score}),
        (np.arange(10.0), {"spread": odd_spread, "lam": 0.01}),
        (
            np.array([0, 0, 0, 0, 1, 1, 2, 2, 3, 3]),
            {"criterion": odd_on_levels, "mu": 0.01, "categorical_features": [0]},
        ),
    ],
)
def test_the_calls_that_decided_a_split_are_checked_without_the_sample(monkeypatch, X, setting):
    monkeypatch.setattr(CompiledFunction, "check_sample", lambda self, calls: None)
    with pytest.warns(SlowCriterionWarning, match="where Python gives"):
        Tree(max_depth=1, **setting).fit(X[:, None], [0] * 4 + [1] * 6)


def no_small_child(counts):
    return np.inf if counts.sum() < 9 else rse.gini(counts)


def no_small_side(left, right):
    if min(left.sum(), right.sum()) < 9:
        return np.inf
    return (left.sum() * rse.gini(left) + right.sum() * rse.gini(right)) / (left + right).sum()


@pytest.mark.parametrize("criterion", [no_small_child, no_small_side])
def test_infinity_forbids_a_split(table, same_tree, criterion):
    X, y = table(0, 90, gaps=True)
    tree = Tree(criterion=criterion, lam=0.1).fit(X, y)
    same_tree(tree.tree_, plain(tree, X, y))
    assert (tree.apply(X) == Tree(min_samples_leaf=9, lam=0.1).fit(X, y).apply(X)).all()
    assert len(tree.fit(X[:17], y[:17]).tree_) == 1
    np.testing.assert_array_equal(
        rse.sweep(X, y, {"max_depth": [1, 9]}, criterion=criterion, cv=3),
        rse.sweep(X, y, {"max_depth": [1, 9]}, min_samples_leaf=9, cv=3),
    )


def test_more_columns_are_drawn_if_all_the_splits_of_the_first_are_forbidden():
    y = np.arange(20) % 2
    X = np.c_[np.eye(20)[:, :5], y]  # each of the first five splits off one row
    for seed in range(5):
        tree = Tree(criterion=no_small_side, max_features=1, random_state=seed).fit(X, y)
        assert tree.tree_.feature.tolist() == [5, -1, -1]


def test_each_value_of_a_parameter_is_checked(table):
    def inside(counts, q):
        return rse.gini(counts) + operator.pow(2, 1 - int(q)) * counts[0] / counts.sum()

    X, y = table(0, 50)
    agreeing = np.linspace(0, 1.9, 12).tolist()
    rse.sweep(X, y, {"q": agreeing}, criterion=inside, cv=2)
    with pytest.warns(SlowCriterionWarning, match=r"inside .* where Python gives .*q = 2"):
        rse.sweep(X, y, {"q": [*agreeing, 2.0]}, criterion=inside, cv=2, max_depth=1)


def test_none_reaches_the_function_as_none(table, same_tree):
    def either(counts, q=5.0):
        return rse.shannon(counts) if q is None else rse.tsallis(counts, q)

    X, y = table(0, 90)
    tree = Tree(criterion=either, criterion_params={"q": None})
    same_tree(tree.fit(X, y).tree_, Tree(r=1).fit(X, y).tree_)
    expected = rse.sweep(X, y, {"r": [1, 3]}, cv=3)
    for grower in ("compiled", "plain"):
        scores = rse.sweep(X, y, {"q": [None, 3]}, criterion=either, cv=3, grower=grower)
        np.testing.assert_array_equal(scores, expected)
    method = rse.Method("m", criterion=either, grid={"q": [None]})
    search = rse.RSESearchCV(method, cv=3).fit(X, y)
    assert search.best_params_["q"] is None
    same_tree(search.best_estimator_.tree_, tree.tree_)


def test_a_change_that_shows_on_one_rare_node_is_compiled_in(table, same_tree):
    """No sample of calls could be sure to notice it."""
    favoured = np.zeros(3)

    def bonus(counts):
        return 99.0 if (counts == favoured).all() else 0.0

    def rewarding(counts):
        return rse.gini(counts) - bonus(counts)

    X, y = table(0, 200)
    tree = Tree(criterion=rewarding, max_depth=1)
    before = tree.fit(X, y).tree_
    favoured += np.bincount(y[np.argsort(X.noise)[:77]])
    assert tree.fit(X, y).tree_.n_rows[1] == 77 != before.n_rows[1]


def test_a_function_travels_to_other_processes(table):
    X, y = table(0, 60)
    options = {"criterion": lambda counts, q: rse.tsallis(counts, q), "cv": 2, "n_jobs": 2}
    with joblib.parallel_config(backend="loky"):
        scores = rse.sweep(X, y, {"q": [0.5, 3]}, **options)
    np.testing.assert_array_equal(scores, rse.sweep(X, y, {"r": [0.5, 3]}, cv=2))


@pytest.fixture
def package(tmp_path, monkeypatch):
    (tmp_path / "lab").mkdir()
    (tmp_path / "lab/__init__.py").touch()
    (tmp_path / "lab/values.py").write_text("Q = 0.3\nclass Setup:\n    q = 0.3\n")
    (tmp_path / "study.py").write_text(
        "import lab.values\n"
        "def by_module(counts):\n"
        "    q = lab.values.Q\n"
        "    return (1 - ((counts / counts.sum()) ** q).sum()) / (q - 1)\n"
        "def by_class(counts):\n"
        "    q = lab.values.Setup.q\n"
        "    return (1 - ((counts / counts.sum()) ** q).sum()) / (q - 1)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("study")
    for name in ("study", "lab", "lab.values"):
        del sys.modules[name]


def test_a_changed_value_is_compiled_in(package, table, same_tree):
    for q in (0.3, 8.0):
        package.lab.values.Q = q
        trees = Tree(criterion=package.by_module), Tree(r=q)
        same_tree(*(tree.fit(*table(1, 90)).tree_ for tree in trees))


@pytest.mark.parametrize("name", ["by_module", "by_class"])
def test_workers_and_the_cache_hold_no_stale_value(package, name):
    design = {"repeats": 2, "inner_folds": 2, "max_depth": 3, "n_jobs": 2}
    for q, dataset in [(0.3, "iris"), (8.0, "iris"), (0.3, "ecoli"), (8.0, "ecoli")]:
        package.lab.values.Q = package.lab.values.Setup.q = q
        methods = [
            rse.Method("a", criterion=getattr(package, name)),
            rse.Method("b", grid={"r": q}),
        ]
        # numba cannot read a class's attribute, so that function runs in the plain grower.
        with warnings.catch_warnings(action="ignore" if name == "by_class" else "error"):
            found = rse.compare(dataset, methods, **design)[["accuracy", "tuning", "leaves"]]
        np.testing.assert_array_equal(found[:2], found[2:])


def test_a_parameter_named_lam_is_the_functions(table, same_tree):
    X, y = table(0, 90)
    for value in (None, 0.5):
        trees = (
            Tree(criterion=f, criterion_params=value and {name: value}, lam=0.2)
            for f, name in [(power, "lam"), (renamed, "a")]
        )
        same_tree(*(tree.fit(X, y).tree_ for tree in trees))
    for axis in ({}, {"grid": [0.2, 0.9]}, {"bounds": (0.1, 0.9)}):
        one, other = (
            rse.RSESearchCV(
                rse.Method("m", criterion=f, **{how: {name: v} for how, v in axis.items()}),
                cv=3,
                n_evaluations=70,
                random_state=0,
            ).fit(X, y)
            for f, name in [(power, "lam"), (renamed, "a")]
        )
        same_tree(one.best_estimator_.tree_, other.best_estimator_.tree_)
        assert one.best_params_.get("lam") == other.best_params_.get("a")
        np.testing.assert_array_equal(*(s.cv_results_["mean_test_score"] for s in (one, other)))


def test_other_names_of_the_trees(table, same_tree):
    def deep(counts, max_depth=0.5):
        return ((counts / counts.sum()) ** max_depth).sum() - 1

    def idle(x, y, weight, r=0.2, lam=1.0):
        return 0.0

    X, y = table(0)
    trees = Tree(criterion=deep, criterion_params={"max_depth": 0.9}), Tree(criterion=renamed)
    same_tree(*(tree.fit(X, y).tree_ for tree in trees))
    with pytest.raises(ValueError, match="max_depth is a limit of the tree; rename"):
        rse.sweep(X, y, {"max_depth": [2]}, criterion=deep, cv=2)
    search = rse.RSESearchCV(rse.Method("m", penalty=idle), cv=2, max_depth=2).fit(X, y)
    same_tree(search.best_estimator_.tree_, Tree(max_depth=2).fit(X, y).tree_)
    with pytest.raises(ValueError, match="with no other value"):
        Tree(penalty=idle, lam=0.3).fit(X, y)


@pytest.mark.parametrize(
    ("entropy", "params", "r", "s"),
    [
        (rse.gini, {}, 2, 1),
        (rse.shannon, {}, 1, 1),
        (rse.renyi, {"r": 3}, 3, 0),
        (rse.tsallis, {"r": 0.5}, 0.5, 1),
        (partial(rse.tsallis, r=0.5), {}, 0.5, 1),
        (rse.type_r, {"r": 2}, 0.5, 2),
        (rse.rs_entropy, {"r": 2.2, "s": 2.4}, 2.2, 2.4),
    ],
)
def test_our_own_entropies_run_compiled(table, same_tree, entropy, params, r, s):
    X, y = table(0, 60)
    trees = Tree(criterion=entropy, criterion_params=params, mu=0.1), Tree(r=r, s=s, mu=0.1)
    same_tree(*(tree.fit(X, y).tree_ for tree in trees))
    np.testing.assert_array_equal(
        rse.sweep(X, y, [params | {"mu": 0.1}], criterion=entropy, cv=3),
        rse.sweep(X, y, [{"r": r, "s": s, "mu": 0.1}], cv=3),
    )
