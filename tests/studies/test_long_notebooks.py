"""The notebooks that are too long for CI run at a reduced size, and every output is compared.

After a change that is meant to alter them, RSE_PIN=1 stores the new outputs. Then refresh the
notebooks too: `pytest -m whole` compares their full size.
"""

import os
from pathlib import Path

import nbformat
import pytest
from rse_plugin import REDUCED

from rse.batch import catalogue
from rse.cli import main


def tables_in(folder):
    assert (files := sorted(folder.glob("tables/*.tex")))
    return [file.read_text("utf-8") for file in files]


@pytest.mark.beyond
@pytest.mark.parametrize("number", REDUCED)
def test_at_a_reduced_size(number, tmp_path, typeset):
    changes = [word for pair in REDUCED[number].split() for word in ("-p", *pair.split("="))]
    assert main(["reproduce", number, *changes, "--out", str(tmp_path)]) == 0
    (ran,) = tmp_path.glob(f"*/notebooks/{number}_*.ipynb")
    outputs = [o for cell in nbformat.read(ran, 4).cells for o in cell.get("outputs", [])]
    texts = [o.data["text/plain"] if "data" in o else o.text for o in outputs]
    shown = "".join(f"{line.rstrip()}\n" for text in texts for line in text.splitlines())
    pinned = Path(__file__).parent / "reduced" / f"{number}.txt"
    if os.environ.get("RSE_PIN") == "1":
        pinned.write_text(shown, encoding="utf-8")
        pytest.skip("stored, so nothing was compared")
    assert shown == pinned.read_text("utf-8")
    assert "Overfull" not in typeset(tables_in(ran.parents[1]))


@pytest.mark.beyond
def test_every_table_of_the_other_notebooks_compiles(tmp_path, typeset):
    numbers = {path.name[:2] for path in catalogue.select([], everything=True)} - set(REDUCED)
    assert main(["reproduce", *numbers, "--out", str(tmp_path)]) == 0
    assert "Overfull" not in typeset(tables_in(tmp_path))
