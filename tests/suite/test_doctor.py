import sys

import pytest

from wearlab.io import weights
from wearlab.nn import nvidia


@pytest.mark.slow
def test_the_doctor_reports_each_failure_and_goes_on_without_dlib(cli, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "dlib", None)
    monkeypatch.setattr(nvidia, "fault", lambda _: "The driver is too old.")
    monkeypatch.setenv("WEARLAB_WEIGHTS", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    (broken := tmp_path / weights.REGISTRY["alexnet"].file).write_text("<html>")
    said = cli("doctor", "--data", tmp_path, ok=False)
    found = {line[:18].strip(): line[18:] for line in said.out.splitlines()}
    assert "These checks failed: device, alexnet, data." in said.err, said.out
    assert "too old" in found["device"] and found["instead"].startswith("cpu") and "torch 2." in found["libraries"]
    assert all(found[f"{task} {work}"].startswith("ok") for task in ("tryon", "glasses") for work in ("step", "photo"))
    assert list(tmp_path.iterdir()) == [broken]
