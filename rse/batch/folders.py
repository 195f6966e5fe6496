"""The folders that results go to."""

import hashlib
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import nbformat

from rse.batch import Failed, Refused, catalogue
from rse.publish import pages
from rse.publish.parameters import spell, without_folders

#: The files that sum up a run, each with what shows that rse wrote it.
_SIGNATURES = {
    "index.html": (
        rb"""content="script-src 'none'">\s+<link rel="icon" href="data:,">"""
        rb"|<title>Two-term RS-entropy trees: results</title>"
    ),
    "run.json": rb'"rse": \{\s+"version"',
}


def folder_name(changed: dict[str, object]) -> str:
    """Such as "datasets=Wine,Car_seed=3". A checksum keeps shortened names apart."""
    items = sorted(changed.items())
    name = "_".join(f"{key}={spell(value)}" for key, value in items)
    short = re.sub(r"[^\w=,.-]", "-", name, flags=re.ASCII)[:80]
    if short == name and all(value == without_folders(value) for _, value in items):
        return name
    return f"{short}-{hashlib.sha256(repr(items).encode()).hexdigest()[:8]}"


def check_replaceable(folder: Path, sources: list[Path]) -> None:
    """Refuse a folder where a run of these notebooks would replace something of the user's."""
    for source in sources:
        if source.resolve() == (folder / "notebooks" / source.name).resolve():
            raise Refused(
                f"results in {folder} would overwrite {source.name}; choose another --out"
            )
    for name, signature in _SIGNATURES.items():
        file = folder / name
        if file.is_file() and not re.search(signature, file.read_bytes()):
            raise Refused(f"rse did not write {file}; move it, or choose another --out")


def make_folder(folder: Path) -> Path:
    """Make a folder for results, or refuse it before any work is done."""
    if (folder / "notebooks").resolve() == catalogue.NOTEBOOKS.resolve():
        raise Refused(f"results in {folder} would overwrite the notebooks; choose another --out")
    for inner in (folder / name for name in ("figures", "tables", "notebooks")):
        if inner.exists() and not inner.is_dir():
            raise Refused(f"{inner} is not a folder; move it, or choose another --out")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise Refused(f"cannot write to {folder}: {error.strerror}") from error
    return folder


@contextmanager
def writing(place: Path | str) -> Iterator[None]:
    """Turn a full disk, or a file in the way, into one line."""
    try:
        yield
    except OSError as error:
        raise Failed(f"cannot write {place}: {error.strerror or error}") from error


def files_in(folder: Path) -> list[str]:
    files = (path for path in folder.rglob("*") if path.is_file())
    return sorted(file.relative_to(folder).as_posix() for file in files)


def files_of(saved: Path) -> set[str]:
    """The files that an earlier run wrote along with this copy of a notebook."""
    try:
        notebook = nbformat.read(saved, as_version=4)
    except (OSError, ValueError):
        return set()
    about = notebook.metadata.get("rse", {})
    if about.get("stored"):
        return set()
    shown = pages.items(notebook, "figure") + pages.items(notebook, "table")
    return {*about.get("files", []), *(file for item in shown for file in item.files.values())}


def publish(staging: Path, out: Path) -> None:
    """Copy a folder's files. All arrive before any is replaced, so a full disk spoils none."""
    files = files_in(staging)
    with writing(out), tempfile.TemporaryDirectory(dir=out, prefix=".") as arrivals:
        for i, file in enumerate(files):
            shutil.copyfile(staging / file, Path(arrivals, str(i)))
        for i, file in enumerate(files):
            target = out / file
            with writing(target):
                target.parent.mkdir(parents=True, exist_ok=True)
                if target.is_file():  # its owner may have made it private
                    shutil.copymode(target, Path(arrivals, str(i)))
                Path(arrivals, str(i)).replace(target)


@contextmanager
def staged(out: Path, earlier: Iterable[str] = ()) -> Iterator[Path]:
    """A folder to write in. If all goes well, its files replace the `earlier` ones in `out`."""
    with writing("a temporary folder"), tempfile.TemporaryDirectory() as name:
        staging = Path(name)
        yield staging
        publish(staging, out)
        for file in set(earlier) - set(files_in(staging)):
            if (out / file).resolve().is_relative_to(out.resolve()):
                (out / file).unlink(missing_ok=True)
