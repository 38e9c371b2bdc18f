import json
import os
import resource
import shutil
import signal
from collections import namedtuple
from unittest.mock import patch

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from wearlab.glasses.data.folders import FaceFolder
from wearlab.io.errors import Stopped, WearlabError
from wearlab.io.files import cache_dir, write_text
from wearlab.io.signals import ignore_signals
from wearlab.nn.device import pick_device, precision_of
from wearlab.suite.assembly import data_of
from wearlab.suite.fit import compiles, fit
from wearlab.suite.launch import finish
from wearlab.training import cache
from wearlab.training.method import SCHEDULES, Method
from wearlab.training.randomness import shuffled
from wearlab.training.saving import AtomicCheckpoints


def stop_at(monkeypatch, *steps):
    step = Method.training_step

    def signalled(self, batch, batch_idx):
        if self.global_step + 1 in steps:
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
    overrides = [*overrides, f"{experiment}:trainer.validations=4"]  # So that one of the stops meets a validation.
    unbroken = trained(experiment, *overrides, f"run_dir={tmp_path / 'whole'}")
    tmp_path /= "broken"
    broken = plan(experiment, *overrides, f"run_dir={tmp_path}")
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


@pytest.mark.parametrize(("batch", "processes"), [(8, 2), (14, 4), (2, 4), (3, 8)])
def test_processes_draw_and_weigh_what_one_would(plan, batch, processes):
    data = data_of(plan("tryon/loc", f"budget.batch={batch}"))
    whole, shares = data.share(3), [data.share(3, rank, processes) for rank in range(processes)]
    assert whole.pop("weight") == 1 and all(len(share["person"]) for share in shares)
    np.testing.assert_equal(
        {field: np.concatenate([s[field] for s in shares if s["weight"]]) for field in whole}, whole
    )
    # DDP averages over processes, so each sample must end with the same weight.
    assert np.mean([s["weight"] * s["draws"].mean() for s in shares]) == pytest.approx(whole["draws"].mean())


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

    def watched(self, batch, batch_idx):
        torch.cuda.set_sync_debug_mode("error" if self.global_step > 2 else "default")  # The first ones compile.
        try:
            return step(self, batch)
        finally:
            torch.cuda.set_sync_debug_mode("default")

    monkeypatch.setattr(Method, "training_step", watched)
    run = trained(experiment, "trainer.accelerator=cuda", f"runs={tmp_path}")
    assert json.loads((run.folder / "provenance.json").read_text())["device"] != "cpu"


@pytest.mark.parametrize("damage", [lambda path: path.write_bytes(path.read_bytes()[:-3]), lambda path: path.unlink()])
def test_a_damaged_cache_is_built_again(damage, tmp_path):
    def samples():
        return cache.Samples(["4", "7"], lambda name: {"x": np.full(3, int(name)), "y": np.zeros(1)}, str(tmp_path))

    damage(samples().folder / "x.npy")
    assert samples().take([0, 1])["x"].sum() == 33


def test_empty_records_are_made_again(cli, tmp_path, monkeypatch):
    monkeypatch.setenv(
        "WEARLAB_CACHE", str(shutil.copytree(cache_dir() / "built-in", tmp_path / "cache/built-in").parent)
    )
    command = ["train", "experiment=tryon/loc", "scale=tiny", "budget.images=8", f"run_dir={tmp_path / 'run'}"]
    said = cli(*command).out
    for path in (*tmp_path.glob("cache/*/*.json"), tmp_path / "run/metrics.json", tmp_path / "run/provenance.json"):
        path.write_text("")
    assert cli(*command).out == said
    (tmp_path / "run/per_image.csv").write_text("")
    assert cli(*command).out == said and (tmp_path / "run/per_image.csv").read_text()


def test_only_what_the_budget_reads_again_is_cached(plan):
    def kept(count, budget):
        data = data_of(plan("glasses/detector"), epoch_images=budget)
        with patch("wearlab.training.data.Samples", lambda names, decode, key, most: count * 128 * 128 * 3 <= most):
            return data.cached("train", ["face"] * count, data.decode)

    assert kept(4_800, 100) and kept(16_000, 17_600) and not kept(16_000, 8_000) and not kept(162_770, 17_600)


def test_ctrl_c_during_the_last_save_stops_the_command(plan, tmp_path, monkeypatch):
    save = AtomicCheckpoints.save_checkpoint
    monkeypatch.setattr(AtomicCheckpoints, "save_checkpoint", lambda *a, **k: (signal.raise_signal(2), save(*a, **k)))
    runs = [plan("tryon/loc", "budget.images=8", f"seed={seed}", f"runs={tmp_path}") for seed in range(2)]
    before = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    with pytest.raises(Stopped):
        finish(runs)
    assert runs[0].checkpoint.exists() and not runs[1].folder.exists()
    assert before == [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]


def test_loader_workers_need_no_signal_that_windows_lacks(monkeypatch):
    ignored = []
    monkeypatch.delattr(signal, "SIGUSR2")
    monkeypatch.setattr(signal, "signal", lambda number, _: ignored.append(number))
    ignore_signals()
    assert ignored == [signal.SIGINT, signal.SIGTERM]


def test_scores_on_other_data_are_of_pairs_made_from_that_data(trained, cli, tmp_path):
    FaceFolder.write_demo(tmp_path / "other", 60)
    run, bare = trained("glasses/gan"), FaceFolder(tmp_path / "other").names("test", wears=False)
    other = json.loads(cli("evaluate", run.folder, "--data", tmp_path / "other", "--json").out)
    assert (
        other["protocol"]["samples"]["psnr_glasses"]
        == len(bare)
        != run.metrics()["protocol"]["samples"]["psnr_glasses"]
    )


def test_the_scores_and_the_pairs_follow_the_training_size(plan):
    def sizes(*overrides):
        return data_of(plan("tryon/generator", *overrides)).at_test.size

    assert sizes("data.size=[64,48]") == [64, 48] and sizes("scale=small") == [512, 384]
    assert sizes("scale=small", "data.size=[1024,768]") == [1024, 768]
    assert sizes("scale=paper", "data.size=[256,192]") == [256, 192]
    assert plan("glasses/gan", "data.size=32").needs["pairs"].config["data"]["size"] == 32


def test_a_run_records_the_precision_that_auto_became_and_says_it(cli, tmp_path):
    said = cli("train", "experiment=tryon/loc", "scale=tiny", "budget.images=8", f"run_dir={tmp_path}").err
    precision = json.loads((tmp_path / "provenance.json").read_text())["precision"]
    assert precision == precision_of(pick_device()) and f" in {precision}" in said and f"on {pick_device()}" in said


def test_trainer_arguments_and_callbacks_reach_lightning(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_text(
        tmp_path / "experiments/callbacks/keep.yaml",
        "keep: {_target_: pytorch_lightning.callbacks.ModelCheckpoint, dirpath: kept, monitor: val/loss}",
    )
    given = ["trainer.max_steps=2", "trainer.accumulate_grad_batches=2", "callbacks=[keep,lr_monitor]"]
    cli("train", "experiment=tryon/loc", "scale=tiny", "run_dir=run", *given)
    assert json.loads((tmp_path / "run/provenance.json").read_text())["images"] == 2 * 2 * 8
    assert len(list(tmp_path.glob("kept/*.ckpt"))) == 1


@pytest.mark.parametrize(
    ("kind", "obstacle", "on"), [("cuda", None, True), ("cuda", "no Triton", False), ("cpu", None, False)]
)
def test_auto_compiles_only_on_a_gpu_where_it_can_work(monkeypatch, kind, obstacle, on):
    monkeypatch.setattr("wearlab.suite.fit.can_compile", lambda _: obstacle)
    assert compiles("auto", torch.device(kind), 80_000) == on
    assert not compiles("auto", torch.device(kind), 800)


def test_a_generator_without_its_warper_is_never_given_another(trained, cli, few_people, tmp_path):
    alone = shutil.copytree(trained("tryon/generator").folder, tmp_path / "a/b/c")
    assert "missing or unfinished" in cli("evaluate", alone, "--data", few_people, ok=False).err
    assert (
        "missing or unfinished"
        in cli("train", "experiment=tryon/generator", "scale=tiny", f"init_from={alone}", ok=False).err
    )


def test_a_fine_tuned_model_keeps_its_parents_licence(trained, cli, few_people, tmp_path):
    (few_people / "wearlab-data.json").unlink()
    parent = trained("tryon/loc", "budget.images=8", f"data.root={few_people}", f"runs={tmp_path}")
    child = trained("tryon/loc", "budget.images=8", f"init_from={parent.folder}", f"runs={tmp_path}")
    cli("export", child.folder, "--out", tmp_path / "warper.safetensors")
    card = (tmp_path / "warper.card.md").read_text()
    assert "CC BY-NC" in card and "toy model" not in card and f"{child.metrics()['scores']['mask_iou']:.3f}" in card


def test_state_that_could_not_be_read_again_is_not_saved(tmp_path):
    with pytest.raises(WearlabError, match=r"numpy.*state_dict"):
        AtomicCheckpoints().save_checkpoint({"callbacks": {"mine": np.mean([1, 2])}}, tmp_path / "last.ckpt")


def test_a_process_without_a_logger_can_run_a_callback_that_logs(plan, tmp_path):
    fit(run := plan("tryon/loc", "budget.images=8", "callbacks=lr_monitor", f"run_dir={tmp_path}"))
    assert run.trained
