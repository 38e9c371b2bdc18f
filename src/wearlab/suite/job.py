"""One job: train a run if it is unfinished, and score it if its scores are stale. Prerequisites must be done."""

import os
import platform
import shutil
import signal
import subprocess
import sys
import time
from importlib.metadata import version
from pathlib import Path
from typing import Any

from wearlab.io.errors import WearlabError
from wearlab.io.files import bundled_dir, locked, write_json, write_text
from wearlab.io.kinds import resolve
from wearlab.io.runs import Run
from wearlab.io.spreadsheet import to_csv
from wearlab.suite.plan import is_done, is_mirrored, is_scored, mirror_mark


def rank() -> int:
    """This process's place among those that torchrun or Slurm started for one run."""
    return int(os.environ.get("RANK", os.environ.get("SLURM_PROCID", 0) if _under_slurm() else 0))


def _under_slurm() -> bool:
    return os.environ.get("SUBMITIT_EXECUTOR") == "slurm"


def run_job(run: Run) -> None:
    if rank():
        _follow(run)
        return
    run.claim()
    with locked(run.folder / ".lock"):
        if not is_done(run):  # Another command may have finished it while we waited.
            for draft in run.folder.rglob(".*.part"):
                draft.unlink()
            run.create()
            if not run.trained and _must_spread(run):
                _spread(run)
            else:
                _lead(run)


def _must_spread(run: Run) -> bool:
    trainer = run.config["trainer"]
    started = "RANK" in os.environ or (_under_slurm() and int(os.environ.get("SLURM_NTASKS", 1)) > 1)
    if not started and trainer["num_nodes"] > 1:
        raise WearlabError("Several nodes need launcher=slurm, or torchrun on each node. See docs/clusters.md.")
    return not started and trainer["devices"] > 1 and "networks" in run.config["model"]


def _spread(run: Run) -> None:
    """Start one process for each device. Lightning's own way would repeat the whole command, sweep and all."""
    devices = f"--nproc-per-node={run.config['trainer']['devices']}"
    loopback = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    command = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        *loopback,
        devices,
        "-m",
        "wearlab",
        "job",
        str(run.folder),
    ]
    with subprocess.Popen(command) as processes:
        previous = signal.signal(signal.SIGTERM, lambda *_: processes.terminate())
        try:
            status = processes.wait()
        finally:
            signal.signal(signal.SIGTERM, previous)
    if status:
        raise WearlabError(f"The processes of {run.folder} stopped; see above. Repeat the command to go on.")


def run_share(folder: Path) -> None:
    """One of the processes that `_spread` started, under its lock."""
    (_follow if rank() else _lead)(Run.open(folder))


def _follow(run: Run) -> None:
    """Train beside the leading process, which alone writes, then wait for it to score."""
    if not run.trained and "networks" in run.config["model"]:
        from wearlab.training.fit import fit
        from wearlab.training.mirrors import Mirror

        fit(run, Mirror(run))
    # Under Slurm the command orders the waves, and waiting for a leader that has failed would hold the node.
    while not run.trained and not _under_slurm():
        time.sleep(0.5)


def _lead(run: Run) -> None:
    for need in (*run.needs.values(), *run.judges.values()):
        need.require_trained()
    if "networks" not in run.config["model"]:  # A step that builds data.
        write_json(run.folder / "provenance.json", _provenance(run, resolve(run.config["model"]["kind"])(run)))
        return

    from wearlab.training.fit import fit
    from wearlab.training.mirrors import open_mirror

    mirror, failed = open_mirror(run), True
    try:
        if run.trained:
            mirror.replay()
        else:
            write_json(run.folder / "provenance.json", _provenance(run, fit(run, mirror)))
        for split in ("val", "test"):
            if not is_scored(run, split):
                score(run, split=split)
        mirror.scores(run.metrics())
        failed = False
    finally:
        mirror.close(failed)
    if not is_mirrored(run):
        mirror_mark(run).touch()


def score(run: Run, save_to: Path | None = None, split: str = "test") -> dict[str, Any]:
    metrics, per_image = resolve(run.config["scoring"]["kind"])(run, split, save_to).result()
    write_text(run.scores_folder(split) / "per_image.csv", to_csv(per_image.reset_index()))
    write_json(run.scores_folder(split) / "metrics.json", {**metrics, "scoring_id": run.config["scoring_id"]})
    return metrics


def _provenance(run: Run, facts: dict[str, Any]) -> dict[str, Any]:
    commit = None
    if (bundled_dir() / ".git").exists() and shutil.which("git"):
        described = ["git", "-C", str(bundled_dir()), "describe", "--always", "--dirty"]
        commit = subprocess.run(described, capture_output=True, text=True).stdout.strip() or None
    versions = {name: version(name) for name in ("wearlab", "torch", "pytorch-lightning")}
    return {**facts, "commit": commit, "python": platform.python_version(), **versions, "data": run.config["source"]}
