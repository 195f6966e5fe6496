"""Read a `Method` from a user's file, "FILE.py:NAME", with the files beside it that it imports.

Python keeps one module of each name, for good. So two files could not each have a `helpers.py`,
and an edit to one would be missed. We run a file and its neighbours afresh each time, and then take
them out of `sys.modules` again.
"""

import ast
import copy
import hashlib
import importlib
import ntpath
import pkgutil
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib.util import resolve_name
from itertools import accumulate
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import numpy as np
from joblib import parallel_config

from rse.search.estimator import RSESearchCV
from rse.search.methods import Method, Origin
from rse.search.pickle_by_value import IMPORTED_LATE


class Loaded(NamedTuple):
    method: Method
    folder: Path
    #: The neighbours that are imported inside a function. Those must be found by name, later.
    late: dict[str, ModuleType]


def files_of(spelt: str) -> list[Path]:
    """A method's file, and then each file beside or below it that it imports."""
    path, _ = _file_and_variable(spelt)
    return [path, *sorted(set(_neighbours(path)[0].values()) - {path})]


def load(spelt: str) -> Loaded:
    """The `Method` that "FILE.py:NAME" names, as the file has it now."""
    path, variable = _file_and_variable(spelt)
    checksum = hashlib.sha256(repr([file.read_bytes() for file in files_of(spelt)]).encode())
    origin = Origin(f"{path}:{variable}", checksum.hexdigest()[:16])
    neighbours, late_names = _neighbours(path)
    module = ModuleType(f"methods_{origin.checksum}")
    with _importing_from(path.parent, [module.__name__, *neighbours]) as imported:
        _run(path, module, late_names)
        method = copy.copy(_method_in(module, variable, path))
    late = {name: imported.pop(name) for name in late_names}
    for name, other in imported.items():  # or pickle would take it for any module of that name
        other.__name__ = f"{module.__name__}.{name}"
    object.__setattr__(method, "origin", origin)
    return Loaded(method, path.parent, late)


def keep_late_imports(loaded: Iterable[Loaded]) -> None:
    """Let these methods' functions import their neighbours when they are called."""
    IMPORTED_LATE.clear()
    folders: dict[str, Path] = {}
    for _, folder, late in loaded:
        for name in late:
            if folders.setdefault(name, folder) != folder:
                raise ValueError(
                    f"the methods in {folders[name].name} and {folder.name} each import their own "
                    f"{name} inside a function, where Python can have only one. Import it at the "
                    "top of each file"
                )
        sys.modules.update(late)
        IMPORTED_LATE.update(late)


def _file_and_variable(spelt: str) -> tuple[Path, str]:
    if ":" not in ntpath.splitdrive(spelt)[1]:  # the colon of C:\my.py starts no name
        raise ValueError(f"unknown method {spelt!r}; name a Method in a file as FILE.py:NAME")
    file, _, variable = spelt.rpartition(":")
    path = Path(file).expanduser().resolve()
    if path.suffix != ".py" or not path.is_file():
        raise ValueError(f"there is no Python file {file!r} for the method {variable!r}")
    return path, variable


def _is_users(name: str) -> bool:
    """False for a module that no file of the user's replaces, as when theirs is in our checkout."""
    return name.partition(".")[0] not in {"rse", "__main__", *sys.stdlib_module_names}


def _neighbours(path: Path) -> tuple[dict[str, Path], list[str]]:
    """The modules in a file's folder that it imports, even by way of one another.

    The answer is each one's file by its name, and the names that are imported inside a function.
    """
    files: dict[str, Path] = {}
    late = set()
    unread = [path]
    while unread:
        for name, is_late in _imports(unread.pop(), path.parent):
            place = path.parent.joinpath(*name.split("."))
            choices = (place / "__init__.py", place.with_suffix(".py"))
            file = next(filter(Path.is_file, choices), None)
            if file and _is_users(name):
                if name not in files:
                    unread.append(file)
                files[name] = file
                if is_late:
                    late.update(_with_parents(name))
    return files, sorted(late)


def _imports(file: Path, folder: Path) -> Iterator[tuple[str, bool]]:
    """Each module that a file may import, and whether it does so inside a function."""
    try:
        tree = ast.parse(file.read_bytes())
    except SyntaxError:  # running the file will say so
        return
    package = ".".join(file.relative_to(folder).parts[:-1])
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    in_functions = {node for function in functions for node in ast.walk(function)}
    for node in ast.walk(tree):
        names = []
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):  # likewise
                parent = resolve_name("." * node.level + (node.module or ""), package)
                names = [f"{parent}.{alias.name}" for alias in node.names]
        for name in names:
            yield from ((each, node in in_functions) for each in _with_parents(name))


def _with_parents(name: str) -> list[str]:
    """For "a.b.c", those are "a", "a.b" and "a.b.c"."""
    return list(accumulate(name.split("."), "{}.{}".format))


@contextmanager
def _importing_from(folder: Path, names: list[str]) -> Iterator[dict[str, ModuleType]]:
    """Import a folder's modules afresh. They end up in the dict, and not in `sys.modules`."""
    names = names + [module.name for module in pkgutil.iter_modules([str(folder)])]
    packages = {name.partition(".")[0] for name in names if _is_users(name)}

    def take_out() -> dict[str, ModuleType]:
        found = [name for name in list(sys.modules) if name.partition(".")[0] in packages]
        return {name: sys.modules.pop(name) for name in found}

    earlier = take_out()
    writes_no_bytecode = sys.dont_write_bytecode
    sys.dont_write_bytecode = True  # it could hide an edit that is made within a second
    sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
    imported: dict[str, ModuleType] = {}
    try:
        yield imported
    finally:
        sys.path.remove(str(folder))
        sys.dont_write_bytecode = writes_no_bytecode
        imported.update(take_out())
        sys.modules.update(earlier)


def _run(path: Path, module: ModuleType, late_names: list[str]) -> None:
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    try:
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
        for name in late_names:
            importlib.import_module(name)
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        place = f" at line {lines[-1]}" if lines else ""  # a SyntaxError gives its own
        raise ValueError(f"{path.name} failed{place}: {type(error).__name__}: {error}") from error


def _method_in(module: ModuleType, variable: str, path: Path) -> Method:
    variables = vars(module)
    if variable not in variables:
        defined = [name for name, value in variables.items() if isinstance(value, Method)]
        hint = f"its methods are {', '.join(defined)}" if defined else "it has no rse.Method"
        raise ValueError(f"{path.name} does not define {variable!r}; {hint}")
    method = variables[variable]
    if not isinstance(method, Method):
        raise ValueError(
            f"{variable} in {path.name} is a {type(method).__name__}, not a Method; make one, as "
            'in mine = rse.Method("its name", criterion=function)'
        )
    # A function may be meant for two classes alone, or for more.
    if (fault := _fault_of(method, n_classes=2)) and _fault_of(method, n_classes=3):
        raise ValueError(f"{variable} in {path.name}: {fault}")
    return method


def _fault_of(method: Method, n_classes: int) -> str:
    """What goes wrong when a method tries one setting on a tiny table, if anything does."""
    if method.sets("categorical_features") or method.sets("class_weight"):
        return ""  # those name columns and classes that this table lacks
    X = np.arange(24.0).reshape(-1, 1)
    y = np.arange(24) // 2 % n_classes
    search = RSESearchCV(method, cv=2, n_evaluations=1, max_depth=1, random_state=0, grower="plain")
    try:
        with parallel_config(backend="sequential"):
            search.fit(X, y)
    except ValueError as error:
        return str(error)
    return ""
