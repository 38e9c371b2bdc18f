import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import time

import psutil
import pytest
import torch

from wearlab.suite.plan import is_done
from wearlab.tryon.data.viton import VitonFolder

pytestmark = pytest.mark.slow

MODULES = ["tryon/full", "tryon/generator", "glasses/cgan"]
# Loaded into every process of a run, to record the weights that each ends with.
SPY = """
import os
if "RANK" in os.environ:
    import torch
    from wearlab.training.method import Method
    Method.on_train_end = lambda self: torch.save(dict(self.named_parameters()), f"rank-{self.global_rank}.pt")
"""


@pytest.fixture(scope="module")
def odd_people(tmp_path_factory):
    VitonFolder.write_demo(folder := tmp_path_factory.mktemp("odd"), 30)
    assert len(VitonFolder(folder).names("test")) == 3
    return folder


def spied(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(SPY)
    return {"cwd": tmp_path, "env": {**os.environ, "PYTHONPATH": str(tmp_path)}}


def assert_in_step_and_scored_as_one(cli, tmp_path):
    torch.testing.assert_close(*(torch.load(tmp_path / f"rank-{rank}.pt") for rank in range(2)), rtol=0, atol=0)
    assert json.loads((tmp_path / "run/provenance.json").read_text())["processes"] == 2
    together = json.loads((tmp_path / "run/metrics.json").read_text())
    assert json.loads(cli("evaluate", tmp_path / "run", "--json").out)["scores"] == together["scores"]
    assert next(iter(together["protocol"]["samples"].values())) % 2


@pytest.mark.parametrize("experiment", MODULES)
def test_two_ddp_processes(experiment, cli, spawn, trained, odd_people, tmp_path, home):
    odd = f"data.root={odd_people}" if experiment.startswith("tryon") else "glasses/pairs:model.held_out=7"
    trained(experiment, odd)
    command = [
        "train",
        f"experiment={experiment}",
        "scale=tiny",
        odd,
        f"runs={home}/runs",
        "run_dir=run",
        "trainer.devices=2",
    ]
    process = spawn(*command, **spied(tmp_path))
    assert (said := process.communicate(timeout=300)[0]) and process.returncode == 0, said
    assert_in_step_and_scored_as_one(cli, tmp_path)


def test_two_nodes_under_torchrun(cli, odd_people, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nnodes=2",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
    ]
    train = [
        "-m",
        "wearlab",
        "train",
        "experiment=tryon/generator",
        "scale=tiny",
        f"data.root={odd_people}",
        "run_dir=run",
    ]
    nodes = [subprocess.Popen([*torchrun, f"--node-rank={rank}", *train], **spied(tmp_path)) for rank in range(2)]
    assert [node.wait(300) for node in nodes] == [0, 0]
    assert_in_step_and_scored_as_one(cli, tmp_path)
    assert len(list(tmp_path.glob("runs/tryon/full/*"))) == 1


@pytest.mark.parametrize("launcher", ["joblib", "submitit_local"])
def test_a_sweep_through_hydras_launchers(launcher, spawn, plan, tmp_path):
    settings = ["scale=tiny", f"runs={tmp_path}", "model.weights.consistency=1"]
    process = spawn("train", "-m", "experiment=tryon/loc,tryon/full", f"launcher={launcher}", *settings)
    said = process.communicate(timeout=300)[0]
    assert process.returncode == 1 and "needs GlobalNet" in said and "Traceback" not in said, said
    assert is_done(plan("tryon/full", *settings))


OWN_TRAINER = """
import sys, torch, pytorch_lightning as pl, wearlab
module, data = wearlab.build(sys.argv[1], "scale=tiny", "budget.batch=3", f"runs={sys.argv[2]}")
trainer = pl.Trainer(accelerator="cpu", devices=2, strategy="ddp", max_epochs=2, limit_train_batches=3)
trainer.fit(module, data)
(scores,) = trainer.test(module, data, ckpt_path=sys.argv[3] + "/checkpoints/last.ckpt")
"""


@pytest.mark.parametrize("experiment", ["tryon/generator", "glasses/cgan"])
def test_two_ddp_processes_in_a_users_own_trainer(experiment, trained, tmp_path, home):
    run, keep = trained(experiment), "torch.save({}, f'{{trainer.global_rank}}-{}.pt')\n"
    fitted, tested = OWN_TRAINER.rstrip().rsplit("\n", 1)
    script = [
        fitted,
        keep.format("dict(module.named_parameters())", "weights"),
        tested,
        keep.format("scores", "scores"),
    ]
    (tmp_path / "mine.py").write_text("\n".join(script))
    subprocess.run([sys.executable, "mine.py", experiment, home / "runs", run.folder], cwd=tmp_path, check=True)
    torch.testing.assert_close(*(torch.load(tmp_path / f"{rank}-weights.pt") for rank in range(2)), rtol=0, atol=0)
    expected = {f"test/{name}": value for name, value in run.metrics()["scores"].items() if value is not None}
    assert torch.load(tmp_path / "0-scores.pt") == pytest.approx(expected, rel=1e-5, abs=1e-7)


@pytest.mark.parametrize(("batch", "processes"), [(2, 2), (6, 4)])
def test_four_devices_share_a_batch_that_four_does_not_divide(batch, processes, spawn, tmp_path):
    budget = [f"budget.batch={batch}", "budget.images=12", "trainer.devices=4"]
    process = spawn("train", "experiment=tryon/loc", "scale=tiny", *budget, f"run_dir={tmp_path}")
    assert (said := process.communicate(timeout=300)[0]) and process.returncode == 0, said
    facts = json.loads((tmp_path / "provenance.json").read_text())
    assert (facts["processes"], facts["images"]) == (processes, 12)


@pytest.mark.parametrize(
    ("number", "how"),
    [
        (signal.SIGTERM, ["-m", "seed=0,1,2", "launcher=joblib"]),
        (signal.SIGKILL, ["trainer.devices=2"]),
        (signal.SIGTERM, ["-m", "seed=0,1", "trainer.devices=2"]),
    ],
)
def test_a_commands_processes_end_with_it(number, how, spawn, tmp_path):
    endless = ["budget.images=100000000", "trainer.checkpoint_seconds=0", f"runs={tmp_path}"]
    command = spawn("train", "experiment=tryon/loc", "scale=tiny", *endless, *how)
    while command.poll() is None and not list(tmp_path.glob("tryon/loc/*/checkpoints/last.ckpt")):
        time.sleep(0.1)
    started = [command_process := psutil.Process(command.pid), *command_process.children(recursive=True)]
    command.send_signal(number)
    try:
        said = command.communicate(timeout=90)[0]  # Its output closes only when the last of them has ended.
    finally:
        for process in started:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
    assert len(started) > 2 and command.returncode != 0, said
    assert len(list(tmp_path.glob("tryon/loc/*/checkpoints"))) <= (2 if "launcher=joblib" in how else 1)
