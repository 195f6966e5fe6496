"""The paper comes first, and the model needs no notebook."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

import rse

PACKAGE = Path(rse.__file__).parent
#: Each layer may import itself and those before it.
LAYERS = [
    ["spelling", "encoding"],
    ["checks", "custom"],
    ["entropy", "splits", "criterion"],
    ["nodes", "pruning"],
    ["growth", "scores"],
    ["compiled", "workers"],
    ["base", "tree"],
    ["forest", "search", "export"],
    ["files"],
    ["experiments"],
    ["plots"],
    ["studies"],
    ["publish"],
    ["batch"],
    ["analyse"],
    ["cli"],
]
RANK = {name: rank for rank, names in enumerate(LAYERS) for name in names}
FILES = sorted(set(PACKAGE.rglob("*.py")) - set(PACKAGE.glob("__*.py")))
FOR_NOTEBOOKS = ("matplotlib", "seaborn", "IPython", "nbformat")


def imported(source, package):
    """The full name of all that a module takes from others, in whatever way it is spelt."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.ImportFrom():
                module = resolve_name("." * node.level + (node.module or ""), package)
                yield from (f"{module}.{alias.name}" for alias in node.names)
            case ast.Import():
                yield from (alias.name for alias in node.names)
            case ast.Attribute(ast.Name("rse"), name):
                yield f"rse.{name}"


def is_allowed(name, part):
    library, *path = name.split(".")
    if library != "rse":
        return library not in FOR_NOTEBOOKS or RANK[part] > RANK["files"]
    if path in ([], ["__version__"]):
        return True
    if path[0] in rse.__all__:
        path = [getattr(rse, path[0]).__module__.split(".")[1]]
    if path[0] == part:
        return True
    if path[0] == "studies" or (path[0] == "compiled" and len(path) > 2):
        return False  # only notebooks use the first, and the second has one way in
    return path[0] in RANK and RANK[path[0]] <= RANK[part]


def forbidden(source, file):
    parts = file.relative_to(PACKAGE.parent).with_suffix("").parts
    names = imported(source, package=".".join(parts[:-1]))
    return [name for name in names if not is_allowed(name, parts[1])]


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.relative_to(PACKAGE).as_posix())
def test_a_module_imports_only_from_its_layer_and_those_before(file):
    assert forbidden(file.read_bytes(), file) == []


@pytest.mark.parametrize(
    ("file", "source"),
    [
        ("entropy.py", "from rse import compare"),
        ("entropy.py", "from rse import *"),
        ("entropy.py", "import rse; rse.compare"),
        ("entropy.py", "from .publish import show"),
        ("entropy.py", "from . import tree"),
        ("entropy.py", "import matplotlib.pyplot"),
        ("search/folds.py", "def f(): from ..files import datasets"),
        ("tree.py", "from rse.compiled.walk import anything"),
        ("cli.py", "import rse.studies.noise"),
    ],
)
def test_every_spelling_of_a_wrong_import_is_found(file, source):
    assert forbidden(source, PACKAGE / file)
