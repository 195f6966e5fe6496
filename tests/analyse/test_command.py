import contextlib
import html
import re
import shlex
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import pandas as pd
import pytest

import rse
from rse import cli
from rse.analyse import command as analyse
from rse.analyse import results
from rse.batch import catalogue, folders
from rse.files import preparation

GOOD = "x,class\n" + "1,a\n2,b\n" * 10


@pytest.fixture
def refusal(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("rse.batch.execute.execute", lambda *_: pytest.fail("a notebook started"))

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
        (GOOD + "lost,a\n", [], "list the line in --skip, or check --decimal; or list the column"),
        (GOOD + "lost,a\n", [], "in --categorical or in --drop"),
        (GOOD, ["--group", "x"], "folds; set --group to another"),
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


def test_a_refusal_does_not_wait_for_the_slow_libraries():
    script = "import sys, rse.analyse.command; print(*{'sklearn', 'nbformat'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []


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


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run the command with a stand-in for the notebook, which writes the files that are named."""
    monkeypatch.chdir(tmp_path)

    def run(file, *options, writes=("your_model.json",)):
        def execute(source, given, staging, *_):
            for name in writes:
                (staging / name).parent.mkdir(exist_ok=True)
                (staging / name).write_text(str(file))
            cell = nbformat.v4.new_markdown_cell(f"typed: {' '.join(given['typed'])}.")
            return nbformat.v4.new_notebook(cells=[cell])

        monkeypatch.setattr("rse.batch.execute.execute", execute)
        Path(file).parent.mkdir(exist_ok=True)
        Path(file).write_text(GOOD)
        assert cli.main(["analyse", str(file), "--target", "class", *options]) == 0

    return run


@pytest.mark.parametrize(
    "files",
    [("x" * 30 + "1.csv", "x" * 30 + "2.csv"), ("a/t.csv", "b/t.csv"), ("a b.csv", "a-b.tsv")],
)
def test_each_file_has_a_folder_of_its_own(run, files):
    for file in files * 2:
        run(file)
    assert [path.read_text() for path in sorted(Path().glob("results/*/*.json"))] == list(files)


def test_results_that_do_not_say_whose_they_are_stay(run):
    run("t.csv")
    Path("results/t_class/.source").unlink()
    run("t.csv")
    assert Path("results/t_class_2/your_model.json").exists()


def test_a_second_run_leaves_nothing_of_the_first_but_the_users_files(run):
    run("t.csv", "--out", "o", writes=["your_model.json", "figures/your_importances.png"])
    Path("o/figures/your_sketch.png").touch()
    run("t.csv", "--out", "o")
    assert [path.name for path in Path("o/figures").iterdir()] == ["your_sketch.png"]


def test_the_users_report_and_model_are_not_replaced(refusal):
    Path("t.csv").write_text(GOOD)
    Path("report.html").write_text("mine")
    Path("your_model.json").write_text("mine")
    assert "overwrite 'report.html', 'your_model.json'" in refusal("t.csv", "--out", ".")


@pytest.mark.slow
def test_the_notebook_keeps_the_model_of_each_table(tmp_path):
    notebook = nbformat.read(analyse.NOTEBOOK, 4)
    code = [cell.source for cell in notebook.cells if cell.cell_type == "code"]
    last = next(i for i, source in enumerate(code) if "results.save()" in source)
    cells = code[:1] + ["max_leaves = 2; n_jobs = 1"] + code[1 : last + 1]
    with contextlib.chdir(tmp_path), plt.rc_context():
        for name in ("first", "second"):
            Path(f"{name}.csv").write_text(GOOD.replace("x", name))
            cells[1] += f"; path = '{name}.csv'"
            exec("\n".join(cells), {})
    for name in ("first", "second"):
        tree = rse.load_json(tmp_path / f"results/{name}_class/your_model.json")
        assert list(tree.feature_names_in_) == [name]


def test_the_report_has_no_full_path(run, tmp_path, tmp_path_factory):
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    run(elsewhere / "t.csv", "--out", str(tmp_path / "a/b"))
    assert f"typed: t.csv {Path('a/b')}." in Path("a/b/report.html").read_text("utf-8")


@pytest.mark.slow
def test_from_an_untidy_file_to_labels_for_a_new_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tag = "<script>alert(1)</script>"
    kinds = [("2", "=1+1"), ("5more", tag), ("4", "$$是$$")]
    rows = [f"{'p' * (i > 30)}{i};{kinds[i % 3][0]};{i % 2},5;{kinds[i % 3][1]}" for i in range(45)]
    content = "\r\n".join(
        ["Cars", "name;<b>doors;size;Class", *rows, "p45;2;?;", "Sum;;all;"]
    ).encode()
    Path("my cars.csv").write_bytes(content)
    goal = ["--max-leaves", "3", "--cost", "=1+1=2", "--jobs", "1"]
    assert cli.main(["analyse", "my cars.csv", "--target", "class", *goal]) == 0
    assert Path("my cars.csv").read_bytes() == content

    monkeypatch.chdir("results/my-cars_Class")
    written = {path for path in Path().rglob("*") if path.is_file()}
    assert written == set(map(Path, [*results.FILES, folders.CHECKSUMS]))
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
        "'name' (an identifier)",
        "class is empty: 2.",
    ]
    order += ["<img", "rse predict", "(recommended)"]
    assert "Column 'name'" not in text
    assert sorted(order, key=text.index) == order

    monkeypatch.chdir(tmp_path)
    _, *command = shlex.split(re.search(r"<pre[^>]*>(rse predict.*?)</pre>", text)[1])
    assert command[-4:] == ["--out", "my cars_labelled.csv", "--skip", "49"]
    assert cli.main(command) == 0
    command = command[:-2]
    assert pd.read_csv(command[-1], sep=";").prediction[1:3].tolist() == [tag, "$$是$$"]
    # Read alone, these doors would be numbers.
    Path("my cars.csv").write_text("size;<b>doors\n1,500;4\n;2\n")
    assert cli.main(command) == 0
    assert pd.read_csv(command[-1], sep=";").prediction.tolist() == ["$$是$$", "'=1+1"]
