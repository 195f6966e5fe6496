"""The paper comes first, and the model needs no notebook."""

import ast
from pathlib import Path

import pytest

import rse

PACKAGE = Path(rse.__file__).parent
PAPER = ["entropy", "splits", "criterion", "growth", "encoding", "nodes", "pruning"]
LAYERS = [
    PAPER,
    *([name] for name in ("compiled", "estimator", "tree", "forest", "search", "export")),
    *([name] for name in ("files", "experiments", "plots", "related", "publish", "batch")),
]
RANK = {name: rank for rank, names in enumerate(LAYERS) for name in names}
FILES = [p for p in PACKAGE.rglob("*.py") if p.relative_to(PACKAGE).parts[0].split(".")[0] in RANK]


def imports(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_only_the_method_lies_loose():
    assert {path.stem for path in PACKAGE.glob("[a-z]*.py")} == {*PAPER, "tree"}


@pytest.mark.parametrize("part", RANK)
def test_imports_point_upwards(part):
    own = [path for path in FILES if path.relative_to(PACKAGE).parts[0].split(".")[0] == part]
    for name in (name for path in own for name in imports(path)):
        library, inner, *rest = [*name.split("."), ""]
        if library == "rse":
            assert RANK.get(inner, 0) <= RANK[part], name
            assert inner != "related" or part == "related", name
            assert inner != "compiled" or part == "compiled" or len(rest) <= 2, name
        elif RANK[part] <= RANK["files"]:
            assert library not in ("matplotlib", "seaborn", "IPython", "nbformat"), name
