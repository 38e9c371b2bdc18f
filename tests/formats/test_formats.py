"""v1/ holds what version 0.1.0 stored, from the built-in data. Never make it again: a new format gets a new folder."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import torch

import wearlab
from wearlab.glasses.data.folders import FaceFolder
from wearlab.inference.model_file import read_model
from wearlab.inference.onnx_export import interface
from wearlab.io.errors import WearlabError
from wearlab.io.runs import Run
from wearlab.suite.votes import Votes
from wearlab.training import checkpoints


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(Path(__file__).parent / "v1", tmp_path / "v1")


def test_a_run_scores_as_it_did(stored, cli):
    then = Run.open(stored / "run").metrics()["scores"]
    assert json.loads(cli("evaluate", stored / "run", "--json").out)["scores"] == pytest.approx(then, abs=2e-3)
    checkpoint = checkpoints.read(checkpoints.latest(stored / "run/checkpoints/last.ckpt"))
    assert checkpoint["images_seen"] == 8 and checkpoint["optimizer_states"][0]["state"] and checkpoint["log"]


@pytest.mark.parametrize("name", ["gc_vton", "glasses_best", "cgan"])
def test_a_model_file_computes_what_it_did(stored, name):
    card, parts = read_model(stored / f"{name}.safetensors", torch.device("cpu"))
    for part, then in json.loads((stored / "outputs.json").read_text())[name].items():
        shapes, pick = interface(card.task, part, parts[part], card.size)
        inputs = [torch.linspace(0, 999, torch.Size(s).numel()).sin().view(1, *s) for s in shapes.values()]
        now = {key: float(value.abs().mean()) for key, value in pick(parts[part](*inputs)).items()}
        assert now == pytest.approx(then, rel=1e-3)
    assert callable(wearlab.load(stored / f"{name}.safetensors"))


def test_a_pair_set_and_votes_open_whole(stored):
    pairs = FaceFolder.open(stored / "pairs")
    assert [len(pairs.names(split)) for split in ("train", "val", "test")] == [2, 1, 1] and not pairs.faults()
    assert Votes.tally(stored / "study") == ({"GC-VTON": 2, "FS-VTON": 1}, 2)


def test_newer_formats_are_refused_by_name(stored):
    for path in (stored / "run/run.json", stored / "pairs/pair-set.json"):
        path.write_text(json.dumps({**json.loads(path.read_text()), "format": 2}))
    torch.save({"format": 3}, stored / "new.ckpt")
    with closing(sqlite3.connect(stored / "study/votes.sqlite")) as database:
        database.execute("PRAGMA user_version = 2")
    for what, opening in {
        "run": lambda: Run.open(stored / "run"),
        "pair set": lambda: FaceFolder.open(stored / "pairs").faces,
        "checkpoint": lambda: checkpoints.latest(stored / "new.ckpt"),
        "votes": lambda: Votes.tally(stored / "study"),
    }.items():
        with pytest.raises(WearlabError, match=f"{what} format [23];"):
            opening()


def test_a_checkpoint_runs_no_code(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"format": 1, "state_dict": MakesAFolder()}, tmp_path / "last.ckpt")
    with pytest.raises(WearlabError, match="more than tensors and plain values"):
        checkpoints.read(tmp_path / "last.ckpt")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("experiment", ["tryon/generator", "glasses/gan"])
def test_runs_of_0_2_0_are_pointed_out_then_resumed_scored_and_exported(experiment, tmp_path, cli, weights_of):
    """Each was stopped at step 2 of 4. unbroken.json holds what 0.2.0 made of the same command, left alone."""
    stored = shutil.copytree(Path(__file__).parent / "v0.2.0", tmp_path / "stored")
    then, (folder,) = (
        json.loads((stored / "unbroken.json").read_text())[experiment],
        stored.glob(f"runs/{experiment}/*"),
    )
    command = ["train", f"experiment={experiment}", *then["overrides"], f"runs={stored / 'runs'}"]
    said = cli(*command, "--cfg").err
    assert f"{folder} has these settings and data" in said and "keep_stored=true to resume" in said
    assert str(folder) not in cli(*command, "model.optimizer.lr=0.5", "--cfg").err

    cli(*command, "keep_stored=true")
    assert list(stored.glob(f"runs/{experiment}/*")) == [folder]
    weights = {key: float(value.double().abs().mean()) for key, value in weights_of(folder).items()}
    assert weights == pytest.approx(then["weights"], rel=0.01, abs=1e-4)  # Processors differ in their rounding.
    scores = Run.open(folder).metrics()["scores"]
    for name in {"ssim", "mask_iou", "psnr_glasses"} & scores.keys():
        assert scores[name] == pytest.approx(then["scores"][name], rel=0.01)
    assert "running" not in cli(*command, "keep_stored=true").err
    exported = Run.open(folder).needs.get("warper", Run.open(folder))
    cli("export", exported.folder, "--out", tmp_path / "model.safetensors")
    assert callable(wearlab.load(tmp_path / "model.safetensors")) and callable(
        wearlab.load(stored / "glasses.safetensors")
    )
