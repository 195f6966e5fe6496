"""Run the notebook for a user's file, and publish it as a report."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rse.analyse.predict import refusing
from rse.analyse.results import REPORT, TableResults
from rse.batch import Refused
from rse.files.datasets import RESOURCES
from rse.files.messages import as_flags
from rse.files.preparation import prepare

if TYPE_CHECKING:
    from nbformat import NotebookNode

NOTEBOOK = RESOURCES / "notebooks" / "14_your_data.ipynb"
_GOAL = ("max_leaves", "cost", "scoring", "method")


def analyse(file: Path, options: dict[str, Any], out: Path | None, seed: int, n_jobs: int) -> Path:
    """Return the report's path. `options` are those of `prepare` and `Plan.of`."""
    goal = {name: value for name, value in options.items() if name in _GOAL}
    reading = {name: value for name, value in options.items() if name not in _GOAL}
    with refusing():
        if file.exists() and not file.is_file():
            raise Refused(f"{str(file)!r} is not a regular file")
        data = prepare(file, **reading)

    # papermill and the compiler load slowly, so a file that cannot be read is refused first.
    from rse.analyse.plan import Plan
    from rse.batch.execute import execute, run_each

    with refusing():
        plan = Plan.of(data.X, data.y, **goal)
    results = TableResults(file, str(data.y.name), out)
    print(data, *(as_flags(str(note)) for note in data.notes), plan, sep="\n", file=sys.stderr)
    values = options | {"path": str(file.absolute()), "seed": seed, "n_jobs": n_jobs, "out": "."}
    values["typed"] = [_shown(file), _shown(results.folder)]

    def run(source: Path) -> None:
        notebook = execute(source, values, results.draft)
        write_report(notebook, results.draft / REPORT)

    run_each(run, [NOTEBOOK], 1)
    results.save()
    return results.folder / REPORT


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

    cells = notebook.cells
    notebook.cells = [c for c in cells if "not-in-report" not in c.metadata.get("tags", [])]
    pages.write_notebook(notebook, path, show_code=False)
