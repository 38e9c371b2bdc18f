import json
import os
import socket
import subprocess
import sys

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
