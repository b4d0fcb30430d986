"""Runs the course's notebooks, as Jupyter would."""

import jupytext
import pytest
from conftest import ROOT
from nbclient import NotebookClient


@pytest.mark.slow
@pytest.mark.parametrize(
    "path", sorted((ROOT / "examples" / "course").glob("*.py")), ids=lambda path: path.stem
)
def test_notebook(path, tmp_path):
    notebook = jupytext.read(path)
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    assert all(part in prose for part in ("**Problem.**", "## A failure", "## Exercise"))
    NotebookClient(notebook, timeout=300, kernel_name="python3").execute(cwd=tmp_path)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    # A display that fails is reported there, and does not stop its cell.
    assert not [o for o in outputs if o.output_type == "error" or o.get("name") == "stderr"]
    assert any("text/html" in output.get("data", {}) for output in outputs)
