"""The folder that a table's model and report go to."""

import hashlib
import os
import re
from itertools import count
from pathlib import Path

from rse.batch.folders import Results

#: The name under which a folder records these files, whether a command or the notebook wrote them.
_JOB = "14_your_data"
MODEL = "your_model.json"
REPORT = "report.html"
#: Holds a checksum that tells which file and target a folder of results is for.
_SOURCE = ".source"
_FIGURES = ("tree", "importances", "confusion", "scores", "heatmap")
_TABLES = ("classes", "scores", "columns")
#: Every file that a run may write.
FILES = (
    REPORT,
    MODEL,
    _SOURCE,
    "tables/your_rules.csv",
    *(f"figures/your_{name}.{kind}" for name in _FIGURES for kind in ("png", "pdf")),
    *(f"tables/your_{name}.{kind}" for name in _TABLES for kind in ("csv", "tex")),
)


class TableResults(Results):
    """The folder `out`, or else results/FILE_COLUMN. Write in `draft`, and then call `save`."""

    def __init__(self, file: Path, target: str, out: Path | str | None) -> None:
        super().__init__(out or _default_folder(file, target), FILES)
        self.draft = self.staging(_JOB)
        self._source = _checksum(file, target, self.folder)

    def save(self) -> None:
        (self.draft / _SOURCE).write_text(self._source)
        super().save()


def _default_folder(file: Path, target: str) -> Path:
    """It gets a number after its name, if it would otherwise hold another file's model."""
    name = re.sub(r"[^\w-]+", "-", f"{file.stem[:30]}_{target}"[:60])
    folder = Path("results", name)
    numbers = count(2)
    while (folder / MODEL).exists() and not _is_for(folder, file, target):
        folder = Path("results", f"{name}_{next(numbers)}")
    return folder


def _is_for(folder: Path, file: Path, target: str) -> bool:
    source = folder / _SOURCE
    return source.is_file() and source.read_text() == _checksum(file, target, folder)


def _checksum(file: Path, target: str, out: Path) -> str:
    """It stays the same if the file and its results are moved together."""
    file = file.absolute()
    is_same_drive = file.drive == out.absolute().drive
    place = os.path.relpath(file, out) if is_same_drive else str(file)
    return hashlib.sha256(ascii([place, target]).encode()).hexdigest()
