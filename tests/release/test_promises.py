"""What release 1.0.0 offered and stored. Never regenerate its files: users have ones like them."""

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

RELEASE = Path(__file__).parent / "1.0.0"
INTERFACE = json.loads((RELEASE / "interface.json").read_text())
#: Inner workings that were never exported, described or used by a notebook, and are gone.
REPLACED = set((RELEASE / "replaced.txt").read_text().split())

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def test_every_module_imports():
    for name in INTERFACE["modules"]:
        assert import_module(name) is import_module(MOVED.get(name, name))


def test_the_table_of_moved_names_leads_somewhere():
    for old, new in MOVED.items():
        assert resolve_name(old) is resolve_name(new)


def test_every_name_takes_its_old_arguments():
    assert not [name for name in REPLACED if name.startswith("rse:")]
    for name, arguments in INTERFACE["names"].items():
        if name in REPLACED:
            continue
        found = resolve_name(name)
        if arguments is not None:
            signature, old = inspect.signature(found), arguments.split()
            positional = [argument for argument in old if not argument.startswith("*")]
            assert list(signature.parameters)[: len(positional)] == positional, name
            signature.bind(*positional, **{word[1:]: 0 for word in old[len(positional) :]})


def test_every_flag_and_notebook_parameter_remains():
    (commands,) = (a for a in cli._parser()._actions if isinstance(a, argparse._SubParsersAction))
    for command, flags in INTERFACE["flags"].items():
        assert set(flags.split()) <= set(commands.choices[command]._option_string_actions)
    for notebook, parameters in INTERFACE["notebooks"].items():
        assert set(parameters.split()) <= set(catalogue.defaults(catalogue.NOTEBOOKS / notebook))


def test_the_version():
    run = subprocess.run([sys.executable, "-m", "rse", "--version"], capture_output=True, text=True)
    assert run.stdout == f"rse {rse.__version__}\n"


@pytest.mark.parametrize("file", ["tree.json", "tree.pickle", "search.pickle", "forest.pickle"])
def test_stored_models_load_predict_print_export_and_refit(file, tmp_path):
    path = RELEASE / file
    model = rse.load_json(path) if path.suffix == ".json" else pickle.loads(path.read_bytes())
    expected = json.loads((RELEASE / "predictions.json").read_text())[path.stem]
    X = pd.read_csv(RELEASE / "rows.csv")
    y = X.pop("label")
    for same in (model, pickle.loads(pickle.dumps(model)), clone(model).fit(X, y)):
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
