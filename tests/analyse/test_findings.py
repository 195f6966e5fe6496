import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score

import rse
from rse import cli
from rse.analyse.findings import Findings
from rse.analyse.leaks import suspects
from rse.analyse.plan import Plan
from rse.analyse.reader import Reader
from rse.analyse.scores import Scores
from rse.analyse.trial import HeldOut
from rse.experiments.statistics import auc_by_row
from rse.files.messages import Note

ROW = np.arange(400)
Y = ROW < 40


@pytest.fixture
def findings(prepared):
    """The findings for methods that gave these labels. Any other labels as the distilled does."""

    def findings(y, groups=None, goal=None, **given):
        data = prepared({"x": np.arange(len(y)) % 7}, y, groups)
        plan = Plan.of(data.X, data.y, **goal or {})
        labels = dict.fromkeys(["distilled", "CART", "GN", "RSEIM"], given["distilled"]) | given
        labels = pd.DataFrame(labels).assign(majority=data.y.mode()[0])
        auc = labels.apply(lambda column: auc_by_row(pd.get_dummies(column, dtype=float), data.y))
        groups = pd.Series(data.y.index if groups is None else groups)
        scores = Scores(HeldOut(data.y, groups, labels, auc, labels * 0), plan, data.y)
        tree = rse.RSETreeClassifier().fit(data.X, data.y)
        return Findings(data, scores, tree, Reader({"target": "class"}, ["t.csv", "o"]))

    return findings


def text(passages):
    return " ".join(passage.text for passage in passages)


@pytest.mark.parametrize(
    ("wins", "losses", "words"),
    [
        (7, 0, "1.75 percentage points ahead of CART, which is more than noise (p = 0.047)"),
        (0, 6, "1.50 percentage points behind CART, which could be noise (p = 0.094)"),
        (4, 4, "distilled and CART score the same"),
    ],
)
def test_a_verdict_is_three_times_the_two_sided_sign_test(findings, wins, losses, words):
    found = findings(Y, distilled=Y ^ (losses > ROW), CART=Y ^ (400 - wins <= ROW))
    assert words in text(found.questions())


def test_scores_and_confusions_include_a_class_that_is_never_predicted(findings):
    true, given = list("aaaaaaabbc"), list("aaaaaaabab")
    scores = findings(true, distilled=given).scores
    expected = [0.8, 0.4902, 0.9433, balanced_accuracy_score(true, given)]
    assert scores.table.loc["distilled"].tolist()[:4] == pytest.approx(expected, abs=1e-4)
    assert scores.confusion.to_numpy().tolist() == [[7, 0, 0], [1, 1, 0], [0, 1, 0]]
    assert scores.classes.precision.tolist()[:2] == [7 / 8, 1 / 2]
    assert scores.classes.recall.tolist() == [1, 1 / 2, 0]


def test_copies_neither_narrow_an_interval_nor_make_a_lead_real(findings):
    labels = {"distilled": Y ^ (ROW < 9), "CART": Y ^ (ROW < 5)}
    once = findings(Y, **labels).scores
    pasted = {name: np.tile(given, 5) for name, given in labels.items()}
    copies = findings(np.tile(Y, 5), np.tile(ROW, 5), **pasted).scores
    pd.testing.assert_frame_equal(copies.table, once.table)
    assert copies.p_value("CART", "distilled") == once.p_value("CART", "distilled") == 1 / 8


def test_a_lead_counts_the_weights_of_the_classes(findings):
    y = np.array([1] * 4 + [0] * 16)
    found = findings(y, goal={"cost": {1: 4}}, distilled=[1] * 12 + [0] * 8, CART=[0] * 20)
    assert "In weighted accuracy, distilled is 25.00 percentage points" in text(found.questions())
    # z = (4 × 4 − 8) / √(4 × 16 + 8)
    assert found.scores.p_value("distilled", "CART") == pytest.approx(0.3458, abs=1e-4)


@pytest.mark.parametrize(("missed", "expected"), [(3, {}), (12, {"CART": ["recall", "AUC"]})])
def test_a_rival_is_named_only_if_it_is_clearly_better(findings, missed, expected):
    """Our tree misses some rows of the rare class, and CART has as many false alarms."""
    found = findings(Y, distilled=Y & (missed <= ROW), CART=40 + missed > ROW)
    assert found.scores.clearly_better == expected
    command = "rse analyse t.csv --target class --method CART --out o"
    assert (command in text(found.choice())) == bool(expected)


@pytest.mark.parametrize(("n_found", "start"), [(6, "The tree drawn below is not"), (7, "Use the")])
def test_a_tree_is_advised_only_if_it_clearly_beats_guessing(findings, n_found, start):
    found = findings(Y, distilled=n_found > ROW)
    _, answer, expectation = found.answer()
    assert answer.text.startswith(start)
    assert f"It finds {n_found / 40:.0%} of the rows of the rarer class, 'True'" in expectation.text
    assert "give them more weight in cost" in text(found.notes())


def test_each_note_has_a_line_of_its_own_and_the_leaks_come_first(findings):
    found = findings(Y, distilled=Y)
    notes = [Note("A.", advice="Undo."), Note("B.", kind="leak"), Note("C.")]
    found = replace(found, data=replace(found.data, notes=notes))
    assert [line.text for line in [*found.leaks(), *found.notes()]] == ["B.", "A. Undo.", "C."]


def test_a_leaf_whose_class_is_not_its_commonest_is_explained(findings):
    found = findings(Y, distilled=Y, goal={"cost": {True: 20}, "method": "CART"})
    assert not list(found.odd_leaves())
    tree = rse.RSETreeClassifier(max_depth=1, class_weight={True: 20})
    found = replace(found, tree=tree.fit(found.data.X, found.data.y))
    assert text(found.odd_leaves()).startswith("In 2 of the 2 rules, the class is not")
    assert text(found.odd_leaves()).endswith("counts for more than one on others.")


def test_the_positive_class_is_named_once(findings):
    y = np.where(Y, "sick", "well")
    found = findings(y, distilled=y)
    plan = Plan.of(found.data.X, found.data.y, scoring="f1")
    by_part = pd.DataFrame(0.5, [0], found.scores.trial.labels.columns)
    scores = Scores(replace(found.scores.trial, by_part=by_part), plan, found.data.y)
    assert text(replace(found, scores=scores).answer()).count("'sick' as the positive class") == 1


def test_a_column_or_its_gaps_that_nearly_give_the_class_are_suspects():
    rng = np.random.default_rng(0)
    y = pd.Series(rng.random(300) < 0.4).map({True: "lived", False: "died"})
    slip = (y == "lived") ^ (np.arange(300) < 6)
    X = pd.DataFrame({"age": rng.normal(y == "lived"), "paid": slip + rng.random(300) / 2})
    X["boat"] = pd.Series(rng.choice(list("ABC"), 300)).where(slip)
    first, second = suspects(X, y).values()
    assert first.startswith("Whether 'boat' is missing nearly gives") and "98.0%" in first
    assert second.startswith("The column 'paid' nearly gives")


def test_the_advised_command_is_the_users_own_with_one_change():
    given = {"target": "-y $(x)", "drop": ["a b", "-c", "it's"], "cost": ["=1+1=2"], "skip": ["2"]}
    given |= {"max_leaves": 8, "sep": ";", "seed": 3, "header": "0", "na_values": ["", "0"]}
    unset = {"keep": [], "sheet": "", "encoding": "utf-8", "method": ""}
    command = Reader(given | unset, ["-my file.csv", "o;ut"]).how_to_get("CART")
    parsed = vars(cli._parser().parse_args(shlex.split(command)[1:]))
    given |= {"method": "CART", "file": Path("-my file.csv"), "out": Path("o;ut"), "jobs": -1}
    assert {k: v for k, v in parsed.items() if v is not None and k != "run"} == given


def test_the_value_of_an_undefined_precision_is_stated(findings):
    found = findings(Y, distilled=Y)
    plan = Plan.of(found.data.X, found.data.y, scoring="precision")
    by_part = pd.DataFrame(0.5, [0], found.scores.trial.labels.columns).assign(majority=0.0)
    scores = Scores(replace(found.scores.trial, by_part=by_part), plan, found.data.y)
    assert "never predicted, and counts as 0" in text(replace(found, scores=scores).answer())
