import html
import re
import shlex
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import rse
from rse import cli
from rse.analyse import command as analyse
from rse.analyse.your_data import Plan
from rse.batch import catalogue, runner
from rse.files import preparation

GOOD = "x,class\n" + "1,a\n2,b\n" * 10


@pytest.fixture
def refusal(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(runner, "execute", lambda *_: pytest.fail("a notebook started"))

    def refusal(file, *options):
        before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
        assert cli.main(["analyse", file, "--target", "class", *options]) == 2
        assert before == {p: p.is_file() and p.read_bytes() for p in tmp_path.rglob("*")}
        (line,) = capsys.readouterr().err.splitlines()
        return line

    return refusal


@pytest.mark.parametrize(
    ("content", "options", "words"),
    [
        (None, [], "cannot read 't.csv': No such file"),
        ("", [], "t.csv: it is empty"),
        (GOOD, ["--target", "klass"], "did you mean 'class'?"),
        (GOOD.replace("b", "a"), [], "only the class 'a'"),
        (GOOD.replace(",a", ",0.5").replace(",b", ",1.7"), [], "looks continuous"),
        (GOOD, ["--na-values", "b"], "only the class 'a'"),
        (GOOD, ["--header", "none"], "the columns are 'column_1', 'column_2'"),
        (GOOD + "Total,\n", [], "list the line in --skip, or check --decimal; or list the column"),
        (GOOD + "Total,\n", [], "in --categorical or in --drop"),
        (GOOD, ["--cost", "c=2"], "'c=2' in --cost must be CLASS=WEIGHT"),
        (GOOD, ["--cost", "a=0"], "the classes are 'a', 'b'"),
        (GOOD, ["--cost", "a=2", "a=3"], "each class once"),
        (GOOD, ["--scoring", "best"], "set --scoring to another"),
        (GOOD, ["--scoring", "r2"], "'r2' is not a score for these 2 classes"),
        (GOOD, ["--method", "best"], "the method here is one of distilled, GN,"),
        (GOOD, ["--out", "t.csv"], "cannot write to t.csv"),
    ],
)
def test_a_refusal_is_one_line_and_writes_nothing(refusal, content, options, words):
    if content is not None:
        Path("t.csv").write_text(content)
    assert words in refusal("t.csv", *options)


def test_a_folder_is_refused(refusal):
    assert "not a regular file" in refusal(".")


@pytest.mark.parametrize("name", ["report.html", "your_model.json", "tables/your_rules.csv"])
def test_the_input_is_never_overwritten(refusal, name):
    (file := Path("out", name)).parent.mkdir(parents=True)
    file.write_text(GOOD)
    Path("link.csv").hardlink_to(file)
    for path in (str(file), "link.csv"):
        assert "would overwrite" in refusal(path, "--out", "out")


def test_the_help_states_the_limits_and_the_notebook_takes_every_option(capsys):
    with pytest.raises(SystemExit):
        cli.main(["analyse", "--help"])
    limits = f"{preparation.MAX_MEGABYTES} MB and {preparation.MAX_CELLS // 10**6} million cells"
    assert limits in " ".join(capsys.readouterr().out.split())
    assert {*cli._LISTS, *cli._SETTINGS} < set(catalogue.defaults(analyse.NOTEBOOK))


def test_a_librarys_warning_stays_out_of_the_report(tmp_path):
    new = nbformat.v4
    texts = {"stdout": "the result", "stderr": "/site-packages/x.py: Careful"}
    outputs = [new.new_output("stream", name=name, text=text) for name, text in texts.items()]
    notebook = new.new_notebook(cells=[new.new_code_cell("", outputs=outputs)])
    analyse.write_report(notebook, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "the result" in page and "Careful" not in page


def run_cells(marks, **names):
    """The names that the notebook's cells which hold these words leave behind."""
    cells = [c.source for c in nbformat.read(analyse.NOTEBOOK, 4).cells if c.cell_type == "code"]
    for mark in marks:
        (source,) = (source for source in cells if mark in source)
        exec(source, names)
    return names


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_reports_auc_is_scikit_learns_and_its_error_the_bootstraps(n_classes):
    auc_by_row = run_cells(["def auc_by_row"], pd=pd)["auc_by_row"]
    rng = np.random.default_rng(0)
    true = rng.integers(n_classes + 1, size=300) % n_classes
    truth = np.eye(n_classes)[true]
    chances = (truth + rng.normal(size=truth.shape)).round()  # a tree has many ties
    chances = np.c_[-chances[:, 1], chances[:, 1]] if n_classes == 2 else chances
    found = auc_by_row(pd.DataFrame(chances), pd.Series(true))
    assert found.mean() == pytest.approx(roc_auc_score(truth, chances, average="weighted"))
    draws = rng.integers(300, size=(200, 300))
    again = [roc_auc_score(truth[i], chances[i], average="weighted") for i in draws]
    assert found.sem() == pytest.approx(np.std(again), rel=0.15)


def test_the_advised_command_is_the_users_own_with_one_change():
    given = {"target": "-y $(x)", "drop": ["a b", "-c", "it's"], "cost": ["=1+1=2"], "skip": ["2"]}
    given |= {"max_leaves": 8, "sep": ";", "seed": 3}
    names = catalogue.defaults(analyse.NOTEBOOK) | given | {"typed": ["-my file.csv", "o;ut"]}
    advice = run_cells(["import shlex", "def say", "def advice"], **names)["advice"]
    parsed = vars(cli._parser().parse_args(shlex.split(advice(method="CART"))[1:]))
    given |= {"method": "CART", "file": Path("-my file.csv"), "out": Path("o;ut"), "jobs": -1}
    assert {name: value for name, value in parsed.items() if value and name != "run"} == given


@pytest.mark.parametrize(("missed", "expected"), [(3, {}), (12, {"CART": ["recall", "AUC"]})])
def test_a_rival_is_named_only_if_it_is_clearly_better(missed, expected, capsys):
    """Our tree misses some rows of the rare class, and CART has as many false alarms."""
    row = np.arange(400)
    y = pd.Series(row < 40)
    given = {"majority": row < 0, "distilled": y & (row >= missed), "CART": row < 40 + missed}
    labels = pd.DataFrame({"true": y} | given)
    names = catalogue.defaults(analyse.NOTEBOOK) | {"y": y, "labels": labels, "chosen": "distilled"}
    names["chances"] = {name: [pd.get_dummies(labels[name], dtype=float)] for name in given}
    names["measures"] = pd.DataFrame(index=list(given))
    names["plan"] = Plan.of(y.to_frame(), y)
    marks = ["import shlex", "def auc_by_row", "rare = ", "ours, guess", "def luck"]
    marks += ["def say", "def advice", "WHY = "]
    assert run_cells(marks, **names | {"typed": ["t.csv", "o"]})["better"] == expected
    command = "rse analyse t.csv --target class --method CART --out o"
    assert (command in capsys.readouterr().out) == bool(expected)


@pytest.mark.slow
def test_from_an_untidy_file_to_labels_for_a_new_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tag = "<script>alert(1)</script>"
    kinds = [("2", "=1+1"), ("5more", tag), ("4", "$$是$$")]
    rows = [f"{'p' * (i > 30)}{i};{kinds[i % 3][0]};{i % 2},5;{kinds[i % 3][1]}" for i in range(45)]
    content = "\r\n".join(["Cars", "name;<b>doors;size;Class", *rows, "p45;2;?;"]).encode()
    Path("my cars.csv").write_bytes(content)
    goal = ["--max-leaves", "3", "--cost", "=1+1=2", "--jobs", "1"]
    assert cli.main(["analyse", "my cars.csv", "--target", "class", *goal]) == 0
    assert Path("my cars.csv").read_bytes() == content

    monkeypatch.chdir("results/my-cars_Class")
    written = {path for path in Path().rglob("*") if path.is_file()}
    assert written == {path for pattern in analyse._WRITTEN for path in Path().glob(pattern)}
    page = Path("report.html").read_text("utf-8")
    assert html.escape(tag) in page
    assert not re.search(r"<script|<b>doors|\.ipynb|15_gini|Warning", page)
    assert str(tmp_path) not in page
    assert "'=1+1" in Path("tables/your_rules.csv").read_text("utf-8")
    assert rse.load_json("your_model.json").get_n_leaves() == 3
    links = set(re.findall(r'href="(?!data:|#)([^"]+)"', page))
    assert {"your_model.json", "tables/your_rules.csv"} <= links <= set(map(Path.as_posix, written))
    text = html.unescape(page.partition("<body")[2])
    order = ["my cars.csv", "Use the tree", "--max-leaves", "its recall", "Its AUC", 'class="leak']
    order += [
        "'<b>doors' nearly gives",
        "add --drop '<b>doors'",
        'class="note',
        "class is empty: 1.",
    ]
    order += ["<img", "rse predict", "(recommended)", "'name' (an identifier)"]
    assert "Column 'name'" not in text
    assert sorted(order, key=text.index) == order

    monkeypatch.chdir(tmp_path)
    _, *command = shlex.split(re.search(r"<pre[^>]*>(rse predict.*?)</pre>", text)[1])
    assert cli.main(command) == 0
    assert pd.read_csv(command[-1], sep=";").prediction[1:3].tolist() == [tag, "$$是$$"]
    # Read alone, these doors would be numbers.
    Path("my cars.csv").write_text("size;<b>doors\n1,500;4\n;2\n")
    assert cli.main(command) == 0
    assert pd.read_csv(command[-1], sep=";").prediction.tolist() == ["$$是$$", "'=1+1"]
