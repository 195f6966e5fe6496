"""An executed notebook as a page. Pages hold no script and fetch nothing from elsewhere."""

import html
import re
from collections.abc import Container
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

import jinja2
from markupsafe import Markup
from nbformat import NotebookNode, v4

from rse.publish import markup
from rse.publish.parameters import note
from rse.publish.parameters import spell as spell

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("rse.publish"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.globals["code_style"] = Markup(markup.CODE_STYLE)
_FOLDED = {"parameters": "Parameters", "injected-parameters": "This run’s values", "fold": "Code"}
_FILES = {
    "figure": {"PNG": "figures/{}.png", "PDF": "figures/{}.pdf"},
    "table": {"CSV": "tables/{}.csv", "LaTeX": "tables/{}.tex"},
}


@dataclass
class Block:
    """A piece of a page: prose, code, printed text, a figure, a table or a finding."""

    kind: str
    body: str  # for a figure, the PNG in base64
    name: str = ""
    caption: str = ""  # for code, the heading that it is folded under
    width: int | None = None
    image: str = ""
    files: dict[str, str] = field(default_factory=dict)

    @property
    def label(self) -> str:
        """The paper's number for this figure or table, if it has one."""
        found = re.match(r"(figure|table)_0?(\d+)", self.name)
        return f"{'Fig.' if found[1] == 'figure' else 'Table'} {found[2]}" if found else ""


def banner(changed: dict[str, object]) -> NotebookNode:
    return v4.new_markdown_cell(note(changed))


def _fold(cell: NotebookNode) -> str:
    """The heading that a cell of set-up code is folded under."""
    for tag in _FOLDED.keys() & cell.metadata.get("tags", []):
        return _FOLDED[tag]
    starts = set(re.findall(r"(?m)^(?:import|from|def)\b", cell.source))
    return "Imports and set-up" if starts and "def" not in starts and not cell.outputs else ""


def _output(output: NotebookNode) -> Block:
    data, metadata = output.get("data", {}), output.get("metadata", {})
    about = metadata.get("rse", {})
    name, caption = about.get("name", ""), about.get("caption", "")
    caption = markup.with_equations(caption) if about.get("math") else caption
    if "image/png" in data:
        width = metadata.get("image/png", {}).get("width")
        return Block("figure", data["image/png"], name, caption, width)
    if "text/html" in data:
        return Block(about.get("kind", "prose"), markup.scrolling(data["text/html"]), name, caption)
    if "text/markdown" in data:
        return Block("prose", markup.markdown(data["text/markdown"]))
    return Block("printed", output.get("text") or data.get("text/plain", ""))


def blocks(notebook: NotebookNode, show_code: bool = True) -> list[Block]:
    """Libraries' warnings are left out, since they name this machine's folders."""
    found = []
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            found.append(Block("prose", markup.markdown(cell.source)))
        elif cell.cell_type == "code":
            if show_code and cell.source.strip():
                found.append(Block("code", markup.code(cell.source), caption=_fold(cell)))
            for block in (_output(o) for o in cell.outputs if o.get("name") != "stderr"):
                if found and found[-1].kind == block.kind == "printed":
                    found[-1].body += block.body  # one print can arrive in several pieces
                else:
                    found.append(block)
    return found


def heading(parts: list[Block]) -> str:
    found = re.search(r"(?s)<h1\b.*?</h1>", "".join(b.body for b in parts if b.kind == "prose"))
    return Markup(found[0]).striptags() if found else ""


def title(notebook: NotebookNode) -> str:
    return heading(blocks(notebook, show_code=False))


def link(parts: list[Block], folder: Path | None, up: str, beside: Container[str]) -> None:
    """Point links at the pages `beside` this one, and at the files in `folder`, which the page
    reaches by `up`. Links that would lead nowhere become plain text."""

    def relink(anchor: re.Match) -> str:
        url = urlsplit(html.unescape(anchor[1]))
        if url.scheme or not url.path:
            return anchor[0]
        if url.path.removesuffix(".ipynb") in beside:
            return anchor[0].replace(".ipynb", ".html", 1)
        there = folder and ".." not in url.path and (folder / unquote(url.path)).is_file()
        return anchor[0].replace('href="', f'href="{up}', 1) if there else anchor[2]

    for block in parts:
        if block.kind in ("prose", "table", "finding"):
            block.body = re.sub(r'(?s)<a href="([^"]*)"[^>]*>(.*?)</a>', relink, block.body)
        for kind, pattern in _FILES.get(block.kind, {}).items():
            if folder and block.name and (folder / pattern.format(block.name)).is_file():
                block.files[kind] = quote(pattern.format(block.name))


def write_notebook(
    notebook: NotebookNode, path: Path, show_code: bool = True, beside: Container[str] = ()
) -> None:
    """A page that stands alone, with its pictures inside it."""
    parts = blocks(notebook, show_code)
    link(parts, path.parent, "", beside)
    page = TEMPLATES.get_template("page.html").render(title=heading(parts), blocks=parts, up="")
    path.write_text(page, encoding="utf-8")
