"""Kinds of input that have broken other tree libraries."""

import datetime
import pickle
import pkgutil
import sys
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.base import clone

import rse
from rse import RSETreeClassifier as Tree
from rse import compiled
from rse.encoding import UnseenLevelWarning

SETTING = {"r": 2.2, "s": 2.4, "lam": 0.2, "mu": 0.1}
pytestmark = pytest.mark.filterwarnings("error", "ignore:The least populated class")


@pytest.fixture(params=["tree", "forest", "search"])
def model(request):
    return {
        "tree": Tree(**SETTING),
        "forest": rse.RSEForestClassifier(4, **SETTING, random_state=0),
        "search": rse.RSESearchCV(cv=2, n_evaluations=3, random_state=0),
    }[request.param]


@pytest.fixture(params=["compiled", "plain"])
def tree(request, monkeypatch):
    monkeypatch.setattr(compiled, "supports", lambda _: request.param == "compiled")
    return Tree(lam=0.2, mu=0.1)


def conditions(tree):
    return rse.export_rules(tree, unseen_gaps=False).conditions.tolist()


def division(tree, X):
    """Which rows share a leaf."""
    return pd.factorize(tree.apply(X))[0].tolist()


@pytest.mark.parametrize("dtype", ["str", "string", object, "category"])
def test_the_middle_level_takes_one_split(tree, dtype):
    X = pd.DataFrame({"colour": list("abc")}, dtype=dtype)
    assert conditions(tree.fit(X, [0, 1, 0])) == ["colour == b", "colour != b"]


@pytest.mark.parametrize("named", [["c"], "c", [1], [-1], [False, True], np.array([False, True])])
def test_integer_codes_as_levels(named):
    X = pd.DataFrame({"x": 0, "c": [10, 20, 30]})
    assert conditions(Tree(categorical_features=named).fit(X, [0, 1, 0])) == ["c == 20", "c != 20"]


def test_codes_match_by_value_in_any_dtype():
    tree = Tree(categorical_features=[0]).fit(np.array([[10], [20], [30]]), [0, 1, 0])
    with pytest.warns(UnseenLevelWarning, match="'x0' has 1.0, 25.0 in 2 of 4 rows"):
        assert tree.predict(np.array([[20.0], [np.nan], [1], [25]])).tolist() == [1, 0, 0, 0]


@pytest.mark.parametrize("unseen", ["z", "", None, np.nan, 0, 1])
def test_an_unseen_level_takes_the_other_branch(model, unseen):
    model.fit(pd.DataFrame({"c": list("abc") * 8}), ["no", "yes", "no"] * 8)
    new = pd.DataFrame({"c": [unseen]})
    with nullcontext() if pd.isna(unseen) else pytest.warns(UnseenLevelWarning):
        assert model.predict(new) == "no"
        assert model.predict_proba(new).sum() == pytest.approx(1)


def test_unseen_levels_give_one_warning(model):
    X = pd.DataFrame({"debt": ["no", "yes"] * 6, "town": "a"})
    model.fit(X, X.debt)
    with pytest.warns(UnseenLevelWarning) as seen:
        model.predict(pd.DataFrame({"debt": ["maybe", "maybe", "yes", None], "town": list("aaab")}))
    (warning,) = seen
    assert "column 'debt' has 'maybe' in 2 of 4 rows" in str(warning.message)
    assert "column 'town' has 'b' in 1 of 4 rows" in str(warning.message)


@pytest.mark.parametrize(
    ("levels", "batch"),
    [
        (["0", "1", "2", "3+"], [0, 1, 2]),
        (["0", "1", "2", "3+"], [0.0, 1.0, 2.0]),
        (["0.50", "1.5", "2", "more"], [0.5, 1.5, 2]),
        (["False", "True", "unknown"], [False, True]),
        (pd.Categorical([7, 8, 9]), ["7", "8"]),
    ],
)
def test_levels_match_when_a_batch_has_another_type(levels, batch):
    tree = Tree().fit(pd.DataFrame({"c": levels}), range(len(levels)))
    assert tree.predict(pd.DataFrame({"c": batch})).tolist() == list(range(len(batch)))


@pytest.mark.parametrize("value", [1, "001"])
def test_a_level_that_could_be_either_of_two_is_unseen(value):
    tree = Tree().fit(pd.DataFrame({"c": ["01", "1"]}), [0, 1])
    with pytest.warns(UnseenLevelWarning):
        tree.predict(pd.DataFrame({"c": [value]}))


@pytest.mark.parametrize("library", ["polars.DataFrame", "pyarrow.table"])
def test_other_data_frames_keep_their_names(library, model, tmp_path):
    columns = {"dose": [1.5, None] * 6, "code": [10, 20, 30] * 4, "town": ["a", None] * 6}
    X, y = pkgutil.resolve_name(library)(columns), [0, 1, 0] * 4
    assert model.set_params(categorical_features=["code"]).fit(X, y).predict(X).tolist() == y
    assert model.feature_names_in_.tolist() == list(columns)
    tree = Tree(categorical_features=["code"]).fit(X, y)
    rse.export_json(tree, tmp_path / "tree.json")
    loaded = rse.load_json(tmp_path / "tree.json")
    assert conditions(loaded) == ["code == 20", "code != 20"]
    assert loaded.predict(X).tolist() == loaded.predict(pd.DataFrame(columns)).tolist() == y


def test_two_columns_of_one_name_are_refused(model):
    X = pd.DataFrame([[0, 1], [1, 0]] * 4, columns=["a", "a"])
    for work in (model.fit, lambda X, y: rse.sweep(X, y, {"r": [2]}, cv=2)):
        with pytest.raises(ValueError, match="two columns named 'a'"):
            work(X, [0, 1] * 4)


def test_two_columns_of_one_name_are_refused_in_arrow_and_in_new_rows(model):
    X = pa.table([[0, 1] * 4] * 2, names=["a", "b"])
    model.fit(X, [0, 1] * 4)
    for twice in (X.rename_columns(["a", "a"]), X.to_pandas().set_axis(["a", "a"], axis=1)):
        with pytest.raises(ValueError, match="'a'"):
            model.predict(twice)


@pytest.mark.parametrize("in_pandas", [False, True])
def test_an_ordered_arrow_dictionary_is_split_in_its_order(model, in_pandas):
    column = pa.DictionaryArray.from_arrays([3, 0, 2, 1, None] * 8, list("zbya"), ordered=True)
    X, y = pa.table({"size": pa.chunked_array([column[:3], column[3:]])}), [1, 0, 1, 0, 0] * 8
    X = X.to_pandas(types_mapper=pd.ArrowDtype).rename(index=str) if in_pandas else X
    assert model.set_params(ordered_categories=True).fit(X, y).columns_.order == [list("zbya")]
    assert model.predict(X).tolist() == y


def test_an_ordered_category_is_split_in_its_order(model):
    order = ["none", "school", "college", "degree", "doctorate"]
    X = pd.DataFrame({"study": pd.Categorical(order * 8, order, ordered=True)})
    y = X.study > "school"
    assert model.set_params(max_depth=1).fit(X, y).columns_.categorical.all()
    assert model.set_params(ordered_categories=True).fit(X, y).score(X.astype(str), y) == 1
    tree = Tree(ordered_categories=True).fit(X, y)
    assert conditions(tree) == ["study <= school", "study > school"]
    with pytest.warns(UnseenLevelWarning, match="count as missing"):
        assert tree.predict(pd.DataFrame({"study": ["other", None]})).tolist() == [True, True]


def test_an_unseen_level_is_not_a_gap():
    tree = Tree().fit(pd.DataFrame({"c": ["a", "b", None]}), [0, 0, 1])
    with pytest.warns(UnseenLevelWarning):
        assert tree.predict(pd.DataFrame({"c": ["z", None]})).tolist() == [0, 1]


def test_one_row_with_its_own_categories(table, model):
    X, y = table(0, gaps=True)
    batch = model.fit(X.astype({"level": "category"}), y).predict_proba(X)
    for i in range(8):
        row = pd.DataFrame([X.iloc[i].to_dict()]).astype({"level": "category", "code": "category"})
        np.testing.assert_array_equal(model.predict_proba(row)[0], batch[i])


@pytest.mark.parametrize(("n_levels", "depth"), [(300, None), (50_000, 2)])
def test_no_limit_on_levels(n_levels, depth):
    """A cost that was quadratic in 50,000 levels would not end."""
    X, y = pd.DataFrame({"id": np.arange(n_levels).astype(str)}), np.arange(n_levels) % 2
    tree = Tree(**SETTING, max_depth=depth).fit(X, y)
    assert len(tree.columns_.levels[0]) == n_levels
    assert tree.get_depth() == depth if depth else tree.score(X, y) == 1


@pytest.mark.parametrize(
    ("value", "gap", "dtype"),
    [
        (0, np.nan, float),
        (0, np.nan, "float32"),
        (0, None, object),
        (0, pd.NA, object),
        (0, pd.NA, "Int64"),
        (0, pd.NA, "Float64"),
    ],
)
def test_being_missing_is_a_split(tree, value, gap, dtype):
    X = pd.DataFrame({"x": pd.Series([value] * 3 + [gap] * 2, dtype=dtype)})
    assert conditions(tree.fit(X, [0, 0, 0, 1, 1])) == ["x is not missing", "x is missing"]
    assert tree.predict(X).tolist() == [0, 0, 0, 1, 1]


@pytest.mark.parametrize("dtype", ["str", "string", object, "category"])
def test_being_missing_is_a_level(tree, dtype):
    X = pd.DataFrame({"x": ["a", "None", "nan", None, None]}, dtype=dtype)
    assert conditions(tree.fit(X, [0, 0, 0, 1, 1])) == ["x is missing", "x is not missing"]


def test_empty_and_constant_columns(model):
    X = pd.DataFrame({"a": np.nan, "b": None, "c": 1, "d": "same", "x": [0, 1] * 8})
    assert model.fit(X, X.x).feature_importances_.tolist() == [0, 0, 0, 0, 1]


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (0, 1e-7),
        (1e-6, 2e-6),
        (16777216, 16777217),
        (1.7e9, 1.7e9 + 1),
        (1e308, 1.7e308),
        (-1.7e308, 1.7e308),
        (1.0, np.nextafter(1, 2)),
        (np.nextafter(1, 0), 1.0),
        (0, 5e-324),
        (-5e-324, 0),
        (5e-324, 1.5e-323),
    ],
)
def test_close_or_huge_values_are_told_apart_and_printed_exactly(tree, a, b):
    X = pd.DataFrame({"x": [a, b]})
    assert tree.fit(X, [0, 1]).predict(X).tolist() == [0, 1]
    assert a <= tree.tree_.threshold[0] < b
    assert float(rse.export_text(tree).split()[2]) == tree.tree_.threshold[0]
    assert [X.query(rule).index.tolist() for rule in conditions(tree)] == [[0], [1]]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("setting", [{}, SETTING, {"r": 10, "s": 10, "lam": 1}], ids=str)
def test_order_weight_and_units_do_not_change_the_division(table, setting, seed):
    X, y = table(seed, 80, gaps=True)
    tree = Tree(**setting, min_weight_fraction_leaf=0.025 * seed)
    expected, order = division(tree.fit(X, y), X), np.random.default_rng(0).permutation(80)
    assert division(tree.fit(X.iloc[order], y[order]), X) == expected
    for weight in (0.01, 3, 1e-200, 1e200):
        assert division(tree.fit(X, y, np.full(80, weight)), X) == expected
    for factor, offset in [(1.8, 32), (1e-200, 0), (1e200, 0)]:
        other = X.assign(real=X.real * factor + offset, whole=X.whole + 1.7e9)
        assert division(tree.fit(other, y), other) == expected


def test_a_row_of_no_weight_sets_no_threshold(tree):
    assert tree.fit([[0], [1], [10]], [0, 0, 1], [2, 0, 1]).tree_.threshold[0] == 5


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_weights_reach_the_penalty_and_the_scaling(table, class_weight):
    X, y = table(0, 60, gaps=True)
    weight = np.arange(60) % 4
    X.loc[0, "real"] = 1e6  # of no weight, so it must not stretch the scale
    rows, tree = np.repeat(np.arange(60), weight), Tree(lam=1, mu=1, class_weight=class_weight)
    weighted, repeated = clone(tree).fit(X, y, weight), tree.fit(X.iloc[rows], y[rows])
    assert conditions(weighted) == conditions(repeated)
    np.testing.assert_allclose(weighted.tree_.penalty, repeated.tree_.penalty)


@pytest.mark.parametrize("dtype", [float, bool, str])
def test_xor(tree, dtype):
    X = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]}).astype(dtype)
    assert tree.fit(X, [0, 1, 1, 0]).predict(X).tolist() == [0, 1, 1, 0]


@pytest.mark.parametrize("names", [["a", "b"], [0, 1]])
def test_columns_in_another_order(model, names):
    X = pd.DataFrame(np.eye(4)[:, :2], columns=names)
    with pytest.raises(ValueError, match=rf"Expected \['{names[0]}', '{names[1]}'\]"):
        model.fit(X, [0, 1, 0, 1]).predict(X.iloc[:, ::-1])


def test_other_columns_or_other_contents(model):
    X = pd.DataFrame({"age": [0, 1, 2, 3], "town": list("abab")})
    model.fit(X, [0, 1, 0, 1])
    for other in [
        X[["town"]],
        X.rename(columns={"age": "Age"}),
        X.assign(age="old"),
        X.assign(age=np.inf),
        X.assign(age=1j),
        X.assign(age=pd.Timestamp(0)),
    ]:
        with pytest.raises(ValueError, match="age"):
            model.predict(other)


@pytest.mark.parametrize(
    "y",
    [
        [1, 2, 3, 5, 6, 7] * 2,
        ["é", "=1+1", "<script>"] * 4,
        ["only"] * 12,
        [0] * 11 + [9],
        [True, False] * 6,
        [-1.0, 1.0] * 6,
        pd.array([3, 2**60 + 1] * 6),
        pd.Series(["b", "a"] * 6, dtype=pd.CategoricalDtype(["unused", "b", "a"])),
    ],
)
def test_labels_come_back_as_given(model, y):
    X, classes = pd.factorize(np.asarray(y))[0][:, None], sorted(set(y))
    predicted = model.fit(X, y).predict(X)
    assert model.classes_.tolist() == classes
    assert model.predict_proba(X).shape == (12, len(classes))
    assert predicted.dtype.kind == np.asarray(y).dtype.kind
    assert set(predicted) <= set(classes)
    assert isinstance(model, rse.RSEForestClassifier) or predicted.tolist() == list(y)


@pytest.mark.parametrize(
    ("X", "y", "cause"),
    [
        ([[0], [1]], [0.5, 1.7], "continuous"),
        ([[0], [1]], pd.Series([0.5, 1.7], dtype=object), "continuous"),
        ([[0], [np.inf]], [0, 1], "'x0' contains infinity"),
        (pd.DataFrame({"a": ["u", "v"], "b": [0, -np.inf]}), [0, 1], "'b' contains infinity"),
        (np.empty((0, 2)), [], "0 sample"),
        (pd.DataFrame({"a": []}), [], "0 rows"),
        (pd.DataFrame(np.eye(2), columns=["a", "a"]), [0, 1], "'a'"),
    ],
)
def test_bad_data_names_its_cause(model, X, y, cause):
    with pytest.raises(ValueError, match=cause):
        model.fit(X, y)


@pytest.mark.parametrize(
    "dates",
    [
        pd.date_range("2020", periods=2),
        pd.date_range("2020", periods=2, tz="UTC"),
        pd.Categorical(pd.date_range("2020", periods=2)),
        pd.period_range("2020", periods=2, freq="M"),
        pd.to_timedelta([1, 2], unit="D"),
        [datetime.date(2020, 1, 1), None],
        [datetime.time(9), datetime.time(10)],
    ],
)
def test_dates_are_refused_by_name(model, dates):
    with pytest.raises(ValueError, match="'when' holds dates"):
        model.fit(pd.DataFrame({"when": dates}), [0, 1])


@pytest.mark.parametrize("kind", [Tree, rse.RSEForestClassifier])
@pytest.mark.parametrize(
    ("name", "value"), [("r", 0), ("r", -1), ("s", np.nan), ("lam", -0.1), ("mu", -1)]
)
def test_a_bad_setting_is_named(kind, name, value):
    with pytest.raises(ValueError, match=f"^{name} must"):
        kind(**{name: value}).fit([[0], [1]], [0, 1])


def test_a_tree_deeper_than_pythons_stack(tmp_path):
    X, y = np.arange(2500)[:, None], np.arange(2500) % 2
    tree = pickle.loads(pickle.dumps(Tree().fit(X, y)))
    assert tree.get_depth() == 2499 > sys.getrecursionlimit()
    rse.export_json(tree, tmp_path / "deep.json")
    assert rse.load_json(tmp_path / "deep.json").score(X, y) == 1
    assert len(rse.export_rules(tree)) == rse.export_text(tree).count("->") == 2500
    assert tree.decision_path(X[-1:]).sum() == 2500
    assert Tree(ccp_alpha=0.1).fit(X, y).get_n_leaves() == 1
    assert rse.sweep(X, y, {"r": [2]}, cv=[(X[:, 0], X[:, 0])]) == 1


def test_threads_change_nothing(table):
    X, y = table(0, 60, gaps=True)
    forest = rse.RSEForestClassifier(12, r_range=(0.5, 4), min_samples_leaf=3, random_state=0)
    one, two = (clone(forest).set_params(n_jobs=n).fit(X, y) for n in (1, 2))
    np.testing.assert_array_equal(one.predict_proba(X), two.predict_proba(X))
    assert two.predict(X[:1]) == one.predict(X)[0]  # fewer rows than threads
    np.testing.assert_array_equal(one.vim_, two.vim_)
    search = rse.RSESearchCV(cv=3, n_evaluations=64, random_state=0)
    one, two = (clone(search).set_params(n_jobs=n).fit(X, y) for n in (1, 2))
    del one.cv_results_["mean_fit_time"], two.cv_results_["mean_fit_time"]
    np.testing.assert_equal(one.cv_results_, two.cv_results_)


def test_odd_names_and_a_single_leaf_are_exported_literally():
    name = "<a> & \"b\" $$ 'é'"
    tree = Tree().fit(pd.DataFrame({name: ["$x$", "y"]}), ["=1+1", "<script>"])
    assert rse.export_text(tree).splitlines()[0] == f"{name} == $x$ -> =1+1 (100% of 1)"
    assert conditions(tree) == [f"{name} == $x$", f"{name} != $x$"]
    leaf = Tree().fit([[0], [1]], ["a", "a"])
    assert (rse.export_text(leaf), conditions(leaf)) == ("all rows -> a (100% of 2)", ["always"])
    assert leaf.feature_importances_.tolist() == leaf.vim_.tolist() == [0]
