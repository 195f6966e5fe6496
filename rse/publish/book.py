"""A results folder as a small book: the findings, then a page for every notebook."""

import hashlib
import re
import shutil
from base64 import b64decode
from collections.abc import Container, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import nbformat
from markupsafe import Markup
from nbformat import NotebookNode

from rse.publish import markup, pages
from rse.publish.parameters import spell

#: The parts of the book, and their notebooks' numbers in the order of reading.
PARTS = {
    "The paper": range(11),
    "Does it hold?": (11, 12, 22, 19, 20),
    "Use it": (13, 14, 18, 21),
    "Related work": (15, 16, 17),
    "More": range(100),
}
#: The figure that goes with the answer, in the index.
FINDINGS = "findings"
_NOTEBOOKS = "[0-9][0-9]_*.ipynb"
_IMAGES = "notebooks/images"
#: The words that start prose about the stored results.
_LABEL = re.compile(
    r"<p><em>At the default settings:</em></p>\s*|<em>At the default settings:</em> "
)


@dataclass(frozen=True)
class Run:
    """What a folder of results holds. The notebooks are by name."""

    #: As in run.json.
    record: dict[str, Any]
    executed: Mapping[str, NotebookNode]
    #: Those that only an earlier run into the same folder executed.
    earlier: Mapping[str, NotebookNode]
    files: Container[str]


def note(changed: Mapping[str, object]) -> str:
    """The note that a run had other parameters, in Markdown."""
    values = "; ".join(f"{name} = {spell(value)}" for name, value in changed.items())
    # As character references, a user's punctuation cannot be read as Markdown or HTML.
    values = re.sub(r"[^\w =,;.-]|_", lambda match: f"&#{ord(match[0])};", values)
    return (
        f"> **Run with other parameters:** {values}. Tables, figures and computed sentences "
        "come from this run. Prose that is marked as being about the default run is folded away."
    )


class _BookSite(pages.Site):
    """The book keeps pictures in files, which the index shows too."""

    def __init__(self, book: Path, saved: Container[str], sources: list[Path]) -> None:
        super().__init__(saved, "../", {source.name: f"{source.stem}.html" for source in sources})
        self.book = book

    def picture_file(self, item: pages.Item) -> str:
        saved = self.files(item).get("PNG")
        return quote(saved) if saved else self.write_picture(item)

    def write_picture(self, item: pages.Item) -> str:
        png = b64decode(item.data["image/png"])
        file = f"{_IMAGES}/{hashlib.sha256(png).hexdigest()[:16]}.png"
        (self.book / file).write_bytes(png)
        return file

    def picture(self, item: pages.Item, mime: str) -> str:
        if mime == "image/png":
            return self.up + self.picture_file(item)
        return super().picture(item, mime)


class Chapter:
    """A notebook's page. Its `origin` is "this" run, an "earlier" one, or the "stored" outputs."""

    def __init__(self, source: Path, run: Run, folder: Path, sources: list[Path]) -> None:
        self.stem = source.stem
        self.number = source.stem[:2]
        self.part = next(part for part, numbers in PARTS.items() if int(self.number) in numbers)

        self.stored = nbformat.read(source, as_version=4)
        if self.stem in run.executed:
            self.origin, self.notebook = "this", run.executed[self.stem]
        elif self.stem in run.earlier:
            self.origin, self.notebook = "earlier", run.earlier[self.stem]
        else:
            self.origin, self.notebook = "stored", self.stored
        #: The parameters that were not the defaults, of those that this notebook takes.
        self.changed = self.notebook.metadata.get("rse", {}).get("changed", [])
        for cell in self.notebook.cells[-2:]:  # the page has its own way onward
            cell.source = re.sub(r"(?m)^Next: .*", "", cell.source)

        self.site = _BookSite(folder, () if self.origin == "stored" else run.files, sources)
        self.body = pages.body(self.notebook, self.site)
        self.title = pages.heading(self.body)
        self.sections = re.findall(r'<h2 id="([^"]*)">(.*?)</h2>', self.body)
        self.finding = _finding(self.body)

    def items(self, *kinds: str) -> list[pages.Item]:
        return pages.items(self.notebook, *kinds)


def _without_label(page: str) -> str:
    """The prose that follows the label, with a capital letter if it starts with a word."""
    before, *labelled = _LABEL.split(page)
    return before + "".join(part[:1].upper() + part[1:] for part in labelled)


def _finding(page: str) -> str:
    """The first sentence of prose in view under the title, without its links or its bold."""
    in_view = re.sub(r"(?s)<details\b.*?</details>|</?(a|strong)\b[^>]*>", "", page)
    paragraph = re.search(
        r"(?s)</h1>.*?<(?:p|li)>(?!\s*<p>)(.*?)</(?:p|li)>", _without_label(in_view)
    )
    sentence = paragraph and re.match(r"(?s).*?[.?](?=\s+[A-Z]|\Z)", paragraph[1])
    return sentence[0] if sentence else ""


@dataclass(frozen=True)
class _Answer:
    """Whether the paper reproduces. It is prose about the stored results, so its figure is too."""

    chapter: Chapter
    prose: Markup
    figures: list[pages.Item]


def _answer(chapters: list[Chapter]) -> _Answer | None:
    for chapter in chapters:
        for cell in chapter.stored.cells:
            if "answer" in cell.metadata.get("tags", []):
                addresses = {f"{c.stem}.ipynb": f"notebooks/{c.stem}.html" for c in chapters}
                addresses[""] = f"notebooks/{chapter.stem}.html"  # for a link within that page
                source = re.sub(r"(?m)^#+ .*", "", cell.source)  # the index has its own heading
                prose = pages.Site(pages=addresses).linked(_without_label(markup.markdown(source)))
                figures = pages.items(chapter.stored, "figure")
                return _Answer(chapter, prose, [item for item in figures if item.name == FINDINGS])
    return None


def _with_other_parameters(chapters: list[Chapter]) -> list[Chapter]:
    """Those that judge an added method come first, and then the others that ran it."""
    changed = [chapter for chapter in chapters if chapter.changed]
    return sorted(changed, key=lambda c: (not c.items("headline"), "more_methods" not in c.changed))


def files(notebooks: Path) -> list[str]:
    """The files of the book of these notebooks, apart from the pictures of their outputs."""
    sources = list(notebooks.glob(_NOTEBOOKS))
    names = [source.name for source in sources]
    names += [f"{source.stem}.html" for source in sources]
    names += [picture.name for picture in notebooks.glob("*.png")]
    return ["index.html", *(f"notebooks/{name}" for name in names)]


def write(folder: Path, notebooks: Path, run: Run) -> None:
    """Write the index, and a page for each of `notebooks`."""
    (folder / _IMAGES).mkdir(parents=True, exist_ok=True)
    for picture in notebooks.glob("*.png"):  # those that the notebooks' prose shows
        shutil.copyfile(picture, folder / "notebooks" / picture.name)

    sources = sorted(notebooks.glob(_NOTEBOOKS))
    chapters = [Chapter(source, run, folder, sources) for source in sources]
    order = [number for numbers in PARTS.values() for number in numbers]
    chapters.sort(key=lambda chapter: order.index(int(chapter.number)))
    parts: dict[str, list[Chapter]] = {}
    for chapter in chapters:
        parts.setdefault(chapter.part, []).append(chapter)

    changed = run.record["parameters"]
    befores = [None, *chapters]
    afters = [*chapters[1:], None]
    for chapter, before, after in zip(chapters, befores, afters, strict=False):
        page = pages.TEMPLATES.get_template("chapter.html").render(
            chapter=chapter, before=before, after=after, parts=parts, changed=changed
        )
        (folder / f"notebooks/{chapter.stem}.html").write_text(page, encoding="utf-8")

    index = pages.TEMPLATES.get_template("index.html").render(
        parts=parts,
        record=run.record,
        note=Markup(markup.markdown(note(changed))) if changed else "",
        special=_with_other_parameters(chapters),
        answer=_answer(chapters),
    )
    (folder / "index.html").write_text(index, encoding="utf-8")
