"""The folders that results go to."""

import hashlib
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rse.batch import Failed, Refused, catalogue
from rse.publish.parameters import spell, without_folders


def folder_name(changed: dict[str, object]) -> str:
    """Such as "datasets=Wine,Car_seed=3". A checksum keeps shortened names apart."""
    items = sorted(changed.items())
    name = "_".join(f"{key}={spell(value)}" for key, value in items)
    short = re.sub(r"[^\w=,.-]", "-", name, flags=re.ASCII)[:80]
    if short == name and all(value == without_folders(value) for _, value in items):
        return name
    return f"{short}-{hashlib.sha256(repr(items).encode()).hexdigest()[:8]}"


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


def publish(staging: Path, out: Path) -> None:
    """Copy a folder's files. All arrive before any is replaced, so a full disk spoils none."""
    files = sorted(path for path in staging.rglob("*") if path.is_file())
    with writing(out), tempfile.TemporaryDirectory(dir=out, prefix=".") as arrivals:
        for i, file in enumerate(files):
            shutil.copyfile(file, Path(arrivals, str(i)))
        for i, file in enumerate(files):
            with writing(target := out / file.relative_to(staging)):
                target.parent.mkdir(parents=True, exist_ok=True)
                Path(arrivals, str(i)).replace(target)
