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


def test_the_record_holds_no_local_path(tmp_path):
    changed = {"folder": "/home/ada lovelace/study/fits", "files": ["C:\\Users\\ada\\my.csv:y"]}
    command = ["rse", "reproduce", "-p", "folder", changed["folder"]]
    record.Record(command, changed, {"mine": record.Outcome("done")}).write(tmp_path)
    assert recorded(tmp_path)["parameters"] == {"folder": "fits", "files": "my.csv:y"}
    assert recorded(tmp_path)["command"][-1] == "fits"
    assert recorded(tmp_path)["summary"].endswith("other parameters, so there is nothing to match.")
