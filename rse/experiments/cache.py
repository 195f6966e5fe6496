"""Run slow computations in parallel, and keep their results.

Nobody can tell when a user's function would give another answer, since it may read a file. So only
what our own functions compute is kept from one run to the next.
"""

import hashlib
import io
import os
import pickle
import platform
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from enum import IntEnum
from functools import cache, partial
from importlib.metadata import version
from itertools import chain, islice
from pathlib import Path
from types import FunctionType
from typing import Any
from uuid import uuid4

import cloudpickle
from filelock import FileLock, SoftFileLock, Timeout
from joblib import Memory, parallel_config
from platformdirs import user_cache_path

from rse import workers
from rse.experiments.progress import progress
from rse.files.datasets import DATA, Dataset
from rse.search.methods import Method
from rse.search.pickle_by_value import Parcel, jobs_for, opened

_LIBRARIES = ("numba", "numpy", "pandas", "scikit-learn", "scipy")
#: The packages whose code `fingerprint` covers, and those that only hold data.
_KNOWN = {"rse", "numpy", "pandas", "sklearn", "scipy"}
_KNOWN |= {"builtins", "collections", "copyreg", "datetime", "functools", "pyarrow"}
#: The results that may not or cannot go to disk. They last as long as the process.
_IN_MEMORY: dict[str, bytes] = {}


@cache
def fingerprint() -> str:
    """Changes with the package's source, its data and the libraries' versions."""
    versions = [workers.source_checksum(), platform.python_version(), *map(version, _LIBRARIES)]
    digest = hashlib.sha256(repr(versions).encode())
    for file in sorted(chain(*map(DATA.glob, ["*.csv", "further/*.csv", "paper/*.csv"]))):
        digest.update(file.read_bytes())
    return digest.hexdigest()[:16]


class _Kept(IntEnum):
    """For how long a result may be kept. A call has the least that any of its parts allows."""

    NEVER = 0  # from a user's code
    FOR_THE_BATCH = 1  # from a method in a user's file, which a batch run's notebooks share
    FOR_THE_RUN = 2  # from a user's data
    FOR_EVER = 3


class _Describer(pickle.Pickler):
    """Writes a value out, and notes in `kept` whether it holds anything of a user's."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, protocol=4)
        self.fast = True  # no memo, so equal values are written alike, shared or not
        self.kept = _Kept.FOR_EVER

    def persistent_id(self, value: object) -> str | None:
        if isinstance(value, FunctionType | type) and value.__module__.split(".")[0] not in _KNOWN:
            raise pickle.PicklingError("it is a user's code")
        if isinstance(value, Dataset) and value.private and os.getenv("RSE_CACHE_DATA") != "1":
            self.kept = min(self.kept, _Kept.FOR_THE_RUN)
        if isinstance(value, Method) and value.origin:
            self.kept = _Kept.FOR_THE_BATCH
            return repr(value.origin)
        return None


def _describe(value: object) -> tuple[str, _Kept]:
    """A checksum of a function or an argument, and how long what comes of it may be kept."""
    written = io.BytesIO()
    describer = _Describer(written)
    try:
        describer.dump(value)
    except Exception:  # whatever pickle cannot find by name is a user's too
        return uuid4().hex, _Kept.NEVER
    return hashlib.sha256(written.getbuffer()).hexdigest(), describer.kept


def _folder(kept: _Kept) -> Path | None:
    """Where results are stored. A batch run names a folder that it deletes when it ends."""
    if kept == _Kept.FOR_EVER:
        root = Path(os.getenv("RSE_CACHE_DIR") or user_cache_path("rse-tree"))
        return root.expanduser() / fingerprint()
    if kept > _Kept.NEVER and os.getenv("RSE_RUN_CACHE"):
        return Path(os.environ["RSE_RUN_CACHE"])
    return None


def _result(key: str, pickled: bytes | None = None) -> bytes:
    """What joblib memoises. Workers only compute, so that they need no shared disk."""
    if pickled is None:
        raise KeyError(key)
    return pickled


class _Store:
    """The results that are kept equally long. A damaged or unwritable store only costs time."""

    def __init__(self, kept: _Kept) -> None:
        self.folder = _folder(kept)
        self.memory = _IN_MEMORY if kept >= _Kept.FOR_THE_RUN else {}
        self.locks: dict[str, FileLock] = {}
        try:
            # Compressed files carry a checksum, by which damage is seen.
            memory = Memory(self.folder, compress=1, verbose=0)
            self.disk = memory.cache(_result, ignore=["pickled"])
        except OSError:
            self.folder = None

    def load(self, key: str) -> bytes | None:
        if self.folder:
            with suppress(Exception):  # whether absent or damaged, it is computed afresh
                return self.disk.call_and_shelve(key).get()
        return self.memory.get(key)

    def save(self, key: str, pickled: bytes) -> None:
        if self.folder:
            with suppress(OSError), warnings.catch_warnings(action="ignore"):
                self.disk.call(key, pickled)
        if self.load(key) is None:
            self.memory[key] = pickled
        self.release(key)

    def claim(self, key: str) -> bool:
        """Whether we may compute a result, which we may not while another process is doing so."""
        if not self.folder:
            return True
        lock = FileLock(self.folder / f"{key}.lock", thread_local=False)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            # Without flock the lock is a mere file, which a killed job may have left for ever.
            return isinstance(lock, SoftFileLock)
        except OSError:  # the file system has no locks, so work may be done twice
            return True
        self.locks[key] = lock
        return True

    def release(self, key: str) -> None:
        if lock := self.locks.pop(key, None):
            lock.release()
            with suppress(OSError):
                os.remove(lock.lock_file)


def _call(task: tuple[str, list], **config: Any) -> tuple[str, Any]:
    key, call = task
    function, *arguments = map(opened, call)
    with parallel_config(**config):
        return key, function(*arguments)


class _Run:
    """Some calls by their keys, and the results that are known so far."""

    def __init__(self, calls: list[tuple]) -> None:
        values = {id(value): value for call in calls for value in call}
        described = {address: _describe(value) for address, value in values.items()}
        for address, (_, kept) in described.items():
            if kept <= _Kept.FOR_THE_BATCH:
                values[address] = Parcel(values[address])
        self.values = list(values.values())
        store_for = cache(_Store)
        self.keys: list[str] = []
        self.calls: dict[str, list] = {}
        self.stores: dict[str, _Store] = {}
        self.results: dict[str, Any] = {}
        for call in calls:
            checksums, terms = zip(*(described[id(value)] for value in call), strict=True)
            key = hashlib.sha256(repr((checksums, terms)).encode()).hexdigest()[:32]
            self.keys.append(key)
            self.calls[key] = [values[id(value)] for value in call]
            self.stores[key] = store_for(min(terms))

    def load(self, key: str) -> bool:
        if pickled := self.stores[key].load(key):
            self.results[key] = pickle.loads(pickled)
        return key in self.results

    def claimed(self) -> Iterator[tuple[str, list]]:
        """The missing calls that no other process is computing, or has just computed."""
        for key, call in self.calls.items():
            if key not in self.results and self.stores[key].claim(key):
                if self.load(key):
                    self.stores[key].release(key)
                else:
                    yield key, call

    def compute(self, n_jobs: int | None, in_turn: bool) -> Iterator[None]:
        """Yield once for each result that arrives, ours or another process's."""
        counted = len(self.results)
        while counted < len(self.calls):
            claimed = self.claimed()
            first = list(islice(claimed, 2))
            if not first:
                time.sleep(0.1)
            tasks = chain(first, claimed)
            arrivals: Iterator
            if in_turn:
                arrivals = (_call(task, n_jobs=n_jobs) for task in tasks)
            else:  # the calls keep every worker busy, so none may start more
                # Workers take seconds to start, which one call does not repay.
                n_used = jobs_for(self.values, n_jobs) if len(first) > 1 else 1
                arrivals = workers.as_finished(partial(_call, backend="sequential"), tasks, n_used)
            for key, result in arrivals:
                self.results[key] = result
                self.stores[key].save(key, cloudpickle.dumps(result))
                counted += 1
                yield
            for _ in range(counted, len(self.results)):
                counted += 1
                yield


def run_all(
    function: Callable, calls: Iterable[tuple], n_jobs: int | None = -1, in_turn: bool = False
) -> list[Any]:
    """`function(*arguments)` for each call, from the cache where it has run before.

    Each result is stored as it ends, so an interrupted run resumes. Pass a user's table as a
    `Dataset`, and not by its file's name: a result is found by the arguments alone.

    The calls share the cores. With `in_turn`, each has them all, for any search that it makes.
    """
    run = _Run([(function, *arguments) for arguments in calls])
    missing = [key for key in run.calls if not run.load(key)]
    try:
        with warnings.catch_warnings():
            # joblib replaces a worker that was idle or has grown. No work is lost.
            warnings.filterwarnings("ignore", "A worker stopped while some jobs")
            list(progress(run.compute(n_jobs, in_turn), len(missing), "computing"))
    finally:
        for key in missing:
            run.stores[key].release(key)
    return [run.results[key] for key in run.keys]
