"""The paper comes first, and the model needs no notebook."""

import ast
from pathlib import Path

import pytest

import rse

PACKAGE = Path(rse.__file__).parent
#: Each layer may import itself and those before it.
LAYERS = [
    ["spelling"],
    ["encoding", "nodes", "pruning", "entropy", "splits", "checks", "custom"],
    ["criterion", "growth", "scores"],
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


def part_of(path):
    return path.relative_to(PACKAGE).parts[0].removesuffix(".py")


def imports(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.relative_to(PACKAGE).as_posix())
def test_imports_point_upwards(path):
    part = part_of(path)
    for name in imports(path):
        library, inner, *rest = [*name.split("."), ""]
        if library == "rse":
            assert RANK.get(inner, 0) <= RANK[part], name
            assert inner != "studies" or part == "studies", name
            assert inner != "compiled" or part == "compiled" or len(rest) <= 2, name
        elif RANK[part] <= RANK["files"]:
            assert library not in ("matplotlib", "seaborn", "IPython", "nbformat"), name
