"""The notebooks and their parameters. Everything is checked here, before any work starts."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from rse.batch import Refused
from rse.files.datasets import RESOURCES
from rse.publish import parameters
from rse.publish.parameters import Parameter

NOTEBOOKS = RESOURCES / "notebooks"
LAST_OF_PAPER = 10
#: Parameters that the runner sets, and the option that controls each.
RESERVED = {"out": "--out", "n_jobs": "--jobs"}


def in_paper(notebook: Path) -> bool:
    return int(notebook.name[:2]) <= LAST_OF_PAPER


def is_own(notebook: Path) -> bool:
    """Whether this is a user's notebook, whatever its name."""
    return notebook.parent.resolve() != NOTEBOOKS.resolve()


def select(names: list[str], everything: bool = False) -> list[Path]:
    """Find notebooks by number, name or path. No names means the paper's, or all of them."""
    notebooks, chosen = sorted(NOTEBOOKS.glob("[0-9][0-9]_*.ipynb")), set()
    own: dict[str, Path] = {}
    for name in names:
        path = Path(name)
        if path.suffix.lower() == ".ipynb" and path.is_file() and is_own(path):
            if own.setdefault(path.stem, path.absolute()) != path.absolute():
                raise Refused(f"two notebooks are named {path.name}; run them one at a time")
            continue
        if path.parent.name not in ("", "notebooks") and not path.is_file():
            raise Refused(f"there is no notebook {name!r}")
        key = path.name.removesuffix(".ipynb").lower()
        found = {n for n in notebooks if key.zfill(2) == n.stem[:2] or key in (n.stem, n.stem[3:])}
        if not (found and key):
            valid = ", ".join(n.stem for n in notebooks)
            raise Refused(f"unknown notebook {name!r}; choose from {valid}, or a file")
        chosen |= found
    ours = [n for n in notebooks if everything or (n in chosen if names else in_paper(n))]
    return [*ours, *own.values()]


def _code_cells(notebook: Path) -> list[tuple[str, list[str]]]:
    """The source and the tags of each."""
    try:
        cells = json.loads(notebook.read_bytes())["cells"]
        code = [cell for cell in cells if cell["cell_type"] == "code"]
        return [("".join(cell["source"]), cell["metadata"].get("tags", [])) for cell in code]
    except (ValueError, KeyError, TypeError) as error:
        raise Refused(f"{notebook.name} is not a Jupyter notebook: {error!r}") from error


def declared(notebook: Path) -> dict[str, Parameter]:
    """The names in a notebook's parameters cells."""
    found: dict[str, Parameter] = {}
    for source, tags in _code_cells(notebook):
        if "parameters" in tags:
            try:
                found |= parameters.declared_in(source)
            except SyntaxError as error:
                raise Refused(
                    f"the parameters of {notebook.name} are not Python: {error}"
                ) from error
    return found


def defaults(notebook: Path) -> dict[str, Any]:
    return {name: parameter.default for name, parameter in declared(notebook).items()}


def parse(notebooks: list[Path], given: list[tuple[str, str]]) -> dict[Path, dict[str, Any]]:
    """Give each notebook the values that it declares and that differ from its defaults."""
    changes = {}
    try:
        for name, _ in given:
            if name in RESERVED:
                raise Refused(f"set {name} with {RESERVED[name]}, not with -p")
        known = {name for notebook in notebooks for name in declared(notebook)}
        parameters.check_names(dict(given), known - set(RESERVED))
        for notebook in notebooks:
            own = {
                name: p if p.type else replace(p, type=_type_of(p.default))
                for name, p in declared(notebook).items()
            }
            texts = {name: text for name, text in given if name in own}
            values = parameters.checked(defaults(notebook) | texts, own) if texts else {}
            changes[notebook] = parameters.changed_among(values, own)
    except OSError as error:
        raise Refused(f"cannot read {error.filename!r}: {error.strerror}") from error
    except ValueError as error:
        raise Refused(" ".join(str(error).splitlines())) from error
    return changes


def _type_of(default: object) -> str:
    return "list[str]" if isinstance(default, list) else type(default).__name__
