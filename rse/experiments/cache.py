"""Run slow computations in parallel, and keep their results on disk."""

import ast
import hashlib
import os
import sys
from collections.abc import Callable, Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock
from joblib import Memory, Parallel, delayed, parallel_config
from platformdirs import user_cache_path

from rse.files.datasets import DATA

_ROOT = Path(__file__).parents[2]


def cache_folder() -> Path:
    return Path(os.environ.get("RSE_CACHE_DIR") or user_cache_path("rse-tree")).absolute()


def source_files(start: Path) -> list[Path]:
    """A module's file, and those of the modules of rse that it imports, however indirectly."""
    found = [start]
    for file in found:
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.ImportFrom) and (node.module or "").split(".")[0] == "rse":
                module = _ROOT.joinpath(*str(node.module).split("."))
                for path in [module, *(module / alias.name for alias in node.names)]:
                    if (path := path.with_suffix(".py")).is_file() and path not in found:
                        found.append(path)
    return found


@cache
def fingerprint(module: str) -> str:
    """Changes with anything, other than its arguments, that a module's results depend on."""
    digest = hashlib.sha256()
    for file in source_files(Path(str(sys.modules[module].__file__))) + sorted(DATA.rglob("*.csv")):
        digest.update(file.read_bytes())
    for library in ("numpy", "pandas", "scikit-learn", "scipy"):
        digest.update(version(library).encode())
    return digest.hexdigest()[:16]


def use_cluster(scheduler: str) -> None:
    """Send joblib's work to the Dask scheduler at this address, unless it is empty."""
    if scheduler:
        try:
            from distributed import Client
        except ImportError as error:
            raise ImportError('a scheduler needs Dask: pip install ".[dask]"') from error
        parallel_config(backend="dask", client=Client(scheduler))


def _alone(function: Callable, arguments: tuple) -> Any:
    """Keep a call on its worker. Dask would send each of its small sweeps back out."""
    with parallel_config(backend="sequential"):
        return function(*arguments)


def run_all(function: Callable, calls: Iterable[tuple], n_jobs: int | None = -1) -> list[Any]:
    """`function(*arguments)` for each call, from the cache where it has run before.

    Each call is stored as it ends, so an interrupted run resumes. The work goes to
    whichever joblib backend is configured, Dask included.
    """
    folder = cache_folder() / fingerprint(function.__module__)
    stored = Memory(folder, verbose=0).cache(function)
    calls = list(calls)
    # A second notebook that wants the same results waits for them, and repeats no work.
    with FileLock(folder / f"{function.__name__}.lock"):
        new = [i for i, call in enumerate(calls) if not stored.check_call_in_cache(*call)]
        parallel = Parallel(n_jobs if len(new) > 1 else 1, batch_size=1)
        computed = parallel(delayed(_alone)(stored, calls[i]) for i in new)
    results = dict(zip(new, computed, strict=True))
    return [results[i] if i in results else stored(*calls[i]) for i in range(len(calls))]
