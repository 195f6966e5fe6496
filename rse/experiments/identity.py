"""Tell whether two computations are the same, by the code and the values that they use."""

import dis
import hashlib
import io
import pickle
import platform
import sys
from collections.abc import Iterator
from functools import cache, cached_property, lru_cache
from importlib import import_module
from importlib.metadata import version
from operator import attrgetter
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, ModuleType

from rse.files.datasets import DATA

_PACKAGE = Path(__file__).parents[1]
_ONLY_SHOW = {"plots", "publish", "batch"}
_LIBRARIES = ("numba", "numpy", "pandas", "scikit-learn", "scipy")
#: What a code object does, without the file and lines where it stands.
_BEHAVIOUR = attrgetter(
    "co_code", "co_consts", "co_names", "co_varnames", "co_argcount", "co_exceptiontable"
)
_BOOKKEEPING = {"__dict__", "__weakref__", "__slotnames__", "_abc_impl"}  # of a class
_BOOKKEEPING |= {"__firstlineno__", "__annotate_func__", "__annotations_cache__"}  # since 3.13
_BOOKKEEPING |= {"__builtins__", "__loader__", "__spec__"}  # of a module
_WRAPPERS = (staticmethod, classmethod, type(lru_cache(len)))


@cache
def fingerprint() -> str:
    """Changes with the package's source, the paper's numbers and the libraries' versions."""
    sources = [f for f in _PACKAGE.rglob("*.py") if f.parent.name not in _ONLY_SHOW]
    files = [file.read_bytes() for file in sorted([*sources, *DATA.glob("paper/*.csv")])]
    return digest((files, [*map(version, _LIBRARIES), platform.python_version()]))[0][:16]


def _release(module: str | None) -> tuple | None:
    """Which copy of an installed library this is. None for a user's own code."""
    name = str(module).partition(".")[0]
    if name == "rse" or name in sys.stdlib_module_names:
        return ()  # `fingerprint` covers these
    file = Path(getattr(sys.modules.get(name), "__file__", None) or "")
    if name == "__main__" or not {"site-packages", "dist-packages"} & set(file.parts):
        return None
    return (getattr(sys.modules[name], "__version__", None), file.stat().st_mtime_ns)


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _instructions(inner)


def _used_by(function: FunctionType) -> dict[str, object]:
    """The globals that a function reads, and the libraries that it imports."""
    used: dict[str, object] = {}
    for step in _instructions(function.__code__):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            used[step.argval] = function.__globals__.get(step.argval)
        elif step.opname == "IMPORT_NAME":
            used[f"import {step.argval}"] = import_module(step.argval)
            if _release(step.argval) is None:
                raise pickle.PicklingError("a worker might import another version of it")
    return used


class _Describer(pickle.Pickler):
    """Pickles by value, with a user's functions, classes and modules written out in full."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, protocol=4)
        self.fast = True  # no memo, so equal values are written alike, shared or not
        self.seen: list[object] = []
        self.modules: set[str] = set()

    def persistent_id(self, value: object) -> object:
        if isinstance(value, CodeType):
            return _BEHAVIOUR(value)
        if isinstance(value, set | frozenset):
            return (type(value), sorted(value, key=repr))
        if isinstance(value, MappingProxyType):
            return dict(value)
        if isinstance(value, _WRAPPERS):
            return (type(value).__name__, value.__wrapped__)
        if isinstance(value, property | cached_property):
            return (value.fget, value.fset) if isinstance(value, property) else (value.func,)
        if isinstance(value, FunctionType | type | ModuleType):
            return self._definition(value)
        return None

    def _definition(self, value: FunctionType | type | ModuleType) -> tuple:
        name = getattr(value, "__qualname__", value.__name__)
        module = value.__name__ if isinstance(value, ModuleType) else value.__module__
        # A wrapper borrows the name of what it wraps, so check where that name leads.
        named = not isinstance(value, FunctionType)
        named = named or getattr(sys.modules.get(module), name, None) is value
        if named and (release := _release(module)) is not None:
            return (module, name, release)
        if isinstance(value, FunctionType):
            module = value.__globals__.get("__name__", "")
        release = _release(module)
        if value in self.seen:
            return (self.seen.index(value),)
        self.seen.append(value)
        if release is None:
            self.modules.add(module)
        if not isinstance(value, FunctionType):
            own = {key: item for key, item in vars(value).items() if key not in _BOOKKEEPING}
            return (name, getattr(value, "__bases__", ()), own)
        given = (value.__defaults__, value.__kwdefaults__, vars(value))
        enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
        used = _used_by(value) if release is None else release
        return (name, value.__code__, given, enclosed, used)


def digest(value: object) -> tuple[str, set[str]]:
    """A hash of `value` and all that it leads to, and the user's modules among that.

    Raises an error if some part cannot be read, such as an open file or a lock.
    """
    describer = _Describer(written := io.BytesIO())
    describer.dump(value)
    return hashlib.sha256(written.getbuffer()).hexdigest(), describer.modules
