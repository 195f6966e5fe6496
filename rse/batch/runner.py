"""`rse reproduce` and `rse refresh`. A notebook's results replace earlier ones only once it
has succeeded."""

import tempfile
import time
from base64 import b64decode
from pathlib import Path

import nbformat
from joblib import effective_n_jobs
from nbformat import NotebookNode

from rse.batch import Failed, Refused, catalogue, folders
from rse.batch.catalogue import Request
from rse.batch.execute import LANES, execute, run_each, tell
from rse.batch.outputs import differences
from rse.batch.record import Outcome, Record, not_pinned
from rse.publish import book, pages
from rse.publish.parameters import spell

#: The figure that the README shows.
_IN_README = "findings"
_FOLDED_PROSE = (
    "<details><summary>About the run at the default parameters, not this one</summary>\n\n"
    "{}\n\n</details>"
)


def reproduce(requests: list[Request], out: Path, n_jobs: int) -> bool:
    """Run the notebooks, and return whether all succeeded and none missed the stored numbers.

    Ours share a folder and a book. A user's own gets a folder and a page to itself.
    """
    groups = {out / request.source.stem: [request] for request in requests if request.is_users}
    if ours := [request for request in requests if not request.is_users]:
        groups[out] = ours
    runs = [_Run(group, folder, n_jobs) for folder, group in groups.items()]
    succeeded = [run.carry_out() for run in runs]
    return all(succeeded)


class _Run:
    """The notebooks whose results go to one folder."""

    def __init__(self, requests: list[Request], out: Path, n_jobs: int) -> None:
        self.requests = {request.source: request for request in requests}
        self.is_users = requests[0].is_users
        self.n_jobs = n_jobs
        changed = {name: value for request in requests for name, value in request.changed.items()}
        self.out = out / folders.folder_name(changed)
        folders.check_replaceable(self.out, list(self.requests))
        folders.make_folder(self.out)

        command = ["rse", "reproduce"]
        command += [source.name if self.is_users else source.stem[:2] for source in self.requests]
        for name, value in changed.items():
            command += ["-p", name, spell(value)]
        command += ["--jobs", str(n_jobs)]
        self.record = Record(command, changed, {source.stem: Outcome() for source in self.requests})

    def carry_out(self) -> bool:
        failed = False
        try:
            run_each(self._run, self.requests, self.n_jobs)
        except Failed as error:
            tell(f"rse: {error}")
            failed = True
        finally:
            self._write_summary()
        if self.record.differing:
            others = ", ".join(not_pinned()) or "none"
            tell(f"Libraries that are not the pinned versions: {others}")
        if self.record.ran or not self.is_users:
            print(f"Open {self.out / 'index.html'}")
        print(self.record.sentence)
        return not failed and not self.record.differing

    def _write_summary(self) -> None:
        record = self.record
        with folders.writing(self.out):
            if not self.is_users:
                summary = book.Summary(record.sentence, record.differing, not_pinned())
                book.write(self.out, record.changed, record.ran, summary, catalogue.NOTEBOOKS)
            if record.ran or not self.is_users:  # or it would describe an earlier run's page
                record.write(self.out)

    def _run(self, source: Path) -> None:
        outcome = self.record.notebooks[source.stem]
        request = self.requests[source]
        start = time.monotonic()
        try:
            notebook = self._execute_and_publish(request)
        except Failed:
            outcome.outcome = "failed"
            raise
        finally:
            outcome.seconds = round(time.monotonic() - start, 1)
        if cell := notebook.metadata.rse.get("stopped_at"):
            outcome.outcome = "stopped"
            tell(f"{source.stem}: stopped by sys.exit() in cell [{cell}]; the rest did not run")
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

    def _execute_and_publish(self, request: Request) -> NotebookNode:
        source = request.source
        saved = Path("notebooks", source.name)
        with folders.staged(self.out, folders.files_of(self.out / saved)) as staging:
            place = {
                "out": str(staging) if self.is_users else ".",
                "n_jobs": self._cores_for(source),
            }
            values = place | request.values if request.uses_rse else request.values
            notebook = execute(source, values, staging, self.is_users)
            _add_notes(notebook, request)
            notebook.metadata.rse["files"] = folders.files_in(staging)
            (staging / "notebooks").mkdir(exist_ok=True)
            nbformat.write(notebook, staging / saved)
            if self.is_users:
                pages.write_notebook(notebook, staging / "index.html", source=source)
        return notebook


def _add_notes(notebook: NotebookNode, request: Request) -> None:
    """Say if the run was cut short or had other parameters, and fold prose about the defaults."""
    notes = []
    if cell_number := notebook.metadata.rse.get("stopped_at"):
        notes.append(f"> **The run stopped in cell [{cell_number}]**, which called `sys.exit()`.")
    if request.changed:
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
    with folders.staged(source.parent) as staging:
        nbformat.write(notebook, staging / source.name)
        for item in pages.items(notebook, "figure"):
            if item.name == _IN_README:
                (staging / f"{_IN_README}.png").write_bytes(b64decode(item.data["image/png"]))
    tell(f"{source.stem}: done")
