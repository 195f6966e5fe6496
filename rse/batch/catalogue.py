"""Choose notebooks, and read the values given for their parameters, before any work starts."""

import json
import re
import sys
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rse.batch import Refused
from rse.files.datasets import RESOURCES
from rse.publish import parameters
from rse.publish.parameters import Parameter

NOTEBOOKS = RESOURCES / "notebooks"
LAST_OF_PAPER = 10
#: The parameters that the runner sets in a notebook that uses rse, and the option for each.
RESERVED = {"out": "--out", "n_jobs": "--jobs"}
_IMPORTS_RSE = re.compile(r"(?m)^\s*(from\s+|import\s+([\w. ]+,\s*)*)rse\b")


@dataclass(frozen=True)
class Request:
    """A notebook to run, the `values` given for it, and those of them that are `changed`."""

    source: Path
    is_own: bool
    uses_rse: bool
    values: dict[str, Any]
    changed: dict[str, Any]


def in_paper(notebook: Path) -> bool:
    return int(notebook.name[:2]) <= LAST_OF_PAPER


def is_own(notebook: Path) -> bool:
    """Whether this is a user's notebook, whatever its name."""
    return notebook.parent.resolve() != NOTEBOOKS.resolve()


def select(names: list[str], everything: bool = False) -> list[Path]:
    """Find notebooks by number, name or path. No names means the paper's, or all of them."""
    bundled = sorted(NOTEBOOKS.glob("[0-9][0-9]_*.ipynb"))
    chosen = set()
    own: dict[str, Path] = {}
    for name in names:
        path = Path(name).absolute()
        if path.suffix.lower() == ".ipynb" and path.is_file() and is_own(path):
            if own.setdefault(path.stem, path) != path:
                raise Refused(f"two notebooks are named {path.name}; run them one at a time")
        else:
            chosen.add(_find(name, bundled))
    if everything:
        chosen = set(bundled)
    elif not names:
        chosen = set(filter(in_paper, bundled))
    return [*sorted(chosen), *own.values()]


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
    return not is_own(notebook) or any(map(_IMPORTS_RSE.search, sources))


def declared(notebook: Path) -> dict[str, Parameter]:
    """A notebook's parameters, with the values that they take if it is run as it stands."""
    found: dict[str, Parameter] = {}
    for source, tags in _code_cells(notebook):
        if "parameters" in tags or "injected-parameters" in tags:
            try:
                assigned = parameters.declared_in(source)
            except SyntaxError as error:
                problem = f"the parameters cell of {notebook.name} is not Python: {error}"
                raise Refused(problem) from error
            for name, parameter in assigned.items():
                found[name] = replace(found.get(name, parameter), default=parameter.default)
    return found


def defaults(notebook: Path) -> dict[str, Any]:
    return {name: parameter.default for name, parameter in declared(notebook).items()}


def parse(notebooks: list[Path], given: dict[str, str]) -> list[Request]:
    """Give each notebook those of the values that it declares, or refuse them."""
    settable: set[str] = set()
    for notebook in notebooks:
        settable |= _settable(notebook).keys()
    for name, option in RESERVED.items():
        if name in given and name not in settable:
            raise Refused(f"set {name} with {option}, not with -p")
    try:
        parameters.check_names(given, settable)
        with warnings.catch_warnings(record=True) as notes:
            requests = [_request(notebook, given) for notebook in notebooks]
    except OSError as error:
        raise Refused(f"cannot read {error.filename!r}: {error.strerror}") from error
    except ValueError as error:
        raise Refused(" ".join(str(error).splitlines())) from error
    for message in dict.fromkeys(str(note.message) for note in notes):
        print(f"rse: {message}", file=sys.stderr)
    return requests


def _settable(notebook: Path) -> dict[str, Parameter]:
    reserved = RESERVED if _uses_rse(notebook) else {}
    return {name: each for name, each in declared(notebook).items() if name not in reserved}


def _request(notebook: Path, given: dict[str, str]) -> Request:
    uses_rse = _uses_rse(notebook)
    settable = _settable(notebook)
    texts = {name: text for name, text in given.items() if name in settable}
    if is_own(notebook):
        values = {}
        changed = {}
        for name, text in texts.items():
            parameter = settable[name]
            value = _like(parameter.default, name, text)
            values[name] = parameters.resolved(name, value) if uses_rse else value
            if values[name] != parameter.default:
                changed[name] = values[name]
        if uses_rse:
            parameters.check_sources(values)
    else:
        # Some values are wrong only beside others, so the defaults are checked along with them.
        usual = {name: parameter.default for name, parameter in settable.items()}
        checked = parameters.checked(usual | texts, settable) if texts else {}
        values = {name: checked[name] for name in texts}
        changed = parameters.changed_among(values, settable)
    return Request(notebook, is_own(notebook), uses_rse, values, changed)


def _like(default: Any, name: str, text: str) -> Any:
    """Read text as Python would, but as the kind of value that a user's default is."""
    if isinstance(default, str):
        return text
    if isinstance(default, bool):
        return parameters.typed(name, text, "bool")
    value = parameters.literal(text, otherwise=text)
    if isinstance(default, int | float) and isinstance(value, str):
        return parameters.typed(name, text, "float")
    if isinstance(default, list | tuple) and not text.startswith(("[", "(")):
        first = default[0] if default else None
        return type(default)(_like(first, name, item) for item in parameters.as_list(text))
    return value
