"""Get a user's code to a worker as the caller has it now.

Pickle would send only a function's name. The worker might then lack its file, or have imported an
earlier version of it.
"""

import os
import pickle
import sys
from contextlib import ExitStack, suppress
from functools import cached_property, lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any
from uuid import uuid4

import cloudpickle

from rse.custom import is_installed
from rse.workers import dask_client

#: Users' modules that a function imports only when it is called, so that pickle cannot see them.
IMPORTED_LATE: dict[str, ModuleType] = {}


class Parcel:
    """Holds a `value` in this process, and turns into that value in another."""

    def __init__(self, value: Any) -> None:
        self.value = value
        # This machine's workers outlive a call, and would miss a variable that was set since.
        self.environment = {} if dask_client() else dict(os.environ)

    @cached_property
    def packed(self) -> bytes:
        contents = (self.value, self.environment, IMPORTED_LATE, uuid4())
        with ExitStack() as stack, suppress(TypeError, pickle.PicklingError):
            for module in _users_modules():
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
            return cloudpickle.dumps(contents)
        # A module that holds a lock or an open file can only go by name, as scikit-learn sends it.
        return cloudpickle.dumps(contents)

    def __reduce__(self) -> tuple:
        return _unpack, (self.packed,)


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
        is_users = file.suffix == ".py" and module.__name__ == name and not is_installed(file)
        if is_users and name not in cloudpickle.list_registry_pickle_by_value():
            found.append(module)
    return found
