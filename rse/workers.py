"""Share work among threads, processes or a Dask cluster, as joblib's configuration says."""

import hashlib
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

import cloudpickle
from joblib import effective_n_jobs, parallel_config
from joblib.parallel import get_active_backend
from sklearn import get_config
from sklearn.utils.parallel import Parallel, delayed

from rse import __version__

_PACKAGE = Path(__file__).parent
#: These only show results, so an edit to them changes none.
_PRESENTATION = {"plots", "publish", "batch", "analyse", "cli.py"}
#: Undoes the last `use_cluster`.
_CLUSTER = ExitStack()
#: Each is told the share of a slow search that is done. A progress bar adds itself here.
LISTENERS: list[Callable[[float], None]] = []


@cache
def source_checksum() -> str:
    """Tells apart two copies of the package that have one version, but could compute otherwise."""
    files = sorted(_PACKAGE.rglob("*.py"), key=Path.as_posix)
    files = [file for file in files if file.relative_to(_PACKAGE).parts[0] not in _PRESENTATION]
    source = "".join(file.read_text("utf-8") for file in files)
    return hashlib.sha256(source.encode()).hexdigest()[:12]


def use_cluster(scheduler: str) -> None:
    """Send all work to the Dask scheduler at this address, or with none, keep it here."""
    _CLUSTER.close()
    if scheduler:
        try:
            from distributed import Client
        except ImportError as error:
            raise ImportError('a scheduler needs Dask: pip install ".[dask]"') from error
        client = _CLUSTER.enter_context(Client(scheduler))
        _CLUSTER.enter_context(parallel_config(backend="dask", client=client))


def dask_client() -> Any:
    """The client of joblib's backend, or None if that is not Dask."""
    return getattr(get_active_backend()[0], "client", None)


def n_workers(n_jobs: int | None) -> int:
    """How many tasks can run at once. If a cluster has no worker yet, wait for one."""
    client = dask_client()
    if client is None:
        return effective_n_jobs(n_jobs)
    if not client.nthreads():
        print("rse: waiting for a worker to join the Dask cluster", file=sys.stderr)
        client.wait_for_workers(1)
    return sum(client.nthreads().values())


def step_reporter(n_steps: int) -> Callable[[], None]:
    """A function to call after each step of a slow search. It tells the `LISTENERS`."""
    steps = count(1)

    def report() -> None:
        share = min(next(steps) / n_steps, 1.0)
        for listener in LISTENERS:
            listener(share)

    return report


def in_order(function: Callable, items: Iterable, n_jobs: int | None) -> list:
    """`function(item)` for each item, by threads unless joblib is told otherwise."""
    if dask_client():
        results = dict(_on_cluster(function, items))
        return [results[i] for i in range(len(results))]
    if effective_n_jobs(n_jobs) == 1:  # joblib's start-up is as long as a small sweep
        return [function(item) for item in items]
    return Parallel(n_jobs, prefer="threads")(delayed(function)(item) for item in items)


def as_finished(
    function: Callable, items: Iterable, n_jobs: int | None, prefer: str | None = None
) -> Iterator:
    """`function(item)` for each item, in any order, by processes unless told otherwise.

    An item is taken only shortly before a worker is free for it.
    """
    if dask_client():
        return (result for _, result in _on_cluster(function, items))
    if effective_n_jobs(n_jobs) == 1:
        return map(function, items)
    streams = get_active_backend()[0].supports_return_generator
    return_as = "generator_unordered" if streams else "list"
    parallel = Parallel(n_jobs, return_as=return_as, batch_size=1, prefer=prefer)
    return iter(parallel(delayed(function)(item) for item in items))


def _on_cluster(function: Callable, items: Iterable) -> Iterator[tuple[int, Any]]:
    """Each item's position and result, as they finish.

    joblib's own way with Dask counts the workers only once, and leaves a task's data on a single
    worker, with which it is lost. Here the scheduler can always give a task to another.
    """
    import distributed

    client = dask_client()
    check, work = _for_workers()
    n_workers(None)
    for refusal in client.run(check, on_error="ignore").values():
        if refusal:
            raise RuntimeError(refusal)
    shared = client.submit(bytes, cloudpickle.dumps((function, get_config())), pure=False)
    running: dict[distributed.Future, int] = {}

    def finished() -> Iterator[tuple[int, Any]]:
        # If the caller is itself a worker, this frees its thread for the tasks that it waits for.
        with get_active_backend()[0].retrieval_context():
            done = distributed.wait(list(running), return_when="FIRST_COMPLETED").done
            results = [(running.pop(future), future.result()) for future in done]
        yield from results

    try:
        for position, item in enumerate(items):
            running[client.submit(work, shared, cloudpickle.dumps(item), pure=False)] = position
            while len(running) >= 2 * n_workers(None):
                yield from finished()
        while running:
            yield from finished()
    finally:
        client.cancel([shared, *running])


def _for_workers() -> tuple[Callable, Callable]:
    """A check of a worker's copy of rse, and a task that makes it too, for workers that join late.

    Both are defined in here so that they travel whole: a worker may have no rse to import.
    """
    version = __version__
    checksum = source_checksum()

    def check(dask_worker: Any) -> str:
        worker = f"the worker {dask_worker.address}"
        try:
            import rse
        except ImportError:
            return f"{worker} has no rse, and needs version {version}"
        if getattr(rse, "__version__", None) != version:
            return f"{worker} has rse {getattr(rse, '__version__', '?')}, and we have {version}"
        import rse.workers

        if rse.workers.source_checksum() != checksum:
            return f"{worker} has rse {version}, as we do, but its source differs from ours"
        return ""

    def work(shared: bytes, item: bytes) -> Any:
        import distributed

        if refusal := check(distributed.get_worker()):
            raise RuntimeError(refusal)
        import sklearn

        function, config = cloudpickle.loads(shared)
        with sklearn.config_context(**config):
            return function(cloudpickle.loads(item))

    return check, work
