"""HTML for executed notebooks, and the index page of a results folder."""

import html
import re
from collections.abc import Container
from pathlib import Path
from typing import Any

import jinja2
import nbformat
from nbconvert import HTMLExporter

from rse.batch import catalogue
from rse.publish.parameters import note, spell

_STYLE = """<style>
body.jp-Notebook { max-width: 1120px; margin: 0 auto !important; }
.jp-RenderedMarkdown p, .jp-RenderedMarkdown li, .jp-RenderedHTML > p { max-width: 52em; }
.jp-RenderedHTMLCommon table { margin-left: 0; }
.jp-RenderedHTMLCommon td, .jp-RenderedHTMLCommon th { max-width: 38em; }
.jp-RenderedMarkdown td, .jp-RenderedMarkdown th { text-align: left; }
</style>"""


def banner(changed: dict[str, Any]) -> nbformat.NotebookNode:
    return nbformat.v4.new_markdown_cell(note(changed))


def title(notebook: nbformat.NotebookNode) -> str:
    headings = (cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    return next((text for text in headings if text.startswith("# ")), "# ").split("\n")[0][2:]


def write_notebook(
    notebook: nbformat.NotebookNode, path: Path, show_code: bool = True, beside: Container[str] = ()
) -> None:
    """Links lead to the pages of the notebooks `beside` this one. Others become plain text."""

    def relink(link: re.Match) -> str:
        return f'<a href="{link[1]}.html">{link[2]}</a>' if link[1] in beside else link[2]

    exporter = HTMLExporter(exclude_input=not show_code, exclude_output_prompt=True)
    exporter.exclude_input_prompt = True
    page, _ = exporter.from_notebook_node(
        notebook, {"metadata": {"name": html.escape(title(notebook))}}
    )
    page = re.sub(r'(?s)<a href="(\d\d_\w+)\.ipynb">(.*?)</a>', relink, page)
    path.write_text(page.replace("</head>", f"{_STYLE}</head>", 1), encoding="utf-8")


def write_index(folder: Path, changed: dict[str, Any]) -> None:
    """List everything in the folder, whichever run wrote it."""
    notebooks = [
        (source.stem, title(nbformat.read(source, as_version=4)))
        for source in catalogue.select([], everything=True)
        if (folder / "notebooks" / f"{source.stem}.html").exists()
    ]

    def stems(pattern: str) -> dict[str, str]:
        """Each file's caption, with the paper's numbered items first."""
        names = sorted(path.stem for path in folder.glob(pattern))
        captions = {name: re.sub(r"^(figure|table)_0?(\d+)", r"\1 \2:", name) for name in names}
        names.sort(key=lambda name: captions[name] == name)
        return {name: captions[name].replace("_", " ").capitalize() for name in names}

    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    page = (
        jinja2.Environment(loader=loader, autoescape=True)
        .get_template("index.html")
        .render(
            notebooks=notebooks,
            figures=stems("figures/*.png"),
            tables=stems("tables/*.csv"),
            changed={name: spell(value) for name, value in changed.items()},
        )
    )
    (folder / "index.html").write_text(page, encoding="utf-8")
