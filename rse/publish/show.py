"""What every notebook uses to show its results, and to save them in a batch run."""

import hashlib
import html
import io
from base64 import b64encode
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import display
from matplotlib.figure import Figure

from rse.experiments.progress import is_attended
from rse.plots.style import use_style
from rse.publish import journal, latex, tables
from rse.publish.panel_boxes import panel_boxes

#: Dots per inch. Stored notebooks stay small, and saved figures are sharp.
_SHOWN = 110
_SAVED = 160
#: The classes that keep JupyterLab from taking a user's "$" for the start of a formula.
_NO_MATH = "tex2jax_ignore mathjax_ignore"


class Show:
    """Show figures, tables and sentences. With a folder, also save them there by name.

    A caption is one sentence. It is an output of its own, which JupyterLab shows. The pages leave
    that out, and take the caption from the metadata of its figure or table.
    """

    def __init__(self, folder: str | Path = "") -> None:
        self.folder = Path(folder).expanduser() if folder else None
        use_style()

    def figure(
        self, figure: Figure, name: str, *data: pd.DataFrame | pd.Series, caption: str = ""
    ) -> None:
        """Show a figure that was drawn from `data`.

        nbval ignores pictures, so the output's text holds a checksum of all the numbers.
        """
        png = io.BytesIO()
        dpi = _SAVED if self.folder else _SHOWN
        figure.set_dpi(dpi)
        figure.draw_without_rendering()  # a legend places its labels only when it is drawn
        box = figure.get_tightbbox().padded(0.1)
        cuts = panel_boxes(figure, box, _SHOWN)
        with plt.rc_context({"figure.constrained_layout.use": False}):
            figure.set_layout_engine(None)  # or each save would lay it out again
            figure.savefig(png, format="png", dpi=dpi, bbox_inches=box)
            if self.folder:
                self.path(f"figures/{name}.png").write_bytes(png.getvalue())
                pdf = self.path(f"figures/{name}.pdf")
                figure.savefig(pdf, bbox_inches=box, metadata={"CreationDate": None})
        plt.close(figure)
        numbers = "".join(
            tables.formatted(pd.DataFrame(part), 6).to_csv(lineterminator="\n") for part in data
        )
        checksum = hashlib.sha256(numbers.encode()).hexdigest()[:12]
        output = {
            "image/png": b64encode(png.getvalue()).decode(),
            "text/plain": f"<{name}: {checksum}>",
        }
        image = {"alt": caption or name.replace("_", " "), "width": int(box.width * _SHOWN)}
        about = {"kind": "figure", "name": name, "caption": caption, "pieces": cuts}
        display(output, raw=True, metadata={"image/png": image, "rse": about})
        _show_caption(caption)

    def table(
        self,
        table: pd.DataFrame | pd.Series,
        name: str = "",
        digits: int = 3,
        *,
        caption: str = "",
        best: tables.Best = None,
        math: bool = False,
        headings: Mapping[str, str] | None = None,
    ) -> None:
        """Show every row and column. A table with a name is saved as CSV and LaTeX.

        `best`, "max" or "min", sets each row's best in bold. With `math`, the caption may hold
        mathematics between dollar signs. `headings` renames columns for the reader, and not in
        the CSV, which programs read.
        """
        table = pd.DataFrame(table)
        if self.folder and name:
            tables.write_csv(table, self.path(f"tables/{name}.csv"))
        table = table.rename(columns=headings or {})
        if self.folder and name:
            source = latex.to_latex(table, digits, caption, f"tab:{name}", best, math)
            self.path(f"tables/{name}.tex").write_text(source, encoding="utf-8")
        output = {
            "text/plain": tables.to_text(table, digits),
            "text/html": tables.to_html(table, digits, best),
        }
        about = {"kind": "table", "name": name, "caption": caption}
        if math:
            about["math"] = "$"
        _show_caption(caption, math)
        display(output, raw=True, metadata={"rse": about})

    def journal_table(
        self,
        results: pd.DataFrame,
        name: str,
        metric: str = "accuracy",
        *,
        names: Mapping[str, str] | None = None,
        caption: str = "",
        digits: int = 3,
        best: tables.Best | str = "auto",
    ) -> None:
        """Show, and save, the table of `rse.journal_table`."""
        table = journal.means_and_deviations(results, metric, names)
        best = journal.best_of(results, metric, best)
        self.table(table, name, digits, caption=caption, best=best, math=True)

    def file(self, name: str, content: pd.DataFrame | str, *, caption: str) -> None:
        """Save a table as CSV, or text, and show only its caption. The pages link to the file."""
        file = f"{name}.txt" if isinstance(content, str) else f"tables/{name}.csv"
        if self.folder and isinstance(content, str):
            self.path(file).write_text(content, encoding="utf-8")
        elif self.folder:
            tables.write_csv(pd.DataFrame(content).reset_index(drop=True), self.path(file))
        about = {"kind": "file", "name": name, "caption": caption, "file": file}
        display(_paragraph(caption), raw=True, metadata={"rse": about})

    def sliders(self, draw: Callable[..., None], **settings: Mapping[str, object]) -> None:
        """Call `draw` whenever a slider is moved. Each keyword gives a `FloatSlider`'s arguments.

        They are built only if someone is there to move them. In a batch run, their messages can
        make the kernel miss the next cell, and wait for ever.
        """
        if not is_attended():
            self.text("Run this cell in JupyterLab to get the sliders.")
            return
        from ipywidgets import FloatSlider, interact

        interact(draw, **{name: FloatSlider(**options) for name, options in settings.items()})

    def text(self, sentence: str) -> None:
        """Show a sentence that holds computed numbers or a user's names, as plain text."""
        display(_paragraph(sentence), raw=True)

    def headline(self, sentences: Iterable[str]) -> None:
        """Show a verdict. After a run with other parameters, the index opens with it."""
        for sentence in sentences:
            display(_paragraph(sentence), raw=True, metadata={"rse": {"kind": "headline"}})

    def path(self, name: str) -> Path:
        """Where to save a file, under the folder or else the working directory."""
        path = (self.folder or Path()) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path


def _paragraph(sentence: str) -> dict[str, str]:
    paragraph = f'<p class="{_NO_MATH}">{html.escape(sentence)}</p>'
    return {"text/plain": sentence, "text/html": paragraph}


def _show_caption(caption: str, math: bool = False) -> None:
    if not caption:
        return
    spans = []
    for i, part in enumerate(tables.MATH.split(caption) if math else [caption]):
        text = html.escape(part)
        spans.append(f"${text}$" if i % 2 else f'<span class="{_NO_MATH}">{text}</span>')
    output = {"text/plain": caption, "text/html": f"<p><i>{''.join(spans)}</i></p>"}
    display(output, raw=True, metadata={"rse": {"kind": "caption"}})
