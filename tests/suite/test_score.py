"""`wearlab score` on two folders, and the folder that it and `wearlab table` write."""

import json
import os
import shlex
import shutil
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from wearlab.io import weights
from wearlab.suite.tables import stored

TRUTH = ["--truth", "truth", "--scale", "tiny"]
TABLE = ["score", "Near=near", "far", *TRUTH, "--out", "paper"]


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    """Four truths of two sizes, and outputs that are 5 and 20 levels too bright."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WEARLAB_CACHE", str(tmp_path / "cache"))
    for number, name in enumerate(["a", "b", "c", "more/a"]):
        pixels = np.random.default_rng(number).integers(0, 200, (32 + 8 * (number % 2), 32, 3), np.uint8)
        for folder, error, suffix in (("truth", 0, "bmp"), ("near", 5, "png"), ("far", 20, "png")):
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels + error).save(f"{folder}/{name}.{suffix}")


def test_two_folders_are_enough(cli):
    metrics = json.loads(cli("score", "near", *TRUTH, "--json").out)
    assert metrics["scores"]["psnr"] == pytest.approx(20 * np.log10(255 / 5), abs=1e-3)
    assert metrics["protocol"]["samples"]["ssim"] == 4 and "psnr" in cli("score", "near", *TRUTH).out
    assert not Path("runs").exists()


def test_what_cannot_be_paired_is_named(cli):
    Path("near/b.png").rename("near/z.png")
    said = cli("score", "near", *TRUTH, ok=False).err
    assert "missing: b" in said and "extra: near/z.png" in said
    Image.new("RGB", (64, 32)).save("far/a.png")
    assert "far/a.png is 64×32, another shape" in cli("score", "far", *TRUTH, ok=False).err
    shutil.copy("far/b.png", "far/b.jpg")
    assert "far/b.jpg and far/b.png have one name" in cli("score", "far", *TRUTH, ok=False).err
    assert "Add --out" in cli("score", "near", "far", *TRUTH, ok=False).err
    assert "nowhere" in cli("score", "nowhere", *TRUTH, ok=False).err


def test_several_systems_make_a_table_whose_commands_give_its_rows(cli):
    assert "Near wins on 2 of 2 headline scores" in cli(*TABLE).out and not Path("runs").exists()
    far = json.loads(Path("paper/table.json").read_text())["rows"][1]
    assert far["against"]["psnr"]["interval"]["high"] == pytest.approx(20 * np.log10(5 / 20), abs=1e-3)
    again = json.loads(cli(*shlex.split(far["commands"][0])[1:], "--json").out)["scores"]
    assert [again["ssim"]] == far["seeds"]["ssim"]


def test_scores_and_documents_are_reused_only_while_whole_and_right(cli):
    cli(*TABLE)
    first = Path("paper/table.csv").read_text()
    cut, emptied = sorted(Path("cache/scores").iterdir())
    lines = (cut / "per_image.csv").read_text().splitlines(keepends=True)
    (cut / "per_image.csv").write_text("".join(lines[:-1]))
    (emptied / "metrics.json").write_text("")
    (figure := next(Path("paper/figures").iterdir())).unlink()
    cli(*TABLE)
    assert (cut / "per_image.csv").read_text() == "".join(lines) and figure.exists()
    assert Path("paper/table.csv").read_text() == first
    for old, new in (("near/a.png", "a.png"), ("near/more/a.png", "near/a.png")):  # The same names and bytes,
        Path(old).rename(new)
    Path("a.png").rename("near/more/a.png")  # in each other's folders.
    assert "another shape" in cli(*TABLE, ok=False).err


def test_weights_that_arrive_are_used(cli, monkeypatch, tmp_path):
    cli("score", "near", *TRUTH, "--out", "paper")
    folder = next(Path("cache/scores").iterdir())
    stored.scored(folder, lambda: pytest.fail("scored again"))
    monkeypatch.setattr(weights, "find", lambda name: tmp_path)
    with pytest.raises(ZeroDivisionError):
        stored.scored(folder, lambda: 1 / 0)


@pytest.mark.parametrize("name", ["table.tex", "figures/figure-1-unpaired-try-on-the.png", "figures"])
def test_a_users_file_stops_a_table_before_anything_trains(cli, name):
    (mine := Path("paper", name)).parent.mkdir(parents=True, exist_ok=True)
    mine.write_text("mine")
    assert str(mine) in cli("table", "tryon-comparison", "--scale", "tiny", "--out", "paper", ok=False).err
    assert mine.read_text() == "mine" and not Path("runs").exists()


def test_a_folder_of_version_0_2_is_taken_over_but_for_what_the_user_added_or_edited(cli):
    Path("paper/figures").mkdir(parents=True)
    for name in ("table.tex", "table.md", "figures/figure-1-architecture.png", ".lock"):
        Path("paper", name).write_text("before")
    Path("paper/.stamp").write_text("0" * 64)
    os.utime("paper/table.md", (time.time() + 60,) * 2)
    said = cli(*TABLE, ok=False).err
    assert "table.md" in said and "table.tex" not in said
    Path("paper/table.md").rename("paper/notes.md")
    cli(*TABLE)
    assert r"\label{tab:scores}" in Path("paper/table.tex").read_text()
    for name in ("notes.md", "figures/figure-1-architecture.png", ".lock"):
        assert Path("paper", name).read_text() == "before"
    Path("paper/table.tex").write_text("edited")
    assert "table.tex" in cli(*TABLE, ok=False).err and Path("paper/table.tex").read_text() == "edited"
