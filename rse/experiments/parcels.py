"""Get a user's code to a worker as the caller has it now.

Pickle would send only a function's name. The worker might then lack its file, or have imported an
earlier version of it.
"""

import os
import pickle
import sys
from contextlib import ExitStack
from functools import cached_property, lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any
from uuid import uuid4

import cloudpickle

from rse.workers import dask_client


class Parcel:
    """Holds a `value` in this process, and turns into that value in another."""

    def __init__(self, value: Any) -> None:
        self.value = value
        # This machine's workers outlive a call, and would miss a variable that was set since.
        self.environment = {} if dask_client() else dict(os.environ)

    @cached_property
    def packed(self) -> bytes:
        with ExitStack() as stack:
            for module in _users_modules():
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
            return cloudpickle.dumps((self.value, self.environment, uuid4()))

    def __reduce__(self) -> tuple:
        return _unpack, (self.packed,)


@lru_cache(32)
def _unpack(packed: bytes) -> Any:
    """A worker gets the same function from each copy of a parcel, and so compiles it only once.

    No two parcels are packed alike, since loading a class again changes the earlier copy.
    """
    value, environment, _ = pickle.loads(packed)
    os.environ.update(environment)
    return value


def _users_modules() -> list[ModuleType]:
    """Those that are Python files outside any installed library."""
    found = []
    for name, module in list(sys.modules.items()):
        package = name.partition(".")[0]
        if package == "rse" or package in sys.stdlib_module_names or type(module) is not ModuleType:
            continue
        file = Path(vars(module).get("__file__") or "")
        is_installed = {"site-packages", "dist-packages"} & set(file.parts)
        is_registered = name in cloudpickle.list_registry_pickle_by_value()
        if file.suffix == ".py" and module.__name__ == name and not (is_installed or is_registered):
            found.append(module)
    return found
