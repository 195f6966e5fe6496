import io
import sys
from pathlib import Path

import pandas as pd
import pytest

import rse
from rse.batch import cli, predict


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    """Splits on dose and colour, and never on spare."""
    monkeypatch.chdir(tmp_path)
    X = pd.DataFrame({"spare": 0, "dose": [1, 1, 9, None], "colour": ["red", "blue", "red", "red"]})
    tree = rse.RSETreeClassifier().fit(X, ["low", "=1+1", "是", "gap"])
    rse.export_json(tree, "m.json")
    return tree


def run(content, *options, model="m.json"):
    Path("new.csv").write_text(content, "utf-8")
    return cli.main(["predict", model, "new.csv", *options])


def test_each_row_keeps_its_place_and_its_cells(capsys):
    assert run("id,colour,dose\n007,red,1.50\n,,\n=A1,red,9\n-1,blue,1\nx,red,?\n") == 0
    rows = pd.read_csv(io.StringIO(capsys.readouterr().out), dtype=str, keep_default_na=False)
    classes = [f"probability_{name}" for name in ("=1+1", "gap", "low", "是")]
    assert list(rows) == ["id", "colour", "dose", "prediction", *classes]
    assert rows.id.tolist() == ["007", "", "'=A1", "-1", "x"]
    assert rows.dose.tolist() == ["1.50", "", "9", "1", "?"]
    assert rows.prediction.drop(1).tolist() == ["low", "是", "'=1+1", "gap"]
    assert rows["probability_low"].drop(1).tolist() == ["1.0", "0.0", "0.0", "0.0"]


def test_a_column_that_the_tree_ignores_may_hold_anything(capsys):
    assert run("spare,colour,dose,prediction\nlost,red,1,old\n", "--out", "a/b.csv") == 0
    assert pd.read_csv("a/b.csv").iloc[0, :5].tolist() == ["lost", "red", 1, "old", "low"]
    assert "start with 'new_'" in capsys.readouterr().err


def test_the_file_is_read_and_written_as_the_models_own_was(model, capsys):
    model.read_options_ = {"sep": ";", "decimal": ",", "na_values": ["-99"]}
    rse.export_json(model, "m.json")
    assert run("dose;colour\n1,125;red\n-99;red\n") == 0
    assert capsys.readouterr().out.splitlines()[1:] == [
        "1,125;red;low;0,0;0,0;1,0;0,0",
        "-99;red;gap;0,0;1,0;0,0;0,0",
    ]
    assert run("dose,colour\n1.125,red\n", "--sep", ",", "--decimal", ".") == 0
    assert "1.125,red,low" in capsys.readouterr().out


def test_an_unseen_level_is_pointed_out(capsys):
    assert run("dose,colour\n1,Red\n") == 0
    (line,) = capsys.readouterr().err.splitlines()
    assert "'colour'" in line and "'Red'" in line


@pytest.mark.parametrize(
    ("content", "options", "words"),
    [
        ("colour\nred\n", [], "lacks columns that the model needs: 'dose'"),
        ("colour,dose\nred,1\nred,high\n", [], "line 3 has 'high' in the numerical column"),
        ("colour;dose\nred;2,125\n", [], "set --decimal"),
        ("colour,dose\nred,inf\n", [], "infinity"),
        ("colour,dose\n", [], "no rows below its header"),
        ("colour,dose\nred,1\n", ["--out", "new.csv"], "would overwrite"),
        ("colour,dose\nred,1\n", ["--out", "m.json"], "would overwrite"),
        ("colour,dose\nred,1\n", ["--out", "x.xlsx"], "writes CSV or TSV"),
        ("colour,dose\nred,1\n", ["--out", "."], "not a regular file"),
        ("colour,dose\nred,1\n", ["--out", "old.csv/x.csv"], "cannot write"),
    ],
)
def test_a_refusal_is_one_line_and_changes_nothing(capsys, content, options, words):
    Path("old.csv").write_text("kept")
    assert run(content, "--out", "old.csv", *options) == 2
    out, err = capsys.readouterr()
    assert not out and words in err and err.count("\n") == 1
    assert Path("old.csv").read_text() == "kept" and len(list(Path().iterdir())) == 3


@pytest.mark.parametrize(("name", "words"), [("no.json", "cannot read"), ("new.csv", "not JSON")])
def test_a_bad_model_is_refused(capsys, name, words):
    assert run("dose,colour\n1,red\n", model=name) == 2
    assert words in capsys.readouterr().err


def test_a_terminal_that_lacks_a_letter_does_not_fail_the_run(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert run("dose,colour\n9,red\n", "--out", "是.csv") == 0
    assert run("dose,colour\n9,red\n") == 0
    assert "9,red,是" in sys.stdout.buffer.getvalue().decode()


def test_a_fault_of_the_machine_is_one_line(monkeypatch, capsys):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(predict, "predict", full)
    assert run("") == 1
    assert capsys.readouterr().err == "rse: No space left on device\n"


def test_a_tree_of_ordered_levels_or_of_one_leaf(capsys):
    X = pd.DataFrame({"size": pd.Categorical(["2", "10", "4+"], ["2", "4+", "10"], ordered=True)})
    for labels, expected in {"abb": "ba", "aaa": "aa"}.items():
        tree = rse.RSETreeClassifier(ordered_categories=True).fit(X, list(labels))
        rse.export_json(tree, "m.json")
        assert run("size\n10\n2\n") == 0
        assert "".join(pd.read_csv(io.StringIO(capsys.readouterr().out)).prediction) == expected
