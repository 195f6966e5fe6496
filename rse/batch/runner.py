"""Execute notebooks. A notebook's results replace earlier ones only once it has succeeded."""

import asyncio
import hashlib
import os
import re
import shutil
import signal
import tempfile
import threading
from base64 import b64decode
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from itertools import chain, repeat
from pathlib import Path
from typing import Any
from weakref import WeakSet

import nbformat
import papermill
from joblib import effective_n_jobs
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from papermill.clientwrap import PapermillNotebookClient
from papermill.engines import Engine, papermill_engines

from rse.batch import Failed, Refused, catalogue
from rse.experiments.cache import cache_folder
from rse.publish import pages

_IN_README = "figure_03_rs_heatmaps"
_KERNELS: WeakSet = WeakSet()
_WIDGET = "application/vnd.jupyter.widget-view+json"


class _ThisPython(AsyncKernelManager):
    """Ignores installed kernels, where "python3" may be another environment's."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **kwargs)
        _KERNELS.add(self)


class _NoFrontEnd(Engine):
    """Does not stand in for a widget's front end. Doing so sends the kernel messages in the
    middle of a cell, after which it can miss the next cell and wait for ever."""

    @classmethod
    def execute_managed_notebook(cls, nb_man: Any, kernel_name: str, **options: Any) -> Any:
        wanted = {name: options[name] for name in ("extra_arguments", "resources")}
        client = PapermillNotebookClient(
            nb_man, kernel_name=kernel_name, kernel_manager_class=_ThisPython, **wanted
        )
        client.widget_registry.clear()
        return client.execute()


papermill_engines.register("rse", _NoFrontEnd)


def execute(source: Path, parameters: dict[str, Any], folder: Path) -> nbformat.NotebookNode:
    """Run a notebook in `folder`, and return it without times, paths or dead widgets."""
    if "RSE_CACHE_DIR" in os.environ:  # a relative path would point into `folder`
        os.environ["RSE_CACHE_DIR"] = str(cache_folder())
    try:
        notebook = papermill.execute_notebook(
            source,
            None,
            parameters,
            kernel_name="python3",
            engine_name="rse",
            extra_arguments=["--log-level=ERROR", "--HistoryManager.enabled=False"],
            resources={"metadata": {"path": str(folder)}},
            progress_bar={"desc": f"{source.stem:<24}", "unit": "cell", "ncols": 88},
        )
    except papermill.PapermillExecutionError as error:
        cause = " ".join(f"{error.ename}: {error.evalue}".split())
        raise Failed(f"{source.stem} failed in cell [{error.exec_count}]: {cause}") from error
    except DeadKernelError as error:
        raise Failed(f"{source.stem} failed: its kernel died, perhaps out of memory") from error

    kernel = {"display_name": "Python 3", "language": "python", "name": "python3"}
    notebook.metadata = {"kernelspec": kernel, "language_info": {"name": "python"}}
    for cell in notebook.cells:
        cell.metadata = {"tags": cell.metadata.tags} if cell.metadata.get("tags") else {}
        for output in cell.get("outputs", []):
            if _WIDGET in output.get("data", {}):
                output.data = {"text/plain": "Run this cell in JupyterLab to get the sliders."}
    return notebook


def run_each(run: Callable[[Path], None], sources: Iterable[Path], n_jobs: int) -> None:
    """Run each notebook, and then raise `Failed` for all that failed.

    Two run at a time, so that one's start-up and drawing do not leave the other cores idle.
    """
    with ThreadPoolExecutor(min(2, effective_n_jobs(n_jobs))) as pool:
        futures = [pool.submit(run, source) for source in sources]
        try:
            while wait(futures, timeout=1).not_done:  # on Windows, a plain wait ignores Ctrl-C
                pass
        except KeyboardInterrupt:
            running = [future for future in futures if not future.cancel()]
            # A kernel that is not in a cell ignores an interrupt, so after five it is ended.
            signals = chain([signal.SIGINT] * 5, repeat(signal.SIGTERM))
            while wait(running, timeout=0.5).not_done:
                sent = next(signals)
                for kernel in [kernel for kernel in _KERNELS if kernel.has_kernel]:
                    with suppress(RuntimeError):  # it has just ended
                        asyncio.run(kernel.signal_kernel(sent))
            raise
    errors = [error for future in futures if (error := future.exception())]
    for error in errors:
        if not isinstance(error, Failed):
            raise error
    if errors:
        raise Failed("\n".join(map(str, errors)))


def reproduce(changes: dict[Path, dict[str, Any]], out: Path, n_jobs: int) -> Path:
    """Run notebooks with their changed parameters, and return the path of the index page."""
    changed = {name: value for own in changes.values() for name, value in own.items()}
    out, writing = make_folder(out / _folder_name(changed)), threading.Lock()
    linked = {path.stem for path in [*changes, *out.glob("notebooks/*.html")]}

    def run(source: Path) -> None:
        given = {"out": ".", "n_jobs": n_jobs}
        given = {name: value for name, value in given.items() if name in catalogue.defaults(source)}
        with tempfile.TemporaryDirectory() as staging:
            notebook = execute(source, given | changes[source], Path(staging))
            if changes[source]:
                notebook.cells.insert(0, pages.banner(changes[source]))
            stem = make_folder(Path(staging, "notebooks")) / source.stem
            with writing:
                nbformat.write(notebook, stem.with_suffix(".ipynb"))
                pages.write_notebook(notebook, stem.with_suffix(".html"), beside=linked)
                publish(Path(staging), out)
                pages.write_index(out, changed)

    run_each(run, changes, n_jobs)
    return out / "index.html"


def refresh(sources: list[Path]) -> None:
    """Rerun notebooks at their defaults, and store their outputs in place."""
    if catalogue.NOTEBOOKS.parent.name == "bundled":
        raise Refused("refresh edits a checkout's notebooks; install one with pip install -e")

    def run(source: Path) -> None:
        with tempfile.TemporaryDirectory() as staging:
            notebook = execute(source, {}, Path(staging))
        notebook.metadata["rse"] = {"defaults": catalogue.defaults(source)}
        nbformat.write(notebook, source)
        for data in (o.get("data", {}) for c in notebook.cells for o in c.get("outputs", [])):
            if data.get("text/plain", "").startswith(f"<{_IN_README}:"):
                source.with_name(f"{_IN_README}.png").write_bytes(b64decode(data["image/png"]))

    run_each(run, sources, -1)


def make_folder(folder: Path) -> Path:
    if (folder / "notebooks").resolve() == catalogue.NOTEBOOKS.resolve():
        raise Refused(f"results in {folder} would overwrite the notebooks; choose another --out")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise Refused(f"cannot write to {folder}: {error.strerror}") from error
    return folder


def publish(staging: Path, out: Path) -> None:
    for file in sorted(path for path in staging.rglob("*") if path.is_file()):
        target = out / file.relative_to(staging)
        target.parent.mkdir(exist_ok=True)
        shutil.copyfile(file, target)


def _folder_name(changed: dict[str, Any]) -> str:
    """Such as "datasets=Wine,Car_seed=3". A checksum keeps shortened names apart."""
    name = "_".join(f"{key}={pages.spell(value)}" for key, value in sorted(changed.items()))
    short = re.sub(r"[^\w=,.-]", "-", name, flags=re.ASCII)[:80]
    return short if short == name else f"{short}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"
