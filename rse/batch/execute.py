"""Execute notebooks with papermill, each in a fresh kernel, and stop them on Ctrl-C."""

import os
import signal
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import nbformat
from joblib import effective_n_jobs
from jupyter_client import KernelClient, KernelManager
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_core.utils import ensure_event_loop
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode
from papermill.engines import NBClientEngine
from tqdm import tqdm

from rse.batch import Failed
from rse.batch.catalogue import assigned_in
from rse.batch.outputs import COMPILING, tidied
from rse.experiments.progress import RELAYED
from rse.publish.parameters import without_folders

#: With two at a time, one's start-up and drawing do not leave the other cores idle.
LANES = 2
_RUNNING: set[KernelManager] = set()
#: Warnings lose this machine's paths.
_SHORT_WARNINGS = """
import warnings
warnings.formatwarning = lambda message, kind, *_: f"{kind.__name__}: {message}\\n"
del warnings
"""
#: Importing and drawing make millions of objects that are never garbage. By default Python would
#: search them for cycles again and again, and once more at exit.
_RARE_COLLECTION = """
import atexit, gc
gc.set_threshold(100_000)
atexit.register(gc.freeze)
"""


def tell(line: str) -> None:
    """Print a line above the notebooks' progress bars."""
    tqdm.write(line, file=sys.stderr)


_tell_once = cache(tell)


class _Exit(Exception):
    """A cell asked to exit. Its argument is the cell's place in the notebook."""


def _notice_exit(cell: NotebookNode, cell_index: int, execute_reply: dict) -> None:
    """IPython's `exit()` ends the kernel once its cell is done, and `sys.exit()` raises."""
    reply = execute_reply["content"]
    ends_kernel = any(payload["source"] == "ask_exit" for payload in reply.get("payload", []))
    is_clean_exit = reply.get("ename") == "SystemExit" and reply["evalue"] in ("", "0")
    is_expected = "raises-exception" in cell.metadata.get("tags", [])
    if ends_kernel or (is_clean_exit and not is_expected):
        raise _Exit(cell_index)


class _Status:
    """A notebook's line in the terminal. It also shows the kernel's own progress bar."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.cell = 0
        self.line = tqdm(desc=name, bar_format="{desc}", leave=False, disable=None)

    def next_cell(self, **_: object) -> None:
        self.cell += 1
        self.write("\r")

    def write(self, text: str) -> None:
        if notice := COMPILING.search(text):
            _tell_once(notice[0].strip())
        elif text.startswith("\r"):
            bar = text.rpartition("\r")[2].partition("\n")[0]
            self.line.set_description_str(f"{self.name} [{self.cell}] {bar}")

    def flush(self) -> None:
        pass


class _Manager(KernelManager):
    """nbclient leaves its client open if the kernel is not its own, so we close it."""

    def __init__(self, cleanup: ExitStack) -> None:
        super().__init__(
            # Installed kernels are ignored, since their "python3" may be another environment's.
            kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),
            client_class="jupyter_client.asynchronous.AsyncKernelClient",
        )
        self.cleanup = cleanup

    def client(self, **options: object) -> KernelClient:  # type: ignore[override]
        client = super().client(**options)
        self.cleanup.callback(client.stop_channels)
        return client


def _environment(scratch: Path, is_users: bool) -> dict[str, str]:
    environment = os.environ | {RELAYED: "1", "JPY_SESSION_NAME": ""}
    if folder := environment.get("RSE_CACHE_DIR"):  # the kernel runs in another folder
        environment["RSE_CACHE_DIR"] = os.path.abspath(os.path.expanduser(folder))
    if not os.access(Path.home(), os.W_OK):  # or matplotlib warns, and names folders
        environment.setdefault("MPLCONFIGDIR", str(scratch))
    if not is_users:  # our figures do not depend on a user's settings
        (scratch / "matplotlibrc").touch()
        environment["MATPLOTLIBRC"] = str(scratch / "matplotlibrc")
        environment["IPYTHONDIR"] = str(scratch)
        environment.pop("MPLBACKEND", None)
        environment.pop("PYTHONSTARTUP", None)
    return environment


@contextmanager
def _kernel(folder: Path, is_users: bool) -> Iterator[KernelManager]:
    # Or an old ipykernel's debugger warns, both in this process and in the kernel.
    os.environ["PYDEVD_DISABLE_FILE_VALIDATION"] = "1"
    with ExitStack() as cleanup:
        scratch = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        startup = _SHORT_WARNINGS if is_users else _SHORT_WARNINGS + _RARE_COLLECTION
        options = ["--log-level=CRITICAL", "--HistoryManager.enabled=False", "-c", startup]
        manager = _Manager(cleanup)
        environment = _environment(scratch, is_users)
        # A healthy kernel may print a traceback as it shuts down, so only a dead one is heard.
        log = cleanup.enter_context(tempfile.TemporaryFile("w+", errors="replace"))
        manager.start_kernel(cwd=str(folder), env=environment, extra_arguments=options, stderr=log)
        cleanup.callback(manager.shutdown_kernel)
        _RUNNING.add(manager)
        cleanup.callback(_RUNNING.remove, manager)
        try:
            yield manager
        except RuntimeError:  # as nbclient raises if the kernel dies, at its start or later
            log.seek(0)
            if last_words := log.read().strip():
                tell(last_words)
            raise


def _assignments(values: dict[str, Any]) -> str:
    return "\n".join(f"{name} = {value!r}" for name, value in values.items())


def _inject(notebook: NotebookNode, values: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Set the values after each cell that declares them, and return them by new cell's id.

    papermill would do so only after the first such cell, and would turn a tuple into text.
    """
    injected = {}
    cells = []
    for cell in notebook.cells:
        cells.append(cell)
        tags = cell.metadata.get("tags", [])
        if cell.cell_type == "code" and {"parameters", "injected-parameters"} & set(tags):
            declared = assigned_in(cell.source)
            assigned = {name: value for name, value in values.items() if name in declared}
            if assigned:
                new = nbformat.v4.new_code_cell(_assignments(assigned))
                new.metadata.tags = ["injected-parameters"]
                injected[new.id] = assigned
                cells.append(new)
    notebook.cells = cells
    return injected


def execute(source: Path, values: dict, folder: Path, is_users: bool = False) -> NotebookNode:
    """Run a notebook with these values of its parameters, and return it as it may be published.

    Ours run in `folder`. A user's own runs where it lies and with their settings, as in
    JupyterLab. If a cell exits before the last, `metadata.rse.stopped_at` is its number.
    """
    notebook = nbformat.v4.upgrade(nbformat.read(source, as_version=4))
    notebook.metadata.papermill = {}
    injected = _inject(notebook, values)
    status = _Status(source.stem)
    unrun = []
    try:
        with status.line, _kernel(source.parent if is_users else folder, is_users) as manager:
            NBClientEngine.execute_notebook(
                notebook,
                "python3",
                progress_bar=False,
                stderr_file=status,
                on_cell_execute=status.next_cell,
                on_cell_executed=_notice_exit,
                km=manager,
            )
        _raise_any_error(notebook, f"{source.stem} failed in cell [{status.cell}]")
    except _Exit as request:
        unrun = notebook.cells[request.args[0] + 1 :]
    except DeadKernelError as error:
        raise Failed(f"{source.stem} failed: its kernel died, perhaps out of memory") from error
    has_stopped = any(cell.cell_type == "code" and cell.source.strip() for cell in unrun)
    _clean(notebook)
    notebook.metadata.rse = {"stopped_at": status.cell} if has_stopped else {}
    for cell in notebook.cells:
        if cell.id in injected:
            cell.source = _assignments(_as_published(injected[cell.id], folder))
    return notebook


def _raise_any_error(notebook: NotebookNode, failure: str) -> None:
    """papermill stops at a cell that raises, but only marks it."""
    for cell in notebook.cells:
        if not cell.metadata.papermill.exception:
            continue
        errors = [output for output in cell.outputs if output.output_type == "error"]
        if not errors:
            raise Failed(failure)
        error = errors[-1]
        if error.ename == "KeyboardInterrupt":
            raise KeyboardInterrupt
        raise Failed(" ".join(f"{failure}: {error.ename}: {error.evalue}".split()))


def _as_published(values: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Without this machine's folders, or the address of a cluster."""
    return {
        name: "." if value == str(folder) else without_folders(value)
        for name, value in values.items()
        if name != "scheduler"
    }


def _clean(notebook: NotebookNode) -> None:
    """Take out times and progress bars."""
    del notebook.metadata["papermill"]
    notebook.metadata.kernelspec = {
        "display_name": "Python 3",
        "language": "python",
        "name": "python3",
    }
    notebook.metadata.language_info = {"name": "python"}
    for cell in notebook.cells:
        cell.metadata.pop("papermill", None)
        cell.metadata.pop("execution", None)
        if cell.cell_type == "code":
            cell.outputs = tidied(cell.outputs)


@contextmanager
def _run_cache() -> Iterator[None]:
    """A private folder where this run's kernels share what users' functions and data give."""
    with tempfile.TemporaryDirectory(prefix="rse-run-") as folder:
        os.environ["RSE_RUN_CACHE"] = folder
        try:
            yield
        finally:
            os.environ.pop("RSE_RUN_CACHE", None)


def _stop(futures: list[Future]) -> None:
    """Interrupt the kernels. One that is not in a cell ignores that, so it is then ended."""
    running = [future for future in futures if not future.cancel()]
    gentle_signals = iter([signal.SIGINT] * 5 + [signal.SIGTERM] * 5)
    last_resort = getattr(signal, "SIGKILL", signal.SIGTERM)  # Windows has only the second
    while wait(running, timeout=0.5).not_done:
        sent = next(gentle_signals, last_resort)
        for manager in list(_RUNNING):
            with suppress(RuntimeError):  # it has just ended
                manager.signal_kernel(sent)


def run_each(run: Callable[[Path], None], sources: Iterable[Path], n_jobs: int) -> None:
    """Call `run` on each notebook, two at a time, and then raise `Failed` for all that failed."""
    n_lanes = min(LANES, effective_n_jobs(n_jobs))
    # zmq warns under the event loop that Windows would otherwise give each thread.
    start_loop = partial(ensure_event_loop, prefer_selector_loop=True)
    with _run_cache(), ThreadPoolExecutor(n_lanes, initializer=start_loop) as pool:
        futures = [pool.submit(run, source) for source in sources]
        try:
            while wait(futures, timeout=1).not_done:  # on Windows, a plain wait ignores Ctrl-C
                pass
        except KeyboardInterrupt:
            _stop(futures)
            raise
    errors = [error for future in futures if (error := future.exception())]
    for error in errors:
        if not isinstance(error, Failed):
            raise error
    if errors:
        raise Failed("\n".join(map(str, errors)))
