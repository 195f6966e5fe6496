"""`rse reproduce` and `rse refresh`. A notebook's results replace earlier ones only once it
has succeeded."""

import sys
import tempfile
from base64 import b64decode
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from queue import LifoQueue
from typing import Any

import nbformat

from rse.batch import Refused, catalogue
from rse.batch.folders import folder_name, make_folder, publish, writing
from rse.batch.kernels import LANES, Kernel, execute, run_each
from rse.publish import book, pages

#: The figure that the README shows.
_IN_README = "findings"


@contextmanager
def _staged(out: Path) -> Iterator[Path]:
    with writing("a temporary folder"), tempfile.TemporaryDirectory() as staging:
        yield Path(staging)
        publish(Path(staging), out)


def reproduce(changes: dict[Path, dict[str, Any]], out: Path, n_jobs: int) -> Path:
    """Run notebooks with their changed parameters, and return the path of the index page."""
    ours = {source: own for source, own in changes.items() if not catalogue.is_own(source)}
    found = [
        _run_own(source, changes[source], out, n_jobs) for source in changes if source not in ours
    ]
    found += [_run_ours(ours, out, n_jobs)] if ours else []
    for page in found[:-1]:
        print(f"Wrote {page}", file=sys.stderr)
    return found[-1]


def _run_own(source: Path, changed: dict[str, Any], out: Path, n_jobs: int) -> Path:
    """A user's notebook gets a folder and a page of its own. It runs where it lies, as in
    JupyterLab, so that it finds the files and modules beside it."""
    out = out / source.stem / folder_name(changed)
    if source.resolve() == (out / "notebooks" / source.name).resolve():
        raise Refused(f"results in {out} would overwrite {source.name}; choose another --out")
    make_folder(out)

    def run(source: Path) -> None:
        with _staged(out) as staging, closing(Kernel(source.parent)) as kernel:
            notebook = _execute(kernel, source, changed, staging, str(staging), n_jobs)
            pages.write_notebook(notebook, staging / "index.html")

    run_each(run, [source], 1)
    return out / "index.html"


def _execute(
    kernel: Kernel, source: Path, changed: dict[str, Any], staging: Path, out: str, n_jobs: int
) -> nbformat.NotebookNode:
    """Run a notebook, and save a copy beside its results. It knows their folder as `out`."""
    given = {"out": out, "n_jobs": n_jobs}
    given = {name: value for name, value in given.items() if name in catalogue.defaults(source)}
    notebook = kernel.execute(source, given | changed, staging)
    if changed:
        notebook.cells.insert(0, pages.banner(changed))
    (staging / "notebooks").mkdir(exist_ok=True)
    nbformat.write(notebook, staging / "notebooks" / source.name)
    return notebook


def _run_ours(changes: dict[Path, dict[str, Any]], out: Path, n_jobs: int) -> Path:
    changed = {name: value for own in changes.values() for name, value in own.items()}
    out = make_folder(out / folder_name(changed))
    ran: set[str] = set()
    kernels: LifoQueue[Kernel] = LifoQueue()
    for _ in range(LANES):
        kernels.put(Kernel())

    def run(source: Path) -> None:
        with _staged(out) as staging:
            kernel = kernels.get()
            try:
                _execute(kernel, source, changes[source], staging, ".", n_jobs)
            finally:
                kernels.put(kernel)
        ran.add(source.stem)

    try:
        run_each(run, changes, n_jobs)
    finally:
        # A kernel and its workers take seconds to end, most of them idle.
        with ThreadPoolExecutor() as pool, writing(out):
            pool.map(Kernel.close, kernels.queue)
            book.write_index(out, changed, ran, catalogue.NOTEBOOKS)
    return out / "index.html"


def refresh(sources: list[Path]) -> None:
    """Rerun notebooks at their defaults, and store their outputs in place."""
    if catalogue.NOTEBOOKS.parent.name == "bundled":
        raise Refused("refresh edits a checkout's notebooks; install one with pip install -e")
    if own := [source for source in sources if catalogue.is_own(source)]:
        raise Refused(f"refresh is for the bundled notebooks; run {own[0].name} with reproduce")

    def run(source: Path) -> None:
        with tempfile.TemporaryDirectory() as unwanted:
            notebook = execute(source, {}, Path(unwanted))
        notebook.metadata["rse"] = {"defaults": catalogue.defaults(source)}
        with _staged(source.parent) as staging:
            nbformat.write(notebook, staging / source.name)
            for data in (o.get("data", {}) for c in notebook.cells for o in c.get("outputs", [])):
                if data.get("text/plain", "").startswith(f"<{_IN_README}:"):
                    (staging / f"{_IN_README}.png").write_bytes(b64decode(data["image/png"]))

    run_each(run, sources, -1)
