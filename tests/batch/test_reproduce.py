import subprocess
import sys

import nbformat
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from rse.batch import catalogue
from rse.batch.cli import main


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("99", "06_ablation"),
        ("-p sede 3", "seed"),
        ("03 -p seed 3", "choose from datasets"),
        ("-p datasets wine,vine", "unknown dataset 'vine'; choose from scale"),
        ("-p dataset wine,car", "one name"),
        ("-p seed 1.5", "whole number"),
        ("-p seed -1", "from 0"),
        ("-p repeats 1", "at least 2"),
        ("-p lam nan", "number"),
        ("-p noises 0.1,much", "'much'"),
        ("-p n_jobs 2", "--jobs"),
    ],
)
def test_a_bad_request_is_refused_before_any_work(tmp_path, capsys, arguments, cause):
    assert main(["reproduce", *arguments.split(), "--out", str(tmp_path / "out")]) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_the_sources_are_never_the_output(capsys):
    assert main(["reproduce", "03", "--out", str(catalogue.NOTEBOOKS.parent)]) == 2
    assert "overwrite" in capsys.readouterr().err


def test_notebooks_by_number_name_or_path_and_typed_values():
    chosen = catalogue.select(["6", "datasets", "notebooks/10_noise_importance.ipynb"])
    given = [("seed", "3"), ("datasets", "wine,CAR"), ("noises", "0,1"), ("repeats", "10")]
    assert list(catalogue.parse(chosen, given).values()) == [
        {"datasets": ["Wine", "Car"]},
        {"seed": 3, "datasets": ["Wine", "Car"]},
        {"seed": 3, "noises": [0.0, 1.0]},
    ]
    assert [int(path.name[:2]) for path in catalogue.select([])] == list(range(11))


def test_other_parameters_change_the_output_and_get_their_own_folder(tmp_path):
    assert main(["reproduce", "07", "-p", "datasets", "iris", "--out", str(tmp_path)]) == 0
    (folder,) = tmp_path.iterdir()
    assert folder.name == "datasets=Iris"
    assert pd.read_csv(folder / "tables/correct_predictions.csv")["ours rows"].tolist() == [50] * 3
    assert (folder / "figures/confusion_iris.pdf").read_bytes().startswith(b"%PDF")
    index = (folder / "index.html").read_text("utf-8")
    assert 'href="notebooks/07_confusion_matrices.html"' in index
    assert 'src="figures/confusion_iris.png"' in index
    page = (folder / "notebooks/07_confusion_matrices.html").read_text("utf-8")
    assert "prose describes the defaults" in page
    assert "08_nemenyi" not in page  # it was not run, so a link to it would be dead


def test_a_failing_cell_names_the_notebook_and_keeps_earlier_results(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(catalogue, "NOTEBOOKS", tmp_path)
    parameters = new_code_cell("out = ''", metadata={"tags": ["parameters"]})
    kernel = {"kernelspec": {"name": "python3", "display_name": "", "language": "python"}}
    write = "with open('result.txt', 'w') as file: file.write('{}')"
    for code, status in ((write.format("good"), 0), (write.format("bad") + "\n1 / 0", 1)):
        cells = [new_markdown_cell("# Trial"), parameters, new_code_cell(code)]
        nbformat.write(new_notebook(cells=cells, metadata=kernel), tmp_path / "01_trial.ipynb")
        assert main(["reproduce", "--out", str(tmp_path / "out")]) == status
        assert (tmp_path / "out/result.txt").read_text() == "good"
    assert "01_trial failed in cell [3]: ZeroDivisionError" in capsys.readouterr().err


def test_a_changed_number_fails_nbval(tmp_path):
    notebook = nbformat.read(catalogue.select(["03"])[0], as_version=4)
    stored = [cell for cell in notebook.cells if cell.get("outputs")][-1].outputs[0].data
    assert "0.7620" in stored["text/plain"]
    stored["text/plain"] = stored["text/plain"].replace("0.7620", "0.7621")
    nbformat.write(notebook, tmp_path / "changed.ipynb")
    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "changed.ipynb"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 1
    assert "1 failed" in run.stdout
    assert "0.7621" in run.stdout
