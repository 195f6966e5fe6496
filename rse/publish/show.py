"""What every notebook uses to show its results, and to save them in a batch run."""

import hashlib
import html
import io
from base64 import b64encode
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import display
from matplotlib.figure import Figure

from rse.plots.style import use_style
from rse.publish import tables


class Show:
    """Show figures, tables and sentences. With a folder, also save them there by name."""

    def __init__(self, folder: str = "") -> None:
        self.folder = Path(folder) if folder else None
        use_style()

    def figure(self, figure: Figure, name: str, *data: pd.DataFrame | pd.Series) -> None:
        """Show a figure that was drawn from `data`.

        nbval ignores pictures, so the output's text holds a checksum of all the numbers.
        """
        png = io.BytesIO()
        figure.savefig(png, format="png", dpi=110, bbox_inches="tight")
        if self.folder:
            figure.set_layout_engine("none")  # the first save has laid it out
            figure.savefig(self.path(f"figures/{name}.png"), dpi=160, bbox_inches="tight")
            pdf = self.path(f"figures/{name}.pdf")
            figure.savefig(pdf, bbox_inches="tight", metadata={"CreationDate": None})
        plt.close(figure)
        numbers = "".join(
            tables.formatted(pd.DataFrame(part), 6).to_csv(lineterminator="\n") for part in data
        )
        checksum = hashlib.sha256(numbers.encode()).hexdigest()[:12]
        output = {
            "image/png": b64encode(png.getvalue()).decode(),
            "text/plain": f"<{name}: {checksum}>",
        }
        display(output, raw=True, metadata={"image/png": {"alt": name.replace("_", " ")}})

    def table(self, table: pd.DataFrame | pd.Series, name: str = "", digits: int = 3) -> None:
        """Show every row and column. A table with a name is saved as CSV and LaTeX."""
        table = pd.DataFrame(table)
        if self.folder and name:
            self.path(f"tables/{name}.csv").write_text(tables.to_csv(table), encoding="utf-8")
            self.path(f"tables/{name}.tex").write_text(tables.to_latex(table, digits), "utf-8")
        output = {
            "text/plain": tables.to_text(table, digits),
            "text/html": tables.to_html(table, digits),
        }
        display(output, raw=True)

    def text(self, sentence: str) -> None:
        """Show a sentence that holds computed numbers or a user's names, as plain text."""
        paragraph = f'<p class="tex2jax_ignore mathjax_ignore">{html.escape(sentence)}</p>'
        display({"text/plain": sentence, "text/html": paragraph}, raw=True)

    def path(self, name: str) -> Path:
        """Where to save a file, under the folder or else the working directory."""
        path = (self.folder or Path()) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path
