"""Thirty kills at random moments: seven for each main module, five for a table and four for a cache build."""

import os
import random
import signal
import time
from itertools import cycle, islice

import pandas as pd
import pytest
import torch

from wearlab.io.files import file_digest
from wearlab.tryon.data.viton import FOLDERS

pytestmark = pytest.mark.slow


def newest(folder, pattern):
    times = []
    for path in folder.glob(pattern):
        try:
            times.append(path.stat().st_mtime)
        except FileNotFoundError:
            continue
    return max(times, default=0)


def kill(spawn, command, times, folder, pattern, within, **options):
    """Each time, the command first gets as far as writing a file like `pattern`. Returns the signals and outputs."""
    rng, endings = random.Random(0), []
    for number in islice(cycle((signal.SIGKILL, signal.SIGTERM, signal.SIGINT)), times):
        before, process = newest(folder, pattern), spawn(*command, start_new_session=True, **options)
        while process.poll() is None and newest(folder, pattern) <= before:
            time.sleep(0.02)
        time.sleep(rng.uniform(0, within))
        os.killpg(process.pid, number)  # As a terminal or Slurm does: loader workers get it too.
        endings.append((number, process.communicate()[0]))
        assert process.returncode != 0 and "Traceback" not in endings[-1][1], endings[-1]
    return endings


@pytest.mark.parametrize(("experiment", "workers"), [("tryon/full", 1), ("tryon/generator", 0), ("glasses/cgan", 0)])
def test_a_run(experiment, workers, spawn, trained, weights_of, tmp_path):
    unbroken = trained(experiment, "budget.images=400")
    command = ["train", f"experiment={experiment}", "scale=tiny", "budget.images=400", f"run_dir={tmp_path}"]
    saving = [*command, "trainer.checkpoint_seconds=0", f"trainer.workers={workers}"]
    for number, said in kill(spawn, saving, 7, tmp_path, "checkpoints/last.ckpt", 0.3):
        assert number == signal.SIGKILL or "and saved" in said, said
    twins = [spawn(*command) for _ in range(2)]  # Two commands at one run take turns.
    assert [(twin.communicate(), twin.returncode)[1] for twin in twins] == [0, 0]
    torch.testing.assert_close(weights_of(tmp_path), weights_of(unbroken.folder), rtol=0, atol=0)
    assert (tmp_path / "log.csv").read_text() == (unbroken.folder / "log.csv").read_text()


def test_a_table(cli, spawn, weights_of, tmp_path, home):
    table = ["table", "tryon-comparison", "--scale", "tiny"]
    cli(*table, "--out", tmp_path / "unbroken")
    command = [*table, "--out", tmp_path / "broken", f"runs={tmp_path / 'runs'}", "trainer.checkpoint_seconds=0"]
    kill(spawn, command, 5, tmp_path, "runs/*/*/*/*", 1.0)
    cli(*command)
    folders = list(tmp_path.glob("runs/tryon/*/*"))
    assert len(folders) == 8
    for folder in folders:
        torch.testing.assert_close(weights_of(folder), weights_of(home / folder.relative_to(tmp_path)), rtol=0, atol=0)
    broken, unbroken = (pd.read_csv(tmp_path / name / "table.csv") for name in ("broken", "unbroken"))
    pd.testing.assert_frame_equal(broken.drop(columns="command"), unbroken.drop(columns="command"), check_exact=True)


def test_a_cache_build(spawn, people, tmp_path):
    for side, count in (("train", 1000), ("test", 4)):
        for field, (name, *_) in FOLDERS.items():
            (tmp_path / "data" / side / name).mkdir(parents=True)
            for number, sample in enumerate(islice(cycle(people.names("train")), count)):
                path = people.path(field, sample)
                (tmp_path / "data" / side / name / f"{number}{path.suffix}").symlink_to(path)
    command = ["train", "experiment=tryon/loc", "scale=tiny", f"data.root={tmp_path / 'data'}", "scoring.kind=null"]

    def in_folder(name):
        (tmp_path / name).mkdir(exist_ok=True)
        return {"cwd": tmp_path / name, "env": {**os.environ, "WEARLAB_CACHE": str(tmp_path / name / "cache")}}

    kill(spawn, command, 4, tmp_path / "broken", "cache/samples/*.part/*.npy", 0.2, **in_folder("broken"))
    assert list(tmp_path.glob("broken/cache/samples/*.part"))
    # The broken cache is finished by two commands at once.
    last = [
        spawn(*command, f"seed={seed}", **in_folder(name)) for seed, name in enumerate(("broken", "broken", "whole"))
    ]
    assert [(process.communicate(), process.returncode)[1] for process in last] == [0, 0, 0]
    broken, whole = (
        sorted((path.parts[-2:], file_digest(path)) for path in tmp_path.glob(f"{name}/cache/samples/*/*.npy"))
        for name in ("broken", "whole")
    )
    assert broken == whole and len(whole) == 21
