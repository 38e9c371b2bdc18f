"""Follows docs/extending.md, and runs the notebooks."""

import os
import re
import shlex
import tomllib

import nbformat
import pandas as pd
import pytest
from nbclient import NotebookClient

from wearlab.io.files import bundled_dir, write_text


def test_the_walk_in_the_docs(tmp_path, spawn, home):
    page = (bundled_dir() / "docs/extending.md").read_text()
    for name, content in re.findall(r"`([\w/.]+)`:\n\n```\w+\n(.*?)```", page, re.DOTALL):
        write_text(tmp_path / name, content)
    # What `pip install -e` would leave, without building anything.
    points = tomllib.loads((tmp_path / "my_lab/pyproject.toml").read_text())["project"]["entry-points"]["wearlab.kinds"]
    write_text(tmp_path / "my_lab/my_lab-0.1.dist-info/METADATA", "Name: my-lab\nVersion: 0.1\n")
    listed = "".join(f"{kind} = {target}\n" for kind, target in points.items())
    write_text(tmp_path / "my_lab/my_lab-0.1.dist-info/entry_points.txt", f"[wearlab.kinds]\n{listed}")
    (home / "runs").mkdir(exist_ok=True)
    (tmp_path / "runs").symlink_to(home / "runs")
    said = ""
    for command in re.findall(r"```sh\nwearlab (.*?)\n```", page):
        process = spawn(*shlex.split(command), cwd=tmp_path, env={**os.environ, "PYTHONPATH": str(tmp_path / "my_lab")})
        said += process.communicate()[0]
        assert process.returncode == 0, said
    assert "tryon/strong_nipr" in said
    scores = pd.read_csv(tmp_path / "runs/tables/mine-tiny/table.csv", index_col="method").psnr_glasses
    assert scores.notna().all() and scores["Painter"] != scores["No edge loss"]


@pytest.mark.parametrize("path", sorted((bundled_dir() / "notebooks").glob("*.ipynb")), ids=lambda path: path.stem)
def test_notebooks_run(path, tmp_path, home):
    (home / "runs").mkdir(exist_ok=True)
    (tmp_path / "runs").symlink_to(home / "runs")
    notebook = NotebookClient(nbformat.read(path, 4), resources={"metadata": {"path": tmp_path}}).execute()
    shown = {kind for cell in notebook.cells for output in cell.get("outputs", []) for kind in output.get("data", {})}
    assert shown & {"image/png", "text/markdown"}
