import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from rse.batch import catalogue


@pytest.fixture
def trial(tmp_path, monkeypatch):
    """Writes notebooks that stand in for the project's, in a folder that papermill would format."""
    folder = tmp_path / "a{b}"
    folder.mkdir()
    monkeypatch.setattr(catalogue, "NOTEBOOKS", folder)
    monkeypatch.chdir(tmp_path)

    def write(*code, name="01_trial", parameters="out = ''"):
        cells = [new_markdown_cell("# Trial"), new_code_cell(parameters), *map(new_code_cell, code)]
        cells[1].metadata.tags = ["parameters"]
        nbformat.write(new_notebook(cells=cells), folder / f"{name}.ipynb")
        return folder / f"{name}.ipynb"

    return write
