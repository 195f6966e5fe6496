"""A results folder as a small book: the findings, then a page for every notebook."""

import re
import shutil
from base64 import b64decode
from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import nbformat

from rse.files.datasets import RESOURCES
from rse.publish import markup, pages
from rse.publish.parameters import note

#: The parts of the book, and their notebooks' numbers.
PARTS = {
    "The paper": range(11),
    "Does it hold?": (11, 12, 19, 20, 22),
    "Use it": (13, 14, 18, 21),
    "Related work": (15, 16, 17),
    "More": range(100),
}


@dataclass
class Chapter:
    stem: str
    blocks: list[pages.Block]
    #: Whose outputs these are: "this" run's, an "earlier" one's, or the "stored" ones.
    origin: str

    def __post_init__(self) -> None:
        self.number, self.title = self.stem[:2], pages.heading(self.blocks)
        self.part = next(part for part, numbers in PARTS.items() if int(self.number) in numbers)
        prose = "".join(block.body for block in self.blocks if block.kind == "prose")
        self.sections = re.findall(r'<h2 id="([^"]*)">(.*?)</h2>', prose)
        opening = re.search(r"(?s)</h1>\s*<p>(.*?[.?])(\s+[A-Z]|</p>)", prose)
        whole = opening and "</p>" not in opening[1]
        self.opening = re.sub(r"</?a\b[^>]*>", "", opening[1]) if opening and whole else ""

    def named(self, kind: str) -> list[pages.Block]:
        return [block for block in self.blocks if block.kind == kind and block.name]


def _chapter(source: Path, folder: Path, ran: Container[str], stems: list[str]) -> Chapter:
    """From the notebook that a run left in the folder, or else from its stored outputs."""
    copy = folder / "notebooks" / source.name
    notebook, origin = None, "this" if source.stem in ran else "earlier"
    with suppress(FileNotFoundError, ValueError):  # a full disk may have cut it short
        notebook = nbformat.read(copy, as_version=4)
    if notebook is None or notebook.metadata.get("rse", {}).get("stored"):
        notebook, origin = nbformat.read(source, as_version=4), "stored"
        notebook.metadata.setdefault("rse", {})["stored"] = True
        nbformat.write(notebook, copy)
    last = notebook.cells[-1]  # the page has its own way onward
    last.source = re.sub(r"(?m)^Next: \[[^]]*\]\([^)]*\)\.\s*\Z", "", last.source)
    parts = pages.blocks(notebook)
    pages.link(parts, None if origin == "stored" else folder, "../", stems)
    for i, figure in enumerate(block for block in parts if block.kind == "figure"):
        figure.image = figure.files.get("PNG", f"notebooks/images/{source.stem}_{i + 1}.png")
        if "PNG" not in figure.files:
            (folder / figure.image).write_bytes(b64decode(figure.body))
    return Chapter(source.stem, parts, origin)


def write_index(
    folder: Path,
    changed: dict[str, object],
    ran: Container[str] = (),
    notebooks: Path = RESOURCES / "notebooks",
) -> None:
    """Write the index and every page. `ran` names the notebooks that this run executed."""
    (folder / "notebooks/images").mkdir(parents=True, exist_ok=True)
    for picture in notebooks.glob("*.png"):  # those that the notebooks' prose shows
        shutil.copyfile(picture, folder / "notebooks" / picture.name)
    sources = sorted(notebooks.glob("[0-9][0-9]_*.ipynb"))
    stems = [source.stem for source in sources]
    chapters = [_chapter(source, folder, ran, stems) for source in sources]
    parts = {part: own for part in PARTS if (own := [c for c in chapters if c.part == part])}
    order = [None, *(chapter for own in parts.values() for chapter in own), None]
    for before, chapter, after in zip(order, order[1:], order[2:], strict=False):
        assert chapter
        page = pages.TEMPLATES.get_template("chapter.html").render(
            vars(chapter), chapter=chapter, before=before, after=after, parts=parts, up="../"
        )
        (folder / f"notebooks/{chapter.stem}.html").write_text(page, encoding="utf-8")
    verdicts = next((c for c in chapters if any(b.kind == "finding" for b in c.blocks)), None)
    index = pages.TEMPLATES.get_template("index.html").render(
        parts=parts, verdicts=verdicts, note=markup.markdown(note(changed)) * bool(changed), up=""
    )
    (folder / "index.html").write_text(index, encoding="utf-8")
