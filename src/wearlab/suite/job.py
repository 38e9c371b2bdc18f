"""One job: train a run if it is unfinished, and score it if its scores are stale. Prerequisites must be done."""

import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from wearlab.io.errors import Stopped, WearlabError
from wearlab.io.files import locked, write_json
from wearlab.io.kinds import resolve
from wearlab.io.runs import Run
from wearlab.io.signals import STOPS, end_with
from wearlab.suite.plan import is_done, is_mirrored, is_scored, mirror_mark
from wearlab.suite.run_scoring import score

WRITER = ".writer.lock"  # Held by whichever process writes the folder, while the command holds .lock.
STARTED_BY = "WEARLAB_STARTED_BY"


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
        # The processes of a command that was killed may still be saving.
        with locked(run.folder / WRITER):
            if is_done(run):  # Another command may have finished it while we waited.
                return
            for draft in run.folder.rglob(".*.part"):
                draft.unlink()
            run.create()
        if not run.trained and _must_spread(run):
            _spread(run)
        else:
            _lead(run)


def _processes(run: Run) -> int:
    """A process beyond the batch's size would have no sample."""
    return int(min(run.config["trainer"]["devices"], run.config["budget"]["batch"]))


def _must_spread(run: Run) -> bool:
    started = "RANK" in os.environ or (_under_slurm() and int(os.environ.get("SLURM_NTASKS", 1)) > 1)
    if not started and run.config["trainer"]["num_nodes"] > 1:
        raise WearlabError("Several nodes need launcher=slurm, or torchrun on each node. See docs/clusters.md.")
    return not started and _processes(run) > 1 and "networks" in run.config["model"]


def _spread(run: Run) -> None:
    """Start one process for each device."""
    loopback = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    torchrun = [sys.executable, "-m", "torch.distributed.run", *loopback, f"--nproc-per-node={_processes(run)}"]
    command, stopped = [*torchrun, "-m", "wearlab", "job", str(run.folder)], []
    with subprocess.Popen(command, env={**os.environ, STARTED_BY: str(os.getpid())}) as processes, ExitStack() as undo:

        def stop(number: int, _: object) -> None:
            stopped.append(number)
            processes.terminate()

        for number in STOPS:
            undo.callback(signal.signal, number, signal.signal(number, stop))
        status = processes.wait()
    if stopped:
        raise Stopped("Stopped. Repeat the command to go on.")
    if status:
        raise WearlabError(f"The processes of {run.folder} stopped; see above. Repeat the command to go on.")


def run_share(folder: Path) -> None:
    """One of the processes that `_spread` started. It reads the settings that its own command has just written."""
    if STARTED_BY not in os.environ:
        raise WearlabError("This is a part of `wearlab train`. Repeat the train command instead.")
    end_with(int(os.environ[STARTED_BY]))
    (_follow if rank() else _lead)(Run.open(folder))


def _follow(run: Run) -> None:
    """Train beside the leading process, which alone writes, then wait for it."""
    if not run.trained and "networks" in run.config["model"]:
        from wearlab.suite.fit import fit

        fit(run)
    # Under Slurm the command orders the waves, and waiting for a leader that has failed would hold the node.
    while not run.trained and not _under_slurm():
        time.sleep(0.5)


def _lead(run: Run) -> None:
    from wearlab.nn.device import describe, pick_device
    from wearlab.suite.fit import fit
    from wearlab.suite.loggers import logging_to
    from wearlab.training.callbacks import versions

    for need in (*run.needs.values(), *run.judges.values()):
        need.require_trained()
    trainer = run.config["trainer"]
    where = describe(pick_device(trainer["accelerator"]), "float32" if run.trained else trainer["precision"])
    print(
        f"{run.name}: {'scoring' if run.trained else 'running'} on {where}, in {run.folder}",
        file=sys.stderr,
        flush=True,
    )
    with locked(run.folder / WRITER):
        if "networks" not in run.config["model"]:  # A step that builds data.
            facts = resolve(run.config["model"]["kind"])(run)
            write_json(run.folder / "provenance.json", {**facts, **versions(), "data": run.config["source"]})
            return
        with logging_to(run) as logger:
            if not run.trained:
                fit(run, logger)
            for split in ("val", "test"):
                if not is_scored(run, split):
                    score(run, split)
        if not is_mirrored(run):
            mirror_mark(run).touch()
