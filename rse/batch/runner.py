"""`rse reproduce` and `rse refresh`. A notebook's results replace earlier ones only once it
has succeeded."""

import tempfile
from base64 import b64decode
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from queue import LifoQueue
from typing import Any

import nbformat

from rse.batch import Refused, catalogue
from rse.batch.folders import folder_name, make_folder, publish, writing
from rse.batch.kernels import LANES, Kernel, execute, run_each
from rse.publish import book, pages

_IN_README = "figure_03_rs_heatmaps"
#: 00 compiles the grower, while the other core runs 01 and 03, which grow no tree. The longest
#: search, in 06, starts next, and the notebooks that would wait for its results come last.
_TURN = {"00": -3, "01": -2, "03": -2, "06": -1, "08": 1, "09": 1, "12": 1}


@contextmanager
def _staged(out: Path) -> Iterator[Path]:
    with writing("a temporary folder"), tempfile.TemporaryDirectory() as staging:
        yield Path(staging)
        publish(Path(staging), out)


def reproduce(changes: dict[Path, dict[str, Any]], out: Path, n_jobs: int) -> Path:
    """Run notebooks with their changed parameters, and return the path of the index page."""
    changed = {name: value for own in changes.values() for name, value in own.items()}
    out = make_folder(out / folder_name(changed))
    ran: set[str] = set()
    kernels: LifoQueue[Kernel] = LifoQueue()
    for _ in range(LANES):
        kernels.put(Kernel())
    # 06 fills the cores and the cache, so a second set of workers would only take memory.
    # Results on a user's file are not shared.
    numbers = {source.stem[:2] for source in changes}
    shared = "06" in numbers and ":" not in str(changed.get("datasets"))

    def run(source: Path) -> None:
        beside_06 = shared and catalogue.in_paper(source) and source.stem[:2] != "06"
        given = {"out": ".", "n_jobs": 1 if beside_06 else n_jobs}
        given = {name: value for name, value in given.items() if name in catalogue.defaults(source)}
        with _staged(out) as staging:
            kernel = kernels.get()
            try:
                notebook = kernel.execute(source, given | changes[source], staging)
            finally:
                kernels.put(kernel)
            if changes[source]:
                notebook.cells.insert(0, pages.banner(changes[source]))
            (staging / "notebooks").mkdir()
            nbformat.write(notebook, staging / "notebooks" / source.name)
        ran.add(source.stem)

    try:
        run_each(run, sorted(changes, key=lambda path: _TURN.get(path.stem[:2], 0)), n_jobs)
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
