"""Get a user's code to a worker as the caller has it now.

Pickle would send only a function's name. The worker might then lack its file, or have imported an
earlier version of it.
"""

import os
import pickle
import sys
import warnings
from collections.abc import Iterable
from contextlib import ExitStack
from functools import cached_property, lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any
from uuid import uuid4

import cloudpickle
from joblib import effective_n_jobs

from rse.custom import is_installed
from rse.workers import dask_client

#: The users' modules that a function imports only when it is called, where pickle cannot see it.
IMPORTED_LATE: set[str] = set()


class Parcel:
    """Holds a `value` in this process, and turns into that value in another."""

    def __init__(self, value: Any) -> None:
        self.value = value
        # This machine's workers outlive a call, and would miss a variable that was set since.
        self.environment = {} if dask_client() else dict(os.environ)

    @cached_property
    def packed(self) -> bytes:
        late = {name: sys.modules[name] for name in IMPORTED_LATE}
        contents = (self.value, self.environment, late, uuid4())
        try:
            return _pickled(contents, by_value=[*_users_modules(), *late.values()])
        except (TypeError, pickle.PicklingError):
            # A module that holds a lock or an open file can only go by name, as in scikit-learn.
            return _pickled(contents, by_value=late.values())

    def __reduce__(self) -> tuple:
        return _unpack, (self.packed,)


def _pickled(value: Any, by_value: Iterable[ModuleType]) -> bytes:
    with ExitStack() as stack:
        for module in by_value:
            is_imported = sys.modules.get(module.__name__) is module
            if is_imported and module.__name__ not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        return cloudpickle.dumps(value)


def jobs_for(values: Iterable, n_jobs: int | None) -> int | None:
    """`n_jobs`, or 1 if one of these is a parcel that cannot leave this process."""
    if effective_n_jobs(n_jobs) == 1:
        return n_jobs
    try:
        pickle.dumps([value for value in values if isinstance(value, Parcel)])
    except (TypeError, pickle.PicklingError) as error:
        message = f"your code cannot be sent to other processes, so it runs on one core: {error}"
        warnings.warn(message, stacklevel=1)
        return 1
    return n_jobs


def opened(value: Any) -> Any:
    """The value itself, whether or not its parcel has left this process."""
    return value.value if isinstance(value, Parcel) else value


# A worker gets the same function from each copy of a parcel, and so compiles it only once. No two
# parcels are packed alike, since loading a class again changes the earlier copy.
_loads = lru_cache(32)(pickle.loads)


def _unpack(packed: bytes) -> Any:
    value, environment, imported_late, _ = _loads(packed)
    os.environ.update(environment)
    sys.modules.update(imported_late)
    return value


def _users_modules() -> list[ModuleType]:
    """Those that are Python files outside any installed library."""
    found = []
    for name, module in list(sys.modules.items()):
        package = name.partition(".")[0]
        if package == "rse" or package in sys.stdlib_module_names or type(module) is not ModuleType:
            continue
        file = Path(vars(module).get("__file__") or "")
        if file.suffix == ".py" and not is_installed(file):
            found.append(module)
    return found
