"""`rse reproduce` and `rse refresh`.

When a run ends, the results of the notebooks that succeeded replace their earlier ones, together.
"""

import hashlib
import re
import shutil
import tempfile
import time
from base64 import b64decode
from pathlib import Path

import nbformat
from joblib import effective_n_jobs
from nbformat import NotebookNode

from rse.batch import Failed, Refused, catalogue
from rse.batch.catalogue import Request
from rse.batch.execute import LANES, execute, run_each, tell
from rse.batch.folders import Results, replace_file, writing
from rse.batch.outputs import differences
from rse.batch.record import Outcome, Record, method_files, not_pinned
from rse.publish import book, pages
from rse.publish.parameters import spell, without_folders

#: The job that writes the record of the run, and the book.
_SUMMARY = "summary of the run"
_FOLDED_PROSE = (
    "<details><summary>About the run at the default parameters, not this one</summary>\n\n"
    "{}\n\n</details>"
)


def reproduce(requests: list[Request], out: Path, n_jobs: int) -> bool:
    """Run the notebooks, and return whether all succeeded and none missed the stored numbers.

    Ours share a folder and a book. A user's own gets a folder and a page to itself.
    """
    groups = {out / request.source.stem: [request] for request in requests if request.is_users}
    if bundled := [request for request in requests if not request.is_users]:
        groups[out] = bundled
    runs = [_Run(group, folder, n_jobs) for folder, group in groups.items()]
    succeeded = [run.carry_out() for run in runs]
    return all(succeeded)


def _folder_name(record: Record) -> str:
    """Such as "datasets=Wine,Car_seed=3".

    A checksum keeps apart names that were shortened, and the versions of a method's files.
    """
    items = sorted(record.changed.items())
    name = "_".join(f"{key}={spell(value)}" for key, value in items)
    short = re.sub(r"[^\w=,.-]", "-", name, flags=re.ASCII)[:80]
    names_files = any(value != without_folders(value) for _, value in items)
    if short == name and not names_files and not record.method_files:
        return name
    checksum = hashlib.sha256(repr([*items, *sorted(record.method_files)]).encode()).hexdigest()
    return f"{short or 'methods'}-{checksum[:8]}"


def _copy_of(source: Path) -> str:
    """Where a folder of results has its copy of a notebook."""
    return f"notebooks/{source.name}"


class _Run:
    """The notebooks whose results go to one folder."""

    def __init__(self, requests: list[Request], out: Path, n_jobs: int) -> None:
        self.requests = {request.source: request for request in requests}
        self.is_users = requests[0].is_users
        self.n_jobs = n_jobs
        #: Those that have run, by name.
        self.executed: dict[str, NotebookNode] = {}

        changed = {name: value for request in requests for name, value in request.changed.items()}
        command = ["rse", "reproduce"]
        command += [source.name if self.is_users else source.stem[:2] for source in self.requests]
        for name, value in changed.items():
            command += ["-p", name, spell(value)]
        command += ["--jobs", str(n_jobs)]
        outcomes = {source.stem: Outcome() for source in self.requests}
        self.methods = {method for request in requests for method in request.methods_in_files}
        self.record = Record(command, changed, outcomes, method_files(sorted(self.methods)))

        folder = out / _folder_name(self.record)
        if (folder / "notebooks").resolve() == catalogue.NOTEBOOKS.resolve():
            raise Refused(f"{folder} holds the project's notebooks; choose another --out")
        self.results = Results(folder, self._expected_files())

    def _expected_files(self) -> list[str]:
        """A notebook's stored outputs name the figures and tables that it will save."""
        files = ["index.html", "run.json"]
        for source in self.requests:
            files.append(_copy_of(source))
            for item in pages.items(nbformat.read(source, as_version=4), *pages.SAVED):
                files += item.files.values()
        if not self.is_users:
            files += book.files(catalogue.NOTEBOOKS)
        return files

    def carry_out(self) -> bool:
        failed = False
        try:
            run_each(self._run, self.requests, self.n_jobs)
        except Failed as error:
            tell(f"rse: {error}")
            failed = True
        finally:
            # A user's notebook that failed has no page, and the record would describe an older one.
            if self.executed or not self.is_users:
                self._save()
                print(f"Open {self.results.folder / 'index.html'}")
        if self.record.differing:
            others = ", ".join(not_pinned()) or "none"
            tell(f"Libraries that are not the pinned versions: {others}")
        print(self.record.sentence)
        return not failed and not self.record.differing

    def _save(self) -> None:
        for source in self.requests:
            if source.stem not in self.executed:
                self.results.discard(source.stem)
        with writing("a temporary folder"):
            self.record.write(self.results.staging(_SUMMARY))
            if not self.is_users:
                self._write_book()
        self.results.save()

    def _write_book(self) -> None:
        """A notebook that did not run is shown as an earlier run left it, or else as stored."""
        results = self.results
        jobs = results.unchanged()
        earlier = {}
        for source in catalogue.select([], everything=True):
            copy = _copy_of(source)
            if source.stem in self.executed or results.is_edited(copy):
                continue
            if jobs.get(copy) == source.stem:
                earlier[source.stem] = nbformat.read(results.folder / copy, as_version=4)
            else:  # each is a job of its own, so that one which a reader has edited can stay
                target = results.staging(f"stored {source.stem}") / copy
                target.parent.mkdir()
                shutil.copyfile(source, target)
        run = book.Run(self.record.as_json(), self.executed, earlier, results.files())
        book.write(results.staging(_SUMMARY), catalogue.NOTEBOOKS, run)

    def _run(self, source: Path) -> None:
        outcome = self.record.notebooks[source.stem]
        request = self.requests[source]
        start = time.monotonic()
        try:
            with writing("a temporary folder"):
                notebook = self._execute_and_stage(request)
        except Failed:
            outcome.outcome = "failed"
            raise
        finally:
            outcome.seconds = round(time.monotonic() - start, 1)
        self.executed[source.stem] = notebook
        if cell := notebook.metadata.rse.get("stopped_at"):
            outcome.outcome = "stopped"
            tell(f"{source.stem}: stopped by an exit in cell [{cell}]; the rest did not run")
            return
        outcome.outcome = "done"
        if not self.is_users and not request.changed:
            outcome.differences = differences(nbformat.read(source, as_version=4), notebook)
            outcome.matched = not outcome.differences
        if cells := ", ".join(f"[{difference.cell}]" for difference in outcome.differences):
            tell(
                f"{source.stem}: done, with other numbers or words than the stored ones in {cells}"
            )
        else:
            tell(f"{source.stem}: done")

    def _cores_for(self, source: Path) -> int:
        """The paper's notebooks are short, and each worker that one starts takes seconds to load.
        So they divide the cores between them, as long as others are waiting for their turn."""
        if source in list(self.requests)[:-LANES] and catalogue.in_paper(source):
            return max(1, effective_n_jobs(self.n_jobs) // LANES)
        return self.n_jobs

    def _execute_and_stage(self, request: Request) -> NotebookNode:
        source = request.source
        staging = self.results.staging(source.stem)
        values = request.values
        if request.uses_rse:
            out = str(staging) if self.is_users else "."
            values = {"out": out, "n_jobs": self._cores_for(source)} | values
        notebook = execute(source, values, staging, self.is_users)
        if self._has_edited_methods():
            raise Failed(f"{source.stem} failed: a method's file was edited while it ran")
        _add_notes(notebook, request)
        (staging / "notebooks").mkdir(exist_ok=True)
        nbformat.write(notebook, staging / _copy_of(source))
        if self.is_users:
            pages.write_notebook(notebook, staging / "index.html", source=source)
        return notebook

    def _has_edited_methods(self) -> bool:
        """If so, the results may not be those of the version that the record names."""
        try:
            return method_files(self.methods) != self.record.method_files
        except ValueError:  # a file is gone, or is no longer Python
            return True


def _add_notes(notebook: NotebookNode, request: Request) -> None:
    """Say if the run was cut short or had other parameters, and fold prose about the defaults."""
    notes = []
    if cell_number := notebook.metadata.rse.get("stopped_at"):
        notes.append(f"> **The run stopped in cell [{cell_number}]**, which asked Python to exit.")
    if request.changed:
        notebook.metadata.rse["changed"] = list(request.changed)
        for cell in notebook.cells:
            if cell.cell_type == "markdown" and "default-run" in cell.metadata.get("tags", []):
                cell.source = _FOLDED_PROSE.format(cell.source)
        notes.append(book.note(request.changed))
    notebook.cells[:0] = map(nbformat.v4.new_markdown_cell, notes)


def refresh(sources: list[Path]) -> None:
    """Rerun notebooks at their defaults, and store their outputs in place."""
    if catalogue.NOTEBOOKS.parent.name == "bundled":
        raise Refused("refresh edits a checkout's notebooks; install one with pip install -e")
    for source in sources:
        if catalogue.is_users(source):
            raise Refused(f"refresh is for the bundled notebooks; run {source.name} with reproduce")
    run_each(_refresh, sources, -1)


def _refresh(source: Path) -> None:
    with tempfile.TemporaryDirectory() as unwanted:
        notebook = execute(source, {}, Path(unwanted))
    del notebook.metadata["rse"]
    replace_file(source, f"{nbformat.writes(notebook)}\n".encode())
    for item in pages.items(notebook, "figure"):
        if item.name == book.FINDINGS:  # the README shows it too
            replace_file(source.with_name(f"{item.name}.png"), b64decode(item.data["image/png"]))
    tell(f"{source.stem}: done")
