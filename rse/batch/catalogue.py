"""Choose notebooks, and read the values given for their parameters, before any work starts."""

import ast
import json
import os
import re
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from IPython.core.inputtransformer2 import TransformerManager

from rse.batch import Refused
from rse.files.datasets import RESOURCES
from rse.publish import parameters
from rse.publish.parameters import Parameter

NOTEBOOKS = RESOURCES / "notebooks"
LAST_OF_PAPER = 10
#: The parameters that the runner sets in a notebook that uses rse, and the option for each.
RESERVED = {"out": "--out", "n_jobs": "--jobs"}
#: These say where and how fast a notebook runs, and change none of its results.
_NOT_SETTINGS = (*RESERVED, "scheduler")
#: The names that mean in a user's notebook what they mean in ours, if it imports rse.
_SHARED = re.compile(r"dataset|\w*datasets|more_methods")
_IMPORTS_RSE = re.compile(r"(?m)^\s*(from\s+|import\s+([\w. ]+,\s*)*)rse\b")


@dataclass(frozen=True)
class Request:
    """A notebook to run, the `values` given for it, and those of them that are `changed`."""

    source: Path
    is_users: bool
    uses_rse: bool
    values: dict[str, Any]
    changed: dict[str, Any]

    @property
    def methods_in_files(self) -> list[str]:
        """Each FILE.py:NAME that it adds to the paper's methods, with the file's full path."""
        values = defaults(self.source) | self.values if self.uses_rse else {}
        methods = []
        for method in parameters.as_list(values.get("more_methods") or []):
            file, _, name = str(method).rpartition(":")
            path = self.source.parent / os.path.expanduser(file)
            if path.is_file():
                methods.append(f"{path}:{name}")
        return methods


def in_paper(notebook: Path) -> bool:
    return int(notebook.name[:2]) <= LAST_OF_PAPER


def is_users(notebook: Path) -> bool:
    """Whether this is a user's notebook, whatever its name."""
    return notebook.parent.resolve() != NOTEBOOKS.resolve()


def select(names: list[str], everything: bool = False) -> list[Path]:
    """Find notebooks by number, name or path. No names means the paper's, or all of them."""
    bundled = sorted(NOTEBOOKS.glob("[0-9][0-9]_*.ipynb"))
    chosen = set()
    users: dict[str, Path] = {}
    for name in names:
        path = Path(name).absolute()
        if path.suffix.lower() == ".ipynb" and path.is_file() and is_users(path):
            if users.setdefault(path.stem, path) != path:
                raise Refused(f"two notebooks are named {path.name}; run them one at a time")
        else:
            chosen.add(_find(name, bundled))
    if everything:
        chosen = set(bundled)
    elif not names:
        chosen = set(filter(in_paper, bundled))
    return [*sorted(chosen), *users.values()]


def _find(name: str, bundled: list[Path]) -> Path:
    path = Path(name)
    if path.parent.name not in ("", "notebooks") and not path.is_file():
        raise Refused(f"there is no notebook {name!r}")
    key = path.name.removesuffix(".ipynb").lower()
    for notebook in bundled:
        number, _, title = notebook.stem.partition("_")
        if key in (number, str(int(number)), title, notebook.stem):
            return notebook
    choices = ", ".join(notebook.stem for notebook in bundled)
    raise Refused(f"unknown notebook {name!r}; choose from {choices}, or a file")


def _code_cells(notebook: Path) -> list[tuple[str, list[str]]]:
    """The source and the tags of each."""
    try:
        cells = json.loads(notebook.read_bytes())["cells"]
        code = [cell for cell in cells if cell["cell_type"] == "code"]
        return [("".join(cell["source"]), cell["metadata"].get("tags", [])) for cell in code]
    except (ValueError, KeyError, TypeError) as error:
        raise Refused(f"{notebook.name} is not a Jupyter notebook: {error!r}") from error


def _uses_rse(notebook: Path) -> bool:
    """Only then do names such as `out` and `datasets` mean what they mean in ours."""
    sources = (source for source, _ in _code_cells(notebook))
    return not is_users(notebook) or any(map(_IMPORTS_RSE.search, sources))


def assigned_in(cell: str) -> dict[str, Any]:
    """The names that a cell assigns, with their values, or None for one that is not a literal."""
    source = TransformerManager().transform_cell(cell)  # it may hold IPython's magics
    values = {}
    for statement in ast.parse(source).body:
        match statement:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                if value:
                    values[name] = parameters.literal(value, otherwise=None)
    return values


def defaults(notebook: Path) -> dict[str, Any]:
    """A notebook's parameters, with the values that they take if it is run as it stands."""
    values: dict[str, Any] = {}
    for source, tags in _code_cells(notebook):
        if "parameters" in tags or "injected-parameters" in tags:
            try:
                values |= assigned_in(source)
            except SyntaxError as error:
                problem = f"the parameters cell of {notebook.name} is not Python: {error}"
                raise Refused(problem) from error
    return values


def parse(notebooks: list[Path], given: dict[str, str]) -> list[Request]:
    """Give each notebook those of the values that it declares, or refuse them."""
    settable = {name for notebook in notebooks for name in _settable(notebook)}
    for name in given:
        if name in RESERVED and name not in settable:
            raise Refused(f"set {name} with {RESERVED[name]}, not with -p")
        if name not in settable:
            choices = ", ".join(sorted(settable)) or "none"
            raise Refused(f"unknown parameter {name!r}; choose from {choices}")
    try:
        with warnings.catch_warnings(record=True) as notes:
            requests = [_request(notebook, given) for notebook in notebooks]
    except OSError as error:
        raise Refused(f"cannot read {error.filename!r}: {error.strerror}") from error
    except ValueError as error:
        raise Refused(" ".join(str(error).splitlines())) from error
    for message in dict.fromkeys(str(note.message) for note in notes):
        print(f"rse: {message}", file=sys.stderr)
    return requests


def _settable(notebook: Path) -> dict[str, Any]:
    """The defaults of the parameters that -p may set."""
    reserved = RESERVED if _uses_rse(notebook) else {}
    return {name: value for name, value in defaults(notebook).items() if name not in reserved}


def _request(notebook: Path, given: dict[str, str]) -> Request:
    usual = _settable(notebook)
    texts = {name: text for name, text in given.items() if name in usual}
    if is_users(notebook):
        return _users_request(notebook, texts, usual)
    # Some values are wrong only beside others, so the defaults are checked along with them.
    checked = parameters.checked(usual | texts) if texts else {}
    values = {name: checked[name] for name in texts}
    changed = {}
    for name, value in values.items():
        if value == [] and usual[name]:
            raise ValueError(f"{name} must not be empty")
        if name not in _NOT_SETTINGS and value != parameters.converted(name, usual[name]):
            changed[name] = value
    return Request(notebook, is_users=False, uses_rse=True, values=values, changed=changed)


def _users_request(notebook: Path, texts: dict[str, str], usual: dict[str, Any]) -> Request:
    uses_rse = _uses_rse(notebook)
    shared = {name: text for name, text in texts.items() if uses_rse and _SHARED.fullmatch(name)}
    values = parameters.checked(shared)
    for name, text in texts.items():
        if name not in shared:
            values[name] = _like(usual[name], name, text)
    changed = {name: value for name, value in values.items() if value != usual[name]}
    return Request(notebook, is_users=True, uses_rse=uses_rse, values=values, changed=changed)


def _like(default: Any, name: str, text: str) -> Any:
    """Read text as Python would, but as the kind of value that a user's default is."""
    if isinstance(default, str):
        return text
    if isinstance(default, bool):
        return parameters.typed(name, text, Parameter(bool))
    value = parameters.literal(text, otherwise=text)
    if isinstance(default, int | float) and isinstance(value, str):
        return parameters.typed(name, text, Parameter(float))
    if isinstance(default, list | tuple) and not text.startswith(("[", "(")):
        first = default[0] if default else None
        return type(default)(_like(first, name, item) for item in parameters.as_list(text))
    return value
