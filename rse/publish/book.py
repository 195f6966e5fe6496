"""A results folder as a small book: the findings, then a page for every notebook."""

import hashlib
import re
import shutil
from base64 import b64decode
from collections.abc import Container, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import nbformat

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
_IMAGES = "notebooks/images"


@dataclass
class Summary:
    """Whether a run gave the stored numbers; if not, where, and with which other libraries."""

    sentence: str
    differing: Mapping[str, Sequence[object]]
    not_pinned: list[str]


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

    def __init__(self, book: Path, has_files: bool, stems: list[str]) -> None:
        super().__init__(book if has_files else None, "../", stems)
        self.book = book

    def picture_file(self, item: pages.Item) -> str:
        if saved := self.files(item).get("PNG"):
            return quote(saved)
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

    def __init__(self, source: Path, folder: Path, ran: Container[str], stems: list[str]) -> None:
        self.stem = source.stem
        self.number = source.stem[:2]
        self.part = next(part for part, numbers in PARTS.items() if int(self.number) in numbers)

        self.notebook = _copy_in(folder, source)
        if self.notebook.metadata.get("rse", {}).get("stored"):
            self.origin = "stored"
        else:
            self.origin = "this" if source.stem in ran else "earlier"
        for cell in self.notebook.cells[-2:]:  # the page has its own way onward
            cell.source = re.sub(r"(?m)^Next: .*", "", cell.source)

        self.site = _BookSite(folder, self.origin != "stored", stems)
        self.body = pages.body(self.notebook, self.site)
        self.title = pages.heading(self.body)
        self.sections = re.findall(r'<h2 id="([^"]*)">(.*?)</h2>', self.body)
        self.opening = _first_sentence(self.body)

    def items(self, *kinds: str) -> list[pages.Item]:
        return pages.items(self.notebook, *kinds)


def _first_sentence(page: str) -> str:
    """The first sentence of prose in view under the title, without its links or its bold."""
    in_view = re.sub(r"(?s)<details\b.*?</details>|</?(a|strong)\b[^>]*>", "", page)
    paragraph = re.search(r"(?s)</h1>.*?<p>(.*?)</p>", in_view)
    sentence = paragraph and re.match(r"(?s).*?[.?](?=\s+[A-Z]|\Z)", paragraph[1])
    return sentence[0] if sentence else ""


def _copy_in(folder: Path, source: Path) -> nbformat.NotebookNode:
    """The notebook that a run left in the folder; or else the stored one, which is copied there."""
    copy = folder / "notebooks" / source.name
    with suppress(FileNotFoundError, ValueError):  # a full disk may have cut it short
        notebook = nbformat.read(copy, as_version=4)
        if not notebook.metadata.get("rse", {}).get("stored"):
            return notebook
    notebook = nbformat.read(source, as_version=4)
    notebook.metadata.setdefault("rse", {})["stored"] = True
    nbformat.write(notebook, copy)
    return notebook


def write(
    folder: Path, changed: dict[str, object], ran: Container[str], summary: Summary, notebooks: Path
) -> None:
    """Write the index, and a page for each of `notebooks`. This run executed those in `ran`."""
    (folder / _IMAGES).mkdir(parents=True, exist_ok=True)
    for earlier in (folder / _IMAGES).glob("[0-9a-f]" * 16 + ".png"):
        earlier.unlink()
    for picture in notebooks.glob("*.png"):  # those that the notebooks' prose shows
        shutil.copyfile(picture, folder / "notebooks" / picture.name)

    sources = sorted(notebooks.glob("[0-9][0-9]_*.ipynb"))
    stems = [source.stem for source in sources]
    chapters = [Chapter(source, folder, ran, stems) for source in sources]
    order = [number for numbers in PARTS.values() for number in numbers]
    chapters.sort(key=lambda chapter: order.index(int(chapter.number)))
    parts: dict[str, list[Chapter]] = {}
    for chapter in chapters:
        parts.setdefault(chapter.part, []).append(chapter)

    befores = [None, *chapters]
    afters = [*chapters[1:], None]
    for chapter, before, after in zip(chapters, befores, afters, strict=False):
        page = pages.TEMPLATES.get_template("chapter.html").render(
            chapter=chapter, before=before, after=after, parts=parts
        )
        (folder / f"notebooks/{chapter.stem}.html").write_text(page, encoding="utf-8")

    this_run = [chapter for chapter in chapters if chapter.origin == "this"]
    index = pages.TEMPLATES.get_template("index.html").render(
        parts=parts,
        summary=summary,
        note=markup.markdown(note(changed)) if changed else "",
        this_run=this_run,
        headline=[item for chapter in this_run for item in chapter.items("headline")],
        verdicts=next((chapter for chapter in chapters if chapter.items("finding")), None),
    )
    (folder / "index.html").write_text(index, encoding="utf-8")
