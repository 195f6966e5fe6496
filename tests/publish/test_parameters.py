"""Our notebooks' own check of their parameters, under JupyterLab and plain papermill."""

import subprocess
import sys

import nbformat
import papermill
import pytest
from nbformat.v4 import new_notebook

from rse.batch import catalogue
from rse.publish import parameters

CELL = """datasets: list[str] = ["Glass"]  # some
noises: list[float] = [0.1]  # levels (at least 0)
repeats: int = 10  # splits (at least 2)
out: str = ""  # a folder"""


@pytest.fixture
def notes(monkeypatch):
    shown = []
    monkeypatch.setattr(parameters, "display", lambda data, raw: shown.append(data))
    return shown


def after(*cells, **namespace):
    """A kernel's variables once it has run these cells, and then the check."""
    for cell in cells:
        exec(cell, namespace)
    namespace["In"] = ["", *cells, "check_parameters(globals())"]
    parameters.check_parameters(namespace)
    return namespace


def test_what_papermill_passes_takes_the_declared_types(notes):
    namespace = after(CELL, "# Parameters\ndatasets = 'wine, CAR'\nnoises = 0\nout = 2024")
    assert namespace["datasets"] == ["Wine", "Car"]
    assert repr(namespace["noises"]) == "[0.0]"
    assert namespace["out"] == "2024"
    assert notes == [{"text/markdown": parameters.note({"datasets": "Wine,Car", "noises": 0.0})}]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("repeats = 1", "repeats must be a whole number of at least 2, not '1'"),
        ("repeats = 2.5", "whole number"),
        ("noises = '0.1,much'", "not 'much'"),
        ("datasets = ''", "must not be empty"),
        ("datasets = ['vine']", "unknown dataset 'vine'"),
        ("repeets = 3", "unknown parameter 'repeets'"),
    ],
)
def test_a_bad_value_is_refused(line, cause):
    with pytest.raises(ValueError, match=cause):
        after(CELL, f"# Parameters\n{line}")


def test_jupyterlab_gets_the_note_even_once_the_change_is_saved(tmp_path, notes):
    path = tmp_path / "a.ipynb"
    nbformat.write(new_notebook(metadata={"rse": {"defaults": {"datasets": ["Glass"]}}}), path)
    after(CELL, __session__=str(path))
    assert notes == []
    after(CELL, CELL.replace("Glass", "wine"), __session__=str(path))
    assert notes == [{"text/markdown": parameters.note({"datasets": ["Wine"]})}]


@pytest.mark.parametrize("path", catalogue.select([], everything=True), ids=lambda path: path.stem)
def test_papermill_can_tell_each_parameters_type_and_meaning(path):
    told = papermill.inspect_notebook(path)
    assert told.keys() == catalogue.declared(path).keys()
    for parameter in told.values():
        assert parameter["inferred_type_name"] != "None" and parameter["help"], parameter["name"]
    assert "check_parameters(globals())" in path.read_text("utf-8")


@pytest.mark.slow
def test_plain_papermill_takes_lists_as_text(tmp_path):
    command = [sys.executable, "-m", "papermill", catalogue.select(["08"])[0], "out.ipynb"]
    command += ["-p", "datasets", "glass,wine,survival", "-p", "more_methods", "CART"]
    command += ["-p", "repeats", "2", "-p", "n_jobs", "1"]
    subprocess.run(command, cwd=tmp_path, check=True)
    cells = nbformat.read(tmp_path / "out.ipynb", 4).cells
    shown = str([cell.get("outputs") for cell in cells])
    assert "CART" in shown and "datasets = Glass,Wine,Survival" in shown
