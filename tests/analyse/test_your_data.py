from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict, cross_val_score

import rse
from rse import RSETreeClassifier
from rse.analyse import your_data
from rse.analyse.your_data import LIMITS, Plan

SMALL = Plan(tested=1, folds=2, evaluations=3, side=2)


def folds(k):
    return StratifiedKFold(k, shuffle=True, random_state=0)


def test_no_search_sees_the_rows_that_it_labels(table, monkeypatch):
    X, y = table(0, 60, gaps=True)
    seen, tune = {}, your_data.tune

    def recorded(X, y, method, *rest):
        seen[method] = set(X.index)
        return tune(X, y, method, *rest)

    monkeypatch.setattr(your_data, "tune", recorded)
    labels = your_data.trial(X, pd.Series(y), SMALL, 0, 1, your_data.SEARCHES)[0]
    assert list(labels) == ["true", "majority", "GN", "SE", "TE", "RSE", "RSEIM", "CART", "auto"]
    assert seen == dict.fromkeys(labels.columns[2:], set(X.index) - set(labels.index))
    gini = cross_val_predict(RSETreeClassifier(**LIMITS), X, y, cv=folds(5))
    assert labels.GN.tolist() == gini[labels.index].tolist()
    assert labels["true"].tolist() == y[labels.index].tolist()


def test_the_heatmap_has_s_down_and_r_across(table):
    X, y = table(1, 80)
    surface = your_data.landscape(X, pd.Series(y), SMALL, n_jobs=1)
    for (s, r), score in surface.stack().items():
        tree = RSETreeClassifier(r=r, s=s, **LIMITS)
        assert score == pytest.approx(cross_val_score(tree, X, y, cv=folds(2)).mean())


def test_a_larger_table_gets_a_smaller_search():
    plans = [
        Plan.of(pd.DataFrame(np.empty((n, 20))), pd.Series([0, 1])) for n in (100, 1000, 50000)
    ]
    assert [(p.tested, p.folds, p.evaluations) for p in plans] == [
        (5, 5, 1000),
        (5, 5, 218),
        (1, 3, 43),
    ]
    assert "TE tries 100 of the paper's 100 settings, RSE 218 of" in str(plans[1])


@pytest.mark.parametrize(
    ("wins", "losses", "words"),
    [
        (7, 0, "7.00 percentage points ahead of CART, which is more than noise (p = 0.047)"),
        (0, 6, "6.00 percentage points behind CART, which could be noise (p = 0.094)"),
        (4, 4, "no difference is seen"),
    ],
)
def test_the_verdict_is_three_times_the_two_sided_sign_test(wins, losses, words):
    rows = [(1, 1, 0)] * wins + [(1, 0, 1)] * losses + [(1, 1, 1)] * (100 - wins - losses)
    labels = pd.DataFrame(rows, columns=["true", "auto", "CART"])
    assert words in your_data.verdict(labels, "auto", "CART")


def test_scores_and_confusions_include_a_class_that_is_never_predicted():
    labels = pd.DataFrame({"true": list("aaaaaaabbc"), "auto": list("aaaaaaabab")})
    balanced = balanced_accuracy_score(labels["true"], labels["auto"])
    row = your_data.scores(labels).loc["auto"]
    assert row.tolist() == pytest.approx([0.8, 0.4902, 0.9433, balanced], abs=1e-4)
    counts = your_data.confusion_counts(labels, "auto")
    assert counts.to_numpy().tolist() == [[7, 0, 0], [1, 1, 0], [0, 1, 0]]


def test_repeated_rows_and_rare_classes_are_pointed_out():
    X, y = pd.DataFrame({"x": [0, 0, 0, 1, 2, 3]}), pd.Series(list("aaaaa?"))
    repeats, rare, mark = your_data.cautions(X, y)
    assert "column used: 2." in repeats and "fewer than 5 rows: 1." in rare
    assert "Taken as a class: '?'" in mark


def test_a_column_or_its_gaps_that_give_the_class_away_are_pointed_out():
    rng = np.random.default_rng(0)
    y = pd.Series(rng.random(300) < 0.4).map({True: "lived", False: "died"})
    slip = (y == "lived") ^ (np.arange(300) < 6)
    X = pd.DataFrame({"age": rng.normal(y == "lived"), "paid": slip + rng.random(300) / 2})
    X["boat"] = pd.Series(rng.choice(list("ABC"), 300)).where(slip)
    first, second = your_data.cautions(X, y)
    assert first.startswith("Whether 'boat' is missing nearly gives") and "98.0%" in first
    assert second.startswith("The column 'paid' nearly gives")


@pytest.mark.parametrize("classes", [("died", "lived"), (False, True), (7, 0)])
def test_a_column_that_is_filled_for_one_class_is_a_leak_if_luck_cannot_explain_it(classes):
    rng, row = np.random.default_rng(0), np.arange(400)
    y = pd.Series(np.where(row < 250, *classes))
    filled = {"body": row < 40, "few": row < 15, "fewer": row > 396, "mixed": row % 6 == 0}
    X = pd.DataFrame({name: np.where(at, rng.random(400), np.nan) for name, at in filled.items()})
    why = f"The column 'body' is filled in 40 rows, all of the class '{classes[0]}'."
    assert your_data.leaks(X, y) == {"body": why}
    assert your_data.cautions(X, y)[0].startswith(why)
    assert "body" not in " ".join(your_data.cautions(X, y, with_leaks=False))


def test_the_users_method_replaces_ours_which_is_still_tested(table):
    X, y = table(0, 40, n_classes=2)
    y, seen = pd.Series(y), {}
    assert Plan.of(X, y, method="GN").recommended == "GN"
    with pytest.raises(ValueError, match="one of distilled, GN, .*, CART, not 'auto'"):
        Plan.of(X, y, max_leaves=4, method="auto")

    def observe(name, model, rows):
        seen[name] = pd.Series(model.predict(rows), rows.index)

    plan = replace(SMALL, method="GN", slow=True)
    labels, _ = your_data.trial(X, y, plan, n_jobs=1, observe=observe)
    assert list(seen)[-2:] == ["CART", "distilled"]
    pd.testing.assert_frame_equal(pd.DataFrame(seen), labels.drop(columns="true"))


def test_costs_and_a_balanced_score_become_weights_of_the_classes():
    X, y = pd.DataFrame({"x": range(8)}), pd.Series([1] * 6 + [2] * 2)
    assert Plan.of(X, y).weights is None
    assert (
        Plan.of(X, y, cost=["2 = 5"]).weights == Plan.of(X, y, cost={2: 5}).weights == {1: 1, 2: 5}
    )
    assert Plan.of(X, y, cost=["1=2"], scoring="balanced_accuracy").weights == {1: 2, 2: 3}


@pytest.mark.slow
def test_every_method_obeys_the_limit_on_leaves_and_the_costs(table):
    X, y = table(0, 80, n_classes=2)
    plan, y = replace(SMALL, max_leaves=3, slow=True, weights={0: 1e-6, 1: 1}), pd.Series(y)
    for method in ("majority", "GN", "RSEIM", "CART", plan.recommended):
        model = your_data.fit(X, y, method, plan, 0)
        assert (model.predict(X)[y == 1] == 1).all()
        assert method == "majority" or model.get_n_leaves() <= 3


def test_auc_and_the_chosen_score_are_means_over_the_held_out_parts(table):
    X, y = table(0, 80, n_classes=2)
    plan = replace(SMALL, tested=5, scoring="f1_macro")
    _, measures = your_data.trial(X, pd.Series(y), plan, n_jobs=1, methods=["GN"])
    for name, scoring in {"AUC": "roc_auc", "f1_macro": "f1_macro"}.items():
        expected = cross_val_score(RSETreeClassifier(**LIMITS), X, y, cv=folds(5), scoring=scoring)
        assert measures.loc["GN", name] == pytest.approx(expected.mean())
    assert measures.loc["majority", "AUC"] == 0.5


def test_a_lead_counts_the_weights_of_the_classes():
    rows = [(1, 1, 0)] * 4 + [(0, 1, 0)] * 8 + [(0, 0, 0)] * 8
    labels = pd.DataFrame(rows, columns=["true", "a", "b"])
    assert your_data.lead(labels, "a", "b")[0] == -0.2
    # z = (4 × 4 − 8) / √(4 × 16 + 8)
    assert your_data.lead(labels, "a", "b", {0: 1, 1: 4}) == pytest.approx((0.25, 0.3458), abs=1e-4)


def test_a_score_that_only_a_search_can_aim_at_changes_the_recommended_tree():
    X, y = pd.DataFrame({"x": range(8)}), pd.Series(list("ab") * 4)
    goals = [{}, {"max_leaves": 4}, {"scoring": "roc_auc"}, {"scoring": "roc_auc", "max_leaves": 4}]
    chosen = [Plan.of(X, y, **goal).recommended for goal in goals]
    assert chosen == ["distilled", "distilled", "auto", "CART"]


@pytest.mark.parametrize("scoring", ["f1", "average_precision"])
def test_a_class_spelt_with_a_sign_is_still_the_class_1(scoring):
    X, y = rse.load_dataset("survival")
    found = []
    for labels in (np.where(y == "died", 1, 2), np.where(y == "died", "+1", "+2")):
        plan = your_data.Plan.of(X, labels := pd.Series(labels), cost=["1=3"], scoring=scoring)
        assert plan.row_weights(labels).tolist() == np.where(y == "died", 3, 1).tolist()
        found.append(your_data.trial(X, labels, plan, n_jobs=1, methods=["GN"])[1][scoring].GN)
    assert found[0] == pytest.approx(found[1])
