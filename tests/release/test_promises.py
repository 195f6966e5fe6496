"""What each release offered and stored. Never regenerate its files: users have ones like them."""

import argparse
import inspect
import json
import pickle
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import rse
from rse.batch import catalogue, cli
from rse.legacy import MOVED

HERE = Path(__file__).parent
RELEASES = sorted(path.parent for path in HERE.glob("*/interface.json"))
MODELS = [
    f"{release.name}/{path.name}"
    for release in RELEASES
    for path in sorted(release.iterdir())
    if path.stem in ("tree", "search", "forest", "distilled")
]
#: Inner workings that were never exported, described or used by a notebook, and are gone.
REPLACED = set((HERE / "1.0.0/replaced.txt").read_text().split())

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def interface(request):
    return json.loads((request.param / "interface.json").read_text())


def test_every_module_imports(interface):
    for name in interface["modules"]:
        assert import_module(name) is import_module(MOVED.get(name, name))


def test_the_table_of_moved_names_leads_somewhere():
    for old, new in MOVED.items():
        assert resolve_name(old) is resolve_name(new)


def test_every_name_takes_its_old_arguments(interface):
    assert not [name for name in REPLACED if name.startswith("rse:")]
    for name, arguments in interface["names"].items():
        if name in REPLACED:
            continue
        found = resolve_name(name)
        if arguments is not None:
            signature, old = inspect.signature(found), arguments.split()
            positional = [argument for argument in old if not argument.startswith("*")]
            assert list(signature.parameters)[: len(positional)] == positional, name
            signature.bind(*positional, **{word[1:]: 0 for word in old[len(positional) :]})


def test_every_flag_and_notebook_parameter_remains(interface):
    (commands,) = (a for a in cli._parser()._actions if isinstance(a, argparse._SubParsersAction))
    for command, flags in interface["flags"].items():
        assert set(flags.split()) <= set(commands.choices[command]._option_string_actions)
    for notebook, parameters in interface["notebooks"].items():
        assert set(parameters.split()) <= set(catalogue.defaults(catalogue.NOTEBOOKS / notebook))


def test_the_version():
    run = subprocess.run([sys.executable, "-m", "rse", "--version"], capture_output=True, text=True)
    assert run.stdout == f"rse {rse.__version__}\n"


@pytest.mark.parametrize("file", MODELS)
def test_stored_models_load_predict_print_export_and_refit(file, tmp_path):
    path = HERE / file
    if path.name == "search.pickle":
        pytest.importorskip("pandas", "3")  # it holds a table that pandas 3 pickled
    model = rse.load_json(path) if path.suffix == ".json" else pickle.loads(path.read_bytes())
    expected = json.loads((path.parent / "predictions.json").read_text())[path.stem]
    X = pd.read_csv(path.parent / "rows.csv")
    y = X.pop("label")
    copies, refitted = [model, pickle.loads(pickle.dumps(model))], clone(model).fit(X, y)
    if path.stem != "distilled":  # its method may improve, so only its predictions are promised
        copies.append(refitted)
    if file.startswith("1.1.0") and path.suffix == ".json":
        assert model.read_options_ == {"sep": ";", "decimal": ","}
    for same in copies:
        assert "".join(same.predict(X)) == expected["labels"]
        np.testing.assert_allclose(same.predict_proba(X), expected["probabilities"])
        np.testing.assert_allclose(same.feature_importances_, expected["importances"])
    assert repr(model).startswith("RSE")
    for tree in getattr(model, "estimators_", [model]):
        rules = rse.export_rules(tree)
        assert rules.conditions.tolist() == expected.get("conditions", rules.conditions.tolist())
        assert rse.export_text(tree).count("->") == len(rules)
        plt.close(rse.plot_tree(tree).figure)
        rse.export_json(tree, tmp_path / "tree.json")
        assert (rse.load_json(tmp_path / "tree.json").predict(X) == tree.predict(X)).all()
