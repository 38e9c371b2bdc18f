import shutil
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

import wearlab
from wearlab.io.files import write_text
from wearlab.io.kinds import kinds
from wearlab.io.tasks import tasks


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """What `pip install` would leave, without building anything."""
    site = shutil.copytree(Path(__file__).parent / "third_task", tmp_path / "site")
    write_text(site / "dimmer-0.1.dist-info/METADATA", "Name: dimmer\nVersion: 0.1\n")
    write_text(site / "dimmer-0.1.dist-info/entry_points.txt", "[wearlab.tasks]\ndimmer = dimmer:TASK\n")
    monkeypatch.syspath_prepend(site)
    monkeypatch.chdir(tmp_path)
    tasks.cache_clear(), kinds.cache_clear()
    yield
    tasks.cache_clear(), kinds.cache_clear()


def test_another_packages_task_is_listed_trained_tabled_exported_and_loaded(installed, cli, tmp_path):
    assert "dimmer/gain" in cli("list").out
    assert "Brightness error ↓" in cli("table", "dimmer", "--scale", "tiny", "--out", "table").out
    baseline, trained = pd.read_csv("table/table.csv").error
    assert trained < baseline / 10 and list(tmp_path.glob("table/figures/*.png"))
    cli("export", *tmp_path.glob("runs/dimmer/gain/*"), "--out", "gain.safetensors")
    lit = wearlab.load("gain.safetensors")(Image.new("RGB", (4, 4), (50, 50, 50)))
    assert lit.getpixel((0, 0)) == pytest.approx((100,) * 3, abs=5)
