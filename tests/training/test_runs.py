import json
import os
import resource
import shutil
import signal
from collections import namedtuple

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from wearlab.io.errors import Stopped, WearlabError
from wearlab.io.files import cache_dir
from wearlab.io.kinds import resolve
from wearlab.suite.launch import finish
from wearlab.training import cache
from wearlab.training.method import SCHEDULES, Method
from wearlab.training.randomness import shuffled


def stop_at(monkeypatch, *steps):
    step = Method.training_step

    def signalled(self, batch):
        if self.steps_done + 1 in steps:
            os.kill(os.getpid(), signal.SIGTERM)
        return step(self, batch)

    monkeypatch.setattr(Method, "training_step", signalled)


@pytest.mark.parametrize(
    ("experiment", "overrides"),
    [
        ("tryon/full", []),
        ("tryon/generator", []),
        ("glasses/cgan", ["model.optimizer.ema=0.9"]),
        ("glasses/cyclegan", []),
        ("glasses/best", []),
        ("tryon/best", []),
        ("glasses/stargan", ["model.optimizer.critic_steps=2", "model.critic_weights.gradient_penalty=10"]),
    ],
)
def test_a_resumed_run_equals_an_unbroken_one(trained, plan, weights_of, tmp_path, monkeypatch, experiment, overrides):
    unbroken, broken = trained(experiment, *overrides), plan(experiment, *overrides, f"run_dir={tmp_path}")
    stop_at(monkeypatch, 3, 6)
    for _ in range(2):
        with pytest.raises(Stopped):
            finish([broken])
    assert not broken.metrics()
    finish([broken])
    torch.testing.assert_close(weights_of(tmp_path), weights_of(unbroken.folder), rtol=0, atol=0)
    assert (tmp_path / "log.csv").read_text() == (unbroken.folder / "log.csv").read_text()


def test_a_damaged_checkpoint_is_reported_and_the_one_before_used(
    trained, plan, weights_of, tmp_path, monkeypatch, capsys
):
    unbroken, run = trained("tryon/loc"), plan("tryon/loc", f"run_dir={tmp_path}", "trainer.checkpoint_seconds=0")
    with monkeypatch.context() as patch, pytest.raises(Stopped):
        stop_at(patch, 5)
        finish([run])
    data = bytearray(run.checkpoint.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 200] = bytes(range(200))
    run.checkpoint.write_bytes(data)
    finish([run])
    assert "last.ckpt is damaged" in capsys.readouterr().err
    torch.testing.assert_close(weights_of(tmp_path), weights_of(unbroken.folder), rtol=0, atol=0)


def test_a_full_disk_stops_the_run_and_spares_its_checkpoint(trained, plan, weights_of, tmp_path, monkeypatch):
    unbroken, run = trained("tryon/loc"), plan("tryon/loc", f"run_dir={tmp_path}", "trainer.checkpoint_seconds=0")
    with monkeypatch.context() as patch, pytest.raises(Stopped):
        stop_at(patch, 5)
        finish([run])
    good, limits = run.checkpoint.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(good) // 2, limits[1]))  # Writes fail halfway, as on a full disk.
    try:
        with pytest.raises(WearlabError, match=r"Cannot write .*last\.ckpt.*Free some space"):
            finish([run])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert run.checkpoint.read_bytes() == good and not list(tmp_path.rglob("*.part"))
    finish([run])
    torch.testing.assert_close(weights_of(tmp_path), weights_of(unbroken.folder), rtol=0, atol=0)


def test_a_folder_that_cannot_be_made_is_named(cli, tmp_path):
    (tmp_path / "file").touch()
    said = cli("train", "experiment=tryon/loc", "scale=tiny", f"runs={tmp_path / 'file'}", ok=False).err
    assert str(tmp_path / "file") in said and "writable folder" in said


def test_a_cache_build_goes_on_from_its_last_whole_sample(monkeypatch):
    monkeypatch.setattr(cache, "attempt_all", lambda work, items, label: map(work, items))
    names, calls = [str(number) for number in range(9)], []

    def decode(name):
        calls.append(name)
        if calls.count("6") == 1 and name == "6":
            raise KeyboardInterrupt
        return {"x": np.full((2, 3), int(name)), "y": np.array(int(name), np.uint8)}

    with pytest.raises(KeyboardInterrupt):
        cache.Samples(names, decode, "broken off")
    (half,) = (cache_dir() / "samples").glob("*.part/x.npy")
    half.write_bytes(half.read_bytes()[:-5])
    taken = cache.Samples(names, decode, "broken off").take(range(9))
    assert taken["x"][:, 1, 2].tolist() == taken["y"].tolist() == list(range(9))
    assert calls[-5:] == ["0", "5", "6", "7", "8"]


def test_a_non_finite_loss_names_its_term_and_step_and_is_not_saved(plan, tmp_path, monkeypatch):
    monkeypatch.setattr("wearlab.tryon.regularisers.second_order", lambda flow: flow.mean() * torch.nan)
    with pytest.raises(WearlabError, match="'second_order' is nan at step 1"):
        finish([plan("tryon/so", f"run_dir={tmp_path}", "trainer.checkpoint_seconds=0")])
    assert not (tmp_path / "checkpoints").exists()


def test_a_run_holds_its_record(trained):
    run = trained("tryon/generator")
    assert all((run.folder / name).exists() for name in ("config.yaml", "log.csv", "per_image.csv", "provenance.json"))
    metrics = run.metrics()
    assert metrics["scores"].keys() == metrics["baseline"].keys() and list((run.folder / "samples").glob("*.png"))
    assert metrics["protocol"]["data"]["origin"] == "built-in" and metrics["protocol"]["samples"]["ssim"] == 24


def test_a_moved_tree_of_runs_scores_the_same(trained, cli, tmp_path, home):
    run = trained("tryon/generator")
    for part in (run, run.needs["warper"]):
        shutil.copytree(part.folder, tmp_path / part.folder.relative_to(home / "runs"))
    said = cli(
        "evaluate", tmp_path / run.folder.relative_to(home / "runs"), "--json", "--save-images", tmp_path / "out"
    )
    assert json.loads(said.out)["scores"] == run.metrics()["scores"]
    # Our own pictures, scored as an outsider's, give the same figure.
    outside = json.loads(cli("score", tmp_path / "out", "--scale", "tiny", "--json").out)["scores"]
    assert outside["ssim"] == pytest.approx(run.metrics()["scores"]["ssim"], abs=1e-6) and outside["mask_iou"] is None


def test_a_removers_pictures_score_the_same_as_an_outside_folder(trained, cli, tmp_path):
    run = trained("glasses/gan")
    cli("evaluate", run.folder, "--save-images", tmp_path)
    command = ["score", tmp_path / "outputs", "--task", "glasses", "--scale", "tiny", "--json"]
    command.append(f"runs={tmp_path / 'fresh'}")  # The test pairs and the judge are built on demand.
    assert json.loads(cli(*command).out)["scores"] == pytest.approx(run.metrics()["scores"])
    next((tmp_path / "outputs/real").iterdir()).unlink()
    assert "missing: real/" in cli(*command, ok=False).err


def test_real_wearers_from_elsewhere_are_a_column_of_their_own(trained, plan, faces, tmp_path):
    (tmp_path / "wearers").mkdir()
    for name in faces.names("val", wears=True)[:3]:
        shutil.copy(faces.faces[name].path, tmp_path / "wearers")
    run = trained("glasses/gan", f"scoring.files.wearers={tmp_path / 'wearers'}", f"run_dir={tmp_path / 'run'}")
    assert run.id == plan("glasses/gan").id and run.metrics()["protocol"]["samples"]["removal_rate_elsewhere"] == 3


@given(st.integers(0, 99), st.integers(1, 30), st.integers(0, 5))
def test_every_epoch_shows_each_sample_once(seed, count, epoch):
    assert sorted(shuffled(seed, range(epoch * count, (epoch + 1) * count), count)) == list(range(count))


def test_two_processes_draw_what_one_would(plan):
    data = resolve("tryon.data")(plan("tryon/loc"))
    whole, shares, data.world_size = data.step(3), [], 2
    for data.rank in range(2):
        shares.append(data.step(3))
    np.testing.assert_equal({field: np.concatenate([share[field] for share in shares]) for field in whole}, whole)


def test_schedules():
    assert [SCHEDULES["linear"](spent) for spent in (0, 0.5, 0.75, 1)] == [1, 1, 0.5, 0]
    assert SCHEDULES["step"](11 / 400) == pytest.approx(0.64)


def test_samples_are_decoded_once_or_not_cached_when_the_disk_is_short(monkeypatch):
    calls = []

    def decode(name):
        calls.append(name)
        return {"x": np.full((2, 2), int(name))}

    for _ in range(2):
        assert cache.Samples(["4", "7"], decode, "roomy").take([1])["x"].sum() == 28
    assert calls == ["4", "4", "7"]  # The first also gives the sizes.
    monkeypatch.setattr(shutil, "disk_usage", lambda _: namedtuple("Usage", "free")(0))
    short = cache.Samples(["4", "7"], decode, "short")
    assert short.folder is None and short.take([1])["x"].sum() == 28


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("experiment", ["tryon/full", "tryon/generator", "tryon/best", "glasses/cgan", "glasses/best"])
def test_a_cuda_step_never_waits_for_the_device(trained, experiment, tmp_path, monkeypatch):
    step = Method.training_step

    def watched(self, batch):
        torch.cuda.set_sync_debug_mode("error" if self.steps_done > 2 else "default")  # The first ones compile.
        try:
            return step(self, batch)
        finally:
            torch.cuda.set_sync_debug_mode("default")

    monkeypatch.setattr(Method, "training_step", watched)
    run = trained(experiment, "trainer.accelerator=cuda", f"runs={tmp_path}")
    assert json.loads((run.folder / "provenance.json").read_text())["device"] != "cpu"
