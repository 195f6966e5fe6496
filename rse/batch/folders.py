"""Folders of results, and the one rule by which files are written to them.

A folder records a checksum of each file that we wrote there. We replace or remove a file only if
it is still as we wrote it. Any other file that is in the way is kept: in a folder of our results
it is set aside, and any other folder is refused before the work starts.
"""

import hashlib
import json
import os
import re
import shutil
import sys
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from uuid import uuid4

from rse.batch import Failed, Refused
from rse.files.messages import some

CHECKSUMS = ".rse-checksums"
_SET_ASIDE = "set_aside"
#: Releases up to 2.0.0 recorded no checksums. Any one of these shows that a folder is theirs.
_OLD_PAGE = (
    rb"""content="script-src 'none'">\s+<link rel="icon" href="data:,">"""
    rb"|<title>Two-term RS-entropy trees: results</title>"
)
_OLD_SIGNS = {
    "index.html": _OLD_PAGE,
    "tables/your_rules.csv": rb"\Aleaf,conditions,class,",
}


class _Written(NamedTuple):
    """What a folder records of a file: the job that made it, such as a notebook, and its bytes."""

    job: str
    checksum: str


class Results:
    """A folder of results. Jobs write in `staging`, and nothing reaches the folder until `save`.

    `expected` names the files that the jobs are likely to write, with "/" between folders.
    """

    def __init__(self, folder: Path | str, expected: Iterable[str]) -> None:
        self.folder = Path(folder).expanduser()
        self._check(list(expected))
        self._staging = Path(tempfile.mkdtemp(prefix="rse-"))
        weakref.finalize(self, shutil.rmtree, self._staging, ignore_errors=True)

    def staging(self, job: str) -> Path:
        """Where a job writes. Its files will take the place of all that it wrote before."""
        (self._staging / job).mkdir(exist_ok=True)
        return self._staging / job

    def discard(self, job: str) -> None:
        """Forget what a job has staged, so that its earlier files stay."""
        shutil.rmtree(self.staging(job))

    def unchanged(self) -> dict[str, str]:
        """The files that are still as we wrote them, each with its job."""
        return {
            name: written.job
            for name, written in self._recorded().items()
            if _checksum(self.folder / name) == written.checksum
        }

    def is_edited(self, name: str) -> bool:
        """Whether we wrote this file, and someone has changed it since."""
        written = self._recorded().get(name)
        return written is not None and _checksum(self.folder / name) not in (written.checksum, "")

    def files(self) -> set[str]:
        """The results that the folder will hold after `save`."""
        kept = {name for name, job in self.unchanged().items() if not self._is_staged(job)}
        return kept | self._staged().keys()

    def save(self) -> None:
        """Put all the staged files in place or, if one cannot be, none of them."""
        staged = self._staged()
        if not staged:
            return
        recorded = self._recorded()
        outdated = [name for name, written in recorded.items() if self._is_staged(written.job)]
        record = {name: written for name, written in recorded.items() if name not in outdated}
        record |= staged
        in_the_way = self._in_the_way([*staged, *outdated])
        unchanged = self.unchanged()
        to_keep = [name for name in in_the_way if name not in unchanged]
        aside = self._unused_folder()

        with writing(self.folder), _scratch_in(self.folder) as scratch, ExitStack() as undo:
            # All the new files arrive before an old one moves, so a full disk spoils nothing.
            new = scratch / "new"
            for name, written in staged.items():
                _copy(self._staging / written.job / name, new / name, like=self.folder / name)
            (new / CHECKSUMS).write_text(json.dumps(record, indent=1, sort_keys=True) + "\n")
            for name in [*in_the_way, *self._in_the_way([CHECKSUMS])]:
                destination = aside if name in to_keep else scratch / "old"
                if os.path.lexists(self.folder / name):  # on Windows, a.png and A.png are one
                    _move(self.folder / name, destination / name, undo)
            for name in [*staged, CHECKSUMS]:
                _move(new / name, self.folder / name, undo)
            undo.pop_all()
        if to_keep:
            moved = f"rse: moved to {aside}, since they may hold your work: {some(to_keep)}"
            print(moved, file=sys.stderr)

    def _check(self, expected: list[str]) -> None:
        try:
            in_the_way = self._in_the_way(expected)
            if in_the_way and not self._holds_results():
                raise Refused(
                    f"results in {self.folder} would overwrite {some(in_the_way)}, which rse did "
                    "not write; choose another folder, or move what is in the way"
                )
            self.folder.mkdir(parents=True, exist_ok=True)
            with _scratch_in(self.folder):
                pass
            for name in in_the_way:  # Windows refuses even this, if another program has it open
                (self.folder / name).rename(self.folder / name)
        except OSError as error:
            place = error.filename if error.filename2 else self.folder
            raise Refused(f"cannot write to {place}: {error.strerror}") from error

    def _holds_results(self) -> bool:
        for name, sign in _OLD_SIGNS.items():
            file = self.folder / name
            if file.is_file() and re.search(sign, file.read_bytes()):
                return True
        return (self.folder / CHECKSUMS).exists()

    def _recorded(self) -> dict[str, _Written]:
        """If the record is lost or damaged, no file counts as ours, so all are kept."""
        try:
            entries = json.loads((self.folder / CHECKSUMS).read_bytes())
            return {name: _Written(*entry) for name, entry in entries.items() if _is_inside(name)}
        except (FileNotFoundError, ValueError, TypeError, AttributeError):
            return {}

    def _staged(self) -> dict[str, _Written]:
        staged = {}
        for job in sorted(self._staging.iterdir()):
            for file in sorted(job.rglob("*")):
                if file.is_file() and file.name != CHECKSUMS:  # notebook 14 keeps its own record
                    staged[file.relative_to(job).as_posix()] = _Written(job.name, _checksum(file))
        return staged

    def _is_staged(self, job: str) -> bool:
        return (self._staging / job).is_dir()

    def _in_the_way(self, names: Iterable[str]) -> list[str]:
        """Whatever has one of these names, and any file where they need a folder."""
        obstacles = set()
        for name in names:
            if os.path.lexists(self.folder / name):
                obstacles.add(name)
            for parent in PurePosixPath(name).parents[:-1]:
                if os.path.lexists(self.folder / parent) and not (self.folder / parent).is_dir():
                    obstacles.add(str(parent))
        return sorted(obstacles)

    def _unused_folder(self) -> Path:
        folders = (self.folder / f"{_SET_ASIDE}_{number}" for number in count(1))
        return next(folder for folder in folders if not os.path.lexists(folder))


@contextmanager
def writing(place: Path | str) -> Iterator[None]:
    """Turn a full disk, or a file that is open elsewhere, into one line."""
    try:
        yield
    except OSError as error:
        raise Failed(f"cannot write {place}: {error.strerror or error}") from error


def replace_file(file: Path, content: bytes) -> None:
    """Write one file whole. If the disk fills, an earlier file stays as it was."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with _scratch_in(file.parent) as scratch:
        new = scratch / "new"
        new.write_bytes(content)
        if file.exists():  # its owner may have made it private
            shutil.copymode(file, new)
        new.replace(file)


@contextmanager
def _scratch_in(folder: Path) -> Iterator[Path]:
    """On Windows, `tempfile` would try one name after another in a folder that denies them all."""
    scratch = folder / f".rse-{uuid4().hex[:8]}"
    scratch.mkdir(mode=0o700)
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _checksum(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest() if file.is_file() else ""


def _is_inside(name: str) -> bool:
    path = Path(name)
    return bool(path.name) and not path.anchor and ".." not in path.parts


def _copy(source: Path, target: Path, like: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)
    if like.is_file():  # its owner may have made it private
        shutil.copymode(like, target)


def _move(source: Path, target: Path, undo: ExitStack) -> None:
    with writing(source):
        target.parent.mkdir(parents=True, exist_ok=True)
        source.rename(target)
    undo.callback(target.rename, source)
