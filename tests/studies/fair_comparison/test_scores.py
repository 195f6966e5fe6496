from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import StratifiedKFold

import rse
from rse.studies.fair_comparison import plan, scores

ARMS = scores.ARMS
GN = {"GN": ARMS["GN"]}


def test_the_file_has_one_row_for_each_dataset_seed_fold_and_method():
    rows = scores.read()
    datasets = rse.dataset_names(plan.DATASETS)
    wanted = pd.MultiIndex.from_product([datasets, range(5), range(5), ARMS])
    assert len(rows) == len(wanted)
    assert wanted.isin(rows.set_index(scores.KEYS).index).all()
    assert rows.drop(columns="max_depth").notna().all(axis=None)
    assert rows.planned.equals(rows.method.isin(list(plan.arms())))
    assert rows.evaluations.equals(rows.method.map(lambda name: ARMS[name].evaluations))


def test_a_stored_setting_grows_a_tree_with_the_stored_score():
    X, y = rse.load_dataset("Ecoli")
    rows = scores.read().query("dataset == 'Ecoli' and seed == 3 and fold == 2")
    with pytest.warns(UserWarning, match="least populated class"):
        train, test = list(StratifiedKFold(5, shuffle=True, random_state=3).split(X, y))[2]
    for row in rows.itertuples():
        tree = rse.RSETreeClassifier(
            r=row.r,
            s=row.s,
            lam=row.lam,
            mu=row.mu,
            max_depth=None if np.isnan(row.max_depth) else int(row.max_depth),
            min_samples_leaf=row.min_samples_leaf,
            penalty_scale=ARMS[row.method].penalty_scale,
        ).fit(X.iloc[train], y[train])
        assert tree.score(X.iloc[test], y[test]) == row.accuracy
        assert tree.get_n_leaves() == row.leaves


@pytest.mark.slow
def test_every_methods_sample_is_what_the_code_computes():
    rows = scores.scores("iris", ARMS, plan.STUDY, 1, 1)
    assert rows.stored.all()
    assert f"{5 * len(ARMS)} of its rows were computed again" in scores.provenance(rows)


@pytest.mark.parametrize("column", ["accuracy", "r", "leaves"])
def test_a_stored_value_that_the_code_does_not_give_is_an_error(column, monkeypatch):
    rows = scores.read()
    rows.loc[rows.dataset == "Blood", column] += 1
    monkeypatch.setattr(scores, "read", lambda: rows)
    with pytest.raises(RuntimeError, match=f"GN on Blood, seed 3, fold 0, {column} is stored as"):
        scores.scores("iris", GN, plan.STUDY, 1, 1)


def test_recomputing_reads_nothing_and_writes_the_same_rows(tmp_path, monkeypatch):
    arms = {name: ARMS[name] for name in ("GN", "CART")}
    stored = scores.scores("iris", arms, plan.STUDY, 2, 1)
    monkeypatch.setattr(scores, "FILE", tmp_path / "scores.csv")
    fresh = scores.scores("iris", arms, plan.STUDY, 2, 1, recompute=True)
    assert scores.provenance(fresh) == "All 20 scores were computed."
    scores.write(fresh)
    expected = stored.drop(columns="stored")
    pd.testing.assert_frame_equal(scores.read(), expected, check_exact=True, check_dtype=False)


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 5},
        {"outer_folds": 2},
        {"inner_folds": 2},
        {"max_rows": 100},
        {"max_depth": 2},
        {"min_samples_leaf": 9},
    ],
)
def test_another_design_is_computed(change):
    assert not scores.scores("iris", GN, replace(plan.STUDY, **change), 1, 1).stored.any()


def test_only_what_the_file_lacks_is_computed():
    X, y = rse.load_dataset("iris")
    arms = {"GN": ARMS["GN"], "TE": plan.arms(budget=5)["TE"]}
    rows = scores.scores([("Wine", X, y), "Iris"], arms, replace(plan.STUDY, seed=4), 2, 1)
    assert rows.dataset.unique().tolist() == ["Wine", "Iris"]
    stored = rows[rows.stored]
    assert set(zip(stored.dataset, stored.seed, stored.method, strict=True)) == {("Iris", 4, "GN")}
    assert "5 of the 40 scores were read" in scores.provenance(rows)
    theirs, ours = (rows.accuracy[rows.dataset == name].tolist() for name in ("Wine", "Iris"))
    assert theirs == ours


def shannon_of_split(left, right):
    total = left.sum() * rse.shannon(left) + right.sum() * rse.shannon(right)
    return total / (left + right).sum()


def gini(counts):
    return 1 - ((counts / counts.sum()) ** 2).sum()


@pytest.mark.slow
def test_a_users_shannon_is_se_and_a_users_gini_is_gn():
    added = [rse.Method("split", criterion=shannon_of_split), rse.Method("entropy", criterion=gini)]
    arms = plan.including(added, 10_000, 100).arms
    arms = {name: arms[name] for name in ("GN", "SE", "split", "entropy")}
    rows = scores.scores("glass,hepatitis", arms, plan.STUDY, 1, 1)
    rows = rows.set_index("method")[scores.RESULTS]
    for theirs, ours in [("split", "SE"), ("entropy", "GN")]:
        np.testing.assert_array_equal(rows.loc[theirs], rows.loc[ours])


def test_a_users_own_parameters_are_among_the_scores():
    def tsallis(counts, q):
        return (1 - ((counts / counts.sum()) ** q).sum()) / (q - 1)

    mine = rse.Method("mine", criterion=tsallis, grid={"q": [2.5, 3.5]})
    rows = scores.scores("iris", GN | {"mine": plan.Arm(mine, 100)}, plan.STUDY, 1, 1)
    of_mine = rows[rows.method == "mine"]
    assert of_mine.q.isin([2.5, 3.5]).all()
    assert of_mine.evaluations.eq(2).all()
    assert not of_mine.planned.any()
