"""Execute notebooks with papermill, two at a time, and stop them on Ctrl-C."""

import os
import shutil
import signal
import sys
import tempfile
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, suppress
from itertools import chain, repeat
from pathlib import Path
from weakref import WeakSet

import nbformat
import papermill
from joblib import effective_n_jobs
from jupyter_client import KernelClient, KernelManager
from jupyter_client.kernelspec import KernelSpecManager
from nbclient.exceptions import DeadKernelError
from tqdm import tqdm

from rse.batch import Failed
from rse.experiments.progress import RELAYED
from rse.publish.parameters import without_folders

#: With two at a time, one's start-up and drawing do not leave the other cores idle.
LANES = 2
_MANAGERS: WeakSet[KernelManager] = WeakSet()
_WIDGET = "application/vnd.jupyter.widget-view+json"
# Widgets get no channel: nbclient would answer them in the middle of a cell, after which the
# kernel can miss the next cell and wait for ever. Warnings lose this machine's paths. Last, what
# an earlier notebook set is undone: its warning filters, its methods' colours and its cluster.
_RESET = """
import sys, warnings
from ipykernel.comm import comm
channel = getattr(comm, "BaseComm", comm.Comm)  # older kernels have the second of each name
channel.publish_msg = channel._publish_msg = lambda *_, **__: None
warnings.formatwarning = lambda message, kind, *_: f"{kind.__name__}: {message}\\n"
usual = vars(get_ipython()).setdefault("usual_filters", list(warnings.filters))
warnings.resetwarnings()
warnings.filters.extend(usual)
if style := sys.modules.get("rse.plots.style"):
    style.COLOURS.reset(), style.MARKERS.reset()
if cache := sys.modules.get("rse.experiments.cache"):
    cache.use_cluster("")
get_ipython().reset()
"""


class _Status:
    """A notebook's line in the terminal. It also shows the kernel's own progress bar."""

    def __init__(self, source: Path) -> None:
        self.name, self.cell = source.stem, -1  # the first is the reset
        self.line = tqdm(desc=self.name, bar_format="{desc}", leave=False, disable=None)

    def next_cell(self, **_: object) -> None:
        self.cell += 1
        self.write("\r")

    def write(self, text: str) -> None:
        if text.startswith("\r"):
            bar = text.rpartition("\r")[2]
            self.line.set_description_str(f"{self.name} [{self.cell}] {bar}")

    def flush(self) -> None:
        pass


class _Manager(KernelManager):
    """nbclient opens a client for each notebook, but closes it only along with its kernel."""

    def __init__(self, **options: object) -> None:
        super().__init__(**options)
        self.clients = ExitStack()

    def client(self, **options: object) -> KernelClient:  # type: ignore[override]
        client = super().client(**options)
        self.clients.callback(client.stop_channels)
        return client


class Kernel:
    """Runs one notebook after another. Each starts with no variables, but what the last one
    imported stays loaded, and so do its workers. It runs in `cwd`, or else in an empty folder."""

    def __init__(self, cwd: Path | None = None) -> None:
        self.cwd = cwd
        self.manager: _Manager | None = None

    def _start(self) -> _Manager:
        os.environ["PYDEVD_DISABLE_FILE_VALIDATION"] = "1"  # or an old ipykernel's debugger warns
        self.folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        manager = _Manager(
            # Installed kernels are ignored, since their "python3" may be another environment's.
            kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),
            client_class="jupyter_client.asynchronous.AsyncKernelClient",
        )
        environment = os.environ | {RELAYED: "1", "JPY_SESSION_NAME": ""}
        if cache := environment.get("RSE_CACHE_DIR"):  # the kernel runs in another folder
            environment["RSE_CACHE_DIR"] = os.path.abspath(cache)
        options = ["--log-level=ERROR", "--HistoryManager.enabled=False"]
        cwd = str(self.cwd or self.folder.name)
        manager.start_kernel(cwd=cwd, env=environment, extra_arguments=options)
        _MANAGERS.add(manager)
        return manager

    def execute(self, source: Path, parameters: dict, folder: Path) -> nbformat.NotebookNode:
        """Run a notebook, move its files to `folder`, and return it as it may be published."""
        self.manager = self.manager or self._start()
        notebook = nbformat.read(source, as_version=4)  # papermill would format a path's braces
        notebook.cells.insert(0, nbformat.v4.new_code_cell(_RESET))
        status = _Status(source)
        try:
            with status.line, self.manager.clients:
                notebook = papermill.execute_notebook(
                    notebook,
                    None,
                    parameters,
                    kernel_name="python3",
                    language="python",
                    progress_bar=False,
                    stderr_file=status,
                    on_cell_execute=status.next_cell,
                    km=self.manager,
                )
        except papermill.PapermillExecutionError as error:
            self.close()  # a failure may have left anything behind
            cause = " ".join(f"{error.ename}: {error.evalue}".split())
            raise Failed(f"{source.stem} failed in cell [{status.cell}]: {cause}") from error
        except DeadKernelError as error:
            self.close()
            raise Failed(f"{source.stem} failed: its kernel died, perhaps out of memory") from error
        for path in Path(self.folder.name).iterdir():
            shutil.move(path, folder)
        del notebook.cells[0]
        return _cleaned(notebook, {k: "." if k == "out" else v for k, v in parameters.items()})

    def close(self) -> None:
        if self.manager:
            self.manager.shutdown_kernel()
            self.folder.cleanup()
        self.manager = None


def _cleaned(notebook: nbformat.NotebookNode, parameters: dict) -> nbformat.NotebookNode:
    """Without times, paths, progress bars or dead widgets."""
    kernel = {"display_name": "Python 3", "language": "python", "name": "python3"}
    notebook.metadata = {"kernelspec": kernel, "language_info": {"name": "python"}}
    for cell in notebook.cells:
        cell.metadata = {"tags": cell.metadata.tags} if cell.metadata.get("tags") else {}
    for count, cell in enumerate((c for c in notebook.cells if c.cell_type == "code"), 1):
        cell.execution_count = count
        cell.outputs = [o for o in cell.outputs if not o.get("text", "").startswith("\r")]
        if "injected-parameters" in cell.metadata.get("tags", []):
            lines = (f"{name} = {without_folders(value)!r}" for name, value in parameters.items())
            cell.source = "\n".join(lines)
        for output in cell.outputs:
            if "execution_count" in output:
                output.execution_count = count
            if _WIDGET in output.get("data", {}):
                output.data = {"text/plain": "Run this cell in JupyterLab to get the sliders."}
    return notebook


def execute(source: Path, parameters: dict, folder: Path) -> nbformat.NotebookNode:
    """Run a notebook in a kernel of its own. The files that it writes end in `folder`."""
    with closing(Kernel()) as kernel:
        return kernel.execute(source, parameters, folder)


def run_each(run: Callable[[Path], None], sources: Iterable[Path], n_jobs: int) -> None:
    """Run each notebook, and then raise `Failed` for all that failed."""

    def announced(source: Path) -> None:
        run(source)
        tqdm.write(f"{source.stem}: done", file=sys.stderr)

    with ThreadPoolExecutor(min(LANES, effective_n_jobs(n_jobs))) as pool:
        futures = [pool.submit(announced, source) for source in sources]
        try:
            while wait(futures, timeout=1).not_done:  # on Windows, a plain wait ignores Ctrl-C
                pass
        except KeyboardInterrupt:
            running = [future for future in futures if not future.cancel()]
            # A kernel that is not in a cell ignores an interrupt, so after five it is ended.
            signals = chain([signal.SIGINT] * 5, repeat(signal.SIGTERM))
            while wait(running, timeout=0.5).not_done:
                sent = next(signals)
                for manager in [manager for manager in _MANAGERS if manager.has_kernel]:
                    with suppress(RuntimeError):  # it has just ended
                        manager.signal_kernel(sent)
            raise
    errors = [error for future in futures if (error := future.exception())]
    for error in errors:
        if not isinstance(error, Failed):
            raise error
    if errors:
        raise Failed("\n".join(map(str, errors)))
