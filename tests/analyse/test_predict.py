import codecs
import io
import sys
from pathlib import Path

import pandas as pd
import pytest

import rse
from rse import cli
from rse.analyse import predict
from rse.files.preparation import prepare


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
    assert run("dose,colour\n1,green\n") == 0
    (line,) = capsys.readouterr().err.splitlines()
    assert "'colour'" in line and "'green'" in line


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


class Disk(io.RawIOBase):
    """Like unbuffered standard output, it takes what it can and says how much."""

    def __init__(self, room):
        self.room, self.content = room, b""

    def writable(self):
        return True

    def write(self, data):
        if not (taken := bytes(data[: min(100, self.room - len(self.content))])):
            raise OSError(28, "No space left on device")
        self.content += taken
        return len(taken)


@pytest.mark.parametrize(("room", "status"), [(10**6, 0), (250, 1)])
def test_printed_rows_are_whole_or_the_run_fails(capsys, monkeypatch, room, status):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(disk := Disk(room), write_through=True))
    assert run("dose,colour\n" + "1,red\n" * 50) == status
    assert (disk.content.count(b"\n") == 51) == (status == 0)
    assert ("No space left" in capsys.readouterr().err) == (status == 1)


def test_the_guard_against_formulas_counts_what_it_changes(capsys):
    assert run("@id,dose,colour\n+ve,1,blue\n-1,1,red\n-,1,red\n") == 0
    out, err = capsys.readouterr()
    assert out.count("'") == 3  # a name, one of the file's cells, and a class
    assert err == "rse: note: Cells given an apostrophe, lest they run as formulas: 3.\n"


def test_a_file_is_marked_as_utf8_for_excel_unless_it_is_ascii(capsys):
    rse.export_json(rse.RSETreeClassifier().fit(pd.DataFrame({"x": [1, 2]}), [0, 1]), "m.json")
    for town, start in {"Zürich": codecs.BOM_UTF8, "Bern": b""}.items():
        assert run(f"town,x\n{town},1\n", "--out", "o.csv") == 0
        assert Path("o.csv").read_bytes().startswith(start + b"town,")
        assert rse.read_table("o.csv").town[0] == town


@pytest.mark.parametrize("classes", [["0%", "100%"], ["+1", "-1"]])
def test_classes_are_written_as_the_training_file_spelt_them(capsys, classes):
    Path("t.csv").write_text("x,y\n" + f"1,{classes[0]}\n2,{classes[1]}\n" * 10)
    data = prepare("t.csv", "y")
    rse.export_json(rse.RSETreeClassifier().fit(data.X, data.y), "m.json")
    assert run("x\n1\n2\n") == 0
    assert [line.split(",")[1] for line in capsys.readouterr().out.splitlines()[1:]] == classes


@pytest.mark.parametrize("rows", ["49,5;red\n", "49,5;red\n1,5;red\n", "49;red\n1,5;red\n"])
def test_another_separator_than_the_models_is_named(model, capsys, rows):
    model.read_options_ = {"sep": ","}
    rse.export_json(model, "m.json")
    assert run(f"dose;colour\n{rows}") == 2
    assert "set --sep" in capsys.readouterr().err
    assert run(f"dose;colour\n{rows}", "--sep", ";") == 0


def test_rows_with_nothing_to_go_on_are_labelled_and_counted(capsys):
    assert run("spare,dose,colour\n0,1,red\n7,,\n0,,red\n,NA,?\n") == 0
    out, err = capsys.readouterr()
    assert pd.read_csv(io.StringIO(out)).prediction.count() == 4
    assert "only missing values in the model's columns: 2 (the first is line 3)" in err


def test_names_and_levels_match_but_for_case_and_white_space(capsys):
    assert run("DOSE,Colour\n1,Red\n1, BLUE \n") == 0
    out, err = capsys.readouterr()
    rows = pd.read_csv(io.StringIO(out))
    assert rows.Colour.tolist() == ["Red", "BLUE"]
    assert rows.prediction.tolist() == ["low", "'=1+1"]
    assert "unseen" not in err


def test_two_columns_of_one_name_that_the_tree_ignores(capsys):
    assert run("a,dose,a,colour\n7,1,8,red\n") == 0
    assert "\n7,1,8,red,low," in capsys.readouterr().out


@pytest.mark.skipif(sys.platform == "win32", reason="it has no such modes")
def test_a_private_file_stays_private():
    Path("out.csv").touch(0o600)
    assert run("dose,colour\n1,red\n", "--out", "out.csv") == 0
    assert Path("out.csv").stat().st_mode & 0o777 == 0o600
