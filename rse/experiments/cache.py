"""Run slow computations in parallel, and keep their results on disk."""

import os
import pickle
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import cloudpickle
from filelock import FileLock, SoftFileLock, Timeout
from joblib import Parallel, delayed, parallel_config
from platformdirs import user_cache_path

from rse.experiments import identity
from rse.experiments.progress import progress
from rse.files.datasets import Dataset, dataset_names, load_dataset

#: The results that may not or cannot go to disk. They last as long as the process.
_IN_MEMORY: dict[str, bytes] = {}
#: Undoes the last `use_cluster`.
_CLUSTER = ExitStack()


def cache_folder() -> Path:
    return Path(os.environ.get("RSE_CACHE_DIR") or user_cache_path("rse-tree")).absolute()


def use_cluster(scheduler: str) -> None:
    """Send joblib's work to the Dask scheduler at this address, or with none, keep it here."""
    _CLUSTER.close()
    if scheduler:
        try:
            from distributed import Client
        except ImportError as error:
            raise ImportError('a scheduler needs Dask: pip install ".[dask]"') from error
        client = _CLUSTER.enter_context(Client(scheduler))
        _CLUSTER.enter_context(parallel_config(backend="dask", client=client))


class _Part:
    """A function or one of its arguments, read once for all the calls that share it."""

    def __init__(self, value: Any) -> None:
        self.value = value
        self.private = isinstance(value, Dataset) and value.private
        if isinstance(value, str):
            with suppress(ValueError, OSError):  # if it names a dataset, the rows are what counts
                self.private = ":" in dataset_names([value])[0]
                value = (value, load_dataset(value))
        try:
            self.digest, modules = identity.digest(value)
        except Exception:  # what cannot be read might have changed, so it matches nothing
            self.digest, modules, self.private = os.urandom(16).hex(), set(), True
        self.modules = [sys.modules[name] for name in modules if name in sys.modules]


class _Call:
    """A function and its arguments, on their way to a worker."""

    def __init__(self, parts: list[_Part], run: bytes = b"") -> None:
        self.parts, self.values, self.run = parts, [part.value for part in parts], run

    def __reduce__(self) -> tuple:
        """A user's code travels whole, since a worker might import another version of it. It
        shares one pickle, or a function that two parts hold would arrive as two functions."""
        code = {i: part.value for i, part in enumerate(self.parts) if part.modules}
        rest = {i: part.value for i, part in enumerate(self.parts) if not part.modules}
        with ExitStack() as stack:
            for module in {module for part in self.parts for module in part.modules}:
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
            return _arrived, (cloudpickle.dumps(code), rest, self.run)


@lru_cache(8)
def _load_code(code: bytes, run: bytes) -> dict[int, object]:
    """Within one run, a worker gets the same function each time, and so compiles it once.

    An earlier run's load is never reused: loading a class again changes the earlier copy.
    """
    return pickle.loads(code)


def _arrived(code: bytes, rest: dict[int, object], run: bytes) -> SimpleNamespace:
    values = _load_code(code, run) | rest
    return SimpleNamespace(values=[values[i] for i in sorted(values)])


def _call(key: str, call: _Call) -> tuple[str, Any]:
    function, *arguments = call.values
    # Keep a call on its worker. Dask would send each of its small sweeps back out.
    with parallel_config(backend="sequential"):
        return key, function(*arguments)


class _Entry:
    """One call's place in the cache. Only the calling process reads or writes it."""

    def __init__(self, parts: list[_Part]) -> None:
        self.parts = parts
        self.key = identity.digest([part.digest for part in parts])[0][:32]
        self.file = cache_folder() / identity.fingerprint() / f"{self.key}.pickle"
        self.on_disk = not any(p.private for p in parts) or os.getenv("RSE_CACHE_DATA") == "1"
        self.lock = FileLock(self.file.with_suffix(".lock"), thread_local=False)
        self.done, self.result = False, None

    def load(self) -> bool:
        with suppress(Exception):  # whether absent or damaged, it is computed afresh
            self.result = pickle.loads(_IN_MEMORY.get(self.key) or self.file.read_bytes())
            self.done = True
        return self.done

    def claim(self) -> bool:
        """Whether it falls to us to compute this, which it does not while another process is."""
        try:
            if self.on_disk:
                self.lock.acquire(blocking=False)
        except Timeout:
            # Without flock the lock is a mere file, which a killed job may have left for ever.
            if not isinstance(self.lock, SoftFileLock):
                return False
        except OSError:
            self.on_disk = False
        if self.load():
            self.release()
        return not self.done

    def store(self, result: Any) -> None:
        self.done, self.result = True, result
        _IN_MEMORY[self.key] = cloudpickle.dumps(result)
        if self.on_disk:
            with suppress(OSError):
                self.file.write_bytes(_IN_MEMORY[self.key])
                del _IN_MEMORY[self.key]
        self.release()

    def release(self) -> None:
        if self.lock.is_locked:
            self.lock.release()
            with suppress(OSError):
                os.remove(self.lock.lock_file)


def _compute(entries: dict[str, _Entry], n_jobs: int | None) -> Iterator[_Entry]:
    """Yield entries as they are done. Processes that want the same ones share the work."""
    while entries:
        claimed = (entry for entry in list(entries.values()) if entry.claim())
        if first := list(islice(claimed, 2)):
            parallel = Parallel(
                n_jobs if len(first) > 1 else 1,
                return_as="generator_unordered",
                batch_size=1,
            )
            run = os.urandom(16)
            tasks = (delayed(_call)(e.key, _Call(e.parts, run)) for e in chain(first, claimed))
            for key, result in parallel(tasks):
                entries[key].store(result)
                yield from [entries.pop(key) for key in list(entries) if entries[key].done]
        else:
            time.sleep(0.1)
        yield from [entries.pop(key) for key in list(entries) if entries[key].done]


def run_all(function: Callable, calls: Iterable[tuple], n_jobs: int | None = -1) -> list[Any]:
    """`function(*arguments)` for each call, from the cache where it has run before.

    A result is found by its function and arguments: a user's functions by their code and the
    values that they use, and a dataset by its rows. Each is stored as it ends, so an
    interrupted run resumes. The work goes to joblib's backend, which may be Dask.
    """
    calls = [(function, *call) for call in calls]
    values = {id(value): value for call in calls for value in call}
    parts = {address: _Part(value) for address, value in values.items()}
    entries = [_Entry([parts[id(value)] for value in call]) for call in calls]
    unique = {entry.key: entry for entry in entries}
    missing = {key: entry for key, entry in unique.items() if not entry.load()}
    try:
        with warnings.catch_warnings():
            # joblib replaces a worker that was idle or has grown. No work is lost.
            warnings.filterwarnings("ignore", "A worker stopped while some jobs")
            list(progress(_compute(missing, n_jobs), len(missing), "computing"))
    finally:
        for entry in missing.values():
            entry.release()
    return [unique[entry.key].result for entry in entries]
