"""Run the notebook for a user's file, and publish it as a report."""

import re
import sys
import tempfile
from pathlib import Path
from typing import Any

import nbformat

from rse.analyse.predict import refusing
from rse.batch import Refused, catalogue
from rse.files.preparation import prepare
from rse.files.reading import as_flags

NOTEBOOK = catalogue.NOTEBOOKS / "14_your_data.ipynb"
_WRITTEN = ("report.html", "your_model.json", "figures/your_*", "tables/your_*")


def analyse(file: Path, options: dict[str, Any], out: Path | None, seed: int, n_jobs: int) -> Path:
    """Return the report's path. `options` are those of `prepare` and `Plan.of`."""
    goal = {k: v for k, v in options.items() if k in ("max_leaves", "cost", "scoring", "method")}
    with refusing():
        if file.exists() and not file.is_file():
            raise Refused(f"{str(file)!r} is not a regular file")
        data = prepare(file, **{name: options[name] for name in options.keys() - goal})
    out = out or Path("results", re.sub(r"[^\w-]+", "-", f"{file.stem[:30]}_{data.y.name}"[:60]))
    for pattern in _WRITTEN:
        if any(path.is_file() and path.samefile(file) for path in out.glob(pattern)):
            raise Refused(f"results in {out} would overwrite {file.name}; choose another --out")

    from rse.analyse.your_data import Plan, describe
    from rse.batch import runner  # papermill and the compiler load slowly; refusals come first

    with refusing():
        plan = Plan.of(data.X, data.y, **goal)
    runner.make_folder(out)
    print(as_flags(describe(data)), plan, sep="\n", file=sys.stderr)
    given = options | {"path": str(file.absolute()), "seed": seed, "n_jobs": n_jobs, "out": "."}
    given["typed"] = [str(file), str(out)]

    def run(source: Path) -> None:
        with tempfile.TemporaryDirectory() as staging:
            notebook = runner.execute(source, given, Path(staging))
            write_report(notebook, Path(staging, "report.html"))
            runner.publish(Path(staging), out)

    runner.run_each(run, [NOTEBOOK], 1)
    return out / "report.html"


def write_report(notebook: nbformat.NotebookNode, path: Path) -> None:
    """A page that stands alone: no code, no links to other notebooks, nothing to fetch."""
    from rse.publish import pages

    notebook.cells = [
        c for c in notebook.cells if "not-in-report" not in c.metadata.get("tags", [])
    ]
    pages.write_notebook(notebook, path, show_code=False)
