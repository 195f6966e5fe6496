import hashlib
import json
from importlib.metadata import version
from pathlib import Path

import pytest

from rse.batch import record
from rse.cli import main


def recorded(folder="results"):
    return json.loads(Path(folder, "run.json").read_text("utf-8"))


@pytest.mark.slow
def test_a_run_says_whether_it_gave_the_stored_numbers(trial, monkeypatch, capsys):
    monkeypatch.setattr(record, "_pins", lambda: {"numpy": "0.1", "pandas": version("pandas")})
    trial("import os; print('score', os.environ['SCORE'])")
    trial("print(4)", name="03_steady")
    monkeypatch.setenv("SCORE", "0.75")
    assert main(["refresh"]) == 0
    assert main(["reproduce"]) == 0
    assert capsys.readouterr().out.endswith("All 2 notebooks gave the stored numbers.\n")
    assert recorded()["libraries"]["numpy"] == version("numpy")

    monkeypatch.setenv("SCORE", "0.76")
    assert main(["reproduce"]) == 1
    sentence = capsys.readouterr().out.splitlines()[-1]
    assert sentence.startswith("Notebook 01_trial did not give the stored numbers.")
    notebooks = recorded()["notebooks"]
    assert [run["matched"] for run in notebooks.values()] == [False, True]
    assert notebooks["01_trial"]["seconds"] > 0
    index = Path("results/index.html").read_text("utf-8")
    assert index.index(sentence) < index.index("score 0.75") < index.index("score 0.76")
    assert index.count("(pinned: ") == index.count("(pinned: 0.1)") == 1
    assert f"<li>pandas {version('pandas')}</li>" in index
    assert "score 0.76" in Path("results/notebooks/01_trial.html").read_text("utf-8")


def write_method(folder, weight):
    Path(folder).mkdir(exist_ok=True)
    Path(folder, "helpers.py").write_text(f"LEAF = {weight}")
    method = f"mine = rse.Method('{folder}', grid={{'min_samples_leaf': [helpers.LEAF]}})"
    Path(folder, "crit.py").write_text(f"import helpers, rse\n{method}")


@pytest.mark.slow
def test_each_version_of_a_method_has_a_folder_with_a_copy_of_its_code(trial):
    trial(parameters="more_methods = []")
    write_method("b", 1)
    for weight in (2, 3):
        write_method("a", weight)
        assert main(["reproduce", "-p", "more_methods", "a/crit.py:mine,b/crit.py:mine,CART"]) == 0
    helpers = []
    for folder in Path("results").iterdir():
        checksums = recorded(folder)["method_files"]
        assert sorted(Path(name).name for name in checksums) == ["crit.py"] * 2 + ["helpers.py"] * 2
        for name, checksum in checksums.items():
            assert hashlib.sha256((folder / name).read_bytes()).hexdigest() == checksum
            assert f'href="{name}"' in (folder / "index.html").read_text("utf-8")
        helpers.append(sorted(file.read_text() for file in folder.rglob("helpers.py")))
    assert sorted(helpers) == [["LEAF = 1", "LEAF = 2"], ["LEAF = 1", "LEAF = 3"]]


@pytest.mark.slow
def test_no_result_is_kept_under_a_version_that_was_edited_during_the_run(trial, capsys):
    write_method("a", 2)
    edit = "import rse, pathlib; pathlib.Path('a/helpers.py').write_text('LEAF = 9')"
    trial(edit, parameters="more_methods = ['a/crit.py:mine']").rename("mine.ipynb")
    assert main(["reproduce", "mine.ipynb"]) == 1
    assert "edited while it ran" in capsys.readouterr().err
    assert not list(Path("results").rglob("*.html"))


def test_the_record_holds_no_local_path(tmp_path):
    changed = {"folder": "/home/ada lovelace/study/fits", "files": ["C:\\Users\\ada\\my.csv:y"]}
    command = ["rse", "reproduce", "-p", "folder", changed["folder"]]
    record.Record(command, changed, {"mine": record.Outcome("done")}).write(tmp_path)
    assert recorded(tmp_path)["parameters"] == {"folder": "fits", "files": "my.csv:y"}
    assert recorded(tmp_path)["command"][-1] == "fits"
    assert recorded(tmp_path)["summary"].endswith("other parameters, so there is nothing to match.")
