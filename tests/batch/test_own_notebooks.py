"""A user's own notebook, and copies of the template in which only the method is edited."""

from pathlib import Path

import nbformat
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

import rse
from rse.batch import catalogue
from rse.cli import main


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(path, parameters, code):
    cells = [new_markdown_cell("# Mine\n\n$x^^$"), new_code_cell(parameters), new_code_cell(code)]
    cells[1].metadata.tags = ["parameters"]
    Path(path).parent.mkdir(exist_ok=True)
    nbformat.write(new_notebook(cells=cells), path)


@pytest.mark.slow
def test_it_runs_where_it_lies_though_it_has_a_bundled_name(tmp_path):
    parameters = "out = ''\nshift: int = 1\ndepth = None\nsize = len('ab')"
    code = (
        "import beside, pandas as pd\nfrom rse.publish.show import Show\n"
        "table = pd.DataFrame({'a': [beside.N + shift, depth, size]})\n"
        r"Show(out).table(table, 'mine', caption=r'<b> at $\kappa$', math=True)"
    )
    write("lab/03_datasets.ipynb", parameters, code)
    Path("lab/beside.py").write_text("N = 10")
    before = Path("lab/03_datasets.ipynb").read_bytes()
    assert (
        main(["reproduce", "lab/03_datasets.ipynb", "-p", "shift", "-3", "-p", "depth", "4"]) == 0
    )
    folder = Path("results/03_datasets/depth=4_shift=-3")
    assert pd.read_csv(folder / "tables/mine.csv").a.tolist() == [7, 4, 2]
    page = (folder / "index.html").read_text("utf-8")
    assert 'href="tables/mine.tex"' in page and "&lt;b&gt; at <math" in page
    assert "/tmp" not in page and tmp_path.name not in page
    assert Path("lab/03_datasets.ipynb").read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("reproduce lab/03_datasets.ipynb", "there is no notebook"),
        ("reproduce broken.ipynb", "not a Jupyter notebook"),
        ("reproduce mine.ipynb -p m 2", "choose from n"),
        ("reproduce mine.ipynb -p n many", "n must be a number, not"),
        ("refresh mine.ipynb", "for the bundled notebooks"),
    ],
)
def test_refusals(capsys, arguments, cause):
    write("mine.ipynb", "n = 1", "")
    Path("broken.ipynb").write_text("print(1)")
    assert main(arguments.split()) == 2
    assert cause in capsys.readouterr().err
    assert not Path("results").exists()


def run(cells, *arguments, status=0):
    """The page and the saved notebook that a notebook of these cells gives."""
    nbformat.write(new_notebook(cells=cells), "mine.ipynb")
    assert main(["reproduce", "mine.ipynb", *arguments]) == status
    (page,) = Path("results").rglob("index.html")
    return page.read_text("utf-8"), nbformat.read(page.parent / "notebooks/mine.ipynb", 4)


def tagged(source, tag="parameters"):
    return new_code_cell(source, metadata={"tags": [tag]})


@pytest.mark.slow
def test_parameters_mean_what_they_would_in_jupyterlab():
    first = (
        "%config InteractiveShell.cache_size = 10\nalpha = 1\nshift = 0.5\nshape = (1, 2)\n"
        "dataset = 'local.csv'\nout = 'scores.csv'\nnames = []\ncodes = {}\nseed = 0\nn = 1"
    )
    cells = [
        tagged(first),
        tagged("seed = 7", "injected-parameters"),
        tagged("n = 2"),
        new_code_cell("print([alpha, shift, shape, dataset, out, names, codes, seed, n])"),
    ]
    given = {
        "alpha": "0.5",
        "shift": "-1e-3",
        "shape": "(3, 4)",
        "dataset": "other.csv",
        "names": "['x', 'y']",
        "codes": "{1: 2}",
        "seed": "0",
        "n": "1",
    }
    _, saved = run(cells, *(word for pair in given.items() for word in ("-p", *pair)))
    expected = [0.5, -0.001, (3, 4), "other.csv", "scores.csv", ["x", "y"], {1: 2}, 0, 1]
    assert saved.cells[-1].outputs[0].text == f"{expected}\n"


@pytest.mark.slow
@pytest.mark.parametrize("leave", ["import sys; sys.exit()", "exit()"])
def test_counters_expected_errors_and_an_early_exit(capsys, leave):
    counter = "for i in '12': print(f'\\r{i}/3', end='', flush=True)\nprint('\\nscore', 6 * 7)"
    cells = [
        new_code_cell(counter),
        tagged("1 / 0", "raises-exception"),
        tagged("raise SystemExit", "raises-exception"),
        new_code_cell(leave),
        new_code_cell("print(9 * 9)", outputs=[new_output("stream", text="an old result")]),
    ]
    page, saved = run(cells)
    assert saved.cells[1].outputs[0].text == "2/3\nscore 42\n"
    assert "score 42" in page and "ZeroDivisionError" in page and "an old result" not in page
    assert "stopped in cell [4]" in page
    told = capsys.readouterr()
    assert "stopped by an exit in cell [4]" in told.err and "done" not in told.err
    assert told.out.endswith("did not run to the end.\n")


@pytest.mark.slow
def test_a_second_run_leaves_no_file_of_the_first():
    code = "import rse\nfor name in names: open(f'{out}/{name}.txt', 'w').close()"
    run([tagged("out = ''\nnames = ['a', 'b']"), new_code_cell(code)])
    Path("results/mine/notes.txt").touch()
    run([tagged("out = ''\nnames = ['a']"), new_code_cell(code)])
    assert sorted(path.stem for path in Path("results/mine").glob("*.txt")) == ["a", "notes"]


def test_a_path_with_a_comma_is_read_from_a_list():
    Path("a,b").mkdir()
    Path("a,b/my.csv").write_text("x,y\n" + "0.5,a\n1.5,b\n2.5,a\n" * 10)
    (request,) = catalogue.parse(catalogue.select(["03"]), {"datasets": "['a,b/my.csv:y']"})
    assert request.values == {"datasets": [f"{Path('a,b/my.csv').absolute()}:y"]}


COPIES = {
    "another name and parameter": """
def havrda(counts, q):
    return (((counts / counts.sum()) ** q).sum() - 1) / (2 ** (1 - q) - 1)
mine = rse.Method("Zeta", criterion=havrda, grid={"q": [2, 3, 4]})""",
    "two parameters with bounds": """
def mixed(counts, a, lam):
    p = counts / counts.sum()
    return (p**a).sum() - 1 + lam * (1 - p.max())
mine = rse.Method("Zeta", criterion=mixed, bounds={"a": (0.1, 0.9), "lam": (0, 1)})""",
    "no parameter": """
def apart(left, right):
    return -np.abs(left / left.sum() - right / right.sum()).max()
mine = rse.Method("Zeta", criterion=apart)""",
    "a single file that has gaps": """
mine = rse.Method("Zeta", criterion=rse.renyi, grid={"r": [0.5, 2], "max_depth": [2, None]})""",
}


@pytest.mark.beyond
@pytest.mark.parametrize("case", COPIES)
def test_a_copy_of_the_template(case):
    notebook = nbformat.read(catalogue.select(["18"])[0], as_version=4)
    (cell,) = (c for c in notebook.cells if "mine = rse.Method(" in c.source)
    cell.source = COPIES[case]
    nbformat.write(notebook, "my_study.ipynb")
    X, y = rse.load_dataset("Hepatitis")
    X.assign(outcome=y).to_csv("my.csv", index=False)
    datasets = "my.csv:outcome" if "file" in case else "iris,wine"
    changes = ["-p", "datasets", datasets, "-p", "repeats", "2", "-p", "evaluations", "20"]
    assert main(["reproduce", "my_study.ipynb", *changes, "--jobs", "1"]) == 0
    (folder,) = Path("results/my_study").iterdir()
    assert "Zeta" in pd.read_csv(folder / "tables/your_accuracy.csv")
    assert (folder / "figures/your_ranks.pdf").is_file()
    ran = nbformat.read(folder / "notebooks/my_study.ipynb", as_version=4)
    shown = " ".join(
        o.get("data", {}).get("text/plain", "") for c in ran.cells for o in c.get("outputs", [])
    )
    assert ("Nadeau" if "file" in case else "too few") in shown
    assert "nan" not in shown.split() and "KE" not in shown
    after = ran.cells[[c.source for c in ran.cells].index(cell.source) + 1 :]
    assert not [c for c in after if "KE" in c.source or "kappa" in c.source]
