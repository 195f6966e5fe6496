"""Run the notebook for a user's file, and publish it as a report."""

from __future__ import annotations

import hashlib
import os
import re
import sys
import tempfile
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rse.analyse.predict import refusing
from rse.batch import Refused
from rse.files.datasets import RESOURCES
from rse.files.messages import as_flags
from rse.files.preparation import prepare

if TYPE_CHECKING:
    from nbformat import NotebookNode

NOTEBOOK = RESOURCES / "notebooks" / "14_your_data.ipynb"
_GOAL = ("max_leaves", "cost", "scoring", "method")
#: Holds a checksum that tells which file and target a folder of results is for.
_SOURCE = ".source"
_FIGURES = ("tree", "importances", "confusion", "scores", "heatmap")
_TABLES = ("classes", "scores", "columns")
#: Every file that a run may write.
_WRITTEN = (
    "report.html",
    "your_model.json",
    "tables/your_rules.csv",
    _SOURCE,
    *(f"figures/your_{name}.{kind}" for name in _FIGURES for kind in ("png", "pdf")),
    *(f"tables/your_{name}.{kind}" for name in _TABLES for kind in ("csv", "tex")),
)


def analyse(file: Path, options: dict[str, Any], out: Path | None, seed: int, n_jobs: int) -> Path:
    """Return the report's path. `options` are those of `prepare` and `Plan.of`."""
    goal = {name: value for name, value in options.items() if name in _GOAL}
    reading = {name: value for name, value in options.items() if name not in _GOAL}
    with refusing():
        if file.exists() and not file.is_file():
            raise Refused(f"{str(file)!r} is not a regular file")
        data = prepare(file, **reading)
    target = str(data.y.name)
    out = out or _default_folder(file, target)
    _check_folder(out, file)

    # papermill and the compiler load slowly, so the refusals come first.
    from rse.analyse.plan import Plan
    from rse.batch import execute, folders

    with refusing():
        plan = Plan.of(data.X, data.y, **goal)
    folders.make_folder(out)
    print(data, *map(as_flags, data.notes), plan, sep="\n", file=sys.stderr)
    given = options | {"path": str(file.absolute()), "seed": seed, "n_jobs": n_jobs, "out": "."}
    given["typed"] = [_shown(file), _shown(out)]

    def run(source: Path) -> None:
        with tempfile.TemporaryDirectory() as staging:
            notebook = execute.execute(source, given, Path(staging))
            write_report(notebook, Path(staging, "report.html"))
            Path(staging, _SOURCE).write_text(_checksum(file, target, out))
            stale = [name for name in _WRITTEN if not Path(staging, name).exists()]
            folders.publish(Path(staging), out)
        for name in stale:
            (out / name).unlink(missing_ok=True)

    execute.run_each(run, [NOTEBOOK], 1)
    return out / "report.html"


def _default_folder(file: Path, target: str) -> Path:
    """results/FILE_COLUMN, or with a number after it if that may hold another file's results."""
    name = re.sub(r"[^\w-]+", "-", f"{file.stem[:30]}_{target}"[:60])
    folder = Path("results", name)
    numbers = count(2)
    while (folder / "your_model.json").exists() and not _is_for(folder, file, target):
        folder = Path("results", f"{name}_{next(numbers)}")
    return folder


def _is_for(folder: Path, file: Path, target: str) -> bool:
    source = folder / _SOURCE
    return source.is_file() and source.read_text() == _checksum(file, target, folder)


def _checksum(file: Path, target: str, out: Path) -> str:
    """It stays the same if the file and its results are moved together."""
    file = file.absolute()
    is_same_drive = file.drive == out.absolute().drive
    place = os.path.relpath(file, out) if is_same_drive else str(file)
    return hashlib.sha256(ascii([place, target]).encode()).hexdigest()


def _check_folder(out: Path, file: Path) -> None:
    existing = [out / name for name in _WRITTEN if (out / name).is_file()]
    if any(path.samefile(file) for path in existing):
        raise Refused(f"results in {out} would overwrite {file.name}; choose another --out")
    if existing == [out / "report.html"]:
        raise Refused(f"{existing[0]} is not from rse analyse; move it, or choose another --out")


def _shown(path: Path) -> str:
    """A path as the report gives it. Reports get passed on, so it is never a full one."""
    if not path.is_absolute():
        return str(path)
    here = Path.cwd()
    if path.is_relative_to(here) and here != here.parent:
        return str(path.relative_to(here))
    return path.name


def write_report(notebook: NotebookNode, path: Path) -> None:
    """A page that stands alone: no code, no links to other notebooks, nothing to fetch."""
    from rse.publish import pages

    notebook.cells = [
        c for c in notebook.cells if "not-in-report" not in c.metadata.get("tags", [])
    ]
    pages.write_notebook(notebook, path, show_code=False)
