"""Our notebooks' own check of their parameters, under JupyterLab and plain papermill."""

import subprocess
import sys

import nbformat
import papermill
import pytest

from rse.batch import catalogue
from rse.publish import parameters


def after(**namespace):
    """A kernel's variables once it has set these, and then run the check."""
    parameters.check_parameters(namespace)
    return namespace


def test_what_papermill_passes_takes_the_right_types():
    namespace = after(datasets="wine, CAR", noises=0, out=2024, mine="0.5,1")
    assert namespace["datasets"] == ["Wine", "Car"]
    assert repr(namespace["noises"]) == "[0.0]"
    assert namespace["out"] == "2024"
    assert namespace["mine"] == "0.5,1"


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"repeats": 1}, "repeats must be a whole number of at least 2, not '1'"),
        ({"repeats": 2.5}, "whole number"),
        ({"noises": "0.1,much"}, "not 'much'"),
        ({"noises": ""}, "must not be empty"),
        ({"datasets": ["vine"]}, "unknown dataset 'vine'"),
        ({"path": "absent.csv"}, "not a file"),
    ],
)
def test_a_bad_value_is_refused(given, cause):
    with pytest.raises(ValueError, match=cause):
        after(**given)


def test_a_second_run_checks_the_parameters_and_not_what_later_cells_named():
    namespace = after(repeats=10)
    namespace.update(r=[1, 2], s="a loop's variable", repeats="3")
    assert after(**namespace)["repeats"] == 3
    namespace["repeats"] = 1
    with pytest.raises(ValueError, match="at least 2"):
        after(**namespace)


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    (tmp_path / "my.csv").touch()
    assert after(path="~/my.csv")["path"] == str(tmp_path / "my.csv")


@pytest.mark.parametrize("path", [r"C:\users\a.csv:y", r"C:\temp\new.csv:y", r"\\pc\x\a.csv:y"])
def test_a_windows_path_in_a_list_keeps_its_backslashes(path):
    assert parameters.as_list(f"['{path}', 'wine']") == [path, "wine"]
    assert parameters.as_list(repr([path])) == [path]


@pytest.mark.parametrize("path", catalogue.select([], everything=True), ids=lambda path: path.stem)
def test_each_parameter_is_checked_as_the_type_that_papermill_tells(path):
    told = papermill.inspect_notebook(path)
    assert told.keys() == catalogue.defaults(path).keys()
    for name, line in told.items():
        parameter = parameters.PARAMETERS[name]
        kind = parameter.type.__name__
        assert line["inferred_type_name"] == (f"list[{kind}]" if parameter.is_list else kind)
        assert line["help"], name
    assert "check_parameters(globals())" in path.read_text("utf-8")


@pytest.mark.slow
def test_plain_papermill_takes_lists_as_text(tmp_path):
    command = [sys.executable, "-m", "papermill", catalogue.select(["08"])[0], "out.ipynb"]
    command += ["-p", "datasets", "glass,wine,survival", "-p", "more_methods", "CART"]
    command += ["-p", "repeats", "2", "-p", "n_jobs", "1"]
    subprocess.run(command, cwd=tmp_path, check=True)
    cells = nbformat.read(tmp_path / "out.ipynb", 4).cells
    shown = str([cell.get("outputs") for cell in cells])
    assert "CART" in shown and "Survival" in shown and "Endgame" not in shown
