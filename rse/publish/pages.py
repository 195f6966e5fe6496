"""An executed notebook as a page, by nbconvert's exporter and our template.

Pages hold no script and fetch nothing from elsewhere.
"""

import html
import mimetypes
import re
from base64 import b64encode
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import jinja2
from markupsafe import Markup
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

from rse.publish import markup

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("rse.publish"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.globals["code_style"] = Markup(markup.CODE_STYLE)
_FONT = Path(__file__).with_name("templates") / "math.woff2"
TEMPLATES.globals["math_font"] = b64encode(_FONT.read_bytes()).decode()
_FOLDED = {"parameters": "Parameters", "injected-parameters": "This run’s values", "fold": "Code"}
_FILES = {
    "figure": {"PNG": "figures/{}.png", "PDF": "figures/{}.pdf"},
    "table": {"CSV": "tables/{}.csv", "LaTeX": "tables/{}.tex"},
}
#: The kinds of output that have files.
SAVED = ("figure", "table", "file")
#: What a page can show, best first.
_SHOWN = (
    "image/png",
    "image/svg+xml",
    "image/jpeg",
    "image/gif",
    "text/html",
    "text/markdown",
    "text/latex",
)
_ACTIVE = re.compile(r"(?is)<(script|iframe)\b.*?</\1>|<(link|meta)\b[^>]*>")
#: The parts of an address, by RFC 3986. Unlike `urlsplit`, it takes any text.
_ADDRESS = re.compile(r"(?:(?P<scheme>[^:/?#]+):)?(?://(?P<host>[^/?#]*))?(?P<path>[^?#]*)")


@dataclass
class Item:
    """An output, with what `Show` noted about it: its kind, name and caption."""

    kind: str
    name: str
    caption: str
    data: dict[str, str]
    width: int | None
    #: The parts of a figure that a narrow page shows one under another.
    pieces: list[list[int]]
    #: Where in a results folder `Show` saves it, by format.
    files: dict[str, str]

    @classmethod
    def of(cls, output: NotebookNode) -> "Item":
        metadata = output.get("metadata", {})
        about = metadata.get("rse", {})
        caption = about.get("caption", "")
        return cls(
            kind=about.get("kind", ""),
            name=about.get("name", ""),
            caption=markup.with_equations(caption) if about.get("math") else caption,
            data=output.get("data", {}),
            width=metadata.get("image/png", {}).get("width"),
            pieces=about.get("pieces", []),
            files=_files(about),
        )

    @property
    def label(self) -> str:
        """The paper's number for this figure or table, if it has one."""
        found = re.match(r"(figure|table)_0?(\d+)", self.name)
        if not found:
            return ""
        return f"Fig. {found[2]}" if found[1] == "figure" else f"Table {found[2]}"


def _files(about: dict[str, str]) -> dict[str, str]:
    if file := about.get("file"):
        return {"CSV" if file.endswith(".csv") else "Text": file}
    if not about.get("name"):
        return {}
    patterns = _FILES.get(about["kind"], {})
    return {form: pattern.format(about["name"]) for form, pattern in patterns.items()}


@dataclass
class Site:
    """Where a page stands, which decides what its links and pictures lead to."""

    #: The files in the folder of results, and the way to that folder from the page.
    saved: Container[str] = ()
    up: str = ""
    #: The address of the page that stands for each notebook, by the notebook's file name.
    pages: Mapping[str, str] = field(default_factory=dict)
    #: The notebook that was run, beside which its prose finds pictures.
    source: Path | None = None

    def files(self, item: Item) -> dict[str, str]:
        return {form: file for form, file in item.files.items() if file in self.saved}

    def picture(self, item: Item, mime: str) -> str:
        """The address of an output's picture."""
        return _data_address(mime, item.data[mime])

    def linked(self, page: str, attachments: dict | None = None) -> Markup:
        """Point the links and pictures at what there is. A link to nowhere becomes plain text."""
        page = re.sub(r'(?s)<a href="([^"]*)"[^>]*>(.*?)</a>', self._link, page)
        image = r"""<img\b[^>]*?\ssrc=["']([^"']*)["'][^>]*>"""
        return Markup(re.sub(image, lambda tag: self._image(tag, attachments or {}), page))

    def _link(self, anchor: re.Match) -> str:
        scheme, _, path = _split(anchor[1])
        if scheme:
            return anchor[0]
        if path in self.pages:
            return anchor[0].replace(f'href="{path}', f'href="{self.pages[path]}', 1)
        if path in self.saved:
            return anchor[0].replace('href="', f'href="{self.up}', 1)
        return anchor[2] if path else anchor[0]

    def _image(self, tag: re.Match, attachments: dict) -> str:
        scheme, host, name = _split(tag[1])
        if host:
            return f'<a href="{tag[1]}">A picture on {html.escape(host)}</a>'
        if scheme == "attachment" and name in attachments:
            mime, data = next(iter(attachments[name].items()))
            return tag[0].replace(tag[1], _data_address(mime, data))
        if self.source and not scheme:
            file = self.source.parent / name
            mime = mimetypes.guess_type(name)[0] or ""
            if mime.startswith("image/") and file.is_file():
                data = b64encode(file.read_bytes()).decode()
                return tag[0].replace(tag[1], _data_address(mime, data))
        return tag[0]


def _split(attribute: str) -> tuple[str, str, str]:
    """The scheme, host and path of the address in an HTML attribute."""
    address = _ADDRESS.match(html.unescape(attribute))
    assert address  # every part is optional
    return address["scheme"] or "", address["host"] or "", unquote(address["path"])


def _data_address(mime: str, data: str) -> str:
    """A notebook keeps SVG as text, and other pictures in base64."""
    if "<" in data:
        data = b64encode(data.encode()).decode()
    return f"data:{mime};base64,{html.escape(''.join(data.split()))}"


def items(notebook: NotebookNode, *kinds: str) -> list[Item]:
    """What a notebook showed of some kinds, such as "figure", "table", "file" or "headline"."""
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    return [item for item in map(Item.of, outputs) if item.kind in kinds]


def _fold(cell: NotebookNode) -> str:
    """The heading that a cell of set-up code is folded under."""
    for tag, heading in _FOLDED.items():
        if tag in cell.metadata.get("tags", []):
            return heading
    imports = re.search(r"(?m)^(import|from)\b", cell.source)
    defines = re.search(r"(?m)^def\b", cell.source)
    return "Imports and set-up" if imports and not defines and not cell.outputs else ""


def _without_scripts(page: str) -> str:
    return _ACTIVE.sub("", page)


def _prose(source: str) -> str:
    note = '<span class="note">A page without scripts cannot show what is embedded here.</span>'
    page = re.sub(r"(?is)<iframe\b.*?</iframe>", note, markup.markdown(source))
    return _without_scripts(page)


def _best_form(data: dict[str, str]) -> str:
    """The form in which to show an output, or "" if only a script could draw it."""
    forms = [form for form in _SHOWN if form in data]
    page = data.get("text/html", "")
    if _ACTIVE.search(page):
        visible = re.sub(r"(?is)<style\b.*?</style>", "", _without_scripts(page))
        if not Markup(visible).striptags():
            forms.remove("text/html")
    if forms:
        return forms[0]
    return "text/plain" if list(data) == ["text/plain"] else ""


@cache
def _exporter() -> Any:
    from nbconvert import TemplateExporter  # it loads slowly, and is needed only after a run

    exporter = TemplateExporter(
        template_name="base",
        template_file="cells.html",
        extra_loaders=[TEMPLATES.loader],
        optimistic_validation=True,
        filters={
            "item": Item.of,
            "fold": _fold,
            "best_form": _best_form,
            "without_scripts": _without_scripts,
            "code": markup.code,
            "prose": _prose,
            "scrolling": markup.scrolling,
        },
    )
    exporter.environment.autoescape = True
    return exporter


def _finding_first(notebook: NotebookNode) -> NotebookNode:
    """Repeat, under the title, the outputs of any cell that is tagged `finding`."""
    cells = list(notebook.cells)
    tagged = [cell for cell in cells if "finding" in cell.metadata.get("tags", [])]
    sentences = [output for cell in tagged for output in cell.get("outputs", [])]
    if not sentences:
        return notebook
    is_title = [cell.cell_type == "markdown" and cell.source.startswith("# ") for cell in cells]
    place = is_title.index(True) + 1 if any(is_title) else 0
    cells.insert(place, new_code_cell(outputs=sentences))
    return NotebookNode(notebook, cells=cells)


def body(notebook: NotebookNode, site: Site, show_code: bool = True) -> Markup:
    """The notebook's cells as HTML."""
    resources = {"site": site, "show_code": show_code}
    return Markup(_exporter().from_notebook_node(_finding_first(notebook), resources)[0])


def heading(page: str) -> str:
    found = re.search(r"(?s)<h1\b.*?</h1>", page)
    return Markup(found[0]).striptags() if found else ""


def write_notebook(
    notebook: NotebookNode, path: Path, show_code: bool = True, source: Path | None = None
) -> None:
    """Write a page that stands alone, with its pictures inside it.

    `source` is the file of a user's own notebook, whose executed copy lies in notebooks/.
    """
    saved = {file.relative_to(path.parent).as_posix() for file in path.parent.rglob("*")}
    cells = body(notebook, Site(saved, source=source), show_code)
    page = TEMPLATES.get_template("base.html").render(title=heading(cells), body=cells)
    path.write_text(page, encoding="utf-8")
