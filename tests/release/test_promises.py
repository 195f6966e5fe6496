"""What users stored with each release. Never regenerate these files: users have ones like them."""

import json
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import rse
from rse.cli import main
from rse.publish.pages import Item

HERE = Path(__file__).parent
STORED = [*HERE.glob("*/*.pickle"), *HERE.glob("*/tree.json"), *HERE.glob("*/distilled.json")]
MODELS = sorted(path.relative_to(HERE).as_posix() for path in STORED)

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def load(file):
    """A stored model, what its release gave with it, and its training rows."""
    path = HERE / file
    if path.name == "search.pickle":
        pytest.importorskip("pandas", "3")  # it holds a table that pandas 3 pickled
    model = rse.load_json(path) if path.suffix == ".json" else pickle.loads(path.read_bytes())
    expected = json.loads((path.parent / "predictions.json").read_text())[path.stem]
    X = pd.read_csv(path.parent / "rows.csv")
    y = X.pop("label")
    return model, expected, X, y


def test_the_version():
    run = subprocess.run([sys.executable, "-m", "rse", "--version"], capture_output=True, text=True)
    assert run.stdout == f"rse {rse.__version__}\n"


@pytest.mark.parametrize("file", MODELS)
def test_stored_models_load_predict_and_refit(file):
    model, expected, X, y = load(file)
    copies = [model, pickle.loads(pickle.dumps(model))]
    if "distilled" not in file:  # its method may improve, so only its predictions are promised
        copies.append(clone(model).fit(X, y))
    for same in copies:
        assert "".join(same.predict(X)) == expected["labels"]
        np.testing.assert_allclose(same.predict_proba(X), expected["probabilities"])
        np.testing.assert_allclose(same.feature_importances_, expected["importances"])
    assert repr(model).startswith(type(model).__name__)


@pytest.mark.parametrize("file", MODELS)
def test_stored_models_print_draw_and_export(file, tmp_path):
    model, _, X, _ = load(file)
    for tree in getattr(model, "estimators_", [model]):
        assert rse.export_text(tree).count("->") == len(rse.export_rules(tree))
        plt.close(rse.plot_tree(tree).figure)
        rse.export_json(tree, tmp_path / "tree.json")
        assert (rse.load_json(tmp_path / "tree.json").predict(X) == tree.predict(X)).all()


@pytest.mark.parametrize("file", [file for file in MODELS if "forest" not in file])
def test_stored_trees_have_the_rules_that_they_had(file):
    model, expected, _, _ = load(file)
    assert rse.export_rules(model).conditions.tolist() == expected["conditions"]


def test_a_stored_tree_remembers_how_its_file_was_read():
    assert rse.load_json(HERE / "1.1.0/tree.json").read_options_ == {"sep": ";", "decimal": ","}


@pytest.mark.parametrize("release", ["1.2.0", "2.0.0"])
def test_a_model_from_analyse_labels_a_file_as_it_did(tmp_path, release):
    folder = HERE / release / "analyse"
    out = tmp_path / "labelled.csv"
    command = ["predict", folder / "your_model.json", folder / "rows.csv", "--out", out]
    assert main([str(word) for word in command]) == 0
    assert out.read_text() == (folder / "labelled.csv").read_text()


def numbers_shown(path):
    """The text of a notebook's tables, and the checksums of its figures' numbers."""
    cells = nbformat.read(path, as_version=4).cells
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    shown = [item for item in map(Item.of, outputs) if item.kind in ("table", "figure")]
    return [item.data["text/plain"] for item in shown]


@pytest.mark.beyond
@pytest.mark.parametrize(("release", "n_outputs"), [("1.2.0", 6), ("2.0.0", 5)])
def test_a_copy_of_an_earlier_template_gives_the_numbers_that_it_gave(tmp_path, release, n_outputs):
    stored = HERE / release / "18_your_criterion.ipynb"
    copy = shutil.copy(stored, tmp_path / "my_study.ipynb")
    assert main(["reproduce", str(copy), "--out", str(tmp_path / "results")]) == 0
    shown = numbers_shown(tmp_path / "results/my_study/notebooks/my_study.ipynb")
    assert len(shown) == n_outputs
    assert shown == numbers_shown(stored)
