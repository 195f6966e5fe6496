"""A user's own notebook, and copies of the template in which only the method is edited."""

from pathlib import Path

import nbformat
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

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
        ("reproduce mine.ipynb -p n 0.5", "a whole number, not"),
        ("refresh mine.ipynb", "for the bundled notebooks"),
    ],
)
def test_refusals(capsys, arguments, cause):
    write("mine.ipynb", "n = 1", "")
    Path("broken.ipynb").write_text("print(1)")
    assert main(arguments.split()) == 2
    assert cause in capsys.readouterr().err
    assert not Path("results").exists()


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
